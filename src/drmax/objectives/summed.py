"""Properties, majorants and trackers of a sum, from those of its terms. Every factor is positive."""

from collections.abc import Iterable, Sequence

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import dot
from drmax.objectives.base import Objective
from drmax.objectives.majorant import Majorant
from drmax.objectives.tracker import Tracker
from drmax.theory.cuts import Plane
from drmax.theory.properties import Properties

_INSET = 1e-12


def weighted_sum(terms: Iterable[tuple[float, tuple[float, Floats]]]) -> tuple[float, Floats]:
    """Σ factor · (number, vector). Opposite infinities, which only a boundary has, cancel."""
    remaining = iter(terms)
    factor, (number, vector) = next(remaining)
    total, summed = factor * number, factor * vector
    with np.errstate(invalid="ignore"):
        for factor, (number, vector) in remaining:
            total += factor * number
            summed += vector if factor == 1 else factor * vector
    summed[np.isnan(summed)] = 0
    return total, summed


def summed_properties(terms: Sequence[tuple[float, Properties]]) -> Properties:
    facts = [known for _, known in terms]
    monotone = all(known.monotone for known in facts)
    gamma = min(known.gamma for known in facts)
    return Properties(
        monotone=monotone,
        concave=all(known.concave for known in facts),
        dr_submodular=all(known.dr_submodular for known in facts),
        # A smaller γ is a weaker claim only where no slope is negative.
        up_concave=all(known.up_concave and (known.monotone or known.gamma == gamma) for known in facts),
        gamma=gamma,
        curvature=max(known.curvature for known in facts) if monotone else 1.0,
        floor=sum(factor * known.floor for factor, known in terms),
        bounded_gradients=all(known.bounded_gradients for known in facts),
        multilinear=all(known.multilinear for known in facts),
    )


class Tangents(Majorant):
    """A concave term is its own majorant. Its planes touch just inside the box, where every slope is finite."""

    def __init__(self, term: Objective, lower: Floats, upper: Floats) -> None:
        inset = _INSET * (upper - lower)
        self._term, self._inside, self._is_free = term, (lower + inset, upper - inset), lower < upper

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return self._term.evaluate(x)

    def plane(self, x: Floats) -> Plane:
        x = x.clip(*self._inside)
        value, gradient = self._term.evaluate(x)
        slope = np.where(self._is_free, gradient, 0)
        return Plane(value - dot(slope, x) if value > -np.inf else np.inf, slope)


class SummedMajorant(Majorant):
    def __init__(self, terms: Sequence[tuple[float, Majorant]]) -> None:
        self._terms = terms

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return weighted_sum((factor, term.evaluate(x)) for factor, term in self._terms)

    def plane(self, x: Floats) -> Plane:
        planes = [(factor, term.plane(x)) for factor, term in self._terms]
        if not all(np.isfinite(plane.offset) for _, plane in planes):
            return Plane(np.inf, np.zeros(len(x)))
        return Plane(*weighted_sum(planes))

    def sharpened(self, x: Floats) -> Majorant | None:
        sharper = [term.sharpened(x) for _, term in self._terms]
        if not any(sharper):
            return None
        return SummedMajorant([(f, new or old) for (f, old), new in zip(self._terms, sharper, strict=True)])


class SummedTracker(Tracker):
    def __init__(self, terms: Sequence[tuple[float, Tracker]]) -> None:
        self._terms = terms
        self.x = terms[0][1].x.copy()
        self.value = sum(factor * term.value for factor, term in terms)

    def gains(self, step: int) -> Floats:
        return weighted_sum((factor, (0.0, term.gains(step))) for factor, term in self._terms)[1]

    def move(self, index: int, step: int) -> None:
        for _, term in self._terms:
            term.move(index, step)
        self.x[index] += step
        self.value = sum(factor * term.value for factor, term in self._terms)
