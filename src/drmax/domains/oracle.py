"""The user's own set, known through the oracles that they have."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, as_number
from drmax.domains.base import Domain, as_flag
from drmax.domains.cutting import CuttingRegion
from drmax.domains.oracle_region import Declared, OracleRegion, UnitOracles
from drmax.domains.region import Region
from drmax.domains.rows import read_matrix
from drmax.errors import InputError

UserOracle = Callable[[Floats], Any]

_OVERSHOOT = 1e-6  # how far beyond the bounds, as a share of their width, an answer may be rounded back
_MOST_UNEVEN = 30  # with ranges further apart, cuts beat repeating the user's projection


class Oracle(Domain):
    """A closed convex set between `lower` and `upper`, given by functions of a point in the user's units.

    Give `project`, `maximize_linear` or `separate`, or several. Any one yields the others, though from `separate`
    that takes many calls, so learners then use it directly. Answers are taken as exact: a bound is only as true
    as they are.

    Args:
        project: y ↦ the nearest point of the set.
        separate: y ↦ `None` if y is in the set, else a w with ⟨w, y − x⟩ > 0 for all x of the set.
        maximize_linear: g ↦ a point of the set with the largest ⟨g, x⟩.
        contains: x ↦ whether x is in the set. It saves calls of the others.
        center: A point well inside the set, relative to its affine hull. `separate` alone needs it.
        radius: That of a ball around `center` that lies in the set, within its affine hull.
        A_eq: Rows whose values are the same throughout the set. Without `center` they are discovered.
        down_closed: Whether lowering a coordinate towards its minimum never leaves the set.

    Example:
        >>> disc = Oracle(2, project=lambda y: y / max(1, np.linalg.norm(y)), lower=-1)
        >>> disc.maximize_linear([3, 4]).round(6)
        array([0.6, 0.8])
    """

    kind = "oracle"
    _region_class = OracleRegion

    def __init__(
        self,
        dim: int,
        *,
        project: UserOracle | None = None,
        separate: UserOracle | None = None,
        maximize_linear: UserOracle | None = None,
        contains: UserOracle | None = None,
        center: Any = None,
        radius: float | None = None,
        A_eq: Any = None,
        down_closed: bool = False,
        lower: Any = 0,
        upper: Any = 1,
        names: Iterable[Any] | None = None,
    ) -> None:
        super().__init__(dim, lower, upper, names)
        given = {
            "project": project,
            "separate": separate,
            "maximize_linear": maximize_linear,
            "contains": contains,
        }
        self._functions = {name: function for name, function in given.items() if function is not None}
        for name, function in self._functions.items():
            if not callable(function):
                raise InputError(f"{name} must be a function, not {function!r}")
        if project is None and maximize_linear is None and (separate is None or center is None):
            raise InputError(
                "an Oracle needs project, or maximize_linear, or separate together with a center"
            )
        if center is None and not (radius is None and A_eq is None):
            raise InputError("radius and A_eq describe the set around center, but no center is given")
        self._center = None if center is None else self.vector(center, "center").copy()
        self._radius = None if radius is None else as_number(radius, "radius", least=1e-300)
        self._normals = None if A_eq is None else read_matrix(A_eq, "A_eq", self.names)
        if self._normals is not None and self._normals.shape[1] != self.dim:
            raise InputError(f"A_eq has {self._normals.shape[1]} columns, but {self.dim} are needed")
        self._down_closed = as_flag(down_closed, "down_closed")
        self._settle()
        assert isinstance(self.region, OracleRegion)
        self.region.check_claims()

    def _make_region(self) -> Region:
        widest = self.width.max(initial=0.0) or 1.0
        normals = self._normals
        declared = Declared(
            center=None if self._center is None else self._inside_bounds(self._center, "center"),
            radius=None if self._radius is None else self._radius / widest,
            normals=None if normals is None else sparse.csr_array(normals[:, self.free].multiply(self.width)),
            down_closed=self._down_closed,
        )
        oracles = UnitOracles(**{name: getattr(self, f"_unit_{name}") for name in self._functions})
        return self._region_class(oracles, (self.width / widest) ** 2, declared)

    def projectable(self) -> Self:
        uneven = len(self.free) > 1 and self.width.max() > _MOST_UNEVEN * self.width.min()
        if self.region.can_project and not (uneven and "project" in self._functions):
            return self
        cutting = copy.copy(self)
        cutting._region_class = CuttingRegion
        cutting.region = cutting._make_region()
        return cutting

    def _unit_project(self, y: Floats) -> Floats:
        return self._inside_bounds(self._functions["project"](self._stretched(y)), "the answer of project")

    def _unit_maximize_linear(self, g: Floats) -> Floats:
        slopes = np.zeros(self.dim)
        slopes[self.free] = g / self.width
        best = self._functions["maximize_linear"](slopes / np.abs(slopes).max())
        return self._inside_bounds(best, "the answer of maximize_linear")

    def _unit_separate(self, y: Floats) -> Floats | None:
        answer = self._functions["separate"](self._stretched(y))
        if answer is None:
            return None
        normal = self.gradient_to_unit(self.vector(answer, "the answer of separate"))
        if not normal.any():
            raise InputError(
                "separate answered with a zero vector; for a point in the set it must answer None"
            )
        return normal

    def _unit_contains(self, z: Floats) -> bool:
        return bool(self._functions["contains"](self._stretched(z)))

    def _stretched(self, z: Floats) -> Floats:
        """z in the user's units, also where it is outside the cube."""
        x = self.lower.copy()
        x[self.free] += z * self.width
        return x

    def _inside_bounds(self, values: Any, what: str) -> Floats:
        x = self.vector(values, what)
        beyond = np.maximum(self.lower - x, x - self.upper) > _OVERSHOOT * self._sizes
        if beyond.any():
            i = int(beyond.argmax())
            raise InputError(
                f"{what} has {x[i]:.12g} for {self.name_of(i)}, outside [{self.lower[i]:g}, {self.upper[i]:g}]; "
                "lower and upper must enclose the set"
            )
        return self.to_unit(x).clip(0.0, 1.0)

    def _broken_constraints(self, x: Floats, tolerance: float, most: int | None) -> list[str]:
        return [] if self.region.contains(self.to_unit(x), tolerance) else ["the point is outside the set"]

    def _arguments(self) -> dict[str, Any]:
        return {"dim": self.dim, "oracles": list(self._functions)}

    def _summary(self) -> list[str]:
        return [f"through={'+'.join(self._functions)}"]
