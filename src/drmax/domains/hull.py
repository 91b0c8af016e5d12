"""The directions that a set of linear equalities leaves open."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from drmax.arrays import Floats, require_dense_fits
from drmax.matrices import Rows


class Directions:
    """The directions that are zero outside `moving` and orthogonal to the rows of `normals`.

    No basis is kept, only the sparse normals E and a small W for which the rows of WE are orthonormal.
    """

    def __init__(self, moving: NDArray[np.bool_], normals: Rows) -> None:
        self.moving = moving
        normals = sparse.csr_array(normals.multiply(moving[None, :]))
        lengths = np.sqrt(normals.multiply(normals).sum(axis=1))
        kept = np.flatnonzero(lengths > 0)
        self._normals: Rows = sparse.csr_array(normals[kept].multiply(1 / lengths[kept, None]))
        self._whitening, self._rounding = np.zeros((0, 0)), 0.0
        if len(kept):
            touched = np.unique(self._normals.indices)
            require_dense_fits(len(kept), len(touched), "the affine hull")
            triangle = np.linalg.qr(self._normals[:, touched].toarray().T, mode="r")
            _, strengths, axes = np.linalg.svd(triangle, full_matrices=False)
            independent = strengths > 1e-11 * strengths[0]
            self._whitening = axes[independent] / strengths[independent, None]
            self._rounding = 1e-15 * strengths[0] / strengths[independent][-1]
        self._columns = self._normals.T
        self.dim = int(moving.sum()) - len(self._whitening)

    def along(self, direction: Floats) -> Floats:
        """The orthogonal projection of a direction."""
        direction = direction * self.moving
        if len(self._whitening):
            for _ in range(2):  # the second pass removes the rounding error of the first
                amounts = self._whitening @ (self._normals @ direction) @ self._whitening
                direction -= np.asarray(self._columns @ amounts)
        return direction

    def lengths(self, rows: Rows) -> Floats:
        """The length of each row's projection, rounded up."""
        squares: Floats = rows.multiply(rows) @ self.moving.astype(np.float64)
        left = squares * (1 + self._rounding)
        if len(self._whitening):
            for start in range(0, len(left), 1024):
                overlaps = (rows[start : start + 1024] @ self._columns) @ self._whitening.T
                left[start : start + 1024] -= np.square(np.asarray(overlaps)).sum(axis=1)
        return np.sqrt(np.maximum(left, 0.0))
