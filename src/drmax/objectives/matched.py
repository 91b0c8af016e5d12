"""An objective with its coordinates put in the order of a list of names."""

from collections.abc import Callable, Iterator

import numpy as np

from drmax.arrays import Floats, Ints, Names
from drmax.domains.base import Domain
from drmax.domains.box import Box
from drmax.domains.description import reordered
from drmax.errors import unknown
from drmax.objectives.base import Assessment, Bracket, Objective, Tangent
from drmax.objectives.majorant import Majorant
from drmax.objectives.tracker import Tracker
from drmax.theory.cuts import Plane
from drmax.theory.properties import Properties


def matched(objective: Objective, names: Names | None) -> Objective:
    """The same function of the named amounts, taken in the order of `names`, of which there are `dim`."""
    if names is None or objective.names in (None, names):
        return objective
    return _Reordered(objective, names)


def overrides(objective: Objective, hook: str) -> bool:
    """Whether the objective, matched or not, has its own version of a hook."""
    if isinstance(objective, _Reordered):
        return overrides(objective._inner, hook)
    return getattr(type(objective), hook) is not getattr(Objective, hook)


class _Reordered(Objective):
    def __init__(self, inner: Objective, names: Names) -> None:
        position = {name: i for i, name in enumerate(names)}
        for name in inner.names or ():
            if name not in position:
                raise unknown(f"name in {type(inner).__name__}:", name, names)
        self._inner, self.names = inner, names
        self._in = np.array([position[name] for name in inner.names or ()])
        self._out = np.argsort(self._in)
        self.dim, self.defined_on = inner.dim, inner.defined_on
        self.feedback, self.has_values, self.cost = inner.feedback, inner.has_values, inner.cost
        self.exact_at_whole_numbers = inner.exact_at_whole_numbers
        self.counts_from_zero = inner.counts_from_zero

    def _enclosing(self, domain: Domain) -> Domain:
        """The domain in the inner objective's order, or else its box."""
        return reordered(domain, self._in) or Box(self.dim, domain.lower[self._in], domain.upper[self._in])

    def _domain_for(self, hook: str, domain: Domain) -> Domain | None:
        """The domain in the inner objective's order, if there is one and the hook would use it."""
        return reordered(domain, self._in) if overrides(self._inner, hook) else None

    def _majorant(self, inner: Majorant | None) -> Majorant | None:
        return inner and _ReorderedMajorant(inner, self._in, self._out)

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        value, gradient = self._inner.evaluate(x[self._in])
        return value, gradient[self._out]

    def evaluate_value(self, x: Floats) -> float:
        return self._inner.evaluate_value(x[self._in])

    def tangent(self, x: Floats) -> Tangent | None:
        inner = self._inner.tangent(x[self._in])
        return inner and Tangent(inner.x[self._out], inner.value, inner.slope[self._out])

    def stiffness(self, x: Floats) -> Floats | None:
        diagonal = self._inner.stiffness(x[self._in])
        return None if diagonal is None else diagonal[self._out]

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return self._inner.properties(lower[self._in], upper[self._in])

    def majorant(self, lower: Floats, upper: Floats) -> Majorant | None:
        return self._majorant(self._inner.majorant(lower[self._in], upper[self._in]))

    def whole_number_majorant(self, domain: Domain) -> Majorant | None:
        return self._majorant(self._inner.whole_number_majorant(self._enclosing(domain)))

    def brackets(self, domain: Domain) -> Iterator[Bracket]:
        if own := self._domain_for("brackets", domain):
            for x, value, upper_bound in self._inner.brackets(own):
                yield Bracket(x[self._out], value, upper_bound)

    def tracker(self, x: Floats) -> Tracker | None:
        inner = self._inner.tracker(x[self._in])
        return inner and _ReorderedTracker(inner, self._out)

    def start(self, domain: Domain, rng: np.random.Generator) -> Floats | None:
        own = self._domain_for("start", domain)
        inner = None if own is None else self._inner.start(own, rng)
        return None if inner is None else inner[self._out]

    def search(
        self, x: Floats, domain: Domain, rng: np.random.Generator, *, integer: bool
    ) -> Iterator[Floats]:
        if own := self._domain_for("search", domain):
            for found in self._inner.search(x[self._in], own, rng, integer=integer):
                yield found[self._out]

    def prepared(self, domain: Domain, rng: np.random.Generator, seconds: float = np.inf) -> Objective:
        if not overrides(self._inner, "prepared"):
            return self
        return matched(self._inner.prepared(self._enclosing(domain), rng, seconds), self.names)

    def watched(self, before_query: Callable[[], None]) -> Objective:
        inner = self._inner.watched(before_query)
        return self if inner is self._inner else matched(inner, self.names)

    def assess(self, x: Floats, value: float, upper_bound: float) -> Assessment:
        return self._inner.assess(x[self._in], value, upper_bound)


class _ReorderedMajorant(Majorant):
    def __init__(self, inner: Majorant, inward: Ints, outward: Ints) -> None:
        self._inner, self._in, self._out = inner, inward, outward

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        value, gradient = self._inner.evaluate(x[self._in])
        return value, gradient[self._out]

    def plane(self, x: Floats) -> Plane:
        offset, slope = self._inner.plane(x[self._in])
        return Plane(offset, slope[self._out])

    def stiffness(self, x: Floats) -> Floats | None:
        diagonal = self._inner.stiffness(x[self._in])
        return None if diagonal is None else diagonal[self._out]

    def sharpened(self, x: Floats) -> Majorant | None:
        sharper = self._inner.sharpened(x[self._in])
        return sharper and _ReorderedMajorant(sharper, self._in, self._out)


class _ReorderedTracker(Tracker):
    def __init__(self, inner: Tracker, outward: Ints) -> None:
        self._inner, self._out = inner, outward
        self.x, self.value = inner.x[outward], inner.value

    def gains(self, step: int) -> Floats:
        return self._inner.gains(step)[self._out]

    def move(self, index: int, step: int) -> None:
        self._inner.move(int(self._out[index]), step)
        self.x[index] += step
        self.value = self._inner.value
