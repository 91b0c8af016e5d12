"""The best point and the best bound of one solve, and its clock."""

import math
import time

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import dot, seconds_compiling
from drmax.solvers.ascent import all_finite
from drmax.solvers.problem import Problem
from drmax.theory.cuts import Plane

# Sums of floats err by about this share of their terms, so every bound is raised by it.
ROUNDING = 1e-12


class OutOfTime(Exception):
    """Raised through the solvers to the driver, which reports the best so far."""


class OutOfQueries(OutOfTime):
    """The same, for the budget of queries."""


class Run:
    """Solvers `offer` points and `tighten` the bound here, so that a solve can stop at any moment."""

    def __init__(
        self, problem: Problem, rng: np.random.Generator, deadline: float = math.inf, tolerance: float = 1e-4
    ) -> None:
        self.problem = problem
        self.rng = rng
        self._deadline = deadline - seconds_compiling()
        self.tolerance = tolerance
        self.x: Floats | None = None  # in the user's units
        self.value = -math.inf
        self.gradient: Floats | None = None  # at x, in the user's units, if a solver had it at hand
        self.upper_bound = math.inf
        self.base_value = math.nan  # f at the set's least point: the gain on offer is counted from it
        self.witnesses: tuple[Floats, ...] = ()  # feasible points of the unit cube, far from each other

    def offer(self, x: Floats, value: float, gradient: Floats | None = None) -> bool:
        """Keep a feasible point (user's units) if it is the best so far."""
        # Between equal values, a point that was climbed to is the more accurate.
        better = self.x is None or value > self.value or (value == self.value and gradient is not None)
        if better:
            self.x, self.value, self.gradient = x.copy(), value, gradient
        return better

    def tighten(self, plane: Plane) -> float:
        """Take the bound from a plane (unit cube) that lies above f, and return it; ∞ if it cannot be the best."""
        region = self.problem.region
        if (
            not (all_finite(*plane) and region.can_maximize_linear)
            or self.at_least(plane) >= self.upper_bound
        ):
            return math.inf
        top = region.support(plane.slope)
        bound = float(plane.offset + top + ROUNDING * (abs(plane.offset) + abs(top)))
        self.upper_bound = min(self.upper_bound, bound)
        return bound

    def at_least(self, plane: Plane) -> float:
        """A number that the bound from this plane is not below. It spares a linear program."""
        return plane.offset + max((dot(plane.slope, z) for z in self.witnesses), default=-math.inf)

    def gain(self, value: float) -> float:
        """The size of a value, for tolerances: what it adds to the set's least point."""
        return abs(value - self.base_value) if math.isfinite(self.base_value) else abs(value)

    def within(self, share: float, bound: float | None = None) -> bool:
        """Whether the gap to the bound, by default the run's, is at most this share of the gain on offer."""
        bound = self.upper_bound if bound is None else bound
        gap = bound - self.value
        return gap < math.inf and gap <= share * self.gain(bound) + 1e-10 * abs(self.value)

    @property
    def closed(self) -> bool:
        return self.within(self.tolerance)

    @property
    def deadline(self) -> float:
        """On `time.perf_counter`. Compiling moves it, or a first solve would end before it had begun."""
        return self._deadline + seconds_compiling()

    @property
    def has_time_limit(self) -> bool:
        return self._deadline < math.inf

    @property
    def interruptible(self) -> bool:
        """Whether a stop before the first climb ends is likely enough to pay for an early answer."""
        return self.has_time_limit or not 0 < self.problem.objective.cost < 1e7

    def check_time(self) -> None:
        if (now := time.perf_counter()) >= self._deadline and now >= self.deadline:
            raise OutOfTime
