"""An objective over a domain, seen from the unit cube."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from drmax.arrays import Floats
from drmax.domains.base import Domain, fills_unit_cube
from drmax.kernels import dot
from drmax.objectives.base import Objective, Tangent
from drmax.objectives.majorant import Majorant
from drmax.solvers.ascent import Evaluate, Stiffness, all_finite
from drmax.theory.cuts import Plane
from drmax.theory.properties import Properties


class Problem:
    """An objective and a domain whose coordinates are in the same order. Points `z` are in the unit cube."""

    def __init__(self, objective: Objective, domain: Domain) -> None:
        self.objective = objective
        self.domain = domain
        self.region = domain.region
        self._is_unit = fills_unit_cube(domain)

    @cached_property
    def properties(self) -> Properties:
        return self.objective.properties(self.domain.lower, self.domain.upper)

    def base_value(self) -> float:
        """f at the set's least point, from which gains are counted. For a monotone f this also settles its floor."""
        known, corner = self.properties, np.zeros(self.region.dim)
        if self.objective.counts_from_zero:
            return 0.0
        if known.monotone and known.up_concave and known.floor == -math.inf:
            self.properties = replace(known, floor=self.value(corner))
            return self.properties.floor
        # The user's own function is not asked about points outside the set unless a bound needs them.
        anywhere = self.objective.cost > 0 or self.region.contains_origin
        return self.value(corner if anywhere else self.region.project(corner))

    @cached_property
    def top_gradient(self) -> Floats | None:
        """The gradient at the cube's upper corner, where a cut can use it."""
        if not self.properties.dr_submodular or self.properties.concave or self.objective.feedback != "exact":
            return None
        value, gradient = self.evaluate(np.ones(self.region.dim))
        return gradient if all_finite(value, gradient) else None

    def point(self, z: Floats) -> Floats:
        """z in the user's units; possibly the same array."""
        return z if self._is_unit else self.domain.from_unit(z)

    def slope(self, gradient: Floats) -> Floats:
        """A gradient from the user's units; possibly the same array."""
        return gradient if self._is_unit else self.domain.gradient_to_unit(gradient)

    def evaluate(self, z: Floats) -> tuple[float, Floats]:
        value, gradient = self.objective.evaluate(self.point(z))
        return value, self.slope(gradient)

    def value(self, z: Floats) -> float:
        return self.objective.evaluate_value(self.point(z))

    def tangent(self, z: Floats) -> Tangent | None:
        """What cuts at or near z may rely on, all finite."""
        for point in (z, z.clip(1e-9, 1 - 1e-9)):
            x = self.point(point)
            found = self.objective.tangent(x)
            if found is None:
                break
            slope = self.slope(found.slope)
            if all_finite(found.value, slope):
                return Tangent(point if found.x is x else self.domain.to_unit(found.x), found.value, slope)
        return None

    def surface(self, source: Objective | Majorant) -> tuple[Evaluate, Stiffness]:
        """What the ascent needs of a function in the user's units."""
        if self._is_unit:
            return source.evaluate, source.stiffness

        def evaluate(z: Floats) -> tuple[float, Floats]:
            value, gradient = source.evaluate(self.point(z))
            return value, self.slope(gradient)

        def stiffness(z: Floats) -> Floats | None:
            diagonal = source.stiffness(self.point(z))
            return None if diagonal is None else self.slope(diagonal) * self.domain.width

        return evaluate, stiffness

    def unit_plane(self, plane: Plane) -> Plane:
        """A plane from the user's units."""
        moved = self.domain.lower != 0
        shift = dot(plane.slope[moved], self.domain.lower[moved])
        return Plane(plane.offset + shift, self.slope(plane.slope))
