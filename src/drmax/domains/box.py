"""The set that has bounds and nothing else."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.domains.region import Ball, LinearRows, Region, in_cube, separate_from_cube
from drmax.kernels import kernel


class Box(Domain):
    """The points with lower ≤ x ≤ upper.

    Each bound is one number, one for each coordinate, or a mapping from names (0 and 1 for those left out).
    """

    kind = "box"

    def __init__(self, dim: int, lower: Any = 0, upper: Any = 1, names: Iterable[Any] | None = None) -> None:
        super().__init__(dim, lower, upper, names)
        self._settle()

    @cached_property
    def constraints(self) -> LinearRows:
        return _no_rows(self.dim)

    def _make_region(self) -> Region:
        return Cube(len(self.free))

    def _arguments(self) -> dict[str, Any]:
        return {"dim": self.dim}


class Cube(Region):
    """The whole of [0,1]^dim."""

    contains_origin = True
    down_closed = True
    diagonal_reach = 1.0

    def __init__(self, dim: int) -> None:
        self.dim = dim

    @cached_property
    def rows(self) -> LinearRows:
        return _no_rows(self.dim)

    def project(self, y: Floats, warm: Floats | None = None, scale: Floats | None = None) -> Floats:
        return y.clip(0.0, 1.0)

    def step(self, z: Floats, direction: Floats, length: float, warm: Floats) -> Floats:
        out = np.empty(self.dim)
        _step_in_cube(z, direction, float(length), out)
        return out

    def step_each(self, points: Floats, direction: Floats, lengths: Floats, warms: Floats) -> None:
        _step_each_in_cube(points, direction, lengths)

    def maximize_linear(self, g: Floats) -> Floats:
        return (g > 0).astype(np.float64)

    def support(self, g: Floats) -> float:
        return float(np.maximum(g, 0.0).sum())

    def separate(self, y: Floats) -> Floats | None:
        return separate_from_cube(y)

    def contains(self, z: Floats, tolerance: float = 1e-9) -> bool:
        return in_cube(z, tolerance)

    def along_hull(self, direction: Floats) -> Floats:
        return direction.copy()

    @property
    def hull_dim(self) -> int:
        return self.dim

    @cached_property
    def ball(self) -> Ball:
        return Ball(np.full(self.dim, 0.5), 0.5 if self.dim else 0.0)

    @cached_property
    def anchor(self) -> Floats:
        return np.zeros(self.dim)

    @property
    def diameter(self) -> float:
        return math.sqrt(self.dim)


def _no_rows(dim: int) -> LinearRows:
    return LinearRows(sparse.csr_array((0, dim)), np.zeros(0), np.zeros(0))


@kernel
def _step_in_cube(z: Floats, direction: Floats, length: float, out: Floats) -> None:
    for i in range(len(z)):
        moved = z[i] + length * direction[i]
        moved = moved if moved > 0 else 0.0
        out[i] = moved if moved < 1 else 1.0


@kernel
def _step_each_in_cube(points: Floats, direction: Floats, lengths: Floats) -> None:
    out = np.empty(len(direction))
    for k in range(len(lengths)):
        _step_in_cube(points[k], direction, lengths[k], out)
        for i in range(len(out)):
            points[k, i] = out[i]
