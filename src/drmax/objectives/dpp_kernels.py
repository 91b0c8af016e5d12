"""The positive semidefinite kernel L of a DPP, as a matrix or through features, and its softmax extension."""

import math
import warnings
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints, require_dense_fits
from drmax.errors import InputError
from drmax.kernels import kernel
from drmax.objectives.definite import (
    MAX_FACTORED,
    has_cholesky,
    inverse_root,
    is_definite,
    squares,
    weighted_rows,
    whitened,
)
from drmax.objectives.symmetric import Symmetric

Evaluation = tuple[float, Floats]
_SLIGHT = 1e-5  # dividing by a smaller amount would lose the gradient's digits


class Kernel(ABC):
    diagonal: Floats
    rank: int  # at most
    ridge: float = 0.0  # L + ridge·I is surely positive semidefinite

    @abstractmethod
    def rows(self, items: Ints) -> Floats:
        """Some rows of L, as a new array."""

    @abstractmethod
    def softmax(self, x: Floats) -> Evaluation | None:
        """log det(diag(x)(L − I) + I) and its gradient, or `None` where the determinant is 0."""

    def spectrum(self, x: Floats) -> tuple[Floats, Floats]:
        """For L + ridge·I = ΦΦᵀ: the rising eigenvalues λ of Φᵀdiag(x)Φ, and rows √λ·(Φu)ᵀ of its eigenvectors."""
        support = np.flatnonzero(x)
        rows, roots = self.rows(support), np.sqrt(x[support])
        rows[np.arange(len(support)), support] += self.ridge
        rows *= roots[:, None]
        values, vectors = np.linalg.eigh(rows[:, support] * roots)
        return np.maximum(values, 0), vectors.T @ rows


class MatrixKernel(Kernel):
    def __init__(self, L: Any) -> None:
        symmetric = Symmetric.part_of(L, "L")
        self._matrix, self.diagonal, self.rank = symmetric.matrix, symmetric.diagonal, symmetric.size
        # Rounding in the user's own arithmetic leaves this much asymmetry, and negative eigenvalues.
        given: Any = L if sparse.issparse(L) else np.asarray(L)
        precision = 2e-7 if given.dtype == np.float32 else 1e-13
        self.ridge = precision * self.rank * max(float(np.abs(self.diagonal).max()), 1e-300)
        probe, exact = np.cos(np.arange(self.rank)), given.astype(np.float64, copy=False)
        # Neither product uses NumPy's BLAS, whose threads would slow the factorization; see `gram`.
        image = exact @ probe if sparse.issparse(L) else np.einsum("ij,j", exact, probe)
        asymmetry = np.abs(symmetric.quadratic(probe, -image)[1]).max()
        if asymmetry > self.ridge + 1e-9 * self.diagonal.max():
            raise InputError("L must be symmetric")
        lifted = symmetric.plus_diagonal(np.full(self.rank, self.ridge)).matrix
        verdict = has_cholesky(lifted) if symmetric.is_dense else is_definite(lifted)
        if verdict is None:
            raise InputError(
                f"this sparse L cannot be checked: its factorization has a dense part of more than "
                f"{MAX_FACTORED:,} rows; give features with DPP.from_features, or a dense L"
            )
        if not verdict:
            raise InputError(f"L must be positive semidefinite, but has the eigenvalue {self._least():.3g}")

    def _least(self) -> float:
        if self.rank <= 500:
            return float(np.linalg.eigvalsh(self.rows(np.arange(self.rank)))[0])
        from scipy.sparse.linalg import lobpcg

        start = np.cos(np.arange(self.rank))[:, None]
        with warnings.catch_warnings(action="ignore"):  # a few digits are enough for a message
            return float(lobpcg(self._matrix, start, largest=False, maxiter=200)[0][0])

    def rows(self, items: Ints) -> Floats:
        require_dense_fits(len(items), self.rank, "this DPP")
        matrix = self._matrix
        return (
            matrix.take(items, 0) if isinstance(matrix, np.ndarray) else np.asarray(matrix[items].toarray())
        )

    def softmax(self, x: Floats) -> Evaluation | None:
        (support,) = x.nonzero()
        everything = len(support) == self.rank and isinstance(self._matrix, np.ndarray)
        rows = self._matrix if everything else self.rows(support)
        factored = inverse_root(_blend(rows, support, x))
        if factored is None:
            return None
        explained = squares(whitened(factored.root, _slight_columns(rows, support, x)))
        return factored.log_det, _gradient(self.diagonal, x, factored.inverse_diagonal, explained)


