"""Noticing that a model of the rewards no longer fits them."""

import math
from itertools import pairwise
from statistics import median

_WARM_UP = 9
_LARGEST, _SLACK, _THRESHOLD = 5.0, 1.0, 6.8  # in standard deviations
_WILD = 12.0  # in median steps from one value to the next


class Alarm:
    """Page's two-sided CUSUM test on a model's errors, which come in standard deviations.

    Errors are capped, so that one alone never rings it. Until their size is known, it looks at the values
    instead, for a wild jump that would spoil the model for good. A jump that comes again right after the
    restart is taken to be real.
    """

    state_fields = ("opening", "above", "below", "rang_early")

    def __init__(self) -> None:
        self.rang_early = False
        self.reset()

    def reset(self) -> None:
        self.opening = [0.0]  # values are measured from the first
        self.above = self.below = 0.0

    @property
    def outlier(self) -> float:
        """The size of error beyond which the next value is not to be trusted."""
        return _LARGEST if len(self.opening) == _WARM_UP else math.inf

    def rings(self, value: float, error: float) -> bool:
        """Take the next value, and the model's error on it. An alarm that has rung must be `reset`."""
        if len(self.opening) < _WARM_UP:
            self.opening.append(value)
            if len(self.opening) < _WARM_UP:
                return False
            self.rang_early = not self.rang_early and _has_wild_jump(self.opening)
            return self.rang_early
        error = min(max(error, -_LARGEST), _LARGEST)
        self.above = max(0.0, self.above + error - _SLACK)
        self.below = max(0.0, self.below - error - _SLACK)
        return max(self.above, self.below) > _THRESHOLD


def _has_wild_jump(values: list[float]) -> bool:
    steps = [abs(after - before) for before, after in pairwise(values)]
    # Repeats of one plan differ by rounding error alone, which is no measure of the usual.
    distinct = [step for step in steps if step > 1e-12 * max(steps)]
    return len(distinct) > len(steps) / 2 and max(distinct) > _WILD * median(distinct)
