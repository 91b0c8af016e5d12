"""Reach when every unit spent on a source is one more independent try."""

import math

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel
from drmax.objectives.reach import Reach, rates_of
from drmax.theory.properties import Properties

# Stands for the infinite rate of a sure source: any amount above 1e-28 reaches its targets.
_SURE_RATE = 1e30


class BudgetAllocation(Reach):
    """f(x) = Σ_t w_t (1 − Π_s (1 − P_ts)^x_s), for x ≥ 0. Monotone, concave and DR-submodular.

    Args:
        P: Targets × sources, dense or sparse: the chance that one unit spent on the source reaches the target.
        weights: The worth of each target; 1 by default.
        names: The sources' names; a frame's column names by default.

    >>> round(BudgetAllocation([[0.5, 0.0], [0.5, 0.5]]).value([1, 2]), 9)
    1.375
    """

    defined_on = (0.0, math.inf)

    def _stored(self, probabilities: Floats) -> Floats:
        return rates_of(probabilities, _SURE_RATE)

    def _probabilities(self) -> Floats:
        return -np.expm1(-self.entries)

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return self.sweep(_reach, x, self.entries)

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return Properties(
            monotone=True,
            concave=True,
            dr_submodular=True,
            floor=0.0,
            bounded_gradients=bool(self.entries.max(initial=0) < _SURE_RATE),
        )


@kernel
def _reach(
    first: int,
    last: int,
    starts: Ints,
    sources: Ints,
    weights: Floats,
    x: Floats,
    gradient: Floats,
    rates: Floats,
) -> float:
    value = 0.0
    for target in range(first, last):
        begin, end = starts[target], starts[target + 1]
        exposure = 0.0
        for entry in range(begin, end):
            exposure += rates[entry] * x[sources[entry]]
        missed = math.exp(-exposure)
        value += weights[target] * (1.0 - missed if exposure > 1e-3 else -math.expm1(-exposure))
        at_stake = weights[target] * missed
        for entry in range(begin, end):
            gradient[sources[entry]] += at_stake * rates[entry]
    return value
