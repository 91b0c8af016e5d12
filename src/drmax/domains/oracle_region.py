"""A set in the unit cube that fills in the oracles and the geometry that its owner did not give."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, require_dense_fits
from drmax.domains import derived
from drmax.domains.derived import PointOracle
from drmax.domains.hull import Directions
from drmax.domains.region import Ball, Region, bound_diameter, finite_slopes, in_cube, separate_from_cube
from drmax.errors import InputError
from drmax.matrices import Rows

_MOST_EXPLORED = 2000  # past this dimension the hull must be declared
_CLAIM_TOLERANCE = 1e-6


class UnitOracles(NamedTuple):
    project: PointOracle | None = None
    maximize_linear: PointOracle | None = None
    separate: Callable[[Floats], Floats | None] | None = None
    contains: Callable[[Floats], bool] | None = None


class Declared(NamedTuple):
    center: Floats | None
    radius: float | None
    normals: "Rows | None"
    down_closed: bool


class OracleRegion(Region):
    """A set given by some of its oracles, whose projection minimizes Σ metric·(z−y)²."""

    def __init__(self, oracles: UnitOracles, metric: Floats, declared: Declared) -> None:
        self.dim = len(metric)
        self._oracles, self._metric, self._declared = oracles, metric, declared
        self.can_project = self.can_maximize_linear = not (oracles.project is oracles.maximize_linear is None)
        if declared.center is not None or not self.dim:
            self._point = np.zeros(0) if declared.center is None else declared.center
        elif oracles.project is not None:
            self._point = oracles.project(np.full(self.dim, 0.5))
        else:
            assert oracles.maximize_linear is not None
            self._point = oracles.maximize_linear(-np.ones(self.dim))

    def project(self, y: Floats, warm: Floats | None = None, scale: Floats | None = None) -> Floats:
        if not self.dim:
            return np.zeros(0)
        wanted = np.ones(self.dim) if scale is None else 1 / scale
        y = finite_slopes(y, np.ones(self.dim))
        if self._oracles.project is not None:
            return derived.project_in_metric(self._oracles.project, self._metric, wanted, y)
        if self._oracles.maximize_linear is not None:
            z, _ = derived.project_by_vertices(self._oracles.maximize_linear, wanted, self._point, y)
            return z.copy()
        raise InputError("this set has no projection: give the Oracle project or maximize_linear")

    def maximize_linear(self, g: Floats) -> Floats:
        if not self.can_maximize_linear:
            raise InputError("this set has no linear oracle: give the Oracle maximize_linear or project")
        return self._best(finite_slopes(g, np.ones(self.dim)))[0]

    def support(self, g: Floats) -> float:
        if not self.can_maximize_linear or (g == np.inf).any():
            return math.inf
        return self._best(finite_slopes(g, np.ones(self.dim)))[1]

    def _best(self, g: Floats) -> tuple[Floats, float]:
        if not g.any():
            return self._point.copy(), 0.0
        if self._oracles.maximize_linear is not None:
            z = self._oracles.maximize_linear(g)
            return z, float(g @ z)
        assert self._oracles.project is not None
        return derived.maximize_by_projection(self._oracles.project, self._metric, self._point, g)

    def separate(self, y: Floats) -> Floats | None:
        outside = separate_from_cube(y)
        if outside is not None or not self.dim:
            return outside
        if self._oracles.separate is not None:
            return self._oracles.separate(y)
        if self._oracles.contains is not None and self._oracles.contains(y):
            return None
        return self._normal_beyond(y, 1e-10)

    def _normal_beyond(self, y: Floats, tolerance: float) -> Floats | None:
        """A separating normal, if y is farther from the set than the tolerance."""
        if self._oracles.project is not None:
            away = y - self._oracles.project(y)
            return self._metric * away if np.abs(away).max() > tolerance else None
        assert self._oracles.maximize_linear is not None
        z, margin = derived.project_by_vertices(
            self._oracles.maximize_linear, np.ones(self.dim), self._point, y
        )
        return y - z if margin > 0 and np.abs(y - z).max() > tolerance else None

    def contains(self, z: Floats, tolerance: float = 1e-9) -> bool:
        if not in_cube(z, tolerance):
            return False
        if not self.dim or (self._oracles.contains is not None and self._oracles.contains(z)):
            return True
        if self._oracles.project or self._oracles.maximize_linear:
            return self._normal_beyond(z, tolerance) is None
        inward = self._point - z
        return self.separate(z + inward * tolerance / max(np.abs(inward).max(), tolerance, 1e-300)) is None

    def _inside(self, z: Floats) -> bool:
        """Membership without a tolerance of its own, by the cheapest oracle."""
        if self._oracles.contains is not None:
            return in_cube(z, 0.0) and self._oracles.contains(z)
        return self.separate(z) is None

    def check_claims(self) -> None:
        """Refuse oracles that contradict each other or what was declared, as far as a few calls show."""
        if not self.dim:
            return
        rng = np.random.default_rng(0)
        probes = rng.standard_normal((4, self.dim))
        points = [self._point, *(z for direction in probes for z in self._answers_along(direction))]
        if self._oracles.maximize_linear is not None:
            best = [direction @ self._oracles.maximize_linear(direction) for direction in probes]
            if (np.array(points) @ probes.T - best).max() > _CLAIM_TOLERANCE:
                raise InputError(
                    "maximize_linear must maximize, but a better point than its answer is in the set"
                )
        if self._declared.center is not None:
            self._check_around(self._declared.center, points, probes)
        if not all(map(self._holds, points)):
            raise InputError("the oracles disagree: a point from one of them is outside the set by another")
        lowered = (z * (rng.random(self.dim) < 0.7) for z in points)
        if self.down_closed and not all(map(self._holds, (np.zeros(self.dim), *lowered))):
            raise InputError("the set is declared down_closed, but lowering a point of it leaves it")

    def _check_around(self, center: Floats, points: list[Floats], probes: Floats) -> None:
        if not self._holds(center):
            raise InputError("center is not in the set")
        if any(np.abs(z - center - self.along_hull(z - center)).max() > _CLAIM_TOLERANCE for z in points):
            raise InputError("A_eq is declared constant, but it differs between points of the set")
        radius = self._declared.radius
        if radius is None or not self.hull_dim:
            return
        # The oracles' own answers point to where the boundary is.
        directions = [self.along_hull(direction) for direction in (*probes, *(z - center for z in points))]
        rim = [
            center + radius * along / np.linalg.norm(along)
            for along in directions
            if np.abs(along).max() > 1e-9
        ]
        if not all(map(self._holds, rim)):
            raise InputError("the ball of this radius leaves the set; if the set has no interior, give A_eq")

    def _answers_along(self, direction: Floats) -> list[Floats]:
        project, maximize = self._oracles.project, self._oracles.maximize_linear
        points = [] if project is None else [project(self._point + 3 * direction)]
        return points if maximize is None else [*points, maximize(direction)]

    def _holds(self, z: Floats) -> bool:
        """Whether z is in the set by the oracles that say so directly, up to rounding."""
        if not self.contains(z, _CLAIM_TOLERANCE):
            return False
        separate = self._oracles.separate
        center = self._declared.center
        return separate is None or center is None or separate(z + _CLAIM_TOLERANCE * (center - z)) is None

    @cached_property
    def _explored(self) -> tuple[Floats, Floats]:
        """A point of the relative interior, and the normals of the hull.

        A direction orthogonal to all chords and normals so far either gives a new chord or is a new normal.
        """
        if self.dim > _MOST_EXPLORED:
            raise InputError(
                f"beyond {_MOST_EXPLORED:,} coordinates an Oracle needs center (and A_eq, if any)"
            )
        known, flat = np.zeros((self.dim, self.dim)), np.zeros(self.dim, np.bool_)
        total, unexplained = np.zeros(self.dim), np.ones(self.dim)
        for k in range(self.dim):
            direction = np.eye(1, self.dim, int(unexplained.argmax()))[0]
            direction = _orthonormal(direction, known[:k])
            top, bottom = self.maximize_linear(direction), self.maximize_linear(-direction)
            flat[k] = direction @ (top - bottom) <= 1e-8
            known[k] = direction if flat[k] else _orthonormal(top - bottom, known[:k])
            unexplained -= known[k] ** 2
            total += top + bottom
        return total / max(2 * self.dim, 1), known[flat]

    @cached_property
    def _directions(self) -> Directions:
        center, _, normals, _ = self._declared
        if normals is None:
            normals = sparse.csr_array(self._explored[1] if center is None else (0, self.dim))
        return Directions(np.ones(self.dim, np.bool_), normals)

    def along_hull(self, direction: Floats) -> Floats:
        return self._directions.along(direction)

    @property
    def hull_dim(self) -> int:
        return self._directions.dim

    @cached_property
    def ball(self) -> Ball:
        """The declared ball, or the one inside the cross of chords through a central point."""
        center = self._explored[0] if self._declared.center is None else self._declared.center
        if self._declared.radius is not None or not self.hull_dim:
            return Ball(center, self._declared.radius or 0.0 if self.hull_dim else 0.0)
        crowding = 0.0
        for axis in self._axes():
            arm = min(
                derived.farthest_share(self._inside, center, center + end, 0.05) for end in (axis, -axis)
            )
            if not arm:
                raise InputError(
                    "center is on the boundary of the set; if the set has no interior, give A_eq"
                )
            crowding += arm**-2
        return Ball(center, crowding**-0.5)

    def _axes(self) -> Iterator[Floats]:
        """An orthonormal basis of the hull's directions."""
        units = (np.eye(1, self.dim, i)[0] for i in range(self.dim))
        if self.hull_dim == self.dim:
            return units
        require_dense_fits(self.dim, self.dim, "finding a radius")
        return iter(np.linalg.eigh([self.along_hull(unit) for unit in units])[1].T[-self.hull_dim :])

    @cached_property
    def anchor(self) -> Floats:
        """A point near the origin: the oracles do not give the least sup-norm, and any point is valid."""
        origin = np.zeros(self.dim)
        if self.contains_origin:
            return origin
        if self.can_project:
            return self.project(origin)
        lowest = self._point - self.along_hull(self._point)
        share = derived.farthest_share(self._inside, self._point, lowest, 1e-6)
        return min(self._point, self._point + share * (lowest - self._point), key=np.max)

    @cached_property
    def diameter(self) -> float:
        return bound_diameter(self.support, np.zeros(self.dim), np.ones(self.dim))

    @cached_property
    def contains_origin(self) -> bool:
        return self.down_closed or self.contains(np.zeros(self.dim), 1e-12)

    @property
    def down_closed(self) -> bool:
        return self._declared.down_closed

    @cached_property
    def diagonal_reach(self) -> float:
        return derived.farthest_share(self._inside, np.zeros(self.dim), np.ones(self.dim), 1e-6)


def _orthonormal(vector: Floats, basis: Floats) -> Floats:
    for _ in range(2):
        vector = vector - (basis @ vector) @ basis
    return vector / np.linalg.norm(vector)
