"""Ways to bound the shortfall from α·f(y) by a linear function of y: the paper's L1, L2 and L3."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from drmax.arrays import Floats, as_floats, as_number
from drmax.errors import InputError
from drmax.kernels import kernel


class ConvexSet(Protocol):
    """What a linearization may ask of the set."""

    @property
    def dim(self) -> int: ...
    @property
    def contains_origin(self) -> bool: ...
    @property
    def down_closed(self) -> bool: ...
    def contains(self, z: Floats) -> bool: ...


class Linearization(ABC):
    """An action map h and a field g with α·f(y) − f(h(x)) ≤ β·⟨g(f, x), y − x⟩ for all x, y in the set.

    It holds no state. For u uniform on [0, 1), `estimate` on the answers to `queries(x, u)` has mean g(f, x).
    """

    name: ClassVar[str]
    formula: ClassVar[str]  # α in symbols, for tables
    ratio: float  # α
    factor: float  # β
    assumptions: tuple[str, ...]  # about the rewards, in words
    feedback: Literal["semi-bandit", "gradient", "exact-value"] = "gradient"  # "semi-bandit": it queries h(x)
    query_count = 1
    stays_in_set = True  # False if queries may lie anywhere in the cube
    keeps_strong_concavity = False  # the right side may lose (μ/2)‖y − x‖² for μ-strongly up-concave f
    amplification = 1.0  # an estimate is at most this many times as long as the longest gradient

    def lacks(self, region: ConvexSet) -> str | None:
        """What the set would have to be for the inequality to hold, or `None` if it is that."""
        return None

    def action(self, x: Floats) -> Floats:
        """h(x)."""
        return x

    def preimage(self, action: Floats) -> Floats:
        """An x of the cube whose action is as near to this one as can be. It may lie outside the set."""
        return action

    @abstractmethod
    def queries(self, x: Floats, u: float) -> tuple[Floats, Any]:
        """The (q, d) points to ask about, and plain data for `estimate`."""

    def estimate(self, memo: Any, answers: Floats) -> Floats:
        """The estimate of g(f, x), as one row: (1, d)."""
        return answers


def _monotone_assumptions(gamma: float) -> tuple[str, ...]:
    weakly = "" if gamma == 1 else f"{gamma:g}-weakly "
    return (f"each reward is non-negative, monotone and {weakly}up-concave",)


def _as_gamma(gamma: float) -> float:
    gamma = as_number(gamma, "gamma", least=0, most=1)
    if gamma == 0:
        raise InputError("gamma must be above 0")
    return gamma


def boosted_scale(u: float, gamma: float = 1.0) -> float:
    """The z in [0, 1] with density ∝ e^(γz) that a uniform u stands for."""
    # The same as 1 + ln(e^−γ + u(1−e^−γ))/γ, but never below 0 and accurate for small γ.
    return math.log1p(u * math.expm1(gamma)) / gamma


@kernel
def _between(start: Floats, end: Floats, share: float) -> Floats:
    point = np.empty(start.size)
    for i in range(start.size):
        point[i] = start[i] + share * (end[i] - start[i])
    return point


class PlainGradient(Linearization):
    """L1, for monotone f on any set: g = ∇f(x), α = γ²/(1+cγ²), β = γ/(1+cγ²), where c is the curvature.

    Source: Pedramfar and Aggarwal 2024.
    """

    name = "L1"
    formula = "gamma^2/(1+c*gamma^2)"
    feedback = "semi-bandit"
    keeps_strong_concavity = True

    def __init__(self, gamma: float = 1.0, curvature: float = 1.0) -> None:
        gamma, curvature = _as_gamma(gamma), as_number(curvature, "curvature", least=0, most=1)
        self.factor = gamma / (1 + curvature * gamma**2)
        self.ratio = gamma * self.factor
        self.assumptions = _monotone_assumptions(gamma)
        if curvature < 1:
            self.assumptions += (f"its curvature is at most {curvature:g}",)

    def queries(self, x: Floats, u: float) -> tuple[Floats, None]:
        return x[None], None


class BoostedGradient(Linearization):
    """L2 (BQM0), for monotone f on a set that holds 0: α = 1 − e^−γ, β = α/γ.

    g = E ∇f(zx), where z has density ∝ e^(γz) on [0, 1].
    Source: Pedramfar and Aggarwal 2024, after Zhang et al. 2022.
    """

    name = "L2"
    formula = "1-exp(-gamma)"

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = _as_gamma(gamma)
        self.ratio = -math.expm1(-self.gamma)
        self.factor = self.ratio / self.gamma
        self.assumptions = _monotone_assumptions(self.gamma)

    def lacks(self, region: ConvexSet) -> str | None:
        return None if region.contains_origin else "a set that contains its lower corner"

    def queries(self, x: Floats, u: float) -> tuple[Floats, None]:
        return x[None] * boosted_scale(u, self.gamma), None


class AnchoredGradient(Linearization):
    """L3 (BQN), for non-monotone f on any set, from a point a of it: α = (1 − ‖a‖∞)/4, β = 3/8.

    h(x) = (x + a)/2 and g = E ∇f(a + (z/2)(x − a)), where z has density ∝ (1 − z/2)^−3 on [0, 1].
    The best a is `region.anchor`.
    Source: Pedramfar and Aggarwal 2024, after Zhang et al. 2024.
    """

    name = "L3"
    formula = "(1-h)/4"
    factor = 3 / 8
    assumptions = ("each reward is non-negative on the whole box and up-concave",)

    def __init__(self, anchor: Floats) -> None:
        self.anchor = as_floats(anchor, "the anchor").copy()
        self.ratio = (1 - float(self.anchor.max(initial=0))) / 4

    def lacks(self, region: ConvexSet) -> str | None:
        inside = self.anchor.shape == (region.dim,) and region.contains(self.anchor)
        return None if inside else "a set that contains its anchor"

    def action(self, x: Floats) -> Floats:
        return _between(self.anchor, x, 0.5)

    def preimage(self, action: Floats) -> Floats:
        return (2 * action - self.anchor).clip(0, 1)

    def queries(self, x: Floats, u: float) -> tuple[Floats, None]:
        half_z = 1 - 1 / math.sqrt(1 + 3 * u)
        return _between(self.anchor, x, half_z)[None], None


L1, L2, L3 = PlainGradient, BoostedGradient, AnchoredGradient
