"""The oracles of a polytope inside the unit cube."""

from functools import cached_property

import numpy as np

from drmax.arrays import Floats
from drmax.domains import polytope_geometry as geometry
from drmax.domains.dual_newton import (
    MOST_FACTORED,
    Lines,
    as_lines,
    combination,
    full_lines,
    project_by_multipliers,
)
from drmax.domains.program import LinearProgram
from drmax.domains.region import (
    SEPARATION_TOLERANCE,
    Ball,
    LinearRows,
    Region,
    bound_diameter,
    finite_slopes,
    in_cube,
    separate_from_cube,
)
from drmax.domains.rows import rescaled, row_sizes
from drmax.kernels import dot

_NEAR = 300.0  # Newton's method goes straight for a point within this distance
_FARTHEST = 1e13  # beyond it, rounding hides the cube
_MOST_UNEVEN = 1e10  # the widest ratio of weights that one projection resolves
_TIER = 1e-2


class PolytopeRegion(Region):
    """The points of the unit cube that meet `rows`.

    Attributes:
        reach: Bounds on the coordinates, at most 1, that the rows imply.
        point: A point of the set. Limits that it misses by rounding error are moved to meet it.
        sizes: For each row, the amount against which its errors are measured.
    """

    easy_step = _NEAR / 3  # well inside, or the point that a step starts from would tip it over

    def __init__(self, rows: LinearRows, reach: Floats, point: Floats) -> None:
        self.dim = len(reach)
        self.reach, self.point = reach, point
        self._ones = np.ones(self.dim)
        self._span = row_sizes(rows.matrix, self._ones)
        self._lengths = np.where(self._span.length > 0, self._span.length, 1.0)
        matrix, lower, upper = rescaled(rows, self._ones, self._lengths)
        used, equal = np.asarray(matrix @ point), lower == upper
        lower = np.where(equal, used, np.minimum(lower, used))
        upper = np.where(equal, used, np.maximum(upper, used))
        self._rows = LinearRows(matrix, lower, upper)
        terms = row_sizes(matrix, reach)
        sizes = np.maximum(terms.largest, 0.01 * (terms.positive - terms.negative))
        self.sizes = np.where(sizes > 0, sizes, reach[reach > 0].min(initial=1.0))

    @property
    def rows(self) -> LinearRows:
        return self._rows

    @cached_property
    def _system(self) -> tuple[Lines, Lines, Floats, int | None]:
        matrix, lower, upper = self._rows
        limits = np.array([lower, upper, 0.5 * SEPARATION_TOLERANCE * self.sizes])
        most_factored = MOST_FACTORED if len(lower) > MOST_FACTORED else None
        if matrix.nnz > 0.2 * len(lower) * self.dim:
            dense = matrix.toarray()
            return full_lines(dense), full_lines(dense.T), limits, most_factored
        return as_lines(matrix), as_lines(matrix.tocsc()), limits, most_factored

    @cached_property
    def _program(self) -> LinearProgram:
        return LinearProgram(self._rows, self.reach, self.reach)

    def new_warm(self) -> Floats:
        return np.zeros(len(self.sizes))

    def project(self, y: Floats, warm: Floats | None = None, scale: Floats | None = None) -> Floats:
        if warm is None and scale is not None:
            z = self.project(y, warm := self.new_warm(), scale)
            return z if self._is_nearest(z, y, scale, warm) else self._project_in_tiers(y, scale)
        warm = self.new_warm() if warm is None else warm
        scale = self._ones if scale is None else scale
        z = np.empty(self.dim)
        if project_by_multipliers(y, scale, *self._system, warm, _NEAR, z):
            return z
        return self._project_in_stages(y, scale, warm)

    def _is_nearest(self, z: Floats, y: Floats, scale: Floats, multipliers: Floats) -> bool:
        """Whether the multipliers, whatever their rounding error, prove that z is the projection."""
        matrix, lower, upper = self._rows
        slack = np.where(multipliers > 0, upper, lower) - matrix @ z
        moved = y - scale * (multipliers @ matrix)
        error = 1e-15 * scale * (np.abs(multipliers) @ abs(matrix))
        misses = np.abs(np.clip([moved - error, moved + error], 0.0, 1.0) - z)
        return bool((misses <= 1e-8).all() and (np.abs(slack) <= 1e-10 * self.sizes)[multipliers != 0].all())

    def _project_in_tiers(self, y: Floats, scale: Floats) -> Floats:
        """Multipliers that move heavy coordinates have no digits left for far lighter ones: settle those later.

        Meanwhile a light coordinate gets more weight, around the place where it stands and with its true slope
        there, which hardly moves the heaviest ones.
        """
        z, y = self.point, y.clip(-1e100, 1e100)
        heft = np.maximum(1.0, np.abs(y - z)) / scale
        capped, warm = np.minimum(scale, _MOST_UNEVEN / heft.max()), self.new_warm()
        for _ in range(2):
            z = self.project(z + capped * (y - z) / scale, warm, capped / capped.min())
        light = np.flatnonzero(heft < _TIER * heft.max())
        if len(light) and (capped < scale).any():
            matrix, lower, upper = self._rows
            columns = matrix[:, light]
            taken = matrix @ z - columns @ z[light]
            rest = PolytopeRegion(
                LinearRows(columns, lower - taken, upper - taken), self.reach[light], z[light]
            )
            # In a row that the light ones barely touch, the heavy ones would take up any slack: it keeps its price.
            prices = np.where(rest._lengths < _TIER**2, warm / capped.min(), 0.0)
            z[light] = rest.project(y[light] - scale[light] * (prices @ columns), None, scale[light])
        return z

    def _project_in_stages(self, y: Floats, scale: Floats, warm: Floats) -> Floats:
        """Project t·y for t rising to 1. The multipliers are piecewise linear in t, so they extrapolate well."""
        rows, columns, limits, most_factored = self._system
        finite = np.abs(y[np.isfinite(y)]).max(initial=_FARTHEST / 10)
        y = np.clip(y * (_FARTHEST / 10 / finite), -_FARTHEST, _FARTHEST)
        rough = limits * [[1.0], [1.0], [1e9]]
        z, earlier, before = np.empty(self.dim), self.new_warm(), 0.0
        warm[:] = 0.0
        t = 10 / np.abs(y).max(initial=100.0)
        while t < 1:
            project_by_multipliers(t * y, scale, rows, columns, rough, most_factored, warm, np.inf, z)
            after = min(1.0, 6 * t)
            guess = warm + (warm - earlier) * (after - t) / (t - before)
            earlier, before, t = warm.copy(), t, after
            warm[:] = np.where(guess * warm > 0, guess, 0.0)
        if project_by_multipliers(y, scale, rows, columns, limits, most_factored, warm, np.inf, z):
            return z
        return self._made_feasible(z)

    def _made_feasible(self, near: Floats) -> Floats:
        """A point of the set close to one that is almost in it."""
        z = np.empty(self.dim)
        if project_by_multipliers(near, self._ones, *self._system, self.new_warm(), np.inf, z):
            return z
        while not self.contains(z, 1e-10):
            z = (z + self.point) / 2
        return z

    def maximize_linear(self, g: Floats) -> Floats:
        if not self.reach.any():
            return np.zeros(self.dim)
        return self._made_feasible(self._program.solve(finite_slopes(g, self.reach)).x)

    def support(self, g: Floats) -> float:
        if not g[self.reach > 0].any():
            return 0.0
        return self._bound(g, self._program.solve(finite_slopes(g, self.reach), warm=True).multipliers)

    def support_after(self, g: Floats, length: float, warm: Floats) -> float:
        return self._bound(g, warm / length)

    def _bound(self, g: Floats, multipliers: Floats) -> float:
        """⟨λ, limits⟩ + ⟨(g − Aᵀλ)₊, reach⟩, which is at least max ⟨g, z⟩ for any λ."""
        if self.reach[g == np.inf].any():
            return np.inf
        limits = np.where(multipliers > 0, self._rows.upper, self._rows.lower)
        usable = np.isfinite(limits) & np.isfinite(multipliers)
        multipliers = np.where(usable, multipliers, 0.0)
        left_over = finite_slopes(g, self.reach) - combination(self._system[0], multipliers, self.dim)
        # Large multipliers of dependent rows cancel, so their rounding error is added.
        rounding = 1e-15 * np.abs(multipliers).sum() * np.sqrt(dot(self.reach, self.reach))
        return float(
            dot(multipliers[usable], limits[usable]) + dot(np.maximum(left_over, 0.0), self.reach) + rounding
        )

    def _rough_support(self, g: Floats) -> float:
        """A sure bound, within a few percent, from two long steps."""
        z, warm, length = self.point, self.new_warm(), 10 / np.abs(g).max()
        for _ in range(2):
            z = self.step(z, g, length, warm)
        return self._bound(g, warm / length)

    def _excess(self, z: Floats) -> Floats:
        matrix, lower, upper = self._rows
        used: Floats = np.asarray(matrix @ z)
        return used - np.minimum(np.maximum(used, lower), upper)

    def contains(self, z: Floats, tolerance: float = 1e-9) -> bool:
        return in_cube(z, tolerance) and bool((np.abs(self._excess(z)) <= tolerance * self.sizes).all())

    def separate(self, y: Floats) -> Floats | None:
        excess = self._excess(y)
        excess[np.abs(excess) <= SEPARATION_TOLERANCE * self.sizes] = 0.0
        outside = separate_from_cube(y)
        if not excess.any():
            return outside
        normal = combination(self._system[0], excess, self.dim)
        return normal if outside is None else normal + outside

    @cached_property
    def hull(self) -> geometry.Hull:
        return geometry.Hull(self)

    def along_hull(self, direction: Floats) -> Floats:
        return self.hull.along(direction)

    @property
    def hull_dim(self) -> int:
        return self.hull.dim

    @cached_property
    def ball(self) -> Ball:
        return geometry.largest_ball(self)

    @cached_property
    def anchor(self) -> Floats:
        return np.zeros(self.dim) if self.contains_origin else geometry.lowest_point(self)

    @cached_property
    def diameter(self) -> float:
        hull = self.hull
        least, most = (np.where(hull.moving, bound, hull.inside) for bound in (0.0, self.reach))
        return bound_diameter(self._rough_support, least, most) if hull.dim else 0.0

    @cached_property
    def contains_origin(self) -> bool:
        return self.contains(np.zeros(self.dim), SEPARATION_TOLERANCE)

    @cached_property
    def down_closed(self) -> bool:
        """Whether lowering a coordinate eases every limit that can bind."""
        _, lower, upper = self._rows
        positive, negative = self._span.positive / self._lengths, self._span.negative / self._lengths
        eased = ((negative == 0) | (positive <= upper)) & ((positive == 0) | (negative >= lower))
        return self.contains_origin and bool(eased.all())

    @cached_property
    def diagonal_reach(self) -> float:
        matrix, lower, upper = self._rows
        sums = np.asarray(matrix @ self._ones)
        levels = np.divide(np.where(sums > 0, upper, lower), sums, out=np.ones(len(sums)), where=sums != 0)
        return max(0.0, float(levels.min(initial=1.0)))
