"""What the objectives that reach targets through sources share: their data, and one pass over it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from drmax.arrays import (
    Floats,
    Ints,
    as_any_floats,
    as_names,
    as_vector,
    column_names,
    require_within,
    row_names,
)
from drmax.kernels import in_parallel, kernel
from drmax.matrices import Rows, as_rows
from drmax.objectives.base import Objective
from drmax.objectives.coverage_moves import ReachTracker
from drmax.objectives.tracker import Tracker

# Below this many entries a thread costs more than it saves. Each part has a gradient of its own to add up.
_ENTRIES_A_PART = 80_000
_HEAD_START = 40_000  # entries that the caller gets through while another thread wakes
_PARTS = 2
_PARTS_WHEN_HUGE = 4
_WINDOW = 2048  # so many targets' entries stay in the cache while they are sorted
_LONG_ROW = 128


class Reach(Objective):
    """Weighted targets (the rows of `P`), each reached by source s with probability P_ts.

    `links`, `entries` and `worths` list the targets by rising number of sources within each window, so that the
    processor foresees where a row ends.
    """

    def __init__(self, P: Any, weights: Any = None, names: Any = None) -> None:
        rows = as_rows(P, "P", as_any_floats)
        targets, self.dim = rows.shape
        self.names = column_names(P) if names is None else as_names(names, size=self.dim)
        weights = as_vector(1.0 if weights is None else weights, targets, "weights", names=row_names(P))
        require_within(weights, "a weight", 0)
        self.cost = 2.0 * rows.nnz + 10 * targets + self.dim
        self._edges = _part_edges(rows)
        # One block costs fewer page faults than four. Unsigned indices spare the kernels a test for negative ones.
        size = rows.nnz + targets
        block = np.empty(size + size // 2 + 1)
        indices = block[size:].view(np.uint32)
        self.entries, self.worths = block[: rows.nnz], block[rows.nnz : size]
        self._sources, self._starts = indices[: rows.nnz], indices[rows.nnz : size + 1]
        self._starts[0] = 0
        given = (rows.indptr.view(np.uint32), rows.indices.view(np.uint32), rows.data, weights)

        def copy(part: int) -> None:
            first, last = self._edges[part : part + 2]
            _copy_by_length(first, last, *given, self._starts, self._sources, self.entries, self.worths)
            entries = self.entries[rows.indptr[first] : rows.indptr[last]]
            if not _are_probabilities(entries):
                require_within(as_rows(P, "P").data, "a probability in P", 0, 1)
            self._convert(entries)

        in_parallel(copy, len(self._edges) - 1)

    def _convert(self, probabilities: Floats) -> None:
        """Overwrite the entries with the form that the kernel reads."""

    def _probabilities(self) -> Floats:
        return self.entries

    @cached_property
    def links(self) -> Rows:
        layout = (self._probabilities(), self._sources.view(np.int32), self._starts.view(np.int32))
        return sparse.csr_array(layout, (len(self.worths), self.dim))

    def sweep(self, leaf: Callable[..., float], x: Floats, *data: Any) -> tuple[float, Floats]:
        """Sum `leaf(first, last, starts, sources, weights, x, gradient, *data)` over ranges of targets."""

        def part(index: int) -> tuple[float, Floats]:
            (first, last), gradient = self._edges[index : index + 2], np.zeros(self.dim)
            return leaf(first, last, self._starts, self._sources, self.worths, x, gradient, *data), gradient

        (value, gradient), *others = in_parallel(part, len(self._edges) - 1)
        for other_value, other_gradient in others:
            value += other_value
            gradient += other_gradient
        return value, gradient

    def evaluate_value(self, x: Floats) -> float:
        return self.evaluate(x)[0] if x.any() else 0.0

    def tracker(self, x: Floats) -> Tracker:
        return ReachTracker(self.links, self._columns, self.worths, x)

    @cached_property
    def _columns(self) -> Rows:
        return as_rows(self.links.T, "P")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.worths):,} targets, {self.dim:,} sources)"


def _part_edges(rows: Rows) -> list[int]:
    """The targets at which the threads' shares begin, and the last one ends."""
    entries, (targets, sources) = rows.nnz, rows.shape
    if entries < _PARTS * _ENTRIES_A_PART or entries < 4 * sources:
        return [0, targets]
    parts = _PARTS_WHEN_HUGE if entries > 100 * _ENTRIES_A_PART else _PARTS
    share = (entries - _HEAD_START) // parts
    inner = np.searchsorted(rows.indptr, _HEAD_START + share * np.arange(1, parts, dtype=np.int32))
    return [0, *inner.tolist(), targets]


@kernel
def _are_probabilities(p: Floats) -> bool:
    valid = 0
    for i in range(len(p)):
        valid += (p[i] >= 0.0) & (p[i] <= 1.0)
    return valid == len(p)


@kernel
def _sorted_length(begin: int, end: int) -> int:
    """Long rows count as equally long."""
    return min(int(np.int64(end - begin)), _LONG_ROW)


@kernel
def _copy_by_length(
    first: int,
    last: int,
    starts: Ints,
    sources: Ints,
    p: Floats,
    weights: Floats,
    new_starts: Ints,
    new_sources: Ints,
    new_p: Floats,
    new_weights: Floats,
) -> None:
    """A counting sort of each window's targets."""
    order, places = np.empty(_WINDOW, np.uint32), np.empty(_LONG_ROW + 2, np.uint32)
    end = np.uint64(starts[first])
    for left in range(first, last, _WINDOW):
        right = min(left + _WINDOW, last)
        for length in range(len(places)):
            places[length] = 0
        for target in range(left, right):
            places[_sorted_length(starts[target], starts[target + 1]) + 1] += 1
        for length in range(_LONG_ROW):
            places[length + 1] += places[length]
        for target in range(left, right):
            length = _sorted_length(starts[target], starts[target + 1])
            order[places[length]] = target
            places[length] += 1
        for place in range(left, right):
            target = order[place - left]
            for entry in range(starts[target], starts[target + 1]):
                new_sources[end], new_p[end] = sources[entry], p[entry]
                end += np.uint64(1)
            new_starts[place + 1], new_weights[place] = end, weights[target]
