"""Linear terms, sums and multiples of objectives."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from drmax.arrays import Floats, as_floats, as_names, as_number, as_vector, labels_of
from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.objectives.base import Assessment, Bracket, Objective, Tangent
from drmax.objectives.majorant import Majorant
from drmax.objectives.matched import matched, overrides
from drmax.objectives.quadratic import Quadratic
from drmax.objectives.summed import SummedMajorant, SummedTracker, Tangents, summed_properties, weighted_sum
from drmax.objectives.symmetric import Symmetric
from drmax.objectives.tracker import Tracker
from drmax.theory.properties import Properties

Term = tuple[float, Objective]


class Linear(Quadratic):
    """f(x) = ⟨slope, x⟩ + constant. Subtract it from another objective to charge for what is spent.

    Args:
        slope: One number for each coordinate, in order or by name.
        constant: f(0).
        names: The coordinates' names; by default the labels of `slope`.
    """

    def __init__(self, slope: Any, constant: float = 0.0, names: Iterable[Any] | None = None) -> None:
        chosen = labels_of(slope) if names is None else names
        self.names = None if chosen is None else as_names(chosen)
        size = as_floats(slope, "slope").size if self.names is None else len(self.names)
        if not size:
            raise InputError("slope must have at least one entry")
        linear = as_vector(slope, size, "slope", names=self.names).copy()
        self._assign(Symmetric.zero(size), linear, as_number(constant, "constant"))


class Sum(Objective):
    """f(x) = Σ factors_k · objectives_k(x), which is also written `f + 2 * g - costs`.

    What holds for every term holds for the sum. Terms with names are matched by name.

    Args:
        objectives: The terms, all over the same coordinates.
        factors: One number for each term, 1 by default. Only a `Linear` term may have a negative one.
    """

    def __init__(self, objectives: Iterable[Objective], factors: Any = None) -> None:
        parts = list(objectives)
        _require_alike(parts)
        weights = as_vector(1.0 if factors is None else factors, len(parts), "factors")
        self.dim = parts[0].dim
        self.names = next((part.names for part in parts if part.names is not None), None)
        self.defined_on = (max(f.defined_on[0] for f in parts), min(f.defined_on[1] for f in parts))
        self.terms: list[Term] = [
            (factor, matched(term, self.names))
            for weight, part in zip(weights.tolist(), parts, strict=True)
            for factor, term in _terms_of(weight, part)
        ] or [(1.0, Linear(np.zeros(self.dim)))]
        kinds = {term.feedback for _, term in self.terms}
        if kinds & {"exact-value", "value"}:
            self.feedback = "value" if kinds & {"gradient", "value"} else "exact-value"
        elif "gradient" in kinds:
            self.feedback = "gradient"
        self.has_values = all(term.has_values for _, term in self.terms)
        self.exact_at_whole_numbers = all(
            term.exact_at_whole_numbers or term.feedback.startswith("exact") for _, term in self.terms
        )
        self.counts_from_zero = any(term.counts_from_zero for _, term in self.terms)
        self._parts = _merged(self.terms)
        self.cost = sum(part.cost for _, part in self._parts) if all(f.cost for _, f in self._parts) else 0.0
        self._box: tuple[Floats, Floats]  # of the domain, once prepared

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return weighted_sum((factor, part.evaluate(x)) for factor, part in self._parts)

    def evaluate_value(self, x: Floats) -> float:
        return sum(factor * part.evaluate_value(x) for factor, part in self._parts)

    def tangent(self, x: Floats) -> Tangent | None:
        for _ in range(2):  # a term may move the point off the boundary, and the others must follow
            found = [(factor, at) for factor, part in self._parts if (at := part.tangent(x))]
            if len(found) < len(self._parts):
                return None
            moved = next((at.x for _, at in found if not np.array_equal(at.x, x)), None)
            if moved is None:
                return Tangent(x, *weighted_sum((factor, (at.value, at.slope)) for factor, at in found))
            x = moved
        return None

    def stiffness(self, x: Floats) -> Floats | None:
        total = None
        for factor, part in self._parts:
            if not isinstance(part, Linear):
                if (bend := part.stiffness(x)) is None:
                    return None
                total = factor * bend if total is None else total + factor * bend
        return total

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        known = summed_properties([(factor, term.properties(lower, upper)) for factor, term in self.terms])
        if known.dr_submodular and not known.monotone and self.feedback == "exact" and self.cost:
            # The slopes are least at the top corner, where they may still outweigh a cost.
            value, slope = self.evaluate(upper)
            if math.isfinite(value) and (slope >= 0).all():
                return replace(known, monotone=True, floor=max(known.floor, self.evaluate_value(lower)))
        return known

    def majorant(self, lower: Floats, upper: Floats) -> Majorant | None:
        return self._summed([_majorant_of(part, lower, upper) for _, part in self._parts])

    def whole_number_majorant(self, domain: Domain) -> Majorant | None:
        own = [part.whole_number_majorant(domain) for _, part in self._parts]
        if not any(own):
            return None
        pairs = zip(own, self._parts, strict=True)
        return self._summed([m or _majorant_of(part, domain.lower, domain.upper) for m, (_, part) in pairs])

    def _summed(self, majorants: Sequence[Majorant | None]) -> Majorant | None:
        found = [(factor, m) for (factor, _), m in zip(self._parts, majorants, strict=True) if m]
        return SummedMajorant(found) if len(found) == len(majorants) else None

    def brackets(self, domain: Domain) -> Iterator[Bracket]:
        if len(self._parts) == 1:
            factor, part = self._parts[0]
            for x, value, upper_bound in part.brackets(domain):
                yield Bracket(x, factor * value, factor * upper_bound)

    def tracker(self, x: Floats) -> Tracker | None:
        found = [(factor, tracker) for factor, part in self._parts if (tracker := part.tracker(x))]
        return SummedTracker(found) if len(found) == len(self._parts) else None

    def start(self, domain: Domain, rng: np.random.Generator) -> Floats | None:
        return self._parts[0][1].start(domain, rng) if len(self._parts) == 1 else None

    def search(
        self, x: Floats, domain: Domain, rng: np.random.Generator, *, integer: bool
    ) -> Iterator[Floats]:
        if len(self._parts) == 1:
            yield from self._parts[0][1].search(x, domain, rng, integer=integer)

    def prepared(self, domain: Domain, rng: np.random.Generator, seconds: float = math.inf) -> Self:
        share = seconds / max(1, sum(overrides(part, "prepared") for _, part in self._parts))
        ready = self._with_parts([part.prepared(domain, rng, share) for _, part in self._parts])
        ready._box = (domain.lower, domain.upper)
        return ready

    def watched(self, before_query: Callable[[], None]) -> Self:
        changed = self._with_parts([part.watched(before_query) for _, part in self._parts])
        return self if changed._parts == self._parts else changed

    def _with_parts(self, parts: list[Objective]) -> Self:
        changed = copy.copy(self)
        new = {id(old): part for (_, old), part in zip(self._parts, parts, strict=True)}
        changed.terms = [(factor, new.get(id(term), term)) for factor, term in self.terms]
        changed._parts = [(factor, new[id(part)]) for factor, part in self._parts]
        return changed

    def assess(self, x: Floats, value: float, upper_bound: float) -> Assessment:
        """Each sampled term adds its sampling error, at the largest value that it can have at the optimum."""
        reported, raised, risk = value, upper_bound, 0.0
        below = above = 0.0
        notes: dict[str, None] = {}
        floors: list[float] = []
        for k, (factor, part) in enumerate(self._parts):
            if not overrides(part, "assess"):
                continue
            floors = floors or [weight * other.properties(*self._box).floor for weight, other in self._parts]
            own_value = part.evaluate_value(x)
            cap = max(own_value, (upper_bound - sum(floors[:k]) - sum(floors[k + 1 :])) / factor)
            own = part.assess(x, own_value, cap)
            notes |= dict.fromkeys(own.notes)
            risk += 1 - own.confidence
            if own.value != own_value:
                reported += factor * (own.value - own_value)
            if own.confidence < 1:
                raised += factor * own.allowance
            if own.interval is not None:
                below += factor * (own.value - own.interval[0])
                above += factor * (own.interval[1] - own.value)
        interval = (reported - below, reported + above) if below or above else None
        return Assessment(reported, max(raised, reported), max(1 - risk, 0.0), interval, tuple(notes))


def _require_alike(parts: Sequence[Objective]) -> None:
    if not parts:
        raise InputError("a sum needs at least one objective")
    for part in parts:
        if not isinstance(part, Objective):
            raise InputError(f"only objectives can be added, not {part!r:.80}")
        if part.dim != parts[0].dim:
            raise InputError(f"{parts[0]!r} and {part!r} cannot be added: their dimensions differ")


def _terms_of(factor: float, objective: Objective) -> Iterator[Term]:
    """The objective's own terms, each with a positive factor."""
    if isinstance(objective, Sum):
        for inner, term in objective.terms:
            yield from _terms_of(factor * inner, term)
    elif factor > 0:
        yield factor, objective
    elif factor < 0 and isinstance(objective, Linear):
        yield -factor, Linear(-objective.linear, -objective.constant, objective.names)
    elif factor < 0:
        raise InputError(f"only Linear may have a negative factor, but {objective!r} has {factor:g}")


def _merged(terms: list[Term]) -> list[Term]:
    """The same sum, with each objective once and all the quadratic terms added into one."""
    distinct: dict[int, Term] = {}
    for factor, term in terms:
        distinct[id(term)] = (factor + distinct.get(id(term), (0.0,))[0], term)
    quadratics = [(factor, term) for factor, term in distinct.values() if isinstance(term, Quadratic)]
    if len(quadratics) < 2:
        return list(distinct.values())
    constant, linear = weighted_sum((factor, (term.constant, term.linear)) for factor, term in quadratics)
    curved = [(factor, term.hessian.matrix) for factor, term in quadratics if not isinstance(term, Linear)]
    total: Quadratic = Linear(linear, constant)
    if curved:
        total = Quadratic(reduce(add, (factor * matrix for factor, matrix in curved)), linear, constant)
    return [(1.0, total), *(pair for pair in distinct.values() if not isinstance(pair[1], Quadratic))]


def _majorant_of(part: Objective, lower: Floats, upper: Floats) -> Majorant | None:
    own = part.majorant(lower, upper)
    if own is None and part.feedback == "exact" and part.properties(lower, upper).concave:
        return Tangents(part, lower, upper)
    return own
