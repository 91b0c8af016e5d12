"""The logarithmic barrier of a polytope."""

import math

import numpy as np
from scipy import linalg

from drmax.arrays import Floats, require_dense_fits
from drmax.domains.region import Region
from drmax.errors import InputError

_MAX_NEWTON_STEPS = 200


class Barrier:
    """Φ(x) = −Σ ln(slack of a limit at x), inside the affine hull of a set with linear constraints."""

    def __init__(self, region: Region) -> None:
        if region.rows is None:
            raise InputError(
                "a barrier needs the set's linear constraints, but it is known through oracles only"
            )
        matrix, lower, upper = region.rows
        require_dense_fits(2 * (matrix.shape[0] + region.dim), region.dim, "the barrier")
        identity, dense = np.eye(region.dim), matrix.toarray()
        projector = np.array([region.along_hull(axis) for axis in identity]).reshape(identity.shape)
        self._basis = np.linalg.eigh(projector)[1][:, region.dim - region.hull_dim :]
        normals = np.vstack([dense, -dense, identity, -identity])
        limits = np.concatenate([upper, -lower, np.ones(region.dim), np.zeros(region.dim)])
        slopes = normals @ self._basis
        # A limit that is constant on the hull, such as an equality, bars nothing.
        bars = np.isfinite(limits) & (np.linalg.norm(slopes, axis=1) > 1e-9 * np.linalg.norm(normals, axis=1))
        self._normals, self._limits, self._slopes = normals[bars], limits[bars], slopes[bars]
        self.size = int(bars.sum())

    def leader(self, reward: Floats, start: Floats) -> Floats:
        """The maximizer of ⟨reward, x⟩ − Φ(x), by damped Newton steps, which stay inside, from an inner point."""
        x, pull = start, reward @ self._basis
        for _ in range(_MAX_NEWTON_STEPS):
            scaled = self._scaled_slopes(x)
            root = np.linalg.qr(scaled, mode="r")
            local = linalg.solve_triangular(root, pull - scaled.sum(axis=0), trans="T", check_finite=False)
            decrement = math.sqrt(local @ local)
            x = x + self._basis @ linalg.solve_triangular(root, local, check_finite=False) / (1 + decrement)
            if decrement < 1e-3:
                break
        return x

    def stretch(self, x: Floats, direction: Floats) -> tuple[Floats, Floats]:
        """H^(−½)v and H^(½)v for Φ's Hessian H at x and v given in the hull. For ‖v‖ ≤ 1, x + H^(−½)v is inside."""
        root = np.linalg.qr(self._scaled_slopes(x), mode="r")
        offset = linalg.solve_triangular(root, direction, check_finite=False)
        return self._basis @ offset, self._basis @ (direction @ root)

    def _scaled_slopes(self, x: Floats) -> Floats:
        scaled: Floats = self._slopes / (self._limits - self._normals @ x)[:, None]
        return scaled
