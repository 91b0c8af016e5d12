"""Linear programs over fixed constraints, solved by HiGHS and bounded by their multipliers."""

from typing import Any, NamedTuple

import numpy as np

from drmax.arrays import Floats
from drmax.domains.region import LinearRows
from drmax.domains.rows import rescaled, row_sizes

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

    HiGHS's tolerances are absolute, so it sees coordinates, rows and costs that are all of size 1.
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
        import highspy

        try:
            solver = self._idle.pop()
        except IndexError:
            solver = self._new_solver()
        costs = g * self._sizes
        unit = np.abs(costs).max() or 1.0
        if not warm:
            solver.passModel(solver.getLp())
        solver.changeColsCost(len(g), np.arange(len(g), dtype=np.int32), -costs / unit)
        solver.run()
        found = solver.getSolution()
        x = np.clip(found.col_value, 0.0, self._caps) * self._sizes
        multipliers = np.array(found.row_dual) * -unit / self._divisors
        optimal = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
        self._idle.append(solver)
        return Solution(x, multipliers, optimal)

    def _new_solver(self) -> Any:
        import highspy

        solver = highspy.Highs()
        for option, value in _OPTIONS.items():
            solver.setOptionValue(option, value)
        matrix, lower, upper = self._rows
        solver.addVars(len(self._caps), np.zeros(len(self._caps)), self._caps)
        solver.addRows(len(lower), lower, upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)
        return solver


def bound_from_multipliers(rows: LinearRows, caps: Floats, g: Floats, multipliers: Floats) -> float:
    """⟨λ, limits⟩ + ⟨(g − Aᵀλ)₊, caps⟩, which is at least max ⟨g, x⟩ over the rows and 0 ≤ x ≤ caps for any λ."""
    limits = np.where(multipliers > 0, rows.upper, rows.lower)
    usable = np.isfinite(limits) & np.isfinite(multipliers)
    multipliers = np.where(usable, multipliers, 0.0)
    left_over = np.maximum(g - multipliers @ rows.matrix, 0.0)
    # Large multipliers of dependent rows cancel, so their rounding error is added. The rows have length 1.
    rounding = 1e-15 * np.abs(multipliers).sum() * np.linalg.norm(caps)
    return float(multipliers[usable] @ limits[usable] + left_over @ caps + rounding)