class FeatureKernel(Kernel):
    """L = ΦΦᵀ. No matrix larger than Φ is formed."""

    def __init__(self, features: Floats) -> None:
        self._features = features
        self.diagonal, self.rank = np.einsum("ij,ij->i", features, features), min(features.shape)

    def rows(self, items: Ints) -> Floats:
        return self._features[items] @ self._features.T

    def softmax(self, x: Floats) -> Evaluation | None:
        """Items far from 1 are absorbed through the determinant lemma; at most `rank` others remain."""
        heavy = np.flatnonzero(x > 0.5)
        heavy = heavy[np.argsort(-x[heavy])[: self.rank]]
        absent = 1 - x
        absent[heavy] = 1
        if not absent.all():
            return None
        odds = x / absent
        odds[heavy] = 0
        weighted = self._weighted(odds)
        absorbed = inverse_root(np.eye(weighted.shape[1]) + weighted.T @ weighted)
        if absorbed is None:
            return None
        scaled = absorbed.root @ self._features.T
        remaining = scaled[:, heavy]
        factored = inverse_root(_blend(remaining.T @ remaining, np.arange(len(heavy)), x[heavy]))
        if factored is None:
            return None
        explained = (factored.root * np.sqrt(x[heavy])) @ remaining.T @ scaled
        gradient = ((squares(scaled) - squares(explained)) / absent - 1) / absent
        gradient[heavy] = (1 - factored.inverse_diagonal) / x[heavy]
        return math.fsum((np.log(absent).sum(), absorbed.log_det, factored.log_det)), gradient

    def spectrum(self, x: Floats) -> tuple[Floats, Floats]:
        if np.count_nonzero(x) <= self._features.shape[1]:
            return super().spectrum(x)
        weighted = self._weighted(x)
        values, vectors = np.linalg.eigh(weighted.T @ weighted)
        values = np.maximum(values, 0)
        return values, (vectors * np.sqrt(values)).T @ self._features.T

    def _weighted(self, weights: Floats) -> Floats:
        return weighted_rows(self._features, weights, self._features[:0])


@kernel
def _blend(rows: Floats, support: Ints, x: Floats) -> Floats:
    """X^½ L X^½ + I − X on the support of x, from those rows of L."""
    size = len(support)
    blend, roots = np.empty((size, size)), np.empty(size)
    for i in range(size):
        roots[i] = np.sqrt(x[support[i]])
    for i in range(size):
        for j in range(size):
            blend[i, j] = roots[i] * rows[i, support[j]] * roots[j]
        blend[i, i] += 1 - x[support[i]]
    return blend


@kernel
def _slight_columns(rows: Floats, support: Ints, x: Floats) -> Floats:
    """Of X^½(L − I): the rows of the support, and the columns of the slight amounts."""
    slight, count = np.empty(len(x), np.uint32), 0
    for j in range(len(x)):
        slight[count] = j
        count += x[j] < _SLIGHT
    columns = np.empty((len(support), count))
    for i in range(len(support)):
        root = np.sqrt(x[support[i]])
        for j in range(count):
            columns[i, j] = root * (rows[i, slight[j]] - (slight[j] == support[i]))
    return columns


@kernel
def _gradient(diagonal: Floats, x: Floats, inverse_diagonal: Floats, explained: Floats) -> Floats:
    gradient, used, slight = np.empty(len(x)), 0, 0
    for i in range(len(x)):
        if x[i] < _SLIGHT:
            gradient[i] = diagonal[i] - 1 - explained[slight]
            slight += 1
        else:
            gradient[i] = (1 - inverse_diagonal[used]) / x[i]
        used += x[i] != 0
    return gradient
