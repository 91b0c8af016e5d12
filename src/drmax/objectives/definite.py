"""Factorizations that prove a symmetric matrix positive definite."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from drmax.arrays import Floats
from drmax.kernels import kernel

EPSILON = float(np.finfo(np.float64).eps)
MAX_FACTORED = 4000  # the order of the largest dense matrix that is factored for a proof
_SMALL = 300
_TINY = 24
_MAX_FILL = 4_000_000


class InverseRoot(NamedTuple):
    """Of a matrix M: log det M, a lower triangular W with WᵀW = M⁻¹, and the diagonal of M⁻¹."""

    log_det: float
    root: Floats
    inverse_diagonal: Floats


def is_definite(matrix: Any) -> bool | None:
    """Whether a dense or CSR matrix is positive definite; `None` if that is too costly to find out.

    A sparse matrix loses nodes of low degree by exact elimination until a small or dense core is left, so
    the work of each step is known before it is done. A dense one is overwritten.
    """
    is_sparse = not isinstance(matrix, np.ndarray)
    while is_sparse and matrix.shape[0] > _SMALL and matrix.nnz < 0.03 * matrix.shape[0] ** 2:
        pivots = matrix.diagonal()
        if pivots.min() <= 0:
            return False
        degrees = np.diff(matrix.indptr)
        chosen = _independent_nodes(matrix, degrees)
        if chosen.all():
            return True
        if chosen.mean() < 0.02 or matrix.nnz + np.square(degrees[chosen], dtype=float).sum() > _MAX_FILL:
            break
        rest = matrix[~chosen]
        coupling = rest[:, chosen] @ sparse.diags_array(pivots[chosen] ** -0.5)
        matrix = sparse.csr_array(rest[:, ~chosen] - coupling @ coupling.T)
    if matrix.shape[0] > MAX_FACTORED:
        return None
    return has_cholesky(matrix.toarray() if is_sparse else matrix)


def _independent_nodes(matrix: Any, degrees: Any) -> Any:
    """A mask of nodes of low degree, no two of them adjacent. No row of the matrix is empty."""
    rank = degrees + np.random.default_rng(0).permutation(len(degrees)) / len(degrees)
    least_nearby = np.minimum.reduceat(rank[matrix.indices], matrix.indptr[:-1])
    return rank == least_nearby


def has_cholesky(matrix: Floats) -> bool:
    """Whether a dense matrix is positive definite. Overwrites it."""
    from scipy.linalg import lapack

    return not lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)[1]


def inverse_root(matrix: Floats) -> InverseRoot | None:
    """The inverse of M's Cholesky factor, or `None` if M is singular to within rounding. Overwrites M."""
    diagonal = matrix.diagonal().copy()
    if len(matrix) <= _TINY:
        failure = _invert_factor(matrix)
    else:
        from scipy.linalg import lapack

        upper, failure = lapack.dpotrf(matrix.T, overwrite_a=True)
        matrix = upper.T if failure else lapack.dtrtri(upper, overwrite_c=True)[0].T
    if failure:
        return None
    lengths = squares(matrix)
    log_det = _regular_log_det(matrix, lengths, diagonal)
    return InverseRoot(log_det, matrix, lengths) if log_det > -np.inf else None


def gram(rows: Floats) -> Floats:
    """The lower triangle of rowsᵀrows, as `inverse_root` takes it.

    NumPy and SciPy each bring a BLAS, whose idle threads spin against the other's. So the products around a
    large factorization stay in SciPy's.
    """
    if rows.shape[1] <= _TINY or not len(rows):
        return rows.T @ rows
    from scipy.linalg import blas

    return np.asarray(blas.dsyrk(1.0, rows.T).T)


def whitened(root: Floats, matrix: Floats) -> Floats:
    """root @ matrix for a lower triangular root."""
    if len(root) <= _TINY or not matrix.size:
        return root @ matrix
    from scipy.linalg import blas

    return np.asarray(blas.dtrmm(1.0, root.T, matrix.T, side=1).T)


@kernel
def squares(matrix: Floats) -> Floats:
    """The squared length of each column of a matrix in row order."""
    lengths = np.zeros(matrix.shape[1])
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            lengths[j] += matrix[i, j] ** 2
    return lengths


@kernel
def _invert_factor(matrix: Floats) -> bool:
    """Row by row, for matrices so small that calling LAPACK takes longer. Returns whether it failed."""
    row = np.empty(len(matrix))
    for i in range(len(matrix)):
        pivot = matrix[i, i]
        for j in range(i):
            total = 0.0
            for k in range(j + 1):
                total += matrix[j, k] * matrix[i, k]
            row[j] = total
            pivot -= total**2
        if not pivot > 0:
            return True
        matrix[i] = 0.0
        matrix[i, i] = scale = 1 / np.sqrt(pivot)
        for j in range(i):
            for k in range(j + 1):
                matrix[i, k] -= scale * row[j] * matrix[j, k]
    return False


@kernel
def _regular_log_det(root: Floats, inverse_diagonal: Floats, diagonal: Floats) -> float:
    total = 0.0
    for i in range(len(root)):
        if not inverse_diagonal[i] * diagonal[i] * len(root) * EPSILON < 0.1:
            return -np.inf
        total -= 2 * np.log(root[i, i])
    return total


@kernel
def weighted_rows(rows: Floats, x: Floats, known: Floats) -> Floats:
    """A matrix R with RᵀR = knownᵀknown + rowsᵀdiag(x)rows: the known rows, and those in use times √x."""
    count, size = len(known), rows.shape[1]
    for i in range(len(x)):
        count += x[i] > 0
    weighted, count = np.empty((count, size)), len(known)
    for i in range(len(known)):
        for j in range(size):
            weighted[i, j] = known[i, j]
    for i in range(len(x)):
        if x[i] > 0:
            root = np.sqrt(x[i])
            for j in range(size):
                weighted[count, j] = root * rows[i, j]
            count += 1
    return weighted
