"""Reach when every unit spent on a source is one more independent try."""

import math

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel_calling
from drmax.objectives.blockwise import BLOCK, decay, fetch_entries, fill_rates, source_of
from drmax.objectives.reach import Reach
from drmax.theory.properties import Properties

# Stands for the infinite rate of a sure source: any amount above 1e-28 reaches its targets.
_SURE_RATE = 1e30
_TARGETS = 64  # their entries are still in the cache after their exponentials are taken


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

    def _convert(self, probabilities: Floats) -> None:
        _to_rates(probabilities)

    def _probabilities(self) -> Floats:
        return -np.expm1(-self.entries)

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        # A sure source's rate would blow up an amount that is negative by rounding.
        return self.sweep(_reach, np.maximum(x, 0.0), self.entries)

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return Properties(
            monotone=True,
            concave=True,
            dr_submodular=True,
            floor=0.0,
            bounded_gradients=bool(self.entries.max(initial=0) < _SURE_RATE),
        )


@kernel_calling(fill_rates)
def _to_rates(entries: Floats) -> None:
    rates = np.empty(BLOCK)
    for first in range(0, len(entries), BLOCK):
        block = entries[first : first + BLOCK]
        fill_rates(block, _SURE_RATE, rates)
        for i in range(len(block)):
            block[i] = rates[i]


@kernel_calling(decay)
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
    exposures, reached, missed = np.empty(_TARGETS), np.empty(_TARGETS), np.empty(_TARGETS)
    value = 0.0
    for left in range(first, last, _TARGETS):
        ends, worths = starts[left:], weights[left : min(left + _TARGETS, last)]
        for k in range(len(worths)):
            fetch_entries(ends[k], ends[k + 1], sources, rates, x)
            exposure = 0.0
            for entry in range(ends[k], ends[k + 1]):
                exposure += rates[entry] * x[source_of(entry, sources, x)]
            exposures[k] = exposure
        decay(exposures[: len(worths)], missed, reached)
        for k in range(len(worths)):
            value += worths[k] * reached[k]
            at_stake = worths[k] * missed[k]
            for entry in range(ends[k], ends[k + 1]):
                gradient[source_of(entry, sources, gradient)] += at_stake * rates[entry]
    return value
