"""The data of facility location: a private copy of a dense or sparse matrix, sorted only on demand."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints, as_floats, as_vector, require_dense_fits, require_within, row_names
from drmax.kernels import in_parallel, kernel
from drmax.matrices import Rows, as_dense, as_rows
from drmax.objectives.ranking import Ranking, halves, rank_dense, rank_sparse

# A matrix up to this size is sorted in a few milliseconds, so it is simply kept as a sparse one.
SMALL_ENTRIES = 100_000
_BLOCK_ENTRIES = 2**15  # a block stays in the cache while it is copied, checked and summed
_NO_MATRIX = np.empty((0, 0))


class Similarities:
    """Weighted targets × sites, with non-negative entries. Only a large dense matrix is kept in `dense`.

    With `owned`, a dense matrix is ours already and is not copied.
    """

    def __init__(self, matrix: Any, weights: Any, *, owned: bool = False) -> None:
        source: Any = matrix if sparse.issparse(matrix) else _numeric(matrix)
        self.is_dense = not sparse.issparse(source) and source.size > SMALL_ENTRIES
        rows = None if self.is_dense else as_rows(source, "S").copy()
        self.shape: tuple[int, int] = source.shape
        given = 1.0 if weights is None else weights
        self.weights = as_vector(given, self.shape[0], "weights", names=row_names(matrix)).copy()
        require_within(self.weights, "a weight", 0)
        self._rows, self.dense = rows, _NO_MATRIX
        if rows is None:
            require_dense_fits(self.shape[0], self.shape[1], "S")
            self.dense = source if owned else np.empty(self.shape)
            self.totals = self._copy_and_sum(source)  # what each site is worth alone
            self.entries = self.dense.size
        else:
            require_within(rows.data, "a similarity in S", 0)
            rows.eliminate_zeros()
            self.totals, self.entries = np.asarray(rows.T @ self.weights), rows.nnz

    @cached_property
    def ranking(self) -> Ranking:
        """The whole order."""
        return (
            rank_dense(self.dense, np.zeros(self.shape[0])) if self._rows is None else rank_sparse(self._rows)
        )

    def table(self) -> Floats:
        """The whole matrix, dense. Never write to it."""
        return self.dense if self._rows is None else self._rows.toarray()

    def shortlist(self, opened: Ints) -> Ranking:
        """A cheap part of a dense matrix's order: each target's sites that beat its third best open one."""
        return rank_dense(self.dense, self._first_and_third(opened)[1])

    def best_among(self, opened: Ints) -> Floats:
        """Each target's best entry in these columns of a dense matrix."""
        return self._first_and_third(opened)[0]

    def _first_and_third(self, opened: Ints) -> tuple[Floats, Floats]:
        firsts, thirds = np.empty(self.shape[0]), np.empty(self.shape[0])
        _top_three(self.dense, opened, firsts, thirds)
        return firsts, thirds

    def column(self, site: int) -> tuple[Ints, Floats]:
        """The targets that a site can serve, and how well."""
        if self.is_dense:
            return self._every_target, self.dense[:, site].copy()
        span = slice(*self._columns.indptr[site : site + 2])
        return self._columns.indices[span], self._columns.data[span]

    @cached_property
    def _every_target(self) -> Ints:
        return np.arange(self.shape[0], dtype=np.int32)

    @cached_property
    def _columns(self) -> Rows:
        assert self._rows is not None
        return as_rows(self._rows.T, "S")

    def _copy_and_sum(self, source: Any) -> Floats:
        parts = halves(self.shape[0], source.size)
        height = max(8 if source.flags.c_contiguous else 64, _BLOCK_ENTRIES // self.shape[1])

        def copy(part: int) -> Floats:
            totals = np.zeros(self.shape[1])
            for first in range(parts[part].start, parts[part].stop, height):
                span = slice(first, min(first + height, parts[part].stop))
                block = self.dense[span]
                block[:] = source[span]
                if not _add_rows(block, self.weights[span], totals):
                    require_within(as_floats(source, "S"), "a similarity in S", 0)
            return totals

        totals: Floats = np.sum(in_parallel(copy, len(parts)), axis=0)
        return totals


def _numeric(matrix: Any) -> Any:
    """A matrix of numbers in whatever layout it has: a large one is converted while it is copied."""
    array = np.asarray(matrix) if hasattr(matrix, "__array__") else None
    is_ready = array is not None and array.ndim == 2 and array.dtype.kind in "biuf"
    return array if is_ready else as_dense(matrix, "S")


@kernel
def _add_rows(block: Floats, weights: Floats, totals: Floats) -> bool:
    """Add the weighted rows to `totals`, and say whether every entry is finite and non-negative."""
    valid = 0
    for target in range(len(block)):
        row, weight = block[target], weights[target]
        for site in range(len(row)):
            totals[site] += weight * row[site]
            valid += (row[site] >= 0.0) & (row[site] < np.inf)
    return valid == block.size


@kernel
def _top_three(matrix: Floats, opened: Ints, firsts: Floats, thirds: Floats) -> None:
    for target in range(len(matrix)):
        first = second = third = 0.0
        for site in opened:
            value = matrix[target, site]
            third = max(third, min(second, value))
            second = max(second, min(first, value))
            first = max(first, value)
        firsts[target], thirds[target] = first, third
