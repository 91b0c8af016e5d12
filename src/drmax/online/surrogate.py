"""A model of a reward with diminishing returns, which is linear in its weights."""

import math

import numpy as np

from drmax.arrays import Floats
from drmax.domains.region import Region
from drmax.kernels import kernel

# Prior standard deviations, in units of that of one coordinate's slope.
_BEND, _SHARED, _OVERLAP = 0.5, 1.5, 1.0
_SLOPE = 2.0  # the prior mean of the shared slope, or without monotonicity of the shared bend
_LEAST_SLOPE, _LEAST_CURVATURE = 0.05, 0.15
_LONGEST_CHORD = 6.0  # in typical amounts


@kernel
def _features(x: Floats, typical: Floats, knee: float) -> Floats:
    dim = len(x)
    features = np.empty(2 * dim + 3)
    rises = bends = total = 0.0
    for i in range(dim):
        excess = x[i] / typical[i] - 1
        rise = knee * math.log1p(excess / knee)
        bend = knee / 2 * (rise - excess)
        features[i], features[dim + i] = rise, _BEND * bend
        rises, bends, total = rises + rise, bends + bend, total + excess
    features[-3], features[-2] = _SHARED * rises, _SHARED * bends
    features[-1] = -_OVERLAP * total * total / (2 * dim)
    return features


@kernel
def _derivatives(
    x: Floats, typical: Floats, knee: float, chords: Floats, weights: Floats, least_slope: float
) -> Floats:
    dim = len(x)
    overlap, total = _OVERLAP * weights[-1], 0.0
    for i in range(dim):
        total += x[i] / typical[i] - 1
    rows = np.empty((4, dim))
    for i in range(dim):
        rise = weights[i] + _SHARED * weights[-3]
        bend = knee / 2 * (_BEND * weights[dim + i] + _SHARED * weights[-2])
        response = knee / (knee + x[i] / typical[i] - 1)
        # A convex curve has its best points at the ends, where its own slope would mislead: take its chord's.
        mean_response = response if rise + bend > 0 else chords[i]
        slope = rise * mean_response + bend * (mean_response - 1) - overlap * total / dim
        rows[0, i] = max(slope, least_slope)
        rows[1, i] = max((rise + bend) / knee, _LEAST_CURVATURE) * response**2
        rows[2, i] = rows[1, i] + max(overlap, 0.0)
        rows[3, i] = response
    return rows


def fair_point(region: Region) -> Floats:
    """About the point with the largest Σ log xᵢ: on a budget, the even split."""
    x = region.ball.center
    for _ in range(10):
        x = x + 0.6 * (region.project(2 * x, None, np.maximum(x, 1e-3 * x.mean()) ** 2) - x)
    return x


class Surrogate:
    """f(x) ≈ Σᵢ (aᵢ + a)·r(uᵢ) + (bᵢ + b)·(k/2)·(r(uᵢ) − uᵢ) − c·(Σuᵢ)²/(2d), with r(u) = k·ln(1 + u/k).

    uᵢ = xᵢ/typicalᵢ − 1 measures each amount against the even split. So aᵢ is a coordinate's own slope there,
    bᵢ its own bend, a and b are shared by all, and c is the overlap between them. The knee k is 2 for a
    monotone reward, which saturates, and 5, nearly a parabola, for any other.
    """

    def __init__(self, region: Region, monotone: bool) -> None:
        self.monotone = monotone
        fair = fair_point(region)
        self.start = fair if monotone else region.project(np.minimum(fair, 0.5))
        self.typical = np.clip(fair, 1e-3 * fair.mean(), 1.0 if monotone else 0.5)
        self._knee = 2.0 if monotone else 5.0
        self._least_slope = _LEAST_SLOPE if monotone else -math.inf
        span = np.minimum(1 / self.typical, _LONGEST_CHORD)
        self._chords = self._knee * np.log1p(span / (self._knee - 1)) / span

    def features(self, x: Floats) -> Floats:
        """The terms that the weights multiply, scaled so that each weight has a prior variance of 1."""
        return _features(x, self.typical, self._knee)

    def derivatives(self, x: Floats, weights: Floats) -> Floats:
        """Rows of derivatives in u: the slope, minus the curvature, a safe bound on that, and r′."""
        return _derivatives(x, self.typical, self._knee, self._chords, weights, self._least_slope)

    def prior(self, best: Floats | None = None) -> Floats:
        """Weights under which all coordinates are alike, or are equally worth raising at the point `best`."""
        weights = np.zeros(2 * len(self.typical) + 3)
        if self.monotone:
            weights[-3] = _SLOPE / _SHARED
        else:
            constrained = best is None and self.typical.min() < 0.49
            weights[-3:] = constrained * _SLOPE / 2 / _SHARED, _SLOPE / _SHARED, _SLOPE / 2 / _OVERLAP
        if best is not None:
            slopes, _, _, response = self.derivatives(best, weights)
            weights[: len(best)] = (_SLOPE * self.monotone - slopes) / response
        return weights
