"""The whole-number points of a domain."""

from functools import cached_property

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints
from drmax.domains.base import ROUNDING, Domain
from drmax.domains.nested import NestedRegion
from drmax.errors import InfeasibleError, InputError
from drmax.kernels import kernel
from drmax.matrices import as_rows

_LARGEST = 2.0**50  # beyond it, sums of whole numbers stop being exact


class Lattice:
    """Whole x between `lower` and `upper` with `least` ≤ `matrix`·x ≤ `most`, in the user's units.

    A set known through oracles `is_opaque`: it has no rows, and only `admits` knows its points. In one that
    `is_matroid` (nested budgets with equal costs), giving up a unit makes room for exactly one other.
    """

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        if max(domain.upper.max(), -domain.lower.min()) > _LARGEST:
            raise InputError(f"whole-number amounts must stay below {_LARGEST:.3g}")
        self.lower = np.ceil(domain.lower - _fuzz(domain.lower)) + 0.0
        self.upper = np.floor(domain.upper + _fuzz(domain.upper))
        for i in np.flatnonzero(self.lower > self.upper)[:1]:
            raise InfeasibleError(
                f"no whole number lies between the limits of {domain.name_of(i)}, "
                f"{domain.lower[i]:.12g} and {domain.upper[i]:.12g}"
            )
        rows = domain.constraints
        self.is_opaque = rows is None and domain.region.rows is None
        matrix, least, most = rows or (sparse.csr_array((0, domain.dim)), np.empty(0), np.empty(0))
        self.matrix = as_rows(matrix, "the constraints").copy()
        self.matrix.eliminate_zeros()
        by_column = self.matrix.tocsc()
        self.columns = (by_column.indptr, by_column.indices, by_column.data)
        row_of = np.repeat(np.arange(len(most)), np.diff(self.matrix.indptr))
        sizes = np.zeros(len(most))
        np.maximum.at(sizes, row_of, np.abs(self.matrix.data))
        self.exact_limits = (least, most)
        self.least = least - np.minimum(ROUNDING * np.maximum(np.abs(least), sizes), sizes / 1000)
        self.most = most + np.minimum(ROUNDING * np.maximum(np.abs(most), sizes), sizes / 1000)
        is_nested = len(most) <= 1 or isinstance(domain.region, NestedRegion)
        self.is_matroid = is_nested and bool(np.all(self.matrix.data == sizes[row_of]))
        self.is_binary = bool((self.upper - self.lower).max() <= 1)
        self._row_of, self._sizes = row_of, sizes

    @cached_property
    def prices(self) -> Floats:
        """The share of the limits that one unit of each coordinate takes, summed over the rows."""
        spare = np.maximum(self.most - self.used(self.lower), self._sizes)
        shares = np.maximum(self.matrix.data, 0) / spare[self._row_of]
        prices = np.bincount(self.matrix.indices, shares, self.domain.dim)
        return np.maximum(prices, 1e-12 * prices.max() or 1.0)

    @cached_property
    def exact_row(self) -> int | None:
        """In a choice of items with unequal costs, the one row that must be met exactly, if there is one."""
        exact = np.flatnonzero(np.equal(*self.exact_limits) & (self._sizes > 0))
        return int(exact[0]) if len(exact) == 1 and self.is_binary and not self.is_matroid else None

    def used(self, x: Floats) -> Floats:
        """Each row's value at x."""
        return np.asarray(self.matrix @ x)

    def admits(self, x: Floats) -> bool:
        """Whether x is a whole-number point of the domain."""
        if not np.array_equal(x, np.rint(x).clip(self.lower, self.upper)):
            return False
        if self.is_opaque:
            return self.domain.contains(x)
        used = self.used(x)
        return bool(np.all((self.least <= used) & (used <= self.most)))

    def room(self, x: Floats) -> Floats:
        """How many units each coordinate can rise alone before a limit stops it."""
        used, rows, signs = self.used(x), self._row_of, self.matrix.data > 0
        spare = np.where(signs, (self.most - used)[rows], (self.least - used)[rows])
        room = self.upper - x
        np.minimum.at(room, self.matrix.indices, np.floor(spare / self.matrix.data))
        return room

    def filled(self, x: Floats, order: Ints) -> Floats:
        """x with one more unit on each coordinate in `order` that still fits."""
        raised = x.copy()
        _fill(raised, order, self.used(x), self.least, self.most, *self.columns)
        return raised

    def points(self, most: int) -> Floats | None:
        """All of them, one a row, unless there may be more than `most`, or they are slow to list."""
        free = np.flatnonzero(self.upper > self.lower)
        if self.is_opaque or len(free) > 64 or len(self.most) > 64:
            return None
        matrix = self.matrix.toarray()
        # The rows' range over the coordinates still to come shows which beginnings can be completed.
        spans = matrix * (self.upper - self.lower)
        falls, rises = np.minimum(spans, 0), np.maximum(spans, 0)
        points = self.lower[None]
        for k, i in enumerate(free):
            count = int(self.upper[i] - self.lower[i]) + 1
            if count * len(points) > 16 * most:
                return None
            points = np.repeat(points, count, axis=0)
            points[:, i] += np.arange(len(points)) % count
            used, later = points @ matrix.T, free[k + 1 :]
            low, high = used + falls[:, later].sum(axis=1), used + rises[:, later].sum(axis=1)
            points = points[np.all((low <= self.most) & (high >= self.least), axis=1)]
            if len(points) > most:
                return None
        return points if len(free) or self.admits(self.lower) else points[:0]

    def without_remainder(self) -> Domain:
        """The domain, with its budget lowered to a multiple of the costs' common divisor if they have one."""
        domain, costs = self.domain, self.domain.costs
        if domain.total is None or costs is None or not 0 < costs.max() < _LARGEST:
            return domain
        if costs.min() == costs.max():
            divisor = float(costs[0])
        elif np.array_equal(costs, np.rint(costs)):
            divisor = float(np.gcd.reduce(costs.astype(np.int64)))
        else:
            return domain
        total = divisor * float(np.floor(domain.total / divisor * (1 + 1e-9)))
        return domain.with_total(total) if 0 < total < domain.total * (1 - 1e-9) else domain

    def emptiness(self) -> InfeasibleError:
        """The error for a domain that has points, but no whole one."""
        limits = ", ".join(self.domain.labels[:5]) + ", ..." * (len(self.domain.labels) > 5)
        return InfeasibleError(f"no plan in whole numbers meets the bounds and the limits ({limits})")


def _fuzz(bounds: Floats) -> Floats:
    """An implied cap of 0.3 / 0.1 is 3."""
    return np.minimum(ROUNDING * np.abs(bounds), 1e-3)


@kernel
def _fill(
    x: Floats, order: Ints, used: Floats, least: Floats, most: Floats, starts: Ints, rows: Ints, costs: Floats
) -> None:
    for i in order:
        fits = True
        for entry in range(starts[i], starts[i + 1]):
            after = used[rows[entry]] + costs[entry]
            fits &= after <= most[rows[entry]] if costs[entry] > 0 else after >= least[rows[entry]]
        if fits:
            x[i] += 1
            for entry in range(starts[i], starts[i + 1]):
                used[rows[entry]] += costs[entry]
