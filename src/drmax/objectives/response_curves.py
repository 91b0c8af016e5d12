"""One saturating curve for each channel."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drmax.arrays import Floats, Ints, Names, as_names, as_vector, labels_of, require_within
from drmax.domains.base import Domain
from drmax.domains.spending import Spending
from drmax.errors import InputError, unknown
from drmax.kernels import dot
from drmax.objectives.base import Bracket, Objective
from drmax.objectives.curve_kernels import CURVES, HILL, POWER, knees_of, terms_at
from drmax.objectives.curve_prices import branch_on_prices
from drmax.objectives.majorant import Majorant
from drmax.objectives.separable_moves import SeparableTracker
from drmax.objectives.tracker import Tracker
from drmax.theory.properties import Properties


class ResponseCurves(Objective):
    """f(x) = Σ scale·φ(x/half), for x ≥ 0. Each argument is one value, or one for each coordinate.

    φ(u) is ln(1+u) for `"log"`, 1−e^−u for `"exponential"`, u^shape for `"power"` and u^shape/(1+u^shape) for
    `"hill"`. With shape > 1 the last two start out convex: there is still a bound, but no promised ratio.

    >>> ResponseCurves("hill", scale=[10, 4], half=100).value([100, 300])
    8.0
    """

    defined_on = (0.0, math.inf)

    def __init__(self, curve: Any, scale: Any, half: Any, shape: Any = 1.0, names: Any = None) -> None:
        arguments = (curve, scale, half, shape)
        if names is None:
            names = next((labels for labels in map(labels_of, arguments) if labels is not None), None)
        self.names = None if names is None else as_names(names)
        self.dim = len(self.names) if self.names else max(map(_length, arguments))
        if self.dim == 0:
            raise InputError("there are no curves")
        self.kinds = _kinds(curve, self.dim, self.names)
        self.scale = as_vector(scale, self.dim, "scale", names=self.names).copy()
        self.half = as_vector(half, self.dim, "half", names=self.names).copy()
        self.shape = as_vector(shape, self.dim, "shape", names=self.names, default=1.0).copy()
        require_within(self.scale, "scale", 0)
        for what, values in (("half", self.half), ("shape", self.shape)):
            if values.min() <= 0:
                raise InputError(f"{what} must be positive, but {values.min():g} was given")
        self.shape[self.kinds < POWER] = 1.0
        self.cost = 30.0 * self.dim
        self._data = (self.kinds, self.scale, self.half, self.shape)

    def terms(self, x: Floats) -> Floats:
        """Three rows with an entry for each curve: its value, its slope and minus its second derivative."""
        return terms_at(x, self._data)

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        terms = terms_at(x, self._data)
        return float(terms[0].sum()), terms[1]

    def stiffness(self, x: Floats) -> Floats:
        stiffness: Floats = self.terms(x)[2]
        return stiffness

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        concave = not self._convex_at(lower, upper).any()
        at_lower, at_upper = self.terms(lower), self.terms(upper)
        rising = (at_lower[1] > 0) & (lower < upper)
        kept = float((at_upper[1, rising] / at_lower[1, rising]).min(initial=1.0)) if concave else 0.0
        return Properties(
            monotone=True,
            concave=concave,
            dr_submodular=concave,
            curvature=1 - kept,
            floor=float(at_lower[0].sum()),
            bounded_gradients=bool(np.isfinite(at_lower[1, rising]).all()),
        )

    def majorant(self, lower: Floats, upper: Floats) -> Majorant | None:
        convex = self._convex_at(lower, upper)
        return _Envelope(self, lower, knees_of(lower, upper, convex, self._data)) if convex.any() else None

    def tracker(self, x: Floats) -> Tracker:
        return SeparableTracker(lambda amounts: self.terms(amounts)[0], x)

    def brackets(self, domain: Domain) -> Iterator[Bracket]:
        return branch_on_prices(self._data, domain) if isinstance(domain, Spending) else iter(())

    def _convex_at(self, lower: Floats, upper: Floats) -> NDArray[np.bool_]:
        """The curves that are convex just above their lower bound."""
        convex = (self.shape > 1) & (self.scale > 0) & (lower < upper)
        hills = np.flatnonzero(convex & (self.kinds == HILL))
        if len(hills):
            shape = self.shape[hills]
            convex[hills] = lower[hills] < self.half[hills] * ((shape - 1) / (shape + 1)) ** (1 / shape)
        return convex


class _Envelope(Majorant):
    """The concave envelope: each curve's chord from its lower bound to its knee, and the curve from there on."""

    def __init__(self, curves: ResponseCurves, lower: Floats, knees: Floats) -> None:
        self._curves, self._knees = curves, knees
        rise = curves.terms(knees)[0] - curves.terms(lower)[0]
        self._has_chord = knees > lower
        self._chords = np.divide(rise, knees - lower, out=np.zeros(curves.dim), where=self._has_chord)

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        at = np.maximum(x, self._knees)
        terms = self._curves.terms(at)
        slope = np.where(self._has_chord & (x <= self._knees), self._chords, terms[1])
        return float(terms[0].sum() + dot(self._chords, x - at)), slope

    def stiffness(self, x: Floats) -> Floats:
        return np.where(self._has_chord & (x <= self._knees), 0.0, self._curves.stiffness(x))


def _length(argument: Any) -> int:
    return 1 if isinstance(argument, str) or np.ndim(argument) == 0 else len(argument)


def _kinds(curve: Any, dim: int, names: Names | None) -> Ints:
    def code(name: Any) -> int:
        if name not in CURVES:
            raise unknown("curve", name, CURVES)
        return CURVES.index(name)

    if _length(curve) == 1 and not isinstance(curve, Mapping) and np.ndim(curve) == 0:
        return np.full(dim, code(curve))
    given = list(curve.values() if isinstance(curve, Mapping) else curve)
    known = {name: code(name) for name in dict.fromkeys(map(str, given))}
    codes = [known[str(name)] for name in given]
    labels = labels_of(curve)
    by_name = codes if labels is None else dict(zip(labels, codes, strict=True))
    return as_vector(by_name, dim, "curve", names=names).astype(np.int64)
