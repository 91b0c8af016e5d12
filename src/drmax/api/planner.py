"""From what the user knows about an online problem to the learner for it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar, get_args

import numpy as np

from drmax.api.answers import past_observations
from drmax.api.front import OnlineLearner, require_domain
from drmax.api.plain import to_json
from drmax.arrays import as_count, as_number
from drmax.domains.base import Domain, as_flag
from drmax.domains.region import Region
from drmax.errors import InputError, unknown
from drmax.online.base import GRADIENTS, Feedback, Learner, moved_inside
from drmax.online.setting import Setting
from drmax.theory.properties import Properties

MAX_HORIZON = 10**15

_Word = TypeVar("_Word")


def learner(
    domain: Domain,
    /,
    feedback: str = "gradient",
    *,
    monotone: bool = False,
    gamma: float = 1.0,
    curvature: float = 1.0,
    dr: bool = True,
    properties: Properties | None = None,
    regret: str = "static",
    horizon: int | None = None,
    method: str = "auto",
    queries: str = "set",
    seed: int = 0,
    gradient_bound: float | None = None,
    value_bound: float | None = None,
    mu: float = 0.0,
    theta: float | None = None,
    current: Any = None,
    history: Iterable[tuple[Any, Any]] | None = None,
) -> OnlineLearner:
    """A learner that chooses a plan from `domain` each round, with the guarantee that these facts allow.

    Args:
        domain: The set to choose from.
        feedback: What can be observed: "gradient", "exact-value" or "value" at any points, or the gradient
            ("semi-bandit") or the value ("bandit") of the plan that was played.
        monotone: Whether more of a coordinate never lowers a reward.
        gamma: Monotone rewards need only be γ-weakly DR-submodular or up-concave.
        curvature: A c with ∇f(y) ≥ (1−c)∇f(x) throughout, for monotone rewards.
        dr: Whether the rewards are DR-submodular, or only up-concave.
        properties: In place of the last four, `f.properties(domain.lower, domain.upper)` of a model of the
            rewards. The guarantee is `None` if they do not support one.
        regret: Compete with the best fixed plan ("static"), the best one of every interval ("adaptive"), or
            any sequence of plans ("dynamic").
        horizon: The number of rounds, which only "paper" and the baselines need. Play may go on past it.
        method: "auto", "paper" for the literal composition of Pedramfar and Aggarwal, or a baseline's name.
        queries: Whether queries stay in the "set", or may lie anywhere in its "box".
        seed: The source of all randomness.
        gradient_bound: A bound on the norm of gradients, in the user's units. Estimated when absent.
        value_bound: A bound on the size of values. Estimated when absent.
        mu: The rewards are μ-strongly up-concave, in the user's units.
        theta: The Meta-Frank-Wolfe baselines' trade of queries for regret.
        current: The plan to start from, in order or by name.
        history: Past `(plan, observation)` pairs to learn from, oldest first.

    Example:
        >>> import drmax
        >>> daily = drmax.learner(drmax.domains.Budget(3, total=1), feedback="bandit", monotone=True)
        >>> today = daily.ask()
        >>> daily.tell(today.id, 0.7)
    """
    require_domain(domain)
    declared = _declared(monotone, gamma, curvature, dr)
    if properties is not None:
        if not isinstance(properties, Properties):
            raise InputError(f"properties must be a drmax.Properties, not {properties!r}")
        if declared != _declared(False, 1, 1, True):
            raise InputError("give either properties, or monotone, gamma, curvature and dr, but not both")
    if theta is not None and method in ("auto", "paper"):
        raise InputError(f"theta belongs to the Meta-Frank-Wolfe baselines, not to method {method!r}")
    widths = domain.width if domain.width.size else np.ones(1)
    setting = Setting(
        feedback=_one_of(feedback, "feedback", get_args(Feedback)),
        properties=properties or declared,
        regret=_one_of(regret, "regret", ("static", "adaptive", "dynamic")),
        horizon=None if horizon is None else as_count(horizon, "horizon", most=MAX_HORIZON),
        queries=_one_of(queries, "queries", ("set", "box")),
        seed=as_count(seed, "seed", least=0),
        gradient_bound=_bound(gradient_bound, "gradient_bound", float(widths.max())),
        value_bound=_bound(value_bound, "value_bound", 1.0),
        mu=as_number(mu, "mu", least=0) * float(widths.min()) ** 2,
        theta=None if theta is None else as_number(theta, "theta", least=0, most=1),
    )
    front = build(domain, method, setting, current)
    if history is not None:
        _teach(front, history)
    return front


def _teach(front: OnlineLearner, history: Any) -> None:
    """A learner that has no use for past values starts at the best past plan that it can reach."""
    past = past_observations(front.domain, front.feedback, history)
    composition, region = front.composition, front.domain.region
    untaught = to_json(front.state())
    for z, answer in past:
        composition.observe(z, answer)
    if not past or to_json(front.state()) != untaught:
        return
    if front.feedback not in GRADIENTS:
        reachable = [pair for pair in past if region.can_project or region.contains(pair[0])]
        if reachable:
            best = max(reachable, key=lambda pair: pair[1])[0]
            composition.start_at(moved_inside(region, best, best))
    if to_json(front.state()) == untaught:
        raise InputError(f"{composition!r} cannot learn from this history; leave it out")


def build(domain: Domain, method: str, setting: Setting, current: Any = None) -> OnlineLearner:
    """The learner of a checked setting. Rewards outside the theory get its nearest one, and no guarantee."""
    known = setting.properties
    gamma = known.gamma if known.monotone else 1.0
    assumed = replace(
        known, up_concave=True, gamma=gamma, floor=max(known.floor, 0.0), bounded_gradients=True
    )
    composition = _recipe(method)(domain.region, replace(setting, properties=assumed))
    front = OnlineLearner(domain, composition, current=current)
    front.recipe = (method, setting)
    if assumed != known:
        front.guarantee = None
    return front


def _recipe(method: object) -> Callable[[Region, Setting], Learner]:
    if method == "auto":
        from drmax.online.defaults import default_learner

        return default_learner
    if method == "paper":
        from drmax.online.paper import paper_learner

        return paper_learner
    from drmax.baselines import ONLINE_METHODS

    return ONLINE_METHODS[_one_of(method, "method", ("auto", "paper", *ONLINE_METHODS))]


def _declared(monotone: object, gamma: object, curvature: object, dr: object) -> Properties:
    monotone, dr = as_flag(monotone, "monotone"), as_flag(dr, "dr")
    gamma = as_number(gamma, "gamma", least=0, most=1)
    curvature = as_number(curvature, "curvature", least=0, most=1)
    if gamma == 0:
        raise InputError("gamma must be above 0")
    if not monotone and min(gamma, curvature) < 1:
        raise InputError(f"{'gamma' if gamma < 1 else 'curvature'} below 1 is for monotone rewards only")
    return Properties(
        monotone=monotone,
        dr_submodular=dr and gamma == 1,
        up_concave=True,
        gamma=gamma,
        curvature=curvature,
        floor=0.0,
    )


def _one_of(word: object, what: str, choices: tuple[_Word, ...]) -> _Word:
    if not isinstance(word, str) or word not in choices:
        raise unknown(what, word, map(str, choices))
    return next(choice for choice in choices if choice == word)


def _bound(bound: object, what: str, scale: float) -> float | None:
    if bound is None:
        return None
    size = as_number(bound, what, least=0)
    if size == 0:
        raise InputError(f"{what} must be above 0")
    return size * scale
