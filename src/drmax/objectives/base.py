"""What every objective offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from drmax.arrays import Floats, Names, as_number, as_vector
from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.objectives.majorant import Majorant
from drmax.objectives.tracker import Tracker
from drmax.theory.properties import Properties


class Assessment(NamedTuple):
    """The value and the bound to report for the final point, and what the user should know about them."""

    value: float
    upper_bound: float
    confidence: float = 1.0
    interval: tuple[float, float] | None = None  # holds the true value, where `value` is an estimate
    notes: tuple[str, ...] = ()
    allowance: float = (
        np.inf
    )  # if confidence < 1: the most that a fixed point is worth above its sampled value


class Tangent(NamedTuple):
    """A point with a value and a slope from which cuts may be made: the value covers any error in the slope."""

    x: Floats
    value: float
    slope: Floats


class Bracket(NamedTuple):
    """A feasible point, and a number that no feasible point's value is above."""

    x: Floats
    value: float
    upper_bound: float


class Objective(ABC):
    """A function to maximize, in the user's units.

    A subclass sets `dim` and writes `evaluate` and `properties`. The other hooks make it faster or its bound
    tighter. Hooks get contiguous float64 arrays, check nothing, change no argument and are thread-safe.
    """

    dim: int
    names: Names | None = None
    defined_on: tuple[float, float] = (-np.inf, np.inf)  # the range of every coordinate
    feedback: str = (
        "exact"  # or what `evaluate` really has: "gradient" (noisy), "exact-value", "value" (noisy)
    )
    has_values: bool = True  # False where only noisy gradients are known, and the value is NaN
    exact_at_whole_numbers: bool = False  # for a noisy objective
    counts_from_zero: bool = False  # tolerances are shares of |f| itself, as for a cost
    cost: float = 0.0  # about how many multiply-adds `evaluate` takes; 0 if unknown
    # The hooks that stand in for `evaluate`.
    _value_hooks: ClassVar[tuple[str, ...]] = (
        *("evaluate_value", "tangent", "tracker"),
        *("majorant", "whole_number_majorant", "brackets"),
    )

    def __init_subclass__(cls) -> None:
        """A class with another `evaluate`, its own or a mixin's, loses the shortcuts to its parents' values."""
        super().__init_subclass__()
        for parent in cls.__mro__[1:]:
            if not issubclass(parent, Objective) or parent.evaluate in (cls.evaluate, Objective.evaluate):
                continue
            for hook in parent._value_hooks:
                if getattr(cls, hook) is getattr(parent, hook):
                    setattr(cls, hook, getattr(Objective, hook))

    def value(self, x: Any) -> float:
        """f(x), for x given in order or by name."""
        return self.evaluate_value(self._checked(x))

    def gradient(self, x: Any) -> Floats:
        """∇f(x), for x given in order or by name."""
        return self.evaluate(self._checked(x))[1]

    @abstractmethod
    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        """The value and a new array with the gradient. They may be infinite on the boundary, but never NaN."""

    def evaluate_value(self, x: Floats) -> float:
        return self.evaluate(x)[0]

    def tangent(self, x: Floats) -> Tangent | None:
        """What cuts at or near x may rely on; `None` where the gradient is only an estimate."""
        return Tangent(x, *self.evaluate(x)) if self.feedback == "exact" else None

    def stiffness(self, x: Floats) -> Floats | None:
        """Minus the Hessian's diagonal, where that is most of the Hessian: the ascent then takes Newton steps."""
        return None

    @abstractmethod
    def properties(self, lower: Floats, upper: Floats) -> Properties:
        """What is surely true of f on this box."""

    def majorant(self, lower: Floats, upper: Floats) -> Majorant | None:
        """A source of planes above f on this box. A concave f needs none."""
        return None

    def brackets(self, domain: Domain) -> Iterator[Bracket]:
        """Ever tighter answers from a method of the model's own; none if it has none for this domain."""
        return iter(())

    def whole_number_majorant(self, domain: Domain) -> Majorant | None:
        """A tighter one, whose planes need to be above f only at the domain's whole-number points."""
        return None

    def tracker(self, x: Floats) -> Tracker | None:
        """Single-coordinate updates from a whole-number point, where they beat evaluating f afresh."""
        return None

    def start(self, domain: Domain, rng: np.random.Generator) -> Floats | None:
        """A good feasible point to climb from, if the model has a cheap way to one."""
        return None

    def search(
        self, x: Floats, domain: Domain, rng: np.random.Generator, *, integer: bool
    ) -> Iterator[Floats]:
        """Feasible points from the model's own heuristic, started at x. It may go on for ever.

        The solver stops it between points, so yield every few milliseconds, if only the same point again.
        """
        return iter(())

    def prepared(self, domain: Domain, rng: np.random.Generator, seconds: float = np.inf) -> "Objective":
        """The objective that is solved over this domain: a sampled one draws its sample here.

        `seconds` is the time left for the whole solve.
        """
        return self

    def watched(self, before_query: Callable[[], None]) -> "Objective":
        """A copy that calls `before_query` before each question to the user's own code; `self` if it asks none."""
        return self

    def assess(self, x: Floats, value: float, upper_bound: float) -> Assessment:
        """What to report, given the value and the bound on this objective's own data."""
        return Assessment(value, upper_bound)

    def require_defined(self, lower: Floats, upper: Floats, what: str = "the domain") -> None:
        """Refuse a box that reaches beyond `defined_on`."""
        least, most = self.defined_on
        reach = lower.min() if lower.min() < least - 1e-9 else upper.max()
        if not least - 1e-9 <= reach <= most + 1e-9:
            raise InputError(
                f"{type(self).__name__} is defined for amounts from {least:g} to {most:g}, "
                f"but {what} reaches {reach:.12g}"
            )

    def _checked(self, x: Any) -> Floats:
        point = as_vector(x, self.dim, "x", names=self.names, broadcast=False)
        self.require_defined(point, point, "x")
        return np.clip(point, *self.defined_on)

    def __add__(self, other: "Objective | float") -> "Objective":
        from drmax.objectives.algebra import Linear, Sum

        if isinstance(other, Objective):
            return Sum([self, other])
        constant = as_number(other, "what is added to an objective")
        return Sum([self, Linear(np.zeros(self.dim), constant)]) if constant else self

    __radd__ = __add__

    def __sub__(self, other: "Objective | float") -> "Objective":
        return self + -1.0 * other

    def __mul__(self, factor: float) -> "Objective":
        from drmax.objectives.algebra import Sum

        return Sum([self], [factor])

    __rmul__ = __mul__
    __array_ufunc__ = None  # so that a NumPy number times an objective comes to __rmul__

    def __repr__(self) -> str:
        return f"{type(self).__name__}(dim={self.dim})"
