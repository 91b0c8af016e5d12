"""A model of a reward with diminishing returns, which is linear in its weights."""

import math
from typing import NamedTuple

import numpy as np

from drmax.arrays import Floats
from drmax.domains.region import Region
from drmax.kernels import kernel

SHARED = 3  # the weights a, b and c, which follow the coordinates' own
_KNEE = 4.0
_LONGEST_CHORD = 6.0  # in typical amounts
_STEP, _LEAP = 0.46, 1.6  # the shares of a Newton step that the best point and an explored point take
_OWN_DRIFT, _LEVEL_DRIFT = (
    0.02,
    0.025,
)  # the variances that a squared move of 1 adds to its aᵢ and to the level
_MISFIT = 0.018  # the variance of the model's error at a squared distance of 1 from the best point
_CHOSEN_BEND = 0.7  # the prior b beside a user's own plan, which hints that corners are bad
_FLAT = 0.35  # the curvature along the axes below which a reward owes more to products of coordinates


class _Beliefs(NamedTuple):
    """About a class of rewards, in units of the standard deviation of the aᵢ. Tuned by simulation."""

    means: tuple[float, float, float]  # of a, b and c
    deviations: tuple[float, float, float]
    least_slope: float
    damping: float  # added to the curvature when the best point moves
    caution: float  # added to it when exploring
    coupling: float  # the variance that each aᵢ gains when all coordinates move by 1
    flat_coupling: float  # and what a flat reward adds to that


_MONOTONE = _Beliefs((2.5, -0.4, 0.2), (0.4, 3.6, 1.0), 0.05, 0.04, 0.05, 0.0025, 0.09)
_OTHERWISE = _Beliefs((1.2, 0.7, 1.8), (0.4, 0.9, 1.0), -math.inf, 0.36, 0.1, 0.25, 0.55)


@kernel
def _features(x: Floats, typical: Floats, out: Floats) -> None:
    dim, rises, total = len(x), 0.0, 0.0
    for i in range(dim):
        out[i] = _KNEE * math.log(1 + (x[i] / typical[i] - 1) / _KNEE)
    for i in range(dim):
        rises, total = rises + out[i], total + x[i] / typical[i] - 1
    out[dim], out[dim + 1] = rises, _KNEE / 2 * (rises - total)
    out[dim + 2], out[dim + 3] = -total * total / (2 * dim), 1.0


@kernel
def _terms(
    x: Floats, center: Floats, mean: Floats, typical: Floats, rates: tuple[float, float, float], out: Floats
) -> float:
    (gain, coupling, fading), dim = rates, len(x)
    _features(x, typical, out[0])
    drift, moves, distance = out[1], 0.0, 0.0
    for i in range(dim):
        drift[i] = gain * ((center[i] - mean[i]) / typical[i]) ** 2
        mean[i] += gain * (center[i] - mean[i])
    for i in range(dim):
        moves += drift[i]
        distance += ((x[i] - center[i]) / typical[i]) ** 2
    for i in range(dim + SHARED):
        drift[i] = _OWN_DRIFT * drift[i] + fading + coupling * moves / dim if i < dim else fading
    drift[-1] = _LEVEL_DRIFT * moves
    return _MISFIT * distance


@kernel
def _slopes(x: Floats, axes: Floats, weights: Floats, least: float, out: Floats) -> None:
    dim, typical, chords, total = len(x), axes[0], axes[1], 0.0
    for i in range(dim):
        total += x[i] / typical[i] - 1
    bend, overlap = _KNEE / 2 * weights[dim + 1], weights[dim + 2] * total / dim
    for i in range(dim):
        concavity = weights[i] + weights[dim] + bend
        # A convex curve is best at one of its ends, and its chord tells which.
        response = _KNEE / (_KNEE + x[i] / typical[i] - 1) if concavity > 0 else chords[i]
        out[i] = max(concavity * response - bend - overlap, least)


@kernel
def _curvature(weights: Floats, i: int, dim: int) -> float:
    return max(float(weights[i] + weights[dim]) / _KNEE + float(weights[dim + 1]) / 2, 0.0)


@kernel
def _climb(x: Floats, axes: Floats, weights: Floats, least: float, damping: float, out: Floats) -> float:
    dim, typical, total = len(x), axes[0], 0.0
    _slopes(x, axes, weights, least, out[0])
    for i in range(dim):
        response = _KNEE / (_KNEE + x[i] / typical[i] - 1)
        reach = typical[i] / (
            (_curvature(weights, i, dim) + damping) * response**2 + max(weights[dim + 2], 0.0)
        )
        out[0, i], out[1, i] = x[i] + _STEP * reach * out[0, i], reach * typical[i]
    for i in range(dim):
        total += _curvature(weights, i, dim)
    return total / dim


