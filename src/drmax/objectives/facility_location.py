"""Each target is served by the best open site."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse

from drmax.arrays import (
    Floats,
    Ints,
    as_count,
    as_floats,
    as_names,
    as_number,
    as_vector,
    column_names,
    require_within,
    row_names,
)
from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.kernels import dot, in_parallel, kernel
from drmax.matrices import as_dense, as_rows
from drmax.objectives.base import Assessment, Bracket, Objective
from drmax.objectives.corners import best_set, few_sets_of
from drmax.objectives.distances import nearest, pairwise
from drmax.objectives.facility_majorant import FacilityMajorant
from drmax.objectives.facility_moves import FacilityTracker
from drmax.objectives.majorant import Majorant
from drmax.objectives.ranking import Ranking, halves, unranked
from drmax.objectives.similarities import Similarities
from drmax.objectives.tracker import Tracker
from drmax.theory.properties import Properties

# Sites that serve a target with a smaller chance than this add less than a rounding error.
_NEGLIGIBLE = 1e-17
_WIDEST_RANGE = 1e9


class FacilityLocation(Objective):
    """f(x) = Σ_t w_t E[max of S_ts over the open sites], each site s being open with probability x_s.

    A target with no open site counts 0. Monotone, multilinear and DR-submodular on [0,1].

    Args:
        S: Targets × sites, dense or sparse and non-negative: how well the site serves the target.
        weights: The worth of each target; 1 by default.
        names: The sites' names; a frame's column names by default.

    >>> FacilityLocation([[3, 1], [0, 2]]).value([0.5, 1])
    4.0
    """

    defined_on = (0.0, 1.0)

    def __init__(self, S: Any, weights: Any = None, names: Any = None) -> None:
        self.similarities = S if isinstance(S, Similarities) else Similarities(S, weights)
        self.weights = self.similarities.weights
        self.dim = self.similarities.shape[1]
        self.names = column_names(S) if names is None else as_names(names, size=self.dim)
        self.cost = 2.0 * self.similarities.entries + self.dim
        self._offset = 0.0
        self._notes: tuple[str, ...] = ()
        self._shortlists: list[Ranking] | None = None  # one solve sorts once

    @classmethod
    def from_distances(
        cls, D: Any, weights: Any = None, names: Any = None, *, reach: float | None = None
    ) -> Self:
        """The p-median problem: f is minus the weighted total distance to the nearest open site.

        Args:
            D: Targets × sites. An infinite entry, or one that a sparse matrix leaves out, is out of reach.
            weights: The demand of each target; 1 by default.
            names: The sites' names; a frame's column names by default.
            reach: The distance that counts for a target with no nearer open site. It is needed if some pairs
                are out of reach, and is the largest distance otherwise.

        >>> FacilityLocation.from_distances([[1, 4], [5, 2]]).value([1, 0])
        -6.0
        """
        distances = (
            as_rows(D, "D").copy() if sparse.issparse(D) else as_floats(D, "D", allow_infinite=True).copy()
        )
        if distances.ndim != 2 or 0 in distances.shape:
            raise InputError(f"D must be a matrix of targets × sites, but has shape {distances.shape}")
        listed = _entries(distances)
        require_within(listed, "a distance in D", 0)
        longest = float(listed.max()) if listed.size == np.prod(distances.shape) else np.inf
        if reach is None and longest == np.inf:
            raise InputError("D has missing or infinite distances: give `reach`, which counts in their place")
        limit = longest if reach is None else as_number(reach, "reach", least=0)
        _require_digits(listed, limit)
        demand = as_vector(
            1.0 if weights is None else weights, distances.shape[0], "weights", names=row_names(D)
        )
        located = cls(_nearness(distances, limit, demand), names=column_names(D) if names is None else names)
        located._offset = -limit * float(demand.sum())
        located.counts_from_zero = True
        located._notes = ("The value and the bound are minus the total distance.",)
        if limit < longest:
            located._notes += (f"A target with no open site within {limit:g} counts as that far from one.",)
        return located

    @classmethod
    def from_features(
        cls,
        X: Any,
        weights: Any = None,
        names: Any = None,
        *,
        metric: str = "euclidean",
        neighbours: int | None = None,
    ) -> Self:
        """Choose representatives among the rows of X. The similarity is the largest distance less the distance.

        Args:
            X: Points × features.
            weights: The worth of each point; 1 by default.
            names: The points' names; a frame's index by default.
            metric: `"euclidean"`, `"sqeuclidean"`, or `"cosine"`, whose similarity is the cosine, cut off at 0.
            neighbours: Let a point be served by so many nearest points only, which keeps the data sparse.
        """
        points = as_dense(X, "X")
        size = as_count(len(points), "the number of rows of X")
        worth = as_vector(1.0 if weights is None else weights, size, "weights", names=row_names(X))
        count = size if neighbours is None else min(as_count(neighbours, "neighbours"), size)
        distances = pairwise(points, metric) if count == size else nearest(points, metric, count)
        limit = 1.0 if metric == "cosine" else float(_entries(distances).max())
        located = cls(_nearness(distances, limit, worth), names=row_names(X) if names is None else names)
        if count < size:
            located._notes = (
                f"The value and the bound are those on each point's {count:,} nearest neighbours.",
            )
        return located

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        if self._needs_no_sort(x):
            known = self._shortlists[0] if self._shortlists else unranked(len(self.weights))
            tracker = FacilityTracker(self.similarities, known, self._offset, x)
            return tracker.value, np.where(x > 0, -tracker.gains(-1), tracker.gains(1))
        parts = halves(len(self.weights), self.similarities.entries)
        gradients = np.zeros((len(parts), self.dim))
        data = (x, self.weights, *self.similarities.ranking[:4])
        values = in_parallel(lambda k: _serve(parts[k].start, parts[k].stop, gradients[k], *data), len(parts))
        return self._offset + sum(values), gradients.sum(axis=0)

    def evaluate_value(self, x: Floats) -> float:
        if not self._needs_no_sort(x):
            return self.evaluate(x)[0]
        return self._offset + dot(self.weights, self.similarities.best_among(np.flatnonzero(x)))

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return Properties(monotone=True, dr_submodular=True, floor=self._offset, multilinear=True)

    def majorant(self, lower: Floats, upper: Floats) -> Majorant:
        return FacilityMajorant(self._ranking_at, self.weights, self._offset)

    def brackets(self, domain: Domain) -> Iterator[Bracket]:
        if size := few_sets_of(domain, len(self.weights)):
            table = self.similarities.table()
            yield best_set(table, self.weights, size, domain, chances=False, offset=self._offset)

    def tracker(self, x: Floats) -> Tracker:
        is_nearly_empty = self.similarities.is_dense and np.count_nonzero(x) < 3
        ranking = unranked(len(self.weights)) if is_nearly_empty else self._ranking_at(x)
        return FacilityTracker(self.similarities, ranking, self._offset, x)

    def prepared(self, domain: Domain, rng: np.random.Generator, seconds: float = np.inf) -> Self:
        solving = copy.copy(self)
        solving._shortlists = []
        return solving

    def assess(self, x: Floats, value: float, upper_bound: float) -> Assessment:
        return Assessment(value, upper_bound, notes=self._notes)

    def _needs_no_sort(self, x: Floats) -> bool:
        return self.similarities.is_dense and np.count_nonzero(x) == np.count_nonzero(x == 1)

    def _ranking_at(self, x: Floats) -> Ranking:
        """As much of the order as is needed near x."""
        if not self._needs_no_sort(x) or not x.any():
            return self.similarities.ranking
        known = [] if self._shortlists is None else self._shortlists
        if not known:
            known.append(self.similarities.shortlist(np.flatnonzero(x)))
        return known[0]

    def __repr__(self) -> str:
        return f"FacilityLocation({len(self.weights):,} targets, {self.dim:,} sites)"


def _entries(matrix: Any) -> Floats:
    entries: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.data
    return entries


def _require_digits(distances: Floats, reach: float) -> None:
    """Distances are kept as reach − distance, so a huge stand-in for "unreachable" would round them away."""
    if reach >= _WIDEST_RANGE:
        ordinary = distances.max(initial=0.0, where=distances < reach / 1000)
        if 0 < ordinary * _WIDEST_RANGE < reach:
            raise InputError(
                f"a distance of {reach:g} drowns the others, which are at most {ordinary:g}; give a smaller `reach`"
            )


def _nearness(distances: Any, reach: float, weights: Floats) -> Similarities:
    """(reach − distance)₊, written over the distances."""
    entries = _entries(distances)
    np.maximum(np.subtract(reach, entries, out=entries), 0.0, out=entries)
    return Similarities(distances, weights, owned=True)


@kernel
def _serve(
    first: int,
    last: int,
    gradient: Floats,
    x: Floats,
    weights: Floats,
    starts: Ints,
    ends: Ints,
    sites: Ints,
    values: Floats,
) -> float:
    """∂f/∂x_s = P(no better site is open) · (S_s − E[the best of the worse sites]), without a division."""
    total, one = 0.0, np.uint64(1)  # unsigned indices spare a test for negative ones
    unserved = np.empty(len(x))
    for target in range(first, last):
        begin, end = np.uint64(starts[target]), np.uint64(ends[target])
        closed, entry = weights[target], begin
        negligible = _NEGLIGIBLE * closed
        while entry < end and closed > negligible:
            unserved[entry - begin] = closed
            total += closed * (x[sites[entry]] * values[entry])
            closed *= 1.0 - x[sites[entry]]
            entry += one
        if entry < end:  # a site's slope needs the later ones until the others alone serve the target
            but_one = 0.0
            for earlier in range(begin, entry):
                but_one = max(unserved[earlier - begin], but_one * (1.0 - x[sites[earlier]]))
            while entry < end and but_one > negligible:
                unserved[entry - begin] = closed
                closed *= 1.0 - x[sites[entry]]
                but_one = max(unserved[entry - begin], but_one * (1.0 - x[sites[entry]]))
                entry += one
        lead = below = below_closed = 0.0  # `lead` is S_s − E[the best of the worse sites]
        while entry > begin:
            entry -= one
            site, value = sites[entry], values[entry]
            lead = (value - below) + below_closed * lead
            gradient[site] += unserved[entry - begin] * lead
            below, below_closed = value, 1.0 - x[site]
    return total
