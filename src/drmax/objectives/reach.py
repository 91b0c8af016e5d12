"""What the objectives that reach targets through sources share: their data, and one pass over it."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, as_names, as_vector, column_names, require_within, row_names
from drmax.kernels import in_parallel, kernel
from drmax.matrices import Rows, as_rows
from drmax.objectives.base import Objective
from drmax.objectives.coverage_moves import ReachTracker
from drmax.objectives.tracker import Tracker

# Below this many entries a thread costs more than it saves. Each part has a gradient of its own to add up.
_ENTRIES_A_PART = 80_000
_PARTS = 2
_PARTS_WHEN_HUGE = 4
# Past this many sources every access misses the cache, so an amount and its slope share a cache line.
_CACHED_SOURCES = 300_000


class Reach(Objective):
    """Weighted targets (the rows of `P`), each reached by source s with probability P_ts."""

    def __init__(self, P: Any, weights: Any = None, names: Any = None) -> None:
        rows = as_rows(P, "P")
        require_within(rows.data, "a probability in P", 0, 1)
        targets, self.dim = rows.shape
        self.entries = self._stored(rows.data)
        self.names = column_names(P) if names is None else as_names(names, size=self.dim)
        given = 1.0 if weights is None else weights
        self.weights = as_vector(given, targets, "weights", names=row_names(P)).copy()
        require_within(self.weights, "a weight", 0)
        self.cost = 2.0 * rows.nnz + 10 * targets + self.dim
        # Unsigned indices spare the kernels a test for negative ones.
        self._starts = rows.indptr.astype(np.uint32)
        self._sources = rows.indices.astype(np.uint32)
        self._edges = self._part_edges()

    def _stored(self, probabilities: Floats) -> Floats:
        """A new array with the entries in the form that the kernel reads."""
        return probabilities.copy()

    def _probabilities(self) -> Floats:
        return self.entries

    @cached_property
    def P(self) -> Rows:
        layout = (self._probabilities(), self._sources.view(np.int32), self._starts.view(np.int32))
        return sparse.csr_array(layout, (len(self.weights), self.dim))

    def sweep(self, leaf: Callable[..., float], x: Floats, *data: Any) -> tuple[float, Floats]:
        """Sum `leaf(first, last, starts, sources, weights, x, gradient, *data)` over ranges of targets."""

        def part(index: int) -> tuple[float, Floats]:
            amounts, gradient = x, np.zeros(self.dim)
            if self.dim > _CACHED_SOURCES:
                amounts, gradient = np.column_stack([x, gradient]).T
            first, last = self._edges[index : index + 2]
            value = leaf(first, last, self._starts, self._sources, self.weights, amounts, gradient, *data)
            return value, np.ascontiguousarray(gradient)

        (value, gradient), *others = in_parallel(part, len(self._edges) - 1)
        for other_value, other_gradient in others:
            value += other_value
            gradient += other_gradient
        return value, gradient

    def evaluate_value(self, x: Floats) -> float:
        return self.evaluate(x)[0] if x.any() else 0.0

    def tracker(self, x: Floats) -> Tracker:
        return ReachTracker(self.P, self._columns, self.weights, x)

    @cached_property
    def _columns(self) -> Rows:
        return as_rows(self.P.T, "P")

    def _part_edges(self) -> list[int]:
        entries, targets = len(self.entries), len(self.weights)
        if entries < _PARTS * _ENTRIES_A_PART or entries < 4 * self.dim:
            return [0, targets]
        parts = _PARTS_WHEN_HUGE if entries > 100 * _ENTRIES_A_PART else _PARTS
        inner = np.searchsorted(
            self._starts, np.arange(1, parts, dtype=np.uint32) * np.uint32(entries // parts)
        )
        return [0, *inner.tolist(), targets]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.weights):,} targets, {self.dim:,} sources)"


def rates_of(probabilities: Floats, most: float) -> Floats:
    """−ln(1 − p), capped at `most`."""
    rates = np.empty_like(probabilities)
    _fill_rates(probabilities, most, rates)
    return rates


@kernel
def _fill_rates(p: Floats, most: float, rates: Floats) -> None:
    # 2·artanh(p/(2−p)) as a series vectorizes, where the logarithm does not. It is exact up to p = 1/2.
    for i in range(len(p)):
        s = p[i] / (2.0 - p[i])
        series = 0.0
        for term in range(33, 0, -2):
            series = series * (s * s) + 2.0 / term
        rates[i] = s * series
    for i in range(len(p)):
        if p[i] > 0.5:
            rates[i] = min(-math.log(1.0 - p[i]), most)
