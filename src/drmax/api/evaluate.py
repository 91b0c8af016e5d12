"""Scoring a plan of the user's own."""

from dataclasses import dataclass
from typing import Any

from drmax.api.maximize import maximize
from drmax.api.pairing import paired, plan_faults
from drmax.api.result import Result, ratio_of
from drmax.domains.base import Domain
from drmax.objectives.base import Objective


@dataclass(frozen=True)
class Evaluation:
    """A plan's value beside the best plan found.

    Attributes:
        value: f at the plan; `None` if the plan is infeasible, and so not comparable.
        violations: The limits that the plan breaks, in words.
        best: The solve that started from it.
    """

    value: float | None
    violations: tuple[str, ...]
    best: Result

    @property
    def upper_bound(self) -> float:
        return self.best.upper_bound

    @property
    def certified_ratio(self) -> float | None:
        """The share of the optimum that the plan surely earns."""
        return None if self.value is None else ratio_of(self.value, self.upper_bound)

    def __str__(self) -> str:
        best = f"the best plan found is worth {self.best.value:,.7g}, and none more than {self.upper_bound:,.7g}."
        if self.value is None:
            return f"This plan is not comparable ({'; '.join(self.violations)}); {best}"
        return f"This plan is worth {self.value:,.7g}; {best}"


def evaluate(f: Objective, K: Domain, plan: Any, **options: Any) -> Evaluation:
    """Score a plan, given in order or by name, against the optimum. `options` are those of `maximize`."""
    best = maximize(paired(f, K), K, current=plan, **options)
    assert best.current is not None
    return Evaluation(
        best.current_value, tuple(plan_faults(K, best.current, options.get("integer", False))), best
    )
