"""The affine hull, inner ball and anchor of a polytope."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from drmax.arrays import Floats
from drmax.domains.hull import Directions
from drmax.domains.program import LinearProgram
from drmax.domains.region import Ball, LinearRows
from drmax.domains.rows import at_most, one_sided, row_sizes, with_column

if TYPE_CHECKING:
    from drmax.domains.polytope_region import PolytopeRegion

Flags: TypeAlias = NDArray[np.bool_]

_THIN = 1e-9  # a limit from which the set gets no farther than this share of its size is an equality


class Hull(Directions):
    """The affine hull of a polytope, with the equalities that its inequalities hide.

    A projected step away from all the limits not yet seen slack either frees one of them, or proves that the
    sum of their slacks is zero throughout.

    Attributes:
        sides, limits: The constraints as sides·z ≤ limits.
        tight: Which of those hold with equality throughout.
        inside: A point at which all the others are slack.
    """

    def __init__(self, region: "PolytopeRegion") -> None:
        self.sides, self.limits, source = one_sided(region.rows)
        sizes, reach = region.sizes[source], region.reach
        units = np.where(reach > 0, reach, reach[reach > 0].min(initial=1.0))
        self.tight = np.ones(len(source), np.bool_)
        empty, full = np.ones((2, region.dim), np.bool_)
        z, total, visits, suspects = region.point, np.zeros(region.dim), 0, -1
        while suspects != (suspects := self._clear(z, sizes, units, empty, full)):
            total, visits = total + z, visits + 1
            away = reach * ((1.0 * empty - full) / units - (self.tight / sizes) @ self.sides)
            step = units * away / max(1.0, np.abs(away).max(initial=0.0))
            z = region.project(total / visits + step, None, units**2)
        self.inside: Floats = total / visits
        _, first = np.unique(source[self.tight], return_index=True)
        super().__init__(~(empty | full), self.sides[np.flatnonzero(self.tight)[first]])

    def _clear(self, z: Floats, sizes: Floats, units: Floats, empty: Flags, full: Flags) -> int:
        """Clear the limits that are slack at z, and count the others."""
        self.tight &= self.limits - self.sides @ z <= _THIN * sizes
        empty &= z <= _THIN * units
        full &= z >= 1 - _THIN
        return int(self.tight.sum() + empty.sum() + full.sum())


def largest_ball(region: "PolytopeRegion") -> Ball:
    """The largest ball within the hull. Its radius is measured at the centre, not taken from the solver."""
    hull = region.hull
    if not hull.dim:
        return Ball(hull.inside, 0.0)
    # How far a unit ball reaches along each coordinate, and towards each limit.
    spread = hull.lengths(sparse.eye_array(region.dim, format="csr"))
    approach = np.where(hull.tight, 0.0, hull.lengths(hull.sides))

    def around(center: Floats) -> Ball:
        to_bounds = _least_ratio(np.minimum(center, 1 - center), spread)
        return Ball(center, min(to_bounds, _least_ratio(hull.limits - hull.sides @ center, approach)))

    # The centre is pinned + radius·spread + v with v ≥ 0, and v = 0 is best in a down-closed set.
    pinned = np.where(hull.moving, 0.0, hull.inside)
    demand, room = hull.sides @ spread + approach, hull.limits - hull.sides @ pinned
    most = _least_ratio(region.reach, 2 * spread)
    if region.down_closed:
        positive = row_sizes(hull.sides, spread).negative == 0
        return around(min(most, _least_ratio(room[positive], demand[positive])) * spread)
    capped = np.flatnonzero(hull.moving & (region.reach >= 1))
    sides = sparse.vstack([hull.sides, sparse.eye_array(region.dim, format="csr")[capped]], format="csr")
    matrix = with_column(sides, np.append(demand, 2 * spread[capped]))
    rows = at_most(matrix, np.append(room, np.ones(len(capped))))
    v, radius = _maximize_last(rows, np.append(region.reach * hull.moving, most))
    balls = around(region.project(pinned + radius * spread + v)), around(hull.inside)
    return max(balls, key=lambda ball: ball.radius)


def lowest_point(region: "PolytopeRegion") -> Floats:
    """The point with the least sup-norm in a polytope without the origin: v/s for v in the cube and s largest."""
    sides, limits, _ = one_sided(region.rows)
    broken = limits < 0
    most = (row_sizes(sides, np.ones(region.dim)).negative[broken] / limits[broken]).min()
    rows = at_most(with_column(sides, -limits), np.zeros(len(limits)))
    v, stretch = _maximize_last(rows, np.append(np.minimum(1.0, most * region.reach), most))
    return region.project(v / max(stretch, 1.0))


def _maximize_last(rows: LinearRows, caps: Floats) -> tuple[Floats, float]:
    g = np.zeros(len(caps))
    g[-1] = 1.0
    x = LinearProgram(rows, caps, caps).solve(g).x
    return x[:-1], float(x[-1])


def _least_ratio(room: Floats, demand: Floats) -> float:
    return float((room[demand > 0] / demand[demand > 0]).min(initial=np.inf))
