"""What can be read from linear constraints, one row at a time."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints, Names, as_vector, column_names
from drmax.domains.region import LinearRows
from drmax.kernels import kernel
from drmax.matrices import Rows, as_rows


class RowSizes(NamedTuple):
    """For each row, of the terms aᵢxᵢ: the largest size, the Euclidean length, and the sums of each sign."""

    largest: Floats
    length: Floats
    positive: Floats
    negative: Floats


def read_matrix(matrix: Any, what: str, names: Names | None) -> Rows:
    """A matrix whose columns, if they have names, are put in the order of `names`; those left out are zero."""
    rows, columns = as_rows(matrix, what), column_names(matrix)
    if names is None or columns is None or columns == names:
        return rows
    source = as_vector(
        dict(zip(columns, range(len(columns)), strict=True)), len(names), what, names=names, default=-1
    )
    return as_rows(with_column(rows, np.zeros(rows.shape[0]))[:, source.astype(np.intp)], what)


def row_sizes(matrix: Rows, x: Floats) -> RowSizes:
    sizes = np.empty((4, matrix.shape[0]))
    _measure(matrix.indptr, matrix.indices, matrix.data, x, sizes)
    return RowSizes(*sizes)


def implied_reach(rows: LinearRows, reach: Floats) -> Floats:
    """Lower the bounds 0 ≤ x ≤ reach, which may be infinite, to what single rows imply."""
    matrix, reach = rows.matrix, reach.copy()
    _propagate(matrix.indptr, matrix.indices, matrix.data, rows.lower, rows.upper, reach)
    return reach


def rescaled(rows: LinearRows, columns: Floats, divisors: Floats) -> LinearRows:
    """The constraints on x/columns, each divided by its divisor."""
    matrix = rows.matrix
    values = matrix.data * columns[matrix.indices] / divisors.repeat(np.diff(matrix.indptr))
    scaled: Rows = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
    return LinearRows(scaled, rows.lower / divisors, rows.upper / divisors)


def one_sided(rows: LinearRows) -> tuple[Rows, Floats, Ints]:
    """The same constraints as Sx ≤ b, and the row from which each comes."""
    above, below = np.flatnonzero(rows.upper < np.inf), np.flatnonzero(rows.lower > -np.inf)
    matrix: Rows = sparse.vstack([rows.matrix[above], -rows.matrix[below]], format="csr")
    return matrix, np.concatenate([rows.upper[above], -rows.lower[below]]), np.concatenate([above, below])


def with_column(matrix: Rows, column: Floats) -> Rows:
    wider: Rows = sparse.hstack([matrix, sparse.csr_array(column[:, None])], format="csr")
    return wider


def at_most(matrix: Rows, limits: Floats) -> LinearRows:
    return LinearRows(matrix, np.full(len(limits), -np.inf), limits)


@kernel
def _measure(starts: Ints, columns: Ints, values: Floats, x: Floats, out: Floats) -> None:
    for k in range(len(starts) - 1):
        largest = squares = positive = negative = 0.0
        for at in range(starts[k], starts[k + 1]):
            term = values[at] * x[columns[at]]
            largest = max(largest, abs(term))
            squares += term * term
            positive += max(term, 0.0)
            negative += min(term, 0.0)
        out[0, k], out[1, k], out[2, k], out[3, k] = largest, np.sqrt(squares), positive, negative


@kernel
def _propagate(
    starts: Ints, columns: Ints, values: Floats, lower: Floats, upper: Floats, reach: Floats
) -> None:
    for _ in range(10):
        again = False  # only a row of mixed signs can make use of a new bound
        mixed = False
        for k in range(len(lower)):
            for sign, limit in ((1.0, upper[k]), (-1.0, -lower[k])):
                if limit == np.inf:
                    continue
                relief = 0.0
                for at in range(starts[k], starts[k + 1]):
                    if sign * values[at] < 0:
                        relief -= sign * values[at] * reach[columns[at]]
                mixed |= relief > 0
                room = limit + relief
                room = room if room > 1e-14 * min(relief, 1e300) else 0.0
                for at in range(starts[k], starts[k + 1]):
                    weight = sign * values[at]
                    if weight > 0 and room < weight * reach[columns[at]]:
                        again |= room < 0.9 * weight * reach[columns[at]]
                        reach[columns[at]] = room / weight
        if not (again and mixed):
            break
