"""Mean-field inference."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from drmax.arrays import Floats, as_vector
from drmax.domains.base import Domain
from drmax.domains.box import Box
from drmax.errors import InputError
from drmax.kernels import kernel
from drmax.matrices import as_dense
from drmax.objectives.algebra import Linear, Sum
from drmax.objectives.base import Objective
from drmax.objectives.facility_location import FacilityLocation
from drmax.theory.properties import Properties

_CHUNK_WORK = 3e6


class MeanField(Sum):
    """The ELBO of P(S) ∝ exp F(S): f(x) = F(x) + Σ H(x_i), with H the binary entropy.

    Every value is a lower bound on log Z, and x holds the approximate marginals (Bian, Buhmann and Krause 2019).
    It is DR-submodular when F is submodular. Its slope is infinite at 0 and 1.

    Args:
        model: The multilinear extension of F: a cut, coverage, facility location, a quadratic with a zero
            diagonal, a set function, or a sum of those and linear terms. A `Function` is taken at your word.
    """

    def __init__(self, model: Objective) -> None:
        if not isinstance(model, Objective):
            raise InputError(f"the model must be an objective, not {model!r:.80}")
        if model.cost and not model.properties(np.zeros(model.dim), np.ones(model.dim)).multilinear:
            raise InputError(
                f"the model of a mean field must be multilinear (linear in each coordinate alone), and {model!r} is not"
            )
        super().__init__([model, _Entropy(model.dim)])

    @classmethod
    def flid(cls, utility: Any, weights: Any, names: Iterable[Any] | None = None) -> Self:
        """The facility location diversity model (Tschiatschek, Djolonga and Krause 2016).

        F(S) = Σ_{i∈S} (utility_i − Σ_k weights_ik) + Σ_k max_{i∈S} weights_ik, with one row for each item.
        """
        table = as_dense(weights, "weights")
        diversity = FacilityLocation(weights.T if hasattr(weights, "iloc") else table.T, names=names)
        utilities = as_vector(utility, len(table), "utility", names=diversity.names)
        return cls(diversity + Linear(utilities - table.sum(axis=1)))

    def stiffness(self, x: Floats) -> Floats:
        return 1 / np.maximum(x * (1 - x), 1e-300)

    def search(
        self, x: Floats, domain: Domain, rng: np.random.Generator, *, integer: bool
    ) -> Iterator[Floats]:
        """Coordinate ascent, x_i ← σ(∂_i F), from x and then from random corners."""
        if integer or self.feedback != "exact" or not isinstance(domain, Box):
            return
        chunk = max(1, int(_CHUNK_WORK / (self.cost + 10_000)))
        x = x.copy()
        while True:
            for turn, i in enumerate(np.tile(rng.permutation(self.dim), 3), start=1):
                x[i] = 0.5  # where the entropy is flat
                chance = 0.5 + 0.5 * math.tanh(self.evaluate(x)[1][i] / 2)
                x[i] = min(max(chance, domain.lower[i]), domain.upper[i])
                if turn % chunk == 0 or turn == 3 * self.dim:
                    yield x.copy()
            x = np.where(rng.random(self.dim) < rng.random(), domain.upper, domain.lower)


class _Entropy(Objective):
    defined_on = (0.0, 1.0)

    def __init__(self, dim: int) -> None:
        self.dim, self.cost = dim, 20.0 * dim

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        gradient = np.empty(self.dim)
        return _entropy(x, gradient), gradient

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        free = lower < upper
        return Properties(
            monotone=bool((upper[free] <= 0.5).all()),
            concave=True,
            dr_submodular=True,
            floor=self.evaluate_value(np.where(lower < 1 - upper, lower, upper)),
            bounded_gradients=bool((lower[free] > 0).all() and (upper[free] < 1).all()),
        )


@kernel
def _entropy(x: Floats, gradient: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        present, absent = np.log(x[i]), np.log1p(-x[i])
        gradient[i] = absent - present
        if 0 < x[i] < 1:
            total -= x[i] * present + (1 - x[i]) * absent
    return total
