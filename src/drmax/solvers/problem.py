"""An objective over a domain, seen from the unit cube."""

from functools import cached_property

import numpy as np

from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.objectives.base import Objective
from drmax.theory.cuts import Plane
from drmax.theory.properties import Properties


class Problem:
    """An objective and a domain whose coordinates are in the same order. Points `z` are in the unit cube."""

    def __init__(self, objective: Objective, domain: Domain) -> None:
        self.objective = objective
        self.domain = domain
        self.region = domain.region
        self._is_unit = len(domain.free) == domain.dim and not domain.lower.any() and (domain.upper == 1).all()

    @cached_property
    def properties(self) -> Properties:
        return self.objective.properties(self.domain.lower, self.domain.upper)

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

    def unit_plane(self, plane: Plane) -> Plane:
        """A plane from the user's units."""
        moved = self.domain.lower != 0
        shift = float(np.dot(plane.slope[moved], self.domain.lower[moved]))
        return Plane(plane.offset + shift, self.slope(plane.slope))
