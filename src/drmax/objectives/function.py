"""The user's own function."""

import copy
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from drmax.arrays import Floats, as_count, as_names, as_number, as_vector
from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.objectives.base import Objective, Tangent
from drmax.theory.properties import Properties

# Steps of difference quotients, as shares of a coordinate's range.
_STEP = 1e-7
# What "exact" means for a value: this close, relative to its size.
_VALUE_ERROR = 1e-14


class Function(Objective):
    """The user's own f. Nothing is assumed that is not declared; `drmax.check` hunts for counterexamples.

    Args:
        value: x ↦ f(x). It may be `None` only for noisy gradients.
        gradient: x ↦ ∇f(x), or `True` if `value` returns both. Without it, differences inside the box are used.
        dim: The number of coordinates.
        monotone, concave, dr_submodular, up_concave, nonnegative: What holds on the domain's whole box.
        gamma: Below 1, `dr_submodular` and `up_concave` are meant γ-weakly.
        curvature: A c with ∇f(y) ≥ (1−c)∇f(x) throughout.
        noisy: The answers are unbiased estimates. They give no certificate.
        names: The coordinates' names.

    >>> Function(lambda x: np.sqrt(x).sum(), dim=2, monotone=True, concave=True).value([1, 4])
    3.0
    """

    def __init__(
        self,
        value: Callable[[Floats], Any] | None,
        gradient: Callable[[Floats], Any] | bool | None = None,
        *,
        dim: int,
        monotone: bool | None = None,
        concave: bool | None = None,
        dr_submodular: bool | None = None,
        up_concave: bool | None = None,
        nonnegative: bool | None = None,
        gamma: float = 1.0,
        curvature: float = 1.0,
        noisy: bool = False,
        names: Any = None,
    ) -> None:
        if not (callable(value) or (value is None and noisy and callable(gradient))):
            raise InputError(f"value must be a function of x, not {value!r}")
        if not (gradient is None or gradient is True or callable(gradient)):
            raise InputError(f"gradient must be a function of x, True or None, not {gradient!r}")
        self.dim = as_count(dim, "dim")
        self.names = None if names is None else as_names(names, size=self.dim)
        self._value, self._gradient = value, gradient
        self.has_values = value is not None
        if gradient is None:
            self.feedback = "value" if noisy else "exact-value"
        else:
            self.feedback = "gradient" if noisy else "exact"
        gamma = as_number(gamma, "gamma", least=1e-9, most=1)
        self._declared = Properties(
            monotone=bool(monotone),
            concave=bool(concave),
            dr_submodular=bool(dr_submodular) and gamma == 1,
            up_concave=bool(up_concave or dr_submodular),
            gamma=gamma,
            curvature=as_number(curvature, "curvature", least=0, most=1),
            floor=0.0 if nonnegative else -math.inf,
        )
        self._before_query: Callable[[], None] = lambda: None
        self._box: tuple[Floats, Floats] | None = None

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return self._declared

    def prepared(self, domain: Domain, rng: np.random.Generator, seconds: float = math.inf) -> Self:
        inside = copy.copy(self)
        inside._box = (domain.lower, domain.upper)
        return inside

    def watched(self, before_query: Callable[[], None]) -> Self:
        watched = copy.copy(self)
        watched._before_query = before_query
        return watched

    def evaluate_value(self, x: Floats) -> float:
        self._before_query()
        answer = self._call(self._value, x)
        return self._checked_value(answer[0] if self._gradient is True else answer, x)

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        if self._gradient is None:
            return self._by_differences(x)
        self._before_query()
        if self._gradient is True:
            value, gradient = self._call(self._value, x)
        else:
            value, gradient = self._call(self._value, x), self._call(self._gradient, x)
        value = self._checked_value(value, x)
        if value == -math.inf:
            return value, np.zeros(self.dim)
        try:
            return value, as_vector(
                gradient, self.dim, "the gradient", broadcast=False, allow_infinite=True
            ).copy()
        except InputError as error:
            raise InputError(f"{error} (at x = {_brief(x)})") from None

    def tangent(self, x: Floats) -> Tangent | None:
        """From values alone: along a coordinate f is concave, so its slope lies between the two quotients."""
        if self._gradient is not None:
            return super().tangent(x)
        if self._box is None or not self._declared.up_concave or self._declared.gamma < 1:
            return None
        lower, upper = self._box
        steps = self._steps(x)
        x = np.clip(x, lower + steps, upper - steps)
        value = self.evaluate_value(x)
        slope, slack = np.zeros(self.dim), 0.0
        for i in np.flatnonzero(steps).tolist():
            ahead = self._quotient(x, value, i, min(x[i] + steps[i], upper[i]))
            behind = self._quotient(x, value, i, max(x[i] - steps[i], lower[i]))
            slope[i] = (ahead + behind) / 2
            slack += (abs(behind - ahead) / 2 + 2 * _VALUE_ERROR * abs(value) / steps[i]) * (
                upper[i] - lower[i]
            )
        return Tangent(x, value + slack, slope)

    def _by_differences(self, x: Floats) -> tuple[float, Floats]:
        value, slope = self.evaluate_value(x), np.zeros(self.dim)
        steps = self._steps(x)
        if self._box is not None:
            steps = np.where(x + steps > self._box[1], -steps, steps)
        for i in np.flatnonzero(steps).tolist() if value > -math.inf else ():
            slope[i] = self._quotient(x, value, i, x[i] + steps[i])
        return value, slope

    def _steps(self, x: Floats) -> Floats:
        if self._box is None:
            return _STEP * np.where(x == 0, 1.0, np.abs(x))
        width = self._box[1] - self._box[0]
        return np.minimum(np.maximum(_STEP * width, 1e-11 * np.abs(x)), width / 2)

    def _quotient(self, x: Floats, value: float, index: int, moved_to: float) -> float:
        moved = x.copy()
        moved[index] = moved_to
        return (self.evaluate_value(moved) - value) / float(moved_to - x[index])

    def _call(self, function: Any, x: Floats) -> Any:
        if function is None:
            return None
        with np.errstate(divide="ignore"):  # an infinite slope on the boundary is a valid answer
            return function(x.copy())

    def _checked_value(self, answer: Any, x: Floats) -> float:
        if not self.has_values:
            return math.nan
        try:
            value = float(answer if isinstance(answer, float) else np.asarray(answer).item())
        except (TypeError, ValueError):
            raise InputError(f"the function must return one number, but gave {answer!r:.80}") from None
        if not value < math.inf:
            raise InputError(f"the function gave {'NaN' if math.isnan(value) else value} at x = {_brief(x)}")
        return value


def _brief(x: Floats) -> str:
    return np.array2string(x, threshold=8, precision=6)
