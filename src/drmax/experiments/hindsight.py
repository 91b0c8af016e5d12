"""The best plan for objectives that have been played."""

from typing import Any, NamedTuple

from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.objectives.base import Objective
from drmax.objectives.majorant import Majorant
from drmax.theory.properties import Properties


class Optimum(NamedTuple):
    """The best plan found for an objective, its value, and a bound on that of any plan."""

    x: Floats
    value: float
    upper_bound: float


def optimum(objective: Objective, domain: Domain, method: str = "auto", **options: Any) -> Optimum:
    """`maximize`, on the very function that paid the rewards: for a sampled objective, on its own sample."""
    from drmax.api.maximize import maximize

    if method == "auto" and not domain.region.can_project:
        method = "paper"
    result = maximize(objective, domain, method=method, **options)
    if result.confidence < 1:
        result = maximize(_AsPlayed(objective), domain, method=method, **options)
    return Optimum(result.x, result.value, result.upper_bound)


class _AsPlayed(Objective):
    """An objective that draws no fresh samples when it is solved."""

    def __init__(self, played: Objective) -> None:
        self.played = played
        self.dim, self.defined_on, self.cost = played.dim, played.defined_on, played.cost

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return self.played.evaluate(x)

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return self.played.properties(lower, upper)

    def majorant(self, lower: Floats, upper: Floats) -> Majorant | None:
        return self.played.majorant(lower, upper)
