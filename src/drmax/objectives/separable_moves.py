"""Unit moves on a sum of functions of one coordinate each."""

from collections.abc import Callable

import numpy as np

from drmax.arrays import Floats
from drmax.objectives.tracker import Tracker


class SeparableTracker(Tracker):
    """`terms(x)` gives each coordinate's own term, for x ≥ 0."""

    def __init__(self, terms: Callable[[Floats], Floats], x: Floats) -> None:
        self.terms_at, self.x = terms, x.copy()
        self._terms = terms(x)
        self.value = float(self._terms.sum())

    def gains(self, step: int) -> Floats:
        return self.terms_at(np.maximum(self.x + step, 0.0)) - self._terms

    def move(self, index: int, step: int) -> None:
        self.x[index] += step
        self._terms = self.terms_at(self.x)
        self.value = float(self._terms.sum())
