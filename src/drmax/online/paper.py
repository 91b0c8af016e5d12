"""The paper's results as recipes, with the theory's parameters, and their table."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple, get_args

from drmax.domains.budget import Budget
from drmax.domains.region import Region
from drmax.errors import InputError
from drmax.online.base import GRADIENTS, PLAYED, Feedback, Learner
from drmax.online.batch import OnlineToBatch
from drmax.online.blocks import PlayedQueries, block_length
from drmax.online.ensemble import StepEnsemble
from drmax.online.linearized import Linearized
from drmax.online.projected import ProjectedAscent
from drmax.online.separating import SeparatingAscent
from drmax.online.setting import Setting
from drmax.online.smoothing import (
    BanditGradients,
    OnePointGradients,
    TwoPointGradients,
    estimate_gain,
    one_point_share,
)
from drmax.theory.guarantee import Regret
from drmax.theory.linearizations import AnchoredGradient, BoostedGradient, Linearization, PlainGradient
from drmax.theory.properties import Properties

_NOISY_VALUES = ("value", "bandit")


def paper_linearization(region: Region, properties: Properties) -> Linearization:
    """L2 for monotone rewards on a set that holds 0, L1 for them on any other set, and L3 for the rest."""
    if properties.monotone and region.contains_origin:
        return BoostedGradient(properties.gamma)
    if properties.monotone:
        return PlainGradient(properties.gamma, properties.curvature)
    if properties.gamma < 1:
        raise InputError("the paper has no result for non-monotone rewards with gamma < 1, only gamma = 1")
    return AnchoredGradient(region.anchor)


def paper_learner(region: Region, setting: Setting) -> Learner:
    """The paper's composition for this setting. Rewards outside all its classes get no guarantee."""
    if setting.horizon is None:
        raise InputError('method="paper" needs a horizon; method="auto" runs without one')
    known = setting.properties
    if setting.mu:
        learner = _strongly_concave(region, setting)
    else:
        learner = composed(partial(_base, region, setting), paper_linearization(region, known), setting)
    if not (known.up_concave and known.nonnegative and known.bounded_gradients):
        learner.guarantee = None
    if (promise := learner.guarantee) and promise.regret != "offline" and not setting.mu:
        # Steps that are set for a long run promise nothing of a shorter one.
        long_enough = f"T is at least the horizon, {setting.horizon:,}"
        learner.guarantee = replace(promise, assumptions=(*promise.assumptions, long_enough))
    return learner


def composed(
    base: Callable[[int | None], Learner],
    linearization: Linearization,
    setting: Setting,
    *,
    baseline: bool = False,
) -> Learner:
    """OMBQ over `base(its horizon)`, in the converters that the setting's feedback and regret call for."""
    feedback, horizon, seed = setting.feedback, setting.horizon, setting.seed
    in_blocks = feedback in PLAYED and linearization.feedback != "semi-bandit"
    _require_result(setting, in_blocks)
    rounds = horizon
    if horizon and in_blocks:
        rounds = math.ceil(horizon / block_length(horizon, 3 / 4 if feedback == "bandit" else 1 / 2))

    learner: Learner = Linearized(base(rounds), linearization, seed=seed)
    if feedback == "exact-value":
        learner = TwoPointGradients(learner, rounds, seed=seed)
    elif feedback == "bandit" and not in_blocks:
        learner = BanditGradients(learner, rounds, baseline=baseline, seed=seed)
    elif feedback in _NOISY_VALUES:
        learner = OnePointGradients(learner, rounds, baseline=baseline, seed=seed)
    if in_blocks:
        learner = PlayedQueries(learner, horizon, seed=seed)
    return OnlineToBatch(learner, seed=seed) if setting.regret == "offline" else learner


def _require_result(setting: Setting, in_blocks: bool) -> None:
    free_queries = "value" if setting.feedback == "bandit" else "gradient"
    missing = f"the paper has no result for {setting.regret} regret under {setting.feedback} feedback"
    if setting.regret == "dynamic" and in_blocks:
        raise InputError(
            f"{missing} for this class of rewards, because SFTT loses it; on offer are static and adaptive "
            f"regret, and dynamic regret under {free_queries} feedback"
        )
    if setting.regret == "offline" and setting.feedback in PLAYED:
        raise InputError(f"{missing}; offline every point may be queried, so use {free_queries} feedback")


def _base(region: Region, setting: Setting, rounds: int | None) -> Learner:
    bound = _estimate_bound(region, setting, rounds or 1)
    if setting.regret == "dynamic":
        return StepEnsemble(region, rounds, gradient_bound=bound)
    regret: Regret = "adaptive" if setting.regret == "adaptive" else "static"
    return SeparatingAscent(region, rounds, regret=regret, gradient_bound=bound)


def _estimate_bound(region: Region, setting: Setting, rounds: int) -> float | None:
    """The longest gradient estimate that the base learner can meet, if the setting's bounds tell."""
    if setting.feedback not in _NOISY_VALUES:
        stretch = region.hull_dim if setting.feedback == "exact-value" else 1
        return setting.gradient_bound and stretch * setting.gradient_bound
    if not (setting.value_bound and region.hull_dim):
        return None
    return setting.value_bound * estimate_gain(region.hull_dim, region.ball.radius, one_point_share(rounds))


def _strongly_concave(region: Region, setting: Setting) -> Learner:
    known = setting.properties
    if not (known.monotone and setting.regret == "static" and setting.feedback in GRADIENTS):
        raise InputError(
            "mu > 0 gives a log T rate only for monotone rewards, static regret, and gradient or semi-bandit "
            "feedback; leave mu out for the usual rates"
        )
    linearization = PlainGradient(known.gamma, known.curvature)
    return Linearized(ProjectedAscent(region, mu=setting.mu), linearization, seed=setting.seed)


class Row(NamedTuple):
    """One result. The exponent is that of T in the regret; offline, that of 1/ε in the queries."""

    function_class: str
    feedback: Feedback
    regret: Regret
    ratio: str
    exponent: Fraction
    composition: str


def guarantee_table() -> list[Row]:
    """Every result of the paper, read off the compositions that `paper_learner` builds."""
    with_origin, without_origin = Budget(2, 1).region, Budget(2, 1, exact=True).region
    monotone = Properties(monotone=True, up_concave=True, floor=0)
    return [
        *_rows("monotone-origin", with_origin, monotone),
        *_rows("monotone-general", without_origin, monotone),
        *_rows("non-monotone", with_origin, Properties(up_concave=True, floor=0)),
    ]


def _rows(function_class: str, region: Region, properties: Properties) -> Iterator[Row]:
    ratio = paper_linearization(region, properties).formula
    for regret in get_args(Regret):
        for feedback in get_args(Feedback):
            try:
                learner = paper_learner(region, Setting(feedback, properties, regret, horizon=100))
            except InputError:
                continue
            if learner.guarantee and learner.guarantee.exponent:
                exponent = Fraction(learner.guarantee.exponent).limit_denominator(60)
                yield Row(function_class, feedback, regret, ratio, exponent, repr(learner))
