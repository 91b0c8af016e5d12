"""Distances between points, all of them or each point's nearest."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, require_dense_fits
from drmax.errors import InputError, unknown
from drmax.matrices import MAX_ENTRIES, Rows

METRICS = ("euclidean", "sqeuclidean", "cosine")

_BLOCK_ENTRIES = 2**21
_TREE_DIMENSIONS = 10  # beyond it a k-d tree is slower than matrix products


def pairwise(points: Floats, metric: str) -> Floats:
    """The dense matrix of distances between the rows of `points`."""
    size = len(points)
    require_dense_fits(size, size, "without `neighbours`, facility location")
    distances = np.empty((size, size))
    for span, squares in _squared_blocks(_embedded(points, metric)):
        distances[span] = _from_squares(squares, metric)
    return distances


def nearest(points: Floats, metric: str, count: int) -> Rows:
    """In each row the distances to the `count` nearest points, itself among them as an explicit zero."""
    size = len(points)
    if size * count > MAX_ENTRIES:
        raise InputError(f"{count:,} neighbours of {size:,} points pass the limit of {MAX_ENTRIES:,} entries")
    embedded = _embedded(points, metric)
    if points.shape[1] <= _TREE_DIMENSIONS:
        from scipy.spatial import KDTree

        lengths, found = KDTree(embedded).query(embedded, count, workers=-1)
        squares, indices = np.square(lengths), np.asarray(found)
    else:
        squares, indices = np.empty((size, count)), np.empty((size, count), np.int64)
        for span, block in _squared_blocks(embedded):
            indices[span] = np.argpartition(block, count - 1, axis=1)[:, :count]
            squares[span] = np.take_along_axis(block, indices[span], axis=1)
    entries = (_from_squares(squares, metric).ravel(), indices.ravel(), np.arange(size + 1) * count)
    return sparse.csr_array(entries, shape=(size, size))


def _embedded(points: Floats, metric: str) -> Floats:
    """Points whose Euclidean distances give the metric's. Centering keeps digits in the matrix products."""
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    if metric == "cosine":
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        if not lengths.all():
            raise InputError(f"row {lengths.argmin()} of X is all zeros, so it has no cosine with the others")
        points = points / lengths
    centered: Floats = points - points.mean(axis=0)
    return centered


def _squared_blocks(points: Floats) -> Iterator[tuple[slice, Floats]]:
    norms, ones = np.square(points).sum(axis=1), np.ones(len(points))
    left, right = np.column_stack([-2 * points, norms, ones]), np.column_stack([points, ones, norms])
    height = max(32, _BLOCK_ENTRIES // len(points))
    for first in range(0, len(points), height):
        block = left[first : first + height] @ right.T
        np.fill_diagonal(block[:, first:], 0.0)
        yield slice(first, first + height), np.maximum(block, 0.0, out=block)


def _from_squares(squares: Floats, metric: str) -> Floats:
    if metric == "euclidean":
        return np.sqrt(squares, out=squares)
    return squares if metric == "sqeuclidean" else squares / 2
