"""Factorizations that prove a symmetric matrix positive definite."""

from typing import Any

import numpy as np
from scipy import sparse

from drmax.arrays import Floats

EPSILON = float(np.finfo(np.float64).eps)
MAX_FACTORED = 4000  # the order of the largest dense matrix that is factored for a proof
_SMALL = 300
_MAX_FILL = 4_000_000


def is_definite(matrix: Any) -> bool | None:
    """Whether a dense or CSR matrix is positive definite; `None` if that is too costly to find out.

    A sparse matrix loses nodes of low degree by exact elimination until a small or dense core is left, so
    the work of each step is known before it is done.
    """
    while sparse.issparse(matrix) and matrix.shape[0] > _SMALL and matrix.nnz < 0.03 * matrix.shape[0] ** 2:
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
    return cholesky(matrix.toarray() if sparse.issparse(matrix) else matrix) is not None


def _independent_nodes(matrix: Any, degrees: Any) -> Any:
    """A mask of nodes of low degree, no two of them adjacent. No row of the matrix is empty."""
    rank = degrees + np.random.default_rng(0).permutation(len(degrees)) / len(degrees)
    least_nearby = np.minimum.reduceat(rank[matrix.indices], matrix.indptr[:-1])
    return rank == least_nearby


def cholesky(matrix: Floats) -> Floats | None:
    """The lower Cholesky factor, or `None` if there is none."""
    from scipy.linalg import lapack

    factor, failure = lapack.dpotrf(matrix.T, lower=True)
    return None if failure else factor


def inverse_root(matrix: Floats) -> tuple[float, Floats] | None:
    """log det M and a lower triangular W with WᵀW = M⁻¹, or `None` if M is singular to within rounding."""
    from scipy.linalg import lapack

    if not matrix.size:
        return 0.0, matrix
    factor = cholesky(matrix)
    if factor is None:
        return None
    log_det = 2 * float(np.log(factor.diagonal()).sum())
    root: Floats = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    inflation = squares(root) * matrix.diagonal()
    return (log_det, root) if inflation.max() * len(matrix) * EPSILON < 0.1 else None


def squares(matrix: Floats) -> Floats:
    """The squared length of each column."""
    lengths: Floats = np.einsum("ij,ij->j", matrix, matrix)
    return lengths
