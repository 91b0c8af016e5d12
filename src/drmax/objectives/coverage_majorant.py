"""Planes above coverage, tight for small and for sure probabilities alike.

With rates a = −ln(1−p), a target is covered with probability 1 − exp(−Σ a_s x_s) at whole-number points. For
any level y ≥ 0, the tangent there has intercept c = 1 − (1+y)e^−y and slopes a_s·e^−y. A source with a_s > y
passes the level alone, so its slope can be lowered to p_s − c. A plane above a multilinear function at the
corners is above it on the whole cube. The best level solves y = Σ x_s min(a_s, y). For sure coverage this is
the LP bound min(1, Σ x_s).
"""

import copy
import math

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel
from drmax.objectives.majorant import Majorant
from drmax.objectives.reach import Reach, rates_of
from drmax.theory.cuts import Plane

# Past this rate 1 − p is below the rounding error of a float.
_SURE_RATE = 40.0
_FIRST_PULL = 0.3
_LAST_PULL = 1e-4


class CoverageMajorant(Majorant):
    """The best level jumps as x moves, so each is pulled towards a center; sharpening moves the centers."""

    def __init__(self, coverage: Reach) -> None:
        self._coverage = coverage
        self._rates = rates_of(coverage.P.data, _SURE_RATE)
        starts = coverage.P.indptr
        filled = starts[1:] > starts[:-1]
        self._top_rates = np.zeros(len(filled))
        self._top_rates[filled] = np.maximum.reduceat(self._rates, starts[:-1][filled])
        self._pull_to(np.minimum(self._top_rates, 3.0) / 2, _FIRST_PULL)

    def _pull_to(self, centers: Floats, pull: float) -> None:
        self._centers, self._pull = centers, pull
        self._penalty_offset = pull * float(self._coverage.weights @ np.exp(-centers))

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        offset, slope = self._sweep(x, np.empty_like(self._centers), smooth=True)
        return offset + self._penalty_offset + float(slope @ x), slope

    def plane(self, x: Floats) -> Plane:
        return Plane(*self._sweep(x, np.empty_like(self._centers), smooth=False))

    def sharpened(self, x: Floats) -> Majorant | None:
        if self._pull <= _LAST_PULL:
            return None
        levels = np.empty_like(self._centers)
        self._sweep(x, levels, smooth=False)
        # A center near 0 or far out would bring the jump back.
        most = np.minimum(self._top_rates, 5.0)
        sharper = copy.copy(self)
        sharper._pull_to(np.clip(levels, most / 25, most), self._pull / 2)
        return sharper

    def _sweep(self, x: Floats, levels: Floats, *, smooth: bool) -> tuple[float, Floats]:
        data = (
            self._coverage.P.data,
            self._rates,
            self._top_rates,
            self._centers,
            self._pull,
            smooth,
            levels,
        )
        return self._coverage.sweep(_lifted_tangent, x, *data)


@kernel
def _lifted_tangent(
    first: int,
    last: int,
    starts: Ints,
    sources: Ints,
    weights: Floats,
    x: Floats,
    slope: Floats,
    p: Floats,
    rates: Floats,
    top_rates: Floats,
    centers: Floats,
    pull: float,
    smooth: bool,
    levels: Floats,
) -> float:
    """The plane's offset, plus the penalty for leaving the centers if `smooth`. Fills `slope` and `levels`."""
    offset = 0.0
    for target in range(first, last):
        begin, end = starts[target], starts[target + 1]
        center, weight = centers[target], weights[target]
        exposure = 0.0
        for entry in range(begin, end):
            exposure += rates[entry] * x[sources[entry]]
        level = (exposure + pull * center) / (1.0 + pull)
        # Newton's method on a concave piecewise linear equation: it descends to the root and ends there.
        while level < top_rates[target]:
            below, above = 0.0, 0.0
            for entry in range(begin, end):
                amount = x[sources[entry]]
                passes = rates[entry] > level
                below += 0.0 if passes else rates[entry] * amount
                above += amount if passes else 0.0
            lower = (below + pull * center) / (1.0 + pull - above)
            if not 0.0 <= lower < level * (1.0 - 1e-9):
                break
            level = lower
        levels[target] = level
        missed = math.exp(-level)
        intercept = (1.0 - missed if level > 1e-3 else -math.expm1(-level)) - level * missed
        offset += weight * intercept
        if smooth:
            offset += weight * pull * missed * (center - level - 1.0)
        for entry in range(begin, end):
            rate = rates[entry]
            slope[sources[entry]] += weight * (p[entry] - intercept if rate > level else rate * missed)
    return offset
