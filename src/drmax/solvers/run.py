"""The best point and the best bound of one solve, and its clock."""

import math
import time

import numpy as np

from drmax.arrays import Floats
from drmax.solvers.problem import Problem
from drmax.theory.cuts import Plane

# Sums of floats err by about this share of their terms, so every bound is raised by it.
ROUNDING = 1e-12


class OutOfTime(Exception):
    """Raised through the solvers to the driver, which reports the best so far."""


class Run:
    """Solvers `offer` points and `tighten` the bound here, so that a solve can stop at any moment."""

    def __init__(
        self, problem: Problem, rng: np.random.Generator, deadline: float = math.inf, tolerance: float = 1e-6
    ) -> None:
        self.problem = problem
        self.rng = rng
        self.deadline = deadline  # on time.perf_counter; finite when the user grants time to improve
        self.tolerance = tolerance
        self.x: Floats | None = None  # in the user's units
        self.value = -math.inf
        self.upper_bound = math.inf
        self.base_value = math.nan  # f at the set's least point: the gain on offer is counted from it

    def offer(self, x: Floats, value: float) -> bool:
        """Keep a feasible point (user's units) if it is the best so far."""
        better = self.x is None or value > self.value
        if better:
            self.x, self.value = x.copy(), value
        return better

    def tighten(self, plane: Plane) -> float:
        """Take the bound from a plane (unit cube) that lies above f, and return it."""
        size = abs(plane.offset) + float(np.abs(plane.slope).max(initial=0))
        if not math.isfinite(size):
            return math.inf
        top = self.problem.region.support(plane.slope)
        bound = plane.offset + top + ROUNDING * (abs(plane.offset) + abs(top))
        self.upper_bound = min(self.upper_bound, bound)
        return bound

    @property
    def closed(self) -> bool:
        """Whether the gap is within the tolerance."""
        if not math.isfinite(self.upper_bound - self.value):
            return False
        on_offer = self.upper_bound - self.base_value if math.isfinite(self.base_value) else abs(self.value)
        return self.upper_bound - self.value <= self.tolerance * on_offer + 4 * ROUNDING * abs(self.value)

    @property
    def has_time_limit(self) -> bool:
        return self.deadline < math.inf

    def check_time(self) -> None:
        if time.perf_counter() >= self.deadline:
            raise OutOfTime
