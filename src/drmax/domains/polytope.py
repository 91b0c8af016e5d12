"""Any linear constraints."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Names, as_names, as_vector, column_names, row_names
from drmax.domains.base import BUDGET_LABEL, ROUNDING, Domain, none_as_infinite
from drmax.domains.polytope_region import PolytopeRegion
from drmax.domains.program import LinearProgram
from drmax.domains.region import LinearRows, Region, finite_slopes
from drmax.domains.rows import (
    at_most,
    implied_reach,
    one_sided,
    read_matrix,
    rescaled,
    row_sizes,
    with_column,
)
from drmax.errors import InfeasibleError, InputError
from drmax.kernels import dot
from drmax.matrices import Rows, as_rows

_MOST_SINGLE_PROGRAMS = 200  # more absent caps than this share one bound, on their sum


class Polytope(Domain):
    """The points between `lower` and `upper` with Ax ≤ b and A_eq·x = b_eq.

    The matrices are dense or sparse; either may be `None`. The columns of a data frame are matched by name.
    An `upper` of `None` or infinity means whatever the rows allow. `labels` names the rows, those of A first,
    in messages and results; a row labelled "budget" is the overall budget.

    Example:
        >>> Polytope([[1, 1], [1, -1]], [1, 0]).maximize_linear([3, 1])
        array([0.5, 0.5])
    """

    kind = "polytope"

    def __init__(
        self,
        A: Any,
        b: Any,
        A_eq: Any = None,
        b_eq: Any = None,
        lower: Any = 0,
        upper: Any = 1,
        names: Iterable[Any] | None = None,
        labels: Iterable[Any] | None = None,
    ) -> None:
        A, b, A_eq, b_eq = (
            None if isinstance(part, list) and not part else part for part in (A, b, A_eq, b_eq)
        )
        if (A is None) != (b is None) or (A_eq is None) != (b_eq is None) or (A is None and A_eq is None):
            raise InputError("a Polytope needs A with b, or A_eq with b_eq, or both")
        names = (column_names(A) or column_names(A_eq)) if names is None else as_names(names)
        parts: list[LinearRows] = []
        known: list[str] = []
        if A is not None:
            matrix = read_matrix(A, "A", names)
            parts.append(at_most(matrix, _read_limits(b, "b", A, matrix, np.inf)))
            known += row_names(A) or _numbered("row", matrix.shape[0])
        if A_eq is not None:
            matrix = read_matrix(A_eq, "A_eq", names)
            limits = as_vector(b_eq, matrix.shape[0], "b_eq", names=row_names(A_eq))
            parts.append(LinearRows(matrix, limits, limits))
            known += row_names(A_eq) or _numbered("equality", matrix.shape[0])
        self._build(_stacked(parts, "A_eq"), known if labels is None else labels, lower, upper, names)

    @classmethod
    def from_rows(
        cls,
        rows: LinearRows,
        labels: Iterable[Any],
        lower: Any = 0,
        upper: Any = 1,
        names: Iterable[Any] | None = None,
    ) -> Self:
        """The polytope with rows.lower ≤ rows.matrix·x ≤ rows.upper, where an absent side is infinite."""
        names = column_names(rows.matrix) if names is None else as_names(names)
        polytope = cls.__new__(cls)
        polytope._build(
            _stacked([_read_rows(*rows, "the rows", names)], "the rows"), labels, lower, upper, names
        )
        return polytope

    def _build(self, rows: LinearRows, labels: Iterable[Any], lower: Any, upper: Any, names: Any) -> None:
        super().__init__(rows.matrix.shape[1], lower, upper, names)
        self._constraints = rows
        self.labels = as_names(labels, "labels", len(rows.upper))
        if BUDGET_LABEL in self.labels and rows.upper[k := self.labels.index(BUDGET_LABEL)] < np.inf:
            self.total, self.costs = float(rows.upper[k]), rows.matrix[[k]].toarray()[0]

        # From here on, amounts are measured from the minimums.
        paid = row_sizes(rows.matrix, self.lower)
        self._paid = paid.positive - paid.negative
        sides = np.array([rows.lower, rows.upper]) - (paid.positive + paid.negative)
        sides[np.abs(sides) <= ROUNDING * self._paid] = 0.0
        self._shifted = LinearRows(rows.matrix, *sides)
        self._reach = implied_reach(self._shifted, self.caps - self.lower)
        at_minimums = (sides[0] <= 0).all() and (sides[1] >= 0).all()
        self._point = np.zeros(self.dim) if at_minimums else self._find_point()
        if self._reach.max() == np.inf:
            self._bound_by_programs()
        self._settle()

    @cached_property
    def _typical(self) -> Floats:
        """An amount of the right order for each coordinate: its reach, or else what would fill a row."""
        matrix, lower, upper = self._shifted
        known = (self._reach > 0) & (self._reach < np.inf)
        limits = np.abs([lower, upper])
        limits = np.where(limits < np.inf, limits, 0.0).max(axis=0)
        limits = np.maximum(limits, row_sizes(matrix, np.where(known, self._reach, 0.0)).largest)
        shares = np.zeros(self.dim)
        divisors = np.where(limits > 0, limits, np.inf).repeat(np.diff(matrix.indptr))
        np.maximum.at(shares, matrix.indices, np.abs(matrix.data) / divisors)
        typical = np.where(known, self._reach, 1 / np.where(shares > 0, shares, shares.max() or 1.0))
        return np.minimum(typical, self.caps - self.lower)

    def _find_point(self) -> Floats:
        """Minimize the largest breach. If one remains, the rows with multipliers are the ones that clash."""
        sides, limits, source = one_sided(self._shifted)
        sizes = np.maximum(row_sizes(sides, self._typical).largest, 0.01 * self._paid[source])
        sizes = np.where(sizes > 0, sizes, np.where(limits < 0, -limits, 1.0))
        rows = at_most(with_column(sides, -sizes), limits)
        program = LinearProgram(
            rows, np.append(self.caps - self.lower, np.inf), np.append(self._typical, 1.0)
        )
        found = program.solve(np.append(np.zeros(self.dim), -1.0))
        point = found.x[:-1]
        breaches = (sides @ point - limits) / sizes
        if breaches.max() <= 3e-10:
            return np.minimum(point, self._reach)
        blame = found.multipliers * sizes
        clashing = np.unique(source[blame > 1e-9] if blame.max() > 1e-9 else source[breaches.argmax()])
        listed = [self._in_words(k) for k in clashing[:8]]
        if len(clashing) > 8:
            listed.append(f"{len(clashing) - 8} more")
        if np.abs(np.asarray(found.multipliers @ sides) * self._typical).max() > 1e-9 or len(clashing) == 1:
            listed.append("the bounds")
        raise InfeasibleError(f"no point meets these together: {', '.join(listed[:-1])} and {listed[-1]}")

    def _in_words(self, k: int) -> str:
        least, most = self._constraints.lower[k], self._constraints.upper[k]
        sides = {"exactly": most} if least == most else {"at least": least, "at most": most}
        limits = [f"{side} {limit:.12g}" for side, limit in sides.items() if abs(limit) < np.inf]
        return f"{self.labels[k]} ({', '.join(limits)})"

    def _bound_by_programs(self) -> None:
        """Find the reach of the coordinates that no single row limits."""
        program = LinearProgram(self._shifted, self._reach, self._typical)
        unlimited = np.flatnonzero(self._reach == np.inf)
        batches = [unlimited] * (len(unlimited) > _MOST_SINGLE_PROGRAMS) + list(unlimited[:, None])
        for batch in batches:
            if self._reach[batch[0]] < np.inf:
                return
            g = np.zeros(self.dim)
            g[batch] = 1 / self._typical[batch]
            found = program.solve(g, warm=True)
            if found.optimal:
                self._reach[batch] = dot(g, found.x) * (1 + 1e-9) * self._typical[batch]
            elif len(batch) == 1:
                return

    @property
    def constraints(self) -> LinearRows:
        return self._constraints

    @cached_property
    def _implied_upper(self) -> Floats:
        return np.where(
            self._reach < (self.caps - self.lower) * (1 - ROUNDING), self.lower + self._reach, self.caps
        )

    def _make_region(self) -> Region:
        matrix, lower, upper = self._shifted
        rows = LinearRows(matrix if self._all_free else matrix[:, self.free], lower, upper)
        reach, point = (np.minimum(self._free_part(x) / self.width, 1.0) for x in (self._reach, self._point))
        return PolytopeRegion(rescaled(rows, self.width, np.ones(len(lower))), reach, point)

    def _row_usage(self, x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        matrix, lower, upper = self._constraints
        terms = row_sizes(matrix, x)
        return (
            terms.positive + terms.negative,
            lower,
            upper,
            terms.positive - terms.negative + self._row_sizes,
        )

    @cached_property
    def _row_sizes(self) -> Floats:
        return row_sizes(self._constraints.matrix, self._sizes).largest

    def prices(self, g: Floats) -> Floats:
        matrix, lower, upper = self._shifted
        if not self._typical.any():
            return np.zeros(len(upper))
        if self.total is not None:
            # Where the budget runs out exactly at a corner, price the next unit and not the last.
            k, upper = self.labels.index(BUDGET_LABEL), upper.copy()
            upper[k] += 1e-7 * row_sizes(matrix, self._typical).largest[k]
        program = LinearProgram(LinearRows(matrix, lower, upper), self.caps - self.lower, self._typical)
        return program.solve(finite_slopes(g, self._typical)).multipliers + 0.0

    def _arguments(self) -> dict[str, Any]:
        matrix, lower, upper = self._constraints
        entries = {"values": matrix.data, "columns": matrix.indices, "starts": matrix.indptr}
        return {
            "dim": self.dim,
            **entries,
            "row_lower": lower,
            "row_upper": upper,
            "labels": list(self.labels),
        }

    def _total_arguments(self, total: float) -> dict[str, Any]:
        _, lower, upper = self._constraints
        is_budget = np.array(self.labels) == BUDGET_LABEL
        lower = np.where(is_budget & (lower == upper), total, lower)
        return {"row_lower": lower, "row_upper": np.where(is_budget, total, upper)}

    @classmethod
    def _from_arguments(cls, **given: Any) -> Self:
        count = len(given["labels"])
        matrix = sparse.csr_array((given["values"], given["columns"], given["starts"]), (count, given["dim"]))
        matrix.check_format()
        rows = LinearRows(matrix, given["row_lower"], given["row_upper"])
        return cls.from_rows(rows, given["labels"], given["lower"], given["upper"], given["names"])

    def _summary(self) -> list[str]:
        _, lower, upper = self._constraints
        equalities = int((lower == upper).sum())
        parts = [f"inequalities={len(upper) - equalities}"] + [f"equalities={equalities}"] * (equalities > 0)
        return parts if self.total is None else [*parts, f"total={self.total:g}"]


def add_rows(domain: Domain, matrix: Any, lower: Any, upper: Any, labels: Sequence[str] | None) -> Polytope:
    """The polytope of `Domain.with_rows`."""
    if domain.constraints is None:
        raise InputError("rows cannot be added to a set that is known through oracles only")
    rows = _read_rows(matrix, lower, upper, "the added rows", domain.names)
    earlier = sum(label.startswith("row ") for label in domain.labels)
    if labels is None:
        labels = row_names(matrix) or _numbered("row", earlier + len(rows.upper))[earlier:]
    stacked = _stacked([domain.constraints, rows], "the added rows")
    all_labels = domain.labels + as_names(labels, "labels", len(rows.upper))
    polytope = Polytope.from_rows(stacked, all_labels, domain.lower, domain.caps, domain.names)
    if domain.costs is not None:
        polytope.costs = domain.costs
    return polytope


def _numbered(word: str, count: int) -> list[str]:
    return [f"{word} {k + 1}" for k in range(count)]


def _read_rows(table: Any, lower: Any, upper: Any, what: str, names: Names | None) -> LinearRows:
    matrix = read_matrix(table, what, names)
    least = _read_limits(lower, f"the lower limit of {what}", table, matrix, -np.inf)
    return LinearRows(matrix, least, _read_limits(upper, f"the upper limit of {what}", table, matrix, np.inf))


def _read_limits(limits: Any, what: str, table: Any, matrix: Rows, absent: float) -> Floats:
    given = none_as_infinite(limits, absent)
    values = as_vector(given, matrix.shape[0], what, names=row_names(table), allow_infinite=True)
    if (values == -absent).any():
        raise InfeasibleError(
            f"{what} is {-absent} at position {(values == -absent).argmax()}; no point meets that"
        )
    return values


def _stacked(parts: list[LinearRows], last: str) -> LinearRows:
    """The parts one below another, in arrays of their own."""
    matrices, lowers, uppers = zip(*parts, strict=True)
    if matrices[-1].shape[1] != matrices[0].shape[1]:
        raise InputError(f"{last} has {matrices[-1].shape[1]} columns, but {matrices[0].shape[1]} are needed")
    matrix = matrices[0].copy() if len(parts) == 1 else as_rows(sparse.vstack(matrices, format="csr"), last)
    return LinearRows(matrix, np.concatenate(lowers), np.concatenate(uppers))
