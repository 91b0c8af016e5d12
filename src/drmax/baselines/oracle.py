"""What an offline baseline may ask about its problem."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from drmax.arrays import Floats
from drmax.baselines.expectation import Expectation
from drmax.errors import InputError
from drmax.solvers.problem import Problem
from drmax.solvers.run import Run
from drmax.theory.guarantee import Guarantee

_INSIDE = 1e-6


class Plan(NamedTuple):
    """A baseline that is ready to run: its feasible iterates, and what it promises of the last."""

    iterates: Iterator[Floats]
    guarantee: Guarantee | None


class Oracle:
    """Values and gradients in the unit cube, on the run's clock. A method asks for at most `budget` of them."""

    def __init__(self, run: Run, budget: int) -> None:
        objective = run.problem.objective
        self.budget = budget
        self.region = run.problem.region
        self.properties = run.problem.properties
        self.has_gradients = objective.feedback in ("exact", "gradient")
        self.is_exact = objective.feedback in ("exact", "exact-value")
        self.shares_samples = isinstance(objective, Expectation)
        self.seed = int(run.rng.integers(2**63))
        self._run = run

    def value(self, z: Floats) -> float:
        self._run.check_time()
        return self._run.problem.value(z)

    def finite_value(self, z: Floats) -> float:
        """The value, for a method that takes differences of values."""
        value = self.value(z)
        if not np.isfinite(value):
            raise InputError(f"this method estimates gradients from finite values, but f gave {value}")
        return value

    def gradient(self, z: Floats) -> Floats:
        return self._gradient(self._run.problem, z)

    def gradient_change(self, old: Floats, new: Floats) -> Floats:
        """An estimate of ∇f(new) − ∇f(old), from one sample at both points where the objective allows."""
        problem = self._run.problem
        if isinstance(problem.objective, Expectation):
            problem = Problem(problem.objective.sample(), problem.domain)
        return self._gradient(problem, new) - self._gradient(problem, old)

    def _gradient(self, problem: Problem, z: Floats) -> Floats:
        self._run.check_time()
        if not self.properties.bounded_gradients:  # they are infinite on the boundary only
            z = z + _INSIDE * (self.region.ball.center - z)
        gradient = problem.evaluate(z)[1]
        if not np.isfinite(gradient).all():
            raise InputError(
                "this method needs finite gradients, but f gave an infinite one; method 'auto' does not"
            )
        return gradient
