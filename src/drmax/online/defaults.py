"""The recipe behind method="auto": the best ratio on offer, guarding the best heuristic that we know."""

from dataclasses import replace

from drmax.domains.region import Region
from drmax.online.ascents import InformedAscent, TrackingAscent
from drmax.online.base import GRADIENTS, PLAYED, Feedback, Learner
from drmax.online.ensemble import StepEnsemble
from drmax.online.guard import Guard
from drmax.online.model_search import ModelSearch
from drmax.online.paper import composed, paper_linearization
from drmax.online.separating import SeparatingAscent
from drmax.online.setting import Setting
from drmax.theory.guarantee import Regret
from drmax.theory.linearizations import Linearization, PlainGradient
from drmax.theory.wider_linearizations import (
    ConcaveGradient,
    CurvedGradient,
    ExponentialGradient,
    TwoPathGradient,
)

_UNPLAYED: dict[Feedback, Feedback] = {"semi-bandit": "gradient", "bandit": "value"}
_FASTEST_PACE = 30.0  # of SO-OGA, whose oracle calls a round grow with it


def default_learner(region: Region, setting: Setting) -> Learner:
    """A learner whose ratio is never below the paper's and, at the same ratio, whose rate is never worse."""
    safe = safe_learner(region, setting)
    # Under L1 the safe learner is plain gradient ascent. A guard would cost it rate under semi-bandit
    # feedback, and for static regret there is no better heuristic to guard.
    if safe.feedback == "semi-bandit" and (setting.feedback == "semi-bandit" or setting.regret == "static"):
        safe.feedback = setting.feedback
        return safe
    return Guard(_heuristic(region, setting), safe, feedback=setting.feedback, seed=setting.seed)


def best_linearization(region: Region, setting: Setting) -> Linearization:
    """That with the best ratio which the set, the rewards and the permitted queries allow."""
    known = setting.properties
    played = setting.feedback in PLAYED
    # Of equal ratios the first is taken: L1 needs no extra queries, and L6 profits from unknown curvature.
    candidates: list[Linearization] = [ConcaveGradient()] if known.concave else []
    if known.monotone:
        candidates.append(PlainGradient(known.gamma, known.curvature))
        if known.dr_submodular and not played:
            candidates.append(CurvedGradient(known.curvature))
    elif region.down_closed:
        candidates.append(ExponentialGradient())
        if known.dr_submodular and not played:
            candidates.append(TwoPathGradient(region.dim, region.diagonal_reach))
    candidates.append(paper_linearization(region, known))
    allowed = [
        candidate
        for candidate in candidates
        if not candidate.lacks(region) and (candidate.stays_in_set or setting.queries == "box")
    ]
    return max(allowed, key=lambda candidate: candidate.ratio)


def safe_learner(region: Region, setting: Setting) -> Learner:
    """The best linearization over gradient ascent, with its queries left for a `Guard` to place."""
    linearization = best_linearization(region, setting)
    feedback = setting.feedback
    if linearization.feedback != "semi-bandit":
        feedback = _UNPLAYED.get(feedback, feedback)
    strong = linearization.keeps_strong_concavity and feedback in GRADIENTS
    base = _ascent(region, setting.regret, setting.mu if strong else 0.0)
    return composed(
        lambda _: base, linearization, replace(setting, feedback=feedback, horizon=None), baseline=True
    )


def _ascent(region: Region, regret: Regret, mu: float = 0.0) -> Learner:
    if regret == "dynamic":
        return StepEnsemble(region)
    if not region.can_project:
        roomy = region.diameter / region.ball.radius if region.hull_dim else 1.0
        return SeparatingAscent(region, regret=regret, pace=min(max(roomy, 1.0), _FASTEST_PACE))
    return InformedAscent(region, regret=regret, mu=mu if regret == "static" else 0.0)


def _heuristic(region: Region, setting: Setting) -> Learner:
    feedback, drifts = setting.feedback, setting.regret != "static"
    if feedback in GRADIENTS:
        return TrackingAscent(region) if drifts and region.can_project else _ascent(region, "static")
    if region.can_project and region.hull_dim:
        return ModelSearch(
            region, feedback, monotone=setting.properties.monotone, drifts=drifts, seed=setting.seed
        )
    # Another seed, so that its directions are not the safe learner's.
    plain = replace(setting, regret="static", horizon=None, seed=setting.seed + 1)
    return composed(lambda _: _ascent(region, "static"), PlainGradient(), plain, baseline=True)