@kernel
def _leap(x: Floats, axes: Floats, weights: Floats, least: float, curvature: float, out: Floats) -> None:
    typical = axes[0]
    _slopes(x, axes, weights, least, out[0])
    for i in range(len(x)):
        reach = _LEAP / curvature * (typical[i] + (x[i] - typical[i]) / _KNEE)
        out[0, i], out[1, i] = x[i] + reach * out[0, i], reach * typical[i]


def _even_split(region: Region) -> Floats:
    """About the point with the largest Σ log xᵢ, by damped Newton steps."""
    x = region.ball.center
    for _ in range(10):
        x = x + 0.6 * (region.project(2 * x, None, np.maximum(x, 1e-3 * x.mean()) ** 2) - x)
    return x


class Surrogate:
    """f(x) ≈ Σᵢ [(aᵢ + a)·r(uᵢ) + 2b·(r(uᵢ) − uᵢ)] − c·(Σuᵢ)²/(2d) + level, with r(u) = 4·ln(1 + u/4).

    uᵢ = xᵢ/typicalᵢ − 1 measures each amount against the even split. So aᵢ is a coordinate's own slope there,
    a and b are the slope and the bend that all share, and c is the overlap between them. What else the reward
    has, such as products of two coordinates, shows as a drift of the aᵢ while x moves.
    """

    def __init__(self, region: Region, monotone: bool) -> None:
        self.monotone, self._dim = monotone, region.dim
        self._beliefs = _MONOTONE if monotone else _OTHERWISE
        even = _even_split(region)
        self.start = even if monotone else region.project(np.minimum(even, 0.5))
        self.typical = np.clip(even, 1e-3 * even.mean(), 1.0 if monotone else 0.5)
        span = np.minimum(1 / self.typical, _LONGEST_CHORD)
        chords = _KNEE * np.log1p(span / (_KNEE - 1)) / span  # the mean of r′ from x = 0 on
        self._axes = np.array([self.typical, chords])

    def prior(self, best: Floats | None = None) -> Floats:
        """Weights under which all coordinates are alike, or else under which `best` is the best point."""
        weights = np.append(np.zeros(self._dim), self._beliefs.means)
        if not self.monotone and (best is not None or self.typical.min() > 0.49):
            weights[self._dim] = 0.0  # no constraint suggests that more is better
        if best is not None:
            weights[self._dim + 1] = _CHOSEN_BEND
            response = _KNEE / (_KNEE + best / self.typical - 1)
            weights[: self._dim] = (weights[self._dim] - self.slopes(best, weights)) / response
        return weights

    def variances(self, shared: float = 1.0) -> Floats:
        """Of the weights around the prior, with those of a, b and c times `shared`."""
        return np.append(np.ones(self._dim), shared * np.square(self._beliefs.deviations))

    def features(self, x: Floats) -> Floats:
        """The terms that the weights multiply; the last is the level's 1."""
        features = np.empty(self._dim + SHARED + 1)
        _features(x, self.typical, features)
        return features

    def terms(
        self, x: Floats, center: Floats, mean: Floats, age: int, curvature: float, fading: float
    ) -> tuple[Floats, float]:
        """What a filter needs to learn from a value at x. It updates `mean`, that of `age` best points.

        Returns two rows, of x's features and of the variances that the weights gain by `fading` and as the
        best point `center` strays from its mean; and the variance of the model's error at x.
        """
        coupling = self._beliefs.coupling + self._beliefs.flat_coupling / (1 + (curvature / _FLAT) ** 2)
        terms = np.empty((2, self._dim + SHARED + 1))
        return terms, _terms(x, center, mean, self.typical, (1 / (age + 1), coupling, fading), terms)

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        """The gradient in u."""
        slopes = np.empty(self._dim)
        _slopes(x, self._axes, weights, self._beliefs.least_slope, slopes)
        return slopes

    def climb(self, x: Floats, weights: Floats) -> tuple[Floats, float]:
        """Two rows, the aim of a damped Newton step from x and the scale to project it in; and the curvature.

        That is minus the second derivative along an axis at the even split, on average, and never near 0.
        """
        step, beliefs = np.empty((2, self._dim)), self._beliefs
        curvature = _climb(x, self._axes, weights, beliefs.least_slope, beliefs.damping, step)
        return step, curvature + beliefs.caution

    def leap(self, x: Floats, weights: Floats, curvature: float) -> Floats:
        """Like the step of `climb`, but longer, and with one curvature for all coordinates."""
        step = np.empty((2, self._dim))
        _leap(x, self._axes, weights, self._beliefs.least_slope, curvature, step)
        return step
