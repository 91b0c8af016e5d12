"""Checks that turn users' matrices, dense or sparse, into the layouts that the kernels are compiled for."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, as_floats, require_dense_fits
from drmax.errors import InputError

Rows: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"

MAX_ENTRIES = 2**31 - 1


def as_dense(matrix: Any, what: str) -> Floats:
    """A finite float64 matrix in row order. It may share memory with `matrix`: never write to it."""
    if _is_sparse(matrix):
        _require_two_axes(matrix.shape, what)
        require_dense_fits(matrix.shape[0], matrix.shape[1], what)
        matrix = matrix.toarray()
    dense = as_floats(matrix, what)
    _require_two_axes(dense.shape, what)
    return dense


def as_rows(matrix: Any, what: str) -> Rows:
    """A finite CSR matrix with float64 entries, sorted int32 indices and repeated entries summed.

    It may share memory with `matrix`: never write to it.
    """
    if not _is_sparse(matrix):
        matrix = as_dense(matrix, what)
    _require_two_axes(matrix.shape, what)
    rows = matrix if getattr(matrix, "format", None) == "csr" else sparse.csr_array(matrix)
    if max(rows.nnz, *rows.shape) > MAX_ENTRIES:
        raise InputError(f"{what} is too large: the limit is {MAX_ENTRIES:,} entries, rows and columns")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    indices, starts = (np.require(part, np.int32, ["C", "W"]) for part in (rows.indices, rows.indptr))
    checked: Rows = sparse.csr_array(
        (as_floats(rows.data, f"an entry of {what}"), indices, starts), rows.shape
    )
    checked.has_canonical_format = True
    return checked


def _is_sparse(matrix: Any) -> bool:
    return bool(sparse.issparse(matrix))


def _require_two_axes(shape: tuple[int, ...], what: str) -> None:
    if len(shape) != 2 or shape[1] == 0:
        raise InputError(f"{what} must be a matrix with at least one column, but has shape {shape}")
