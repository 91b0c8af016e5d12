"""Linearizations with better ratios than the paper's, where the rewards, the set or the queries allow."""

import math
from collections.abc import Callable

import numpy as np

from drmax.arrays import Floats, Ints, as_number
from drmax.kernels import dot
from drmax.theory.cuts import Plane
from drmax.theory.linearizations import (
    BoostedGradient,
    ConvexSet,
    Linearization,
    PlainGradient,
    boosted_scale,
)

_DOWN_CLOSED = "a down-closed set"
_SHORTEST_LEG = 1e-5  # a difference quotient over less is mostly rounding error


class ConcaveGradient(PlainGradient):
    """L0, for concave f on any set: g = ∇f(x) and α = β = 1."""

    name = "L0"
    formula = "1"

    def __init__(self) -> None:
        self.ratio = self.factor = 1.0
        self.assumptions = ("each reward is concave",)


class ExponentialGradient(Linearization):
    """L4, for non-monotone f on a down-closed set: h(x) = 1 − e^−x, α = 1/e, β = 1 − 1/e.

    g = E e^(−zx) * ∇f(1 − e^(−zx)) with density ∝ e^z on [0, 1]. Source: arXiv 2602.20578.
    """

    name = "L4"
    formula = "1/e"
    ratio = math.exp(-1)
    factor = 1 - ratio
    assumptions = ("each reward is non-negative on the whole box and up-concave",)

    def lacks(self, region: ConvexSet) -> str | None:
        return None if region.down_closed else _DOWN_CLOSED

    def action(self, x: Floats) -> Floats:
        return -np.expm1(-x)

    def preimage(self, action: Floats) -> Floats:
        return -np.log1p(-np.minimum(action, self.factor))

    def queries(self, x: Floats, u: float) -> tuple[Floats, Floats]:
        room = np.exp(x[None] * -boosted_scale(u))
        return 1 - room, room

    def estimate(self, memo: Floats, answers: Floats) -> Floats:
        return memo * answers


class TwoPathGradient(Linearization):
    """L5, for DR-submodular f on a down-closed set that holds ζ·1, where ζ is `reach`.

    With b = max(½, 1 − ζ), it plays p = x/(b + x), and α = β = 4b/(2b + 1)², from 4/9 to 1/2. In the order of
    increasing x(1 − x), one path raises the coordinates from 0 to p and another lowers them from 1 to p.
    gᵢ is the mean of ∂ᵢf on coordinate i's leg of the first path, with weight 1 − pᵢ, and of the second, with
    weight pᵢ. One query on a random leg estimates it. Source: arXiv 2610.00545.
    """

    name = "L5"
    formula = "4b/(2b+1)^2"
    assumptions = ("each reward is non-negative on the whole box and DR-submodular",)

    def __init__(self, dim: int, reach: float = 0.0) -> None:
        self.amplification = float(dim)
        self.reach = as_number(reach, "reach", least=0, most=1)
        self.half_point = max(0.5, 1 - self.reach)
        self.ratio = self.factor = 4 * self.half_point / (2 * self.half_point + 1) ** 2
        self.stays_in_set = self.reach == 1

    def lacks(self, region: ConvexSet) -> str | None:
        if not region.down_closed:
            return _DOWN_CLOSED
        reached = region.contains(np.full(region.dim, self.reach))
        return None if reached else f"a set that holds {self.reach:g} in every coordinate at once"

    def action(self, x: Floats) -> Floats:
        return x / (self.half_point + x)

    def preimage(self, action: Floats) -> Floats:
        return self.half_point * action / np.maximum(1 - action, self.half_point * action)

    def queries(self, x: Floats, u: float) -> tuple[Floats, int]:
        if not x.size:
            return x[None], 0
        p, order = self.action(x), _leg_order(x)
        rank, within = divmod(u * x.size, 1.0)
        leg = int(order[int(rank)])
        # What is left of u picks the path by its weight, and then a uniform point of the leg.
        rising = within < 1 - p[leg]
        query = p.copy()
        query[order[int(rank) :]] = 0.0 if rising else 1.0
        query[leg] = p[leg] * within / (1 - p[leg]) if rising else 1 - (1 - p[leg]) * (1 - within) / p[leg]
        return query[None], leg

    def estimate(self, memo: int, answers: Floats) -> Floats:
        estimate = np.zeros_like(answers)
        estimate[:, memo : memo + 1] = answers.size * answers[:, memo : memo + 1]
        return estimate

    def field(self, evaluate: Callable[[Floats], tuple[float, Floats]], x: Floats) -> tuple[float, Floats]:
        """f(p) and the exact g, from 2k + 2 calls of `evaluate`, where x has k coordinates above 0."""
        p = self.action(x)
        moving = _leg_order(x)[np.count_nonzero(x == 0) :]
        low, high = np.zeros(x.size), (x > 0).astype(float)
        low_value, gradient = evaluate(low.copy())
        high_value = evaluate(high.copy())[0]
        field = gradient.copy()  # right for the legs of length 0, which come first
        for i in moving:
            low[i] = high[i] = p[i]
            raised, lowered = evaluate(low.copy())[0], evaluate(high.copy())[0]
            odds = p[i] / (1 - p[i])
            field[i] = (raised - low_value) / odds + (high_value - lowered) * odds
            low_value, high_value = raised, lowered
        return low_value, field

    def plane(self, evaluate: Callable[[Floats], tuple[float, Floats]], x: Floats) -> Plane:
        """A plane above f on the whole cube, for DR-submodular f ≥ 0: f(y) ≤ f(p)/α + ⟨g, y − x⟩.

        `evaluate` gives f and ∇f. The slope is infinite where x is 0 and ∇f(0) is infinite.
        """
        moving = x >= _SHORTEST_LEG
        value, field = self.field(evaluate, np.where(moving, x, 0.0))
        return Plane(value / self.ratio - dot(field[moving], x[moving]), field)


def _leg_order(x: Floats) -> Ints:
    return np.lexsort((x, x * (1 - x)))


class CurvedGradient(BoostedGradient):
    """L6, for monotone DR-submodular f on a set that holds 0: α = 1 − c/e, β = 1, where c is the curvature.

    It is L2 on f(x) − ⟨∇f(1), x⟩: query the cube's upper corner with probability 1/e, and otherwise as L2.
    The queries do not depend on c, so the ratio is that of the true curvature even when it is unknown.
    """

    name = "L6"
    formula = "1-c/e"
    stays_in_set = False

    def __init__(self, curvature: float = 1.0) -> None:
        super().__init__()
        curvature = as_number(curvature, "curvature", least=0, most=1)
        self._boosted_share = self.ratio
        self.ratio += (1 - curvature) / math.e
        self.factor = 1.0
        self.assumptions = ("each reward is non-negative, monotone and DR-submodular on the whole box",)
        if curvature < 1:
            self.assumptions += (f"its curvature is at most {curvature:g}",)

    def queries(self, x: Floats, u: float) -> tuple[Floats, None]:
        if u < self._boosted_share:
            return super().queries(x, u / self._boosted_share)
        return np.ones((1, x.size)), None


L0, L4, L5, L6 = ConcaveGradient, ExponentialGradient, TwoPathGradient, CurvedGradient
