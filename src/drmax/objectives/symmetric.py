"""Symmetric matrices, dense or sparse, in one layout for the kernels of quadratic objectives."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints, as_any_floats
from drmax.errors import InputError
from drmax.kernels import in_parallel, kernel
from drmax.matrices import as_dense, as_rows

_NO_COLUMNS = np.empty(0, np.uint32)
_TILE = 8
_TINY, _LARGE = 40, 500


class Symmetric:
    """A symmetric matrix that shares no user's memory.

    In `layout = (starts, columns, entries)`, row i is `entries[starts[i]:starts[i + 1]]`. A dense matrix has
    no `columns`.
    """

    def __init__(self, matrix: Any) -> None:
        self.size: int = matrix.shape[0]
        self.is_dense = isinstance(matrix, np.ndarray)
        self.layout: tuple[Ints, Ints, Floats]
        if self.is_dense:
            starts = np.arange(0, matrix.size + 1, self.size, dtype=np.uint32)
            self.layout = (starts, _NO_COLUMNS, matrix.ravel())
        else:
            matrix = as_rows(matrix, "the matrix")
            self.layout = (matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), matrix.data)
        self.matrix = matrix
        self.entries = self.layout[2]

    @classmethod
    def part_of(cls, matrix: Any, what: str) -> Self:
        """(M + Mᵀ)/2 of a user's square matrix M."""
        checked = as_rows(matrix, what) if sparse.issparse(matrix) else as_dense(matrix, what, as_any_floats)
        if checked.shape[0] != checked.shape[1]:
            raise InputError(f"{what} must be square, but has shape {checked.shape}")
        part = cls.of_sum(checked, 0.5)
        if part.is_dense and not np.isfinite(part._row_sums).all():
            as_dense(matrix, what)  # names the entry that is not finite
        return part

    @classmethod
    def of_sum(cls, matrix: Any, factor: float) -> Self:
        """factor · (M + Mᵀ) of a checked matrix M. A tiny or nearly full one is kept dense."""
        if not isinstance(matrix, np.ndarray):
            size = matrix.shape[0]
            if size > _TINY and matrix.nnz < size**2 / 4:
                if _is_symmetric(matrix.indptr, matrix.indices, matrix.data):
                    return cls(matrix * (2 * factor))
                return cls(factor * (matrix + matrix.T))
            matrix = matrix.toarray()

        def copy() -> Symmetric:
            scaled = cls(matrix * (2 * factor))
            scaled.signed_sums(np.ones(scaled.size))  # kept for later, while the copy is in the cache
            return scaled

        tasks: tuple[Callable[[], Any], ...] = (copy, lambda: _mirror(matrix, False))
        total, is_symmetric = (
            in_parallel(lambda k: tasks[k](), 2) if len(matrix) >= _LARGE else (task() for task in tasks)
        )
        if is_symmetric:
            return cast(Self, total)
        _mirror(total.matrix, True)
        return cls(total.matrix)

    @classmethod
    def zero(cls, size: int) -> Self:
        return cls(sparse.csr_array((size, size)))

    @cached_property
    def diagonal(self) -> Floats:
        return np.array(self.matrix.diagonal())

    def quadratic(self, x: Floats, linear: Floats) -> tuple[float, Floats]:
        """The value and the gradient of ½xᵀSx + ⟨linear, x⟩."""
        gradient = linear.copy()
        return _quadratic(*self.layout, x, linear, gradient), gradient

    def add_row(self, index: int, factor: float, total: Floats) -> None:
        starts, columns, entries = self.layout
        row = slice(starts[index], starts[index + 1])
        total[slice(None) if self.is_dense else columns[row]] += factor * entries[row]

    def signed_sums(self, weights: Floats) -> tuple[Floats, Floats]:
        """The products of the matrix's negative part and of its positive part with `weights`."""
        if weights.min() == weights.max():
            negative, positive = weights[0] * self._row_sums
        else:
            negative, positive = _signed_sums(*self.layout, weights)
        return negative, positive

    @cached_property
    def _row_sums(self) -> Floats:
        return _signed_sums(*self.layout, np.ones(self.size))

    def scaled(self, scale: Floats) -> Self:
        """diag(scale) S diag(scale)."""
        return type(self)(self.matrix * scale * scale[:, None])

    def plus_diagonal(self, diagonal: Floats) -> Self:
        if not self.is_dense:
            return type(self)(self.matrix + sparse.diags_array(diagonal))
        total = type(self)(self.matrix.copy())
        total.entries[:: self.size + 1] += diagonal
        return total


@kernel
def _mirror(matrix: Floats, mend: bool) -> bool:
    """Whether each entry ends equal to its mirror image. Only with `mend` are unequal ones averaged."""
    size = np.uint64(len(matrix))
    for top in range(np.uint64(0), size, np.uint64(_TILE)):
        bottom = min(top + np.uint64(_TILE), size)
        for j in range(top, size):
            for i in range(top, bottom):
                above, below = matrix[i, j], matrix[j, i]
                if above != below:
                    if not mend:
                        return False
                    matrix[i, j] = matrix[j, i] = 0.5 * above + 0.5 * below
    return True


@kernel
def _is_symmetric(starts: Ints, columns: Ints, entries: Floats) -> bool:
    """Whether a sorted CSR matrix stores no zero and equals its transpose: rows are then met in their own order."""
    unmatched = starts[:-1].copy()
    for i in range(len(unmatched)):
        for k in range(starts[i], starts[i + 1]):
            j = columns[k]
            mirror = unmatched[j]
            if (
                mirror == starts[j + 1]
                or columns[mirror] != i
                or entries[mirror] != entries[k]
                or not entries[k]
            ):
                return False
            unmatched[j] += 1
    return True


@kernel
def _quadratic(
    starts: Ints, columns: Ints, entries: Floats, x: Floats, linear: Floats, gradient: Floats
) -> float:
    size = len(x)
    used = 0
    for i in range(size):
        used += x[i] != 0
    # By symmetry a row is a column, so the rows of zero coordinates are never read.
    if len(entries) < size * size:
        for i in range(size):
            amount = x[i]
            if amount != 0:
                for k in range(starts[i], starts[i + 1]):
                    gradient[columns[k]] += amount * entries[k]
    elif 2 * used < size:
        for i in range(size):
            amount = x[i]
            if amount != 0:
                row = entries[starts[i] :]
                for j in range(size):
                    gradient[j] += amount * row[j]
    else:  # one triangle serves for both
        for i in range(size):
            amount, row, total = x[i], entries[starts[i] :], 0.0
            for j in range(i):
                gradient[j] += amount * row[j]
                total += row[j] * x[j]
            gradient[i] += total + amount * row[i]
    value = 0.0
    for i in range(size):
        value += 0.5 * x[i] * (gradient[i] + linear[i])
    return value


@kernel
def _signed_sums(starts: Ints, columns: Ints, entries: Floats, weights: Floats) -> Floats:
    """Two rows: the negative part's products and the positive part's, to which a NaN counts."""
    sums = np.empty((2, len(weights)))
    for i in range(len(weights)):
        row = entries[starts[i] : starts[i + 1]]
        below = above = 0.0
        if len(columns):
            where = columns[starts[i] :]
            for k in range(len(row)):
                below += min(row[k], 0.0) * weights[where[k]]
                above += max(row[k], 0.0) * weights[where[k]]
        else:
            for k in range(len(row)):
                below += (row[k] if row[k] < 0 else 0.0) * weights[k]
                above += (0.0 if row[k] < 0 else row[k]) * weights[k]
        sums[0, i], sums[1, i] = below, above
    return sums
