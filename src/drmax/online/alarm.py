"""Noticing that the rewards have switched."""

import math

_WARM_UP, _MEMORY = 8, 30
_LARGEST, _SLACK, _SUSPICIOUS, _THRESHOLD = 4.5, 1.2, 2.0, 7.5  # in standard deviations


class Alarm:
    """Page's two-sided CUSUM test on a model's errors, in units of their recent size.

    Errors are capped, so that it takes three large ones in a row, and an outlier does not ring it.

    Attributes:
        variance: The recent mean of the squared errors.
    """

    state_fields = ("variance", "count", "above", "below")

    def __init__(self) -> None:
        self.variance = self.above = self.below = 0.0
        self.count = 0

    @property
    def suspicious(self) -> bool:
        return max(self.above, self.below) > _SUSPICIOUS

    def rings(self, error: float) -> bool:
        """Take the next error. After ringing, the test starts afresh."""
        if self.count >= _WARM_UP and self.variance:
            deviation = math.sqrt(self.variance)
            score = min(max(error / deviation, -_LARGEST), _LARGEST)
            error = score * deviation
            self.above = max(0.0, self.above + score - _SLACK)
            self.below = max(0.0, self.below - score - _SLACK)
            if max(self.above, self.below) > _THRESHOLD:
                self.above = self.below = 0.0
                self.count = 0
                return True
        self.count += 1
        gain = 1 / min(self.count, _MEMORY)
        self.variance += gain * (0.1 if self.suspicious else 1.0) * (error * error - self.variance)
        return False
