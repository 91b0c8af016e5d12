"""Linear programs over fixed constraints, solved by our dual simplex where it applies and else by HiGHS."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from drmax.arrays import Floats
from drmax.domains.region import LinearRows
from drmax.domains.rows import rescaled, row_sizes
from drmax.domains.simplex import dual_simplex

_MOST_DENSE_ROWS = 400
_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "parallel": "off",
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}


class Solution(NamedTuple):
    x: Floats
    multipliers: Floats  # positive on a row at its upper limit, negative at its lower one
    optimal: bool


class LinearProgram:
    """max ⟨g, x⟩ over `rows` and 0 ≤ x ≤ caps, for any g. `sizes` are the amounts that are typical of each x.

    Solvers' tolerances are absolute, so they see coordinates, rows and costs that are all of size 1.
    """

    def __init__(self, rows: LinearRows, caps: Floats, sizes: Floats) -> None:
        self._sizes = np.where(caps > 0, sizes, 0.0)
        largest = row_sizes(rows.matrix, self._sizes).largest
        self._divisors = np.where(largest > 0, largest, 1.0)
        self._rows = rescaled(rows, self._sizes, self._divisors)
        self._caps = np.divide(caps, sizes, out=np.zeros(len(caps)), where=self._sizes > 0)
        self._idle: list[Any] = []  # each call borrows a solver, so threads and forks need no lock

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle": []}

    def solve(self, g: Floats, *, warm: bool = False) -> Solution:
        """The solver's answer. A warm one is faster, but how it breaks ties depends on earlier calls."""
        costs = g * self._sizes
        unit = np.abs(costs).max() or 1.0
        x, multipliers, optimal = self._by_simplex(costs / unit) or self._by_highs(costs / unit, warm)
        return Solution(x * self._sizes, multipliers * unit / self._divisors, optimal)

    @cached_property
    def _dense(self) -> tuple[Floats, Floats, Floats] | None:
        """The matrix, and finite bounds on the coordinates and rows; `None` if the dense method does not apply."""
        matrix, lower, upper = self._rows
        dense_enough = len(lower) * len(self._caps) <= 200_000 + 10 * matrix.nnz
        if len(lower) > _MOST_DENSE_ROWS or not dense_enough or self._caps.max() == np.inf:
            return None
        span = row_sizes(matrix, self._caps)
        least = np.append(np.zeros(len(self._caps)), np.maximum(lower, span.negative - 1))
        return matrix.toarray(), least, np.append(self._caps, np.minimum(upper, span.positive + 1))

    def _by_simplex(self, costs: Floats) -> Solution | None:
        if self._dense is None:
            return None
        values, reduced = np.empty((2, len(self._dense[1])))
        optimal = dual_simplex(*self._dense, costs, values, reduced)
        return Solution(values[: len(costs)], reduced[len(costs) :], True) if optimal else None

    def _by_highs(self, costs: Floats, warm: bool) -> Solution:
        import highspy

        try:
            solver = self._idle.pop()
        except IndexError:
            solver = self._new_solver()
        if not warm:
            solver.passModel(solver.getLp())
        solver.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), -costs)
        solver.run()
        found = solver.getSolution()
        optimal = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
        self._idle.append(solver)
        return Solution(np.clip(found.col_value, 0.0, self._caps), -np.array(found.row_dual), optimal)

    def _new_solver(self) -> Any:
        import highspy

        solver = highspy.Highs()
        for option, value in _OPTIONS.items():
            solver.setOptionValue(option, value)
        matrix, lower, upper = self._rows
        solver.addVars(len(self._caps), np.zeros(len(self._caps)), self._caps)
        solver.addRows(len(lower), lower, upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)
        return solver
