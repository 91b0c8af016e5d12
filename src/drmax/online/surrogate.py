"""A model of a reward with diminishing returns, which is linear in its weights."""

import math

import numpy as np

from drmax.arrays import Floats
from drmax.domains.region import Region
from drmax.kernels import kernel

# Slopes and curvatures are in units of the prior standard deviation of one coordinate's slope.
_BEND, _SHARED = 0.5, 1.5  # the standard deviations of the bᵢ, and of a and b
_LONGEST_CHORD = 6.0  # in typical amounts

# The knee k, and the least slope and curvature that a step assumes. Without monotonicity the steps are
# shorter, since such rewards owe much to products of coordinates, which the model lacks.
_MONOTONE, _OTHERWISE = (2.0, 0.05, 0.15), (5.0, -math.inf, 0.9)


@kernel
def _features(x: Floats, typical: Floats, knee: float, out: Floats) -> None:
    dim = len(x)
    rises = bends = total = 0.0
    for i in range(dim):
        excess = x[i] / typical[i] - 1
        rise = knee * math.log(1 + excess / knee)
        bend = knee / 2 * (rise - excess)
        out[i], out[dim + i] = rise, _BEND * bend
        rises, bends, total = rises + rise, bends + bend, total + excess
    out[-3], out[-2], out[-1] = _SHARED * rises, _SHARED * bends, -total * total / (2 * dim)


@kernel
def _derivatives(
    x: Floats, typical: Floats, chords: Floats, shape: Floats, weights: Floats, out: Floats
) -> None:
    dim = len(x)
    knee, least_slope, least_curvature = shape[0], shape[1], shape[2]
    overlap, total = weights[-1], 0.0
    for i in range(dim):
        total += x[i] / typical[i] - 1
    for i in range(dim):
        rise = weights[i] + _SHARED * weights[-3]
        bend = knee / 2 * (_BEND * weights[dim + i] + _SHARED * weights[-2])
        response = knee / (knee + x[i] / typical[i] - 1)
        # A convex curve is best at one of its ends, and its chord tells which.
        mean_response = response if rise + bend > 0 else chords[i]
        slope = rise * mean_response + bend * (mean_response - 1) - overlap * total / dim
        out[0, i] = max(slope, least_slope)
        out[1, i] = max((rise + bend) / knee, least_curvature) * response**2
        out[2, i] = out[1, i] + max(overlap, 0.0)


def _even_split(region: Region) -> Floats:
    """About the point with the largest Σ log xᵢ, by damped Newton steps."""
    x = region.ball.center
    for _ in range(10):
        x = x + 0.6 * (region.project(2 * x, None, np.maximum(x, 1e-3 * x.mean()) ** 2) - x)
    return x


class Surrogate:
    """f(x) ≈ Σᵢ [(aᵢ + a)·r(uᵢ) + (bᵢ + b)·(k/2)·(r(uᵢ) − uᵢ)] − c·(Σuᵢ)²/(2d), with r(u) = k·ln(1 + u/k).

    uᵢ = xᵢ/typicalᵢ − 1 measures each amount against the even split. So aᵢ is a coordinate's own slope there,
    bᵢ its own bend, a and b are shared by all, and c is the overlap between them. The knee k is 2 for a
    monotone reward, which saturates, and 5, nearly a parabola, for any other.
    """

    def __init__(self, region: Region, monotone: bool) -> None:
        self.monotone = monotone
        even = _even_split(region)
        self.start = even if monotone else region.project(np.minimum(even, 0.5))
        self.typical = np.clip(even, 1e-3 * even.mean(), 1.0 if monotone else 0.5)
        self._shape = np.array(_MONOTONE if monotone else _OTHERWISE)
        self._knee = knee = float(self._shape[0])
        span = np.minimum(1 / self.typical, _LONGEST_CHORD)
        self._chords = knee * np.log1p(span / (knee - 1)) / span  # the mean of r′ from x = 0 on

    def features(self, x: Floats) -> Floats:
        """The terms that the weights multiply, scaled so that each weight has a prior variance of 1."""
        features = np.empty(2 * len(x) + 3)
        _features(x, self.typical, self._knee, features)
        return features

    def derivatives(self, x: Floats, weights: Floats) -> Floats:
        """Three rows, in u: the slope, minus the curvature along an axis, and a bound on that in any direction."""
        rows = np.empty((3, len(x)))
        _derivatives(x, self.typical, self._chords, self._shape, weights, rows)
        return rows

    def prior(self, best: Floats | None = None) -> Floats:
        """Weights under which all coordinates are alike, or else under which `best` is the best point."""
        weights = np.zeros(2 * len(self.typical) + 3)
        if self.monotone:
            slope = 2.0
            weights[-3] = slope / _SHARED
        else:
            slope = 0.0
            is_constrained = best is None and self.typical.min() < 0.49
            weights[-3:] = is_constrained / _SHARED, 2 / _SHARED, 1.0
        if best is not None:
            response = self._knee / (self._knee + best / self.typical - 1)
            weights[: len(best)] = (slope - self.derivatives(best, weights)[0]) / response
        return weights
