"""What budgets and groups share in the user's units: costs, an overall total, and limits on disjoint groups."""

from functools import cached_property
from typing import Any

import numpy as np

from drmax.arrays import Floats, as_number
from drmax.domains.base import ROUNDING, Domain, as_flag, brief
from drmax.domains.nested import NestedBudgets
from drmax.domains.region import LinearRows
from drmax.errors import InfeasibleError, InputError
from drmax.kernels import dot


class Spending(Domain):
    """A set in which each unit of a coordinate has a cost, and sums of costs are limited."""

    costs: Floats
    exact: bool

    def _read_budget(self, total: Any, costs: Any, exact: Any) -> None:
        self.total = None if total is None else as_number(total, "total")
        self.exact = as_flag(exact, "exact")
        if exact and total is None:
            raise InputError("exact=True means that the total is spent in full, but no total is given")
        self.costs = self._own_vector(1 if costs is None else costs, "costs", None)
        if costs is not None and self.costs.min() < 0:
            i = int(self.costs.argmin())
            raise InputError(
                f"the cost of {self.name_of(i)} is {self.costs[i]:.12g}; costs cannot be negative "
                "(a Polytope takes rows of any sign)"
            )
        self._room = np.inf
        if self.total is not None:
            self._room = room_left(self.total, dot(self.costs, self.lower), "the budget")

    def _require_spendable(self, most: float, obstacles: str) -> None:
        """Refuse an exact total when at most `most` can be spent above the minimums."""
        assert self.total is not None
        if self._room - most > ROUNDING * (abs(self.total) + most):
            raise InfeasibleError(
                f"the budget of {self.total:.12g} must be spent exactly, "
                f"but {obstacles} allow only {self.total - self._room + most:.12g}"
            )

    def _spendable(self) -> Floats:
        """The most that each coordinate can spend above its minimum, by its own cap."""
        return self.costs * np.where(self.costs > 0, self.caps - self.lower, 0.0)

    def _affordable(self, room: Floats | float) -> Floats:
        """The caps, lowered to what `room` buys above the minimums."""
        bought = np.divide(room, self.costs, out=np.full(self.dim, np.inf), where=self.costs > 0)
        upper: Floats = np.minimum(self.caps, self.lower + bought)
        return upper

    @property
    def _budgets(self) -> NestedBudgets:
        """The budgets as they were given."""
        raise NotImplementedError

    @cached_property
    def constraints(self) -> LinearRows:
        return self._budgets.rows()

    def _row_usage(self, x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        budgets = self._budgets
        return budgets.spend(x), *budgets.row_limits(), budgets.spend(np.abs(x)) + self._row_sizes

    @cached_property
    def _row_sizes(self) -> Floats:
        return self._budgets.dearest(self._sizes)

    def _summary(self) -> list[str]:
        total = [] if self.total is None else [f"total={self.total:g}"]
        costs = [f"costs={brief(self.costs)}"] if (self.costs != 1).any() else []
        return total + costs + ["exact=True"] * self.exact


def room_left(limit: float, needed: float, what: str) -> float:
    """What is left of a limit once the minimums, which cost `needed`, are paid."""
    rounding = ROUNDING * abs(needed)
    if needed > limit + rounding:
        raise InfeasibleError(f"the minimums cost {needed:.12g}, but {what} is only {limit:.12g}")
    return limit - needed if limit - needed > rounding else 0.0
