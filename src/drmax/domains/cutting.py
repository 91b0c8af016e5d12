"""Projection and a linear oracle by cutting planes, from separation or from a projection in very other units."""

import numpy as np
from scipy import sparse

from drmax.arrays import Floats
from drmax.domains.derived import farthest_share
from drmax.domains.oracle_region import Declared, OracleRegion, UnitOracles
from drmax.domains.polytope_region import PolytopeRegion
from drmax.domains.region import LinearRows

_PRECISION = 1e-11  # of a point on the boundary, as a share of its distance from the center
_CLOSE = 1e-8
_MOST_CUTS = 1000  # for one projection
_MOST_STEP_CUTS = 40  # for one in a run of steps, where the next goes on cutting
_MOST_IDLE = 200  # cuts that are kept beyond those in use
_MOST_STEPS = 8
_FAR = 1e5

Cut = tuple[Floats, float]  # ⟨normal, z⟩ ≤ limit throughout the set


class CuttingRegion(OracleRegion):
    """A set inside the polytope of the cuts so far. Points are in the set, and bounds hold for the polytope.

    Answers sharpen as the cuts pile up, so unlike other regions this one serves a single solve.
    """

    easy_step = 10.0  # longer steps need many more cuts of a curved set

    def __init__(self, oracles: UnitOracles, metric: Floats, declared: Declared) -> None:
        super().__init__(oracles, metric, declared)
        self.can_project = self.can_maximize_linear = True
        self._normals = np.zeros((0, self.dim)) if declared.normals is None else declared.normals.toarray()
        self._limits = np.array([self._normals @ self._point] * 2)
        self._outer = self._polytope()

    def _polytope(self) -> PolytopeRegion:
        rows = LinearRows(sparse.csr_array(self._normals), *self._limits)
        return PolytopeRegion(rows, np.ones(self.dim), self._point)

    def project(self, y: Floats, warm: Floats | None = None, scale: Floats | None = None) -> Floats:
        multipliers = self._outer.new_warm()
        for _ in range(_MOST_CUTS if warm is None else _MOST_STEP_CUTS):
            outer = self._outer.project(y, multipliers, scale)
            z, cut = self._by_projection(outer) if self._oracles.project else self._by_bisection(outer)
            if cut is not None:
                multipliers = self._add(cut, multipliers)
            if cut is None or np.abs(z - outer).max() < _CLOSE:
                break
        return z

    def _by_bisection(self, y: Floats) -> tuple[Floats, Cut | None]:
        """Where the way from the center to y leaves the set, and the cut just beyond."""
        way = y - self._point
        if self._inside(z := y - _PRECISION * way):
            return z, None
        share = farthest_share(self._inside, self._point, y, _PRECISION)
        beyond = self._point + min(share + _PRECISION, 1.0) * way
        normal = self.separate(beyond)
        return self._point + share * way, None if normal is None else (normal, float(normal @ beyond))

    def _by_projection(self, y: Floats) -> tuple[Floats, Cut | None]:
        """The user's projection of y, and the cut there. Its normal is measured from afar, to keep its digits."""
        project = self._oracles.project
        assert project is not None
        z = project(y)
        distance = np.abs(y - z).max()
        if distance < _PRECISION:
            return z, None
        far = z + (y - z) * (_FAR / distance)
        touch = project(far)
        normal = self._metric * (far - touch)
        rounding = 1e-14 * self._metric.sum() + 1e-10 * np.abs(normal).sum()
        return z, (normal, float(normal @ touch + rounding))

    def _add(self, cut: Cut, multipliers: Floats) -> Floats:
        """Add a cut, drop the oldest idle ones, and return the multipliers of the new polytope."""
        idle = (multipliers == 0) & (self._limits[0] == -np.inf)
        dropped = np.flatnonzero(idle)[:-_MOST_IDLE]
        self._normals = np.vstack([np.delete(self._normals, dropped, 0), cut[0]])
        self._limits = np.column_stack([np.delete(self._limits, dropped, 1), [-np.inf, cut[1]]])
        self._outer = self._polytope()
        return np.append(np.delete(multipliers, dropped), 0.0)

    def _best(self, g: Floats) -> tuple[Floats, float]:
        if self._oracles.maximize_linear is not None:
            return super()._best(g)
        z, bound, size = self._point.copy(), 0.0, np.abs(g).max(initial=0.0)
        for _ in range(_MOST_STEPS if size else 0):
            z = self.step(z, g, self.easy_step / size, self.new_warm())
            bound = self._outer.support(g)
            if bound - g @ z <= 1e-7 * size:
                break
        return z, bound

    def support_after(self, g: Floats, length: float, warm: Floats) -> float:
        return self._outer.support(g)
