"""Noticing that a model of the rewards no longer fits them."""

import math
from statistics import median

_WARM_UP, _MEMORY = 9, 30
_LARGEST, _SLACK, _SUSPICIOUS, _THRESHOLD = 4.5, 1.2, 2.0, 7.5  # in standard deviations
_WILD = 40.0  # in median deviations


class Alarm:
    """Page's two-sided CUSUM test on a model's errors, in units of their recent size.

    Errors are capped, so that it takes three large ones in a row. Until their size is known, it looks at the
    values instead, for a wild one that would spoil the model for good.
    """

    state_fields = ("opening", "variance", "count", "above", "below")

    def __init__(self) -> None:
        self.opening: list[float] = []
        self.variance = self.above = self.below = 0.0
        self.count = 0

    @property
    def suspicious(self) -> bool:
        return max(self.above, self.below) > _SUSPICIOUS

    def rings(self, value: float, error: float) -> bool:
        """Take the next value, and the model's error on it. An alarm that has rung is used up."""
        self.count += 1
        if self.count <= _WARM_UP:
            self.opening.append(value)
            if self.count == _WARM_UP and _has_wild_value(self.opening):
                return True
        elif self.variance:
            deviation = math.sqrt(self.variance)
            score = min(max(error / deviation, -_LARGEST), _LARGEST)
            error = score * deviation
            self.above = max(0.0, self.above + score - _SLACK)
            self.below = max(0.0, self.below - score - _SLACK)
        gain = (0.1 if self.suspicious else 1.0) / min(self.count, _MEMORY)
        self.variance += gain * (error * error - self.variance)
        return max(self.above, self.below) > _THRESHOLD


def _has_wild_value(values: list[float]) -> bool:
    middle = median(values)
    deviations = [abs(value - middle) for value in values]
    # Repeats of one plan differ by rounding error alone, which is no measure of the usual.
    distinct = [deviation for deviation in deviations if deviation > 1e-12 * max(deviations)]
    return len(distinct) > 2 and max(distinct) > _WILD * median(distinct)
