"""Concave functions above an objective, from which tight bounds come."""

from abc import ABC, abstractmethod

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import dot
from drmax.theory.cuts import Plane


class Majorant(ABC):
    """A smooth concave function to climb, whose `plane`s lie above f on the whole box. In the user's units.

    The solver climbs `evaluate`, maximizes `plane` over the set for a bound, asks for a `sharpened` one, and
    repeats. Only `plane` has to be right for the bound to be true.
    """

    nearly_exact = (
        False  # its stages are cheap and usually end at the optimum, so even large solves follow them
    )

    @abstractmethod
    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        """Value and gradient."""

    def plane(self, x: Floats) -> Plane:
        """A plane above f: the tangent at x. Override it where `evaluate` is smoothed and may dip below f."""
        value, gradient = self.evaluate(x)
        # The slope at 0 may be infinite.
        return Plane(value - dot(np.where(x == 0, 0.0, gradient), x), gradient)

    def stiffness(self, x: Floats) -> Floats | None:
        """As `Objective.stiffness`."""
        return None

    def sharpened(self, x: Floats) -> "Majorant | None":
        """One that promises a lower bound, given that x maximizes this one; `None` when there is none."""
        return None
