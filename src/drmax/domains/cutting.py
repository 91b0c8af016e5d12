"""Projection and a linear oracle from a separation oracle, by cutting planes."""

import numpy as np
from scipy import sparse

from drmax.arrays import Floats
from drmax.domains.derived import farthest_share
from drmax.domains.oracle_region import Declared, OracleRegion, UnitOracles
from drmax.domains.polytope_region import PolytopeRegion
from drmax.domains.region import LinearRows

_PRECISION = 1e-11  # of a point on the boundary, as a share of its distance from the center
_CLOSE = 1e-9
_MOST_CUTS = 1000  # for one projection
_MOST_STEP_CUTS = 40  # for one in a run of steps, where the next goes on cutting
_MOST_IDLE = 200  # cuts that are kept beyond those in use
_MOST_STEPS = 8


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
            way = self._outer.project(y, multipliers, scale) - self._point
            share = 1 - _PRECISION
            if self._inside(self._point + share * way):
                break
            share = farthest_share(self._inside, self._point, self._point + way, _PRECISION)
            multipliers = self._cut(self._point + min(share + _PRECISION, 1.0) * way, multipliers)
            if share > 1 - _CLOSE:
                break
        return self._point + share * way

    def _cut(self, outside: Floats, multipliers: Floats) -> Floats:
        """Cut off a point, drop the oldest idle cuts, and return the multipliers of the new polytope."""
        normal = self.separate(outside)
        if normal is None:
            return multipliers
        idle = (multipliers == 0) & (self._limits[0] == -np.inf)
        dropped = np.flatnonzero(idle)[:-_MOST_IDLE]
        self._normals = np.vstack([np.delete(self._normals, dropped, 0), normal])
        self._limits = np.column_stack([np.delete(self._limits, dropped, 1), [-np.inf, normal @ outside]])
        self._outer = self._polytope()
        return np.append(np.delete(multipliers, dropped), 0.0)

    def _best(self, g: Floats) -> tuple[Floats, float]:
        z, bound, size = self._point.copy(), 0.0, np.abs(g).max(initial=0.0)
        for _ in range(_MOST_STEPS if size else 0):
            z = self.step(z, g, self.easy_step / size, self.new_warm())
            bound = self._outer.support(g)
            if bound - g @ z <= 1e-7 * size:
                break
        return z, bound

    def support_after(self, g: Floats, length: float, warm: Floats) -> float:
        return self._outer.support(g)
