"""A tracker for an objective that has none, which evaluates only the moves that may be the best."""

import math

import numpy as np

from drmax.arrays import Floats
from drmax.objectives.tracker import Tracker
from drmax.solvers.problem import Problem


class LazyTracker(Tracker):
    """`gains` are upper estimates until `confirm` makes one exact.

    Where f is concave along each coordinate, the slope is such an estimate. Where it is DR-submodular, so is a
    gain that was found before further moves in the same direction: that is the lazy greedy rule.
    """

    def __init__(self, problem: Problem, x: Floats) -> None:
        self._objective, known = problem.objective, problem.properties
        has_slopes = self._objective.feedback == "exact"
        self._slopes_are_gains = has_slopes and known.multilinear
        self._slopes_are_above = self._slopes_are_gains or (
            has_slopes and known.up_concave and known.gamma == 1
        )
        self._gains_fall = known.dr_submodular
        self.x, self.value = x.copy(), self._objective.evaluate_value(x)
        self.evaluations = 1
        self._gains: dict[int, Floats] = {}
        self._earlier: dict[int, Floats] = {}
        self._values: dict[tuple[int, int], float] = {}

    def gains(self, step: int) -> Floats:
        if step not in self._gains:
            estimates = np.full(len(self.x), np.inf)
            if self._slopes_are_above and self.value > -math.inf:
                estimates = step * self._objective.evaluate(self.x)[1]
                self.evaluations += 1
            self._gains[step] = np.minimum(estimates, self._earlier.get(step, np.inf))
        return self._gains[step]

    def confirm(self, index: int, step: int) -> bool:
        """Whether the gain was exact already. If not, it is now."""
        if self._slopes_are_gains or (index, step) in self._values:
            return True
        value = self._values[index, step] = self._value_after(index, step)
        self.gains(step)[index] = value - self.value if self.value > -math.inf else value
        return False

    def move(self, index: int, step: int) -> None:
        value = self._values.get((index, step))
        if value is None:
            value = self._value_after(index, step)
        still_above = self._gains_fall and step in self._gains and min(value, self.value) > -math.inf
        self._earlier = {step: self._gains[step]} if still_above else {}
        self._gains, self._values = {}, {}
        self.x[index], self.value = self.x[index] + step, value

    def _value_after(self, index: int, step: int) -> float:
        moved = self.x.copy()
        moved[index] += step
        self.evaluations += 1
        return self._objective.evaluate_value(moved)
