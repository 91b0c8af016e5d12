"""One overall budget."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from drmax.arrays import Floats
from drmax.domains.base import BUDGET_LABEL
from drmax.domains.knapsack import fill, step_each_on_budget, step_on_budget
from drmax.domains.nested import NestedBudgets, NestedRegion
from drmax.domains.region import Region
from drmax.domains.spending import Spending
from drmax.errors import InputError
from drmax.kernels import dot


class Budget(Spending):
    """The points between `lower` and `upper` with ⟨costs, x⟩ ≤ total, or = total if `exact`.

    Costs are not negative, and default to 1. An `upper` of `None` or infinity means whatever the budget buys.

    Example:
        >>> Budget(3, total=3, upper=None).project([4, 3, 0])
        array([2., 1., 0.])
    """

    kind = "budget"
    labels = (BUDGET_LABEL,)
    total: float

    def __init__(
        self,
        dim: int,
        total: float,
        costs: Any = None,
        exact: bool = False,
        lower: Any = 0,
        upper: Any = 1,
        names: Iterable[Any] | None = None,
    ) -> None:
        super().__init__(dim, lower, upper, names, costs)
        if total is None:
            raise InputError("a Budget needs a total; a Box has bounds alone")
        self._read_budget(total, costs, exact)
        if exact:
            self._require_spendable(self._spendable().sum(), "the maximums")
        self._settle()

    @cached_property
    def _implied_upper(self) -> Floats:
        return self._affordable(self._room)

    @cached_property
    def _budgets(self) -> NestedBudgets:
        return _one_budget(self.costs, self.total, self.exact)

    def _make_region(self) -> Region:
        return BudgetRegion(self._free_part(self.costs) * self.width, self._room, self.exact)

    def _arguments(self) -> dict[str, Any]:
        return {"dim": self.dim, "total": self.total, "costs": self.costs, "exact": self.exact}

    def _broken_constraints(self, x: Floats, tolerance: float, most: int | None) -> list[str]:
        excess = dot(self.costs, x) - self.total
        surely_met = (abs(excess) if self.exact else excess) <= tolerance * abs(self.total)
        return [] if surely_met else super()._broken_constraints(x, tolerance, most)

    def prices(self, g: Floats) -> Floats:
        price = fill(g, self.costs, self._room, self.exact, self.caps - self.lower)
        return np.array([price if price > -np.inf else 0.0])


class BudgetRegion(NestedRegion):
    """The part of the unit cube with ⟨weights, z⟩ ≤ capacity, or = capacity if `exact`."""

    def __init__(self, weights: Floats, capacity: float, exact: bool) -> None:
        self.dim = len(weights)
        unit = float(weights.max(initial=0.0)) or 1.0
        self._weights = weights / unit
        mass = float(self._weights.sum())
        self._uneven = None if mass == self.dim else self._weights
        self._capacity = min(capacity / unit, mass) if exact else capacity / unit
        self._exact = exact

    @cached_property
    def budgets(self) -> NestedBudgets:
        return _one_budget(self._weights, self._capacity, self._exact)

    def new_warm(self) -> Floats:
        return np.zeros(1)

    def project(self, y: Floats, warm: Floats | None = None, scale: Floats | None = None) -> Floats:
        out = np.empty(self.dim)
        warm = np.zeros(1) if warm is None else warm
        step_on_budget(y, self._weights, 0.0, self._uneven, scale, self._capacity, self._exact, warm, out)
        return out

    def step(self, z: Floats, direction: Floats, length: float, warm: Floats) -> Floats:
        out = np.empty(self.dim)
        step_on_budget(
            z, direction, float(length), self._uneven, None, self._capacity, self._exact, warm, out
        )
        return out

    def lengthen(self, warm: Floats, factor: float) -> None:
        """`warm` is already per unit of length."""

    def step_each(self, points: Floats, direction: Floats, lengths: Floats, warms: Floats) -> None:
        step_each_on_budget(points, direction, lengths, self._uneven, self._capacity, self._exact, warms)

    @property
    def knapsack(self) -> tuple[Floats | None, float, bool]:
        """The weights, the capacity and `exact`, as the kernels take them."""
        return self._uneven, self._capacity, self._exact

    def maximize_linear(self, g: Floats) -> Floats:
        z = np.empty(self.dim)
        z.fill(1.0)
        fill(g, self._weights, self._capacity, self._exact, z)
        return z

    @property
    def contains_origin(self) -> bool:
        return not self._exact or self._capacity <= 0


def _one_budget(weights: Floats, capacity: float, exact: bool) -> NestedBudgets:
    return NestedBudgets(weights, np.zeros(len(weights), np.intp), np.array([np.inf]), capacity, exact)
