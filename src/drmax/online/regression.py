"""Bayesian linear regression that finds the size of the signal and of the noise by itself."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import kernel

_GUESS_WEIGHT = 3.0  # the guessed signal-to-noise ratio counts as this many fitted weights
_CLEAREST = 1e3  # a larger ratio would leave the normal equations to rounding error


@kernel
def _add_outer(gram: Floats, features: Floats, value: float) -> None:
    size = len(features)
    for i in range(size + 1):
        factor, line = features[i] if i < size else value, gram[i]
        for j in range(min(i + 1, size)):
            line[j] += factor * features[j]
    gram[size, size] += value * value


@kernel
def _absorb(
    sums: Floats, weights: Floats, features: Floats, residual: float, ridge: float, mean: Floats
) -> None:
    """Add one observation to each weight's own least-squares problem, and solve them."""
    variance = 1.0
    for i in range(len(features)):
        variance += features[i] ** 2 / (sums[0, i] + ridge)
    for i in range(len(features)):
        others = max(variance - features[i] ** 2 / (sums[0, i] + ridge), 1.0)
        sums[0, i] += features[i] ** 2 / others
        sums[1, i] += features[i] * (residual + features[i] * weights[i]) / others
        weights[i] = (sums[1, i] + ridge * mean[i]) / (sums[0, i] + ridge)


class Regression(ABC):
    """value = ⟨features, weights⟩ + σ·noise, with weights = τ·(prior + z) and standard normal z and noise.

    Each `refit` takes one step of MacKay's iteration for τ and σ, so that neither has to be known.

    Attributes:
        weights: The posterior mean.
        size: τ; 0 until a value other than 0 has been fitted.
        clarity: τ/σ.
        count: The number of observations, less those that are forgotten.
    """

    state_fields: ClassVar[tuple[str, ...]] = (
        "prior",
        "guess",
        "clarity",
        "size",
        "weights",
        "count",
        "fresh",
    )

    def __init__(self, prior: Floats, clarity: float) -> None:
        self.prior = prior
        self.clarity = self._first_guess = clarity
        self.clear()

    def clear(self) -> None:
        """Forget the observations, but not all of how clear the signal is."""
        self.guess = self.clarity**0.75 * self._first_guess**0.25
        self.weights = np.zeros(len(self.prior))
        self.size = self.count = self.fresh = 0.0

    def residual(self, features: Floats, value: float) -> float:
        """What the weights leave unexplained of a value."""
        return value - float(features.dot(self.weights))

    def add(self, features: Floats, value: float) -> None:
        self.count += 1
        self.fresh += 1

    def discount(self, keep: float) -> None:
        """Weigh all observations so far by `keep`."""
        self.count *= keep

    @abstractmethod
    def doubt(self, normals: Floats) -> Floats:
        """Standard normal numbers, turned into a posterior draw of the weights' error in units of τ."""

    @abstractmethod
    def _energies(self) -> tuple[float, float]:
        """The sums of the squared values and of the squared features."""

    @abstractmethod
    def _solve(self) -> tuple[Floats, float, float, float]:
        """New weights, how many of them the data determine, σ², and the squared move in units of σ²."""

    def refit(self) -> float:
        """Update the fit. Return how far the news moved it, as a multiple of what noise alone would do."""
        values, features = self._energies()
        fresh_share, self.fresh = self.fresh / max(self.count, 1), 0.0
        if not values:
            return 0.0
        self.size = self.size or math.sqrt(values / (self.count / self.clarity**2 + features))
        self.weights, determined, noise, move = self._solve()
        deviation = self.weights - self.size * self.prior
        spread = float(deviation @ deviation) + _GUESS_WEIGHT * self.guess**2 * noise
        self.size = math.sqrt(spread / (determined + _GUESS_WEIGHT))
        self.clarity = min(self.size / math.sqrt(noise), _CLEAREST)
        return move / ((determined + 3) * fresh_share)


class DenseRegression(Regression):
    """The exact posterior, at O(n²) an observation and O(n³) a refit."""

    state_fields = (*Regression.state_fields, "gram", "root")

    def clear(self) -> None:
        super().clear()
        self.gram = np.zeros((len(self.prior) + 1,) * 2)  # of (features, value); the lower triangle
        self.root = np.eye(len(self.prior))  # a square root of the posterior covariance, in units of τ

    def doubt(self, normals: Floats) -> Floats:
        return self.root @ normals

    def add(self, features: Floats, value: float) -> None:
        super().add(features, value)
        _add_outer(self.gram, features, value)

    def discount(self, keep: float) -> None:
        super().discount(keep)
        self.gram *= keep

    def _energies(self) -> tuple[float, float]:
        return float(self.gram[-1, -1]), float(self.gram[:-1, :-1].trace())

    def _solve(self) -> tuple[Floats, float, float, float]:
        from scipy.linalg import lapack

        values, features = self._energies()
        ridge, mean = max(self.clarity**-2, 1e-13 * features), self.size * self.prior
        normal = self.gram[:-1, :-1].copy()
        normal.flat[:: len(normal) + 1] += ridge
        root = lapack.dpotrf(normal.T, overwrite_a=True)[0]
        inverse = lapack.dtrtri(root)[0]
        whitened = (self.gram[-1, :-1] + ridge * mean) @ inverse
        weights = inverse @ whitened
        determined = max(len(weights) - ridge * float(np.vdot(inverse.T, inverse.T)), 0.0)
        misfit = max(values + ridge * float(mean @ mean) - float(whitened @ whitened), 1e-10 * values)
        deviation, move = weights - mean, whitened - root @ self.weights
        squares = max(misfit - ridge * float(deviation @ deviation), 0.0)
        noise = (squares + misfit / self.count) / (max(self.count - determined, 0.0) + 1)
        self.root = np.multiply(inverse, math.sqrt(misfit / self.count) / self.size, order="C")
        return weights, determined, noise, float(move @ move) / noise


class DiagonalRegression(Regression):
    """Treats the weights as independent, at O(n) for everything. Each sees the others' errors as noise."""

    state_fields = (*Regression.state_fields, "sums", "squares")

    def clear(self) -> None:
        super().clear()
        self.sums = np.zeros((2, len(self.prior)))  # of feature² and of feature·value, for each weight
        self.squares = 0.0

    def doubt(self, normals: Floats) -> Floats:
        error: Floats = normals / np.sqrt(1 + self.clarity**2 * self.sums[0])
        return error

    def add(self, features: Floats, value: float) -> None:
        super().add(features, value)
        residual = self.residual(features, value)
        self.squares += residual * residual
        _absorb(self.sums, self.weights, features, residual, self.clarity**-2, self.size * self.prior)

    def discount(self, keep: float) -> None:
        super().discount(keep)
        self.sums *= keep
        self.squares *= keep

    def _energies(self) -> tuple[float, float]:
        return self.squares, float(self.sums[0].sum())

    def _solve(self) -> tuple[Floats, float, float, float]:
        ridge = self.clarity**-2
        weights = (self.sums[1] + ridge * self.size * self.prior) / (self.sums[0] + ridge)
        determined = float((self.sums[0] / (self.sums[0] + ridge)).sum())
        return weights, determined, self.squares / self.count, 0.0
