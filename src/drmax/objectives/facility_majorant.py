"""Planes above facility location, from the Lagrangian dual of the p-median relaxation.

For any level λ ≥ 0, a target's best open site is worth at most λ + Σ_s x_s (S_s − λ)₊. The best level is the
similarity at which the sites above it add up to one open site. It jumps as x moves, so each level is pulled
towards a center, and sharpening moves the centers to the levels: the augmented Lagrangian method.
"""

import copy
from collections.abc import Callable

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import dot, in_parallel, kernel
from drmax.objectives.majorant import Majorant
from drmax.objectives.ranking import Ranking, halves
from drmax.theory.cuts import Plane

_NO_PULL = 1e200


class FacilityMajorant(Majorant):
    """It takes its ranking and its first centers from the first point that it is asked about."""

    nearly_exact = True

    def __init__(self, ranking_at: Callable[[Floats], Ranking], weights: Floats, offset: float) -> None:
        self._ranking_at, self._weights, self._offset = ranking_at, weights, offset
        self._ranking: Ranking | None = None
        self._centers = self._softness = np.empty(0)
        self._is_first = True

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        levels, slope = self._best_levels(x)
        moved = levels - self._centers
        penalized = levels + moved * (moved / self._softness) / 2
        return self._offset + dot(self._weights, penalized) + dot(slope, x), slope

    def plane(self, x: Floats) -> Plane:
        levels, slope = self._best_levels(x)
        # The offset of distances nearly cancels the levels, so allow for the rounding error of both.
        return Plane(self._offset + dot(self._weights, levels) - 1e-13 * self._offset, slope)

    def sharpened(self, x: Floats) -> Majorant | None:
        levels = self._best_levels(x)[0]
        # The first climb is rough, and may not have left the point that gave the centers.
        if not self._is_first and np.all(np.abs(levels - self._centers) <= 1e-9 * self._softness):
            return None
        sharper = copy.copy(self)
        sharper._centers, sharper._is_first = levels, False
        return sharper

    def _best_levels(self, x: Floats) -> tuple[Floats, Floats]:
        if self._ranking is None:
            self._center_at(x)
        return self._sweep(x, self._centers, self._softness)

    def _center_at(self, x: Floats) -> None:
        """At a whole-number point, midway between each target's best and second best open site."""
        ranking = self._ranking = self._ranking_at(x)
        loose = np.full(len(self._weights), _NO_PULL)
        high, low = (self._sweep(x, (1 - mass) * loose, loose)[0] for mass in (0.5, 1.5))
        spread = high - low
        tops = ranking.values[ranking.starts[ranking.ends > ranking.starts]]
        typical = spread.sum() / max(len(spread), 1) or tops.max(initial=0) / 4 or 1.0
        self._centers, self._softness = (high + low) / 2, (spread + typical) / 2

    def _sweep(self, x: Floats, centers: Floats, softness: Floats) -> tuple[Floats, Floats]:
        ranking = self._ranking
        assert ranking is not None
        parts = halves(len(centers), int(ranking.ends.sum() - ranking.starts.sum()) // 2)
        levels, slopes = np.empty(len(centers)), np.zeros((len(parts), len(x)))
        data = (x, self._weights, centers, softness, levels, *ranking)
        in_parallel(lambda k: _pulled_levels(parts[k].start, parts[k].stop, slopes[k], *data), len(parts))
        return levels, slopes.sum(axis=0)


@kernel
def _pulled_levels(
    first: int,
    last: int,
    slope: Floats,
    x: Floats,
    weights: Floats,
    centers: Floats,
    softness: Floats,
    levels: Floats,
    starts: Ints,
    ends: Ints,
    sites: Ints,
    values: Floats,
    floors: Floats,
) -> None:
    """Each level minimizes λ + Σ x (S − λ)₊ + (λ − center)² / (2·softness), no lower than its floor."""
    for target in range(first, last):
        row, listed = values[starts[target] : ends[target]], sites[starts[target] : ends[target]]
        soft = softness[target]
        level, above = centers[target] - soft, len(row)
        for rank in range(len(row)):
            if level >= row[rank]:
                above = rank
                break
            level += soft * x[listed[rank]]
        if len(row):
            level = min(level, row[max(above - 1, 0)])
        level = levels[target] = max(level if len(row) else 0.0, floors[target])
        for rank in range(above):
            slope[listed[rank]] += weights[target] * (row[rank] - level)
