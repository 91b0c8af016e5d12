"""Checks that turn users' matrices, dense or sparse, into the layouts that the kernels are compiled for."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints, as_floats, require_dense_fits
from drmax.errors import InputError

Rows: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"
_Reader: TypeAlias = Callable[[Any, str], Floats]  # `as_any_floats` leaves out the test for finite entries

MAX_ENTRIES = 2**31 - 1


def as_dense(matrix: Any, what: str, read: _Reader = as_floats) -> Floats:
    """A finite float64 matrix in row order. It may share memory with `matrix`: never write to it."""
    if _is_sparse(matrix):
        _require_two_axes(matrix.shape, what)
        require_dense_fits(matrix.shape[0], matrix.shape[1], what)
        matrix = matrix.toarray()
    dense = read(matrix, what)
    _require_two_axes(dense.shape, what)
    return dense


def as_rows(matrix: Any, what: str, read: _Reader = as_floats) -> Rows:
    """A finite CSR matrix with float64 entries, sorted int32 indices and repeated entries summed.

    It may be `matrix` itself, or share its memory: never write to it.
    """
    if not _is_sparse(matrix):
        return _compressed(as_dense(matrix, what, read), what)
    _require_two_axes(matrix.shape, what)
    rows = matrix if matrix.format == "csr" else sparse.csr_array(matrix)
    _require_small(rows.nnz, rows.shape, what)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    entries = read(rows.data, f"an entry of {what}")
    indices, starts = (np.require(part, np.int32, ["C", "W"]) for part in (rows.indices, rows.indptr))
    is_unchanged = entries is rows.data and indices is rows.indices and starts is rows.indptr
    if is_unchanged and type(rows) is sparse.csr_array and len(entries) == rows.nnz:
        return rows
    return _canonical(entries, indices, starts, rows.shape)


def _canonical(entries: Floats, indices: Ints, starts: Ints, shape: tuple[int, ...]) -> Rows:
    rows: Rows = sparse.csr_array((entries, indices, starts), (shape[0], shape[1]))
    rows.has_canonical_format = True
    return rows


def _compressed(dense: Floats, what: str) -> Rows:
    """Several times faster than SciPy's way, through coordinates."""
    kept = dense != 0
    starts = np.append(0, kept.sum(axis=1).cumsum())
    _require_small(starts[-1], dense.shape, what)
    columns = np.broadcast_to(np.arange(dense.shape[1], dtype=np.int32), dense.shape)
    return _canonical(dense[kept], columns[kept], starts.astype(np.int32), dense.shape)


def _require_small(entries: int, shape: tuple[int, ...], what: str) -> None:
    if max(entries, *shape) > MAX_ENTRIES:
        raise InputError(f"{what} is too large: the limit is {MAX_ENTRIES:,} entries, rows and columns")


def _is_sparse(matrix: Any) -> bool:
    return bool(sparse.issparse(matrix))


def _require_two_axes(shape: tuple[int, ...], what: str) -> None:
    if len(shape) != 2 or shape[1] == 0:
        raise InputError(f"{what} must be a matrix with at least one column, but has shape {shape}")
