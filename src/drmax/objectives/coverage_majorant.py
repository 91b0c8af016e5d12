"""Planes above coverage, tight for small and for sure probabilities alike.

With rates a = −ln(1−p), a target is covered with probability 1 − exp(−Σ a_s x_s) at whole-number points. For
any level y ≥ 0, the tangent there has intercept c = 1 − (1+y)e^−y and slopes a_s·e^−y. A source with a_s > y
passes the level alone, so its slope can be lowered to p_s − c. A plane above a multilinear function at the
corners is above it on the whole cube. The best level solves y = Σ x_s min(a_s, y). For sure coverage this is
the LP bound min(1, Σ x_s).
"""

import copy
import math
from functools import partial

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import dot, kernel, kernel_calling
from drmax.objectives.blockwise import (
    BLOCK,
    block_end,
    block_room,
    decay,
    fetch_entries,
    fill_rates,
    source_of,
)
from drmax.objectives.majorant import Majorant
from drmax.objectives.reach import Reach
from drmax.theory.cuts import Plane

# Past this rate 1 − p is below the rounding error of a float.
_SURE_RATE = 40.0
_FIRST_PULL = 0.3
_LAST_PULL = 1e-4


class CoverageMajorant(Majorant):
    """The best level jumps as x moves, so each is pulled towards a center; sharpening moves the centers."""

    def __init__(self, coverage: Reach) -> None:
        self._coverage = coverage
        self._centers = np.full(len(coverage.worths), np.nan)
        self._pull = _FIRST_PULL

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        offset, slope = self._sweep(x, np.empty_like(self._centers), smooth=True)
        return offset + dot(slope, x), slope

    def plane(self, x: Floats) -> Plane:
        return Plane(*self._sweep(x, np.empty_like(self._centers), smooth=False))

    def sharpened(self, x: Floats) -> Majorant | None:
        if self._pull <= _LAST_PULL:
            return None
        sharper = copy.copy(self)
        sharper._centers, sharper._pull = np.empty_like(self._centers), self._pull / 2
        self._sweep(x, sharper._centers, smooth=False)
        return sharper

    def _sweep(self, x: Floats, levels: Floats, *, smooth: bool) -> tuple[float, Floats]:
        data = (self._coverage.entries, self._centers, self._pull, smooth, levels)
        return self._coverage.sweep(_lifted_tangent, x, *data)


@partial(kernel, brief=True)
def _settled(
    level: float, top_rate: float, amounts: Floats, rates: Floats, used: np.uint64, pull: float, center: float
) -> float:
    """Newton's method on a concave piecewise linear equation: from `level` it descends to the root and ends there."""
    while used and level < top_rate:
        below, above = 0.0, 0.0
        for j in range(used):
            passes = rates[j] > level
            below += 0.0 if passes else rates[j] * amounts[j]
            above += amounts[j] if passes else 0.0
        lower = (below + pull * center) / (1.0 + pull - above)
        if not 0.0 <= lower < level * (1.0 - 1e-9):
            break
        level = lower
    return level


@kernel_calling(decay)
def _lifted_tangent(
    first: int,
    last: int,
    starts: Ints,
    sources: Ints,
    weights: Floats,
    x: Floats,
    slope: Floats,
    p: Floats,
    centers: Floats,
    pull: float,
    smooth: bool,
    levels: Floats,
) -> float:
    """The plane's offset, plus the penalty for leaving the centers if `smooth`. Fills `slope` and `levels`."""
    room = block_room(starts, first, last)
    rates, amounts, used_rates = np.empty(room), np.empty(room), np.empty(room)
    pulled, missed, reached, missed_at_center = (
        np.empty(BLOCK),
        np.empty(BLOCK),
        np.empty(BLOCK),
        np.empty(BLOCK),
    )
    offset, left = 0.0, first
    while left < last:
        right = block_end(starts, left, last)
        ends, worths, base = starts[left:], weights[left:right], np.uint64(starts[left])
        old, new = centers[left:right], levels[left:right]
        fill_rates(p[starts[left] : starts[right]], _SURE_RATE, rates)
        for k in range(len(new)):
            fetch_entries(ends[k], ends[k + 1], sources, p, x)
            exposure, top_rate, used = 0.0, 0.0, np.uint64(0)
            for entry in range(ends[k], ends[k + 1]):
                amount, rate = x[source_of(entry, sources, x)], rates[entry - base]
                exposure += rate * amount
                top_rate = rate if rate > top_rate else top_rate
                amounts[used], used_rates[used] = amount, rate
                used += np.uint64(amount > 0.0)
            # A center near 0 or far out would bring the jump back. There is none before the first sharpening.
            farthest = min(top_rate, 4.0)
            center = farthest / 2 if math.isnan(old[k]) else min(max(old[k], farthest / 25), farthest)
            level = (exposure + pull * center) / (1.0 + pull)
            pulled[k], new[k] = center, _settled(level, top_rate, amounts, used_rates, used, pull, center)
        decay(new, missed, reached)
        for k in range(len(new)):
            level, weight, kept = new[k], worths[k], missed[k]
            intercept = reached[k] - level * kept
            offset += weight * intercept
            for entry in range(ends[k], ends[k + 1]):
                rate = rates[entry - base]
                lowered = np.float64(rate > level) * (rate * kept - p[entry] + intercept)  # without a branch
                slope[source_of(entry, sources, slope)] += weight * (rate * kept - lowered)
        if smooth:
            decay(pulled[: len(new)], missed_at_center, reached)
            for k in range(len(new)):
                offset += worths[k] * pull * (missed_at_center[k] + missed[k] * (pulled[k] - new[k] - 1.0))
        left = right
    return offset
