"""The four ways in which Frank-Wolfe methods build a point from N points of the set."""

import math
from typing import Literal

import numpy as np

from drmax.arrays import Floats
from drmax.domains.region import Region
from drmax.theory.properties import Properties

Case = Literal["A", "B", "C", "D"]


def case_of(region: Region, properties: Properties) -> Case:
    """The case with the best ratio for this class of functions on this set."""
    if properties.monotone:
        return "A" if region.contains_origin else "C"
    return "B" if region.down_closed else "D"


class Chain:
    """N steps from the set's anchor a, each towards a point v of the set. Every point on the way is feasible.

    ====  =========================  ===========================  ===========
    case  for                        x becomes                    ratio
    ====  =========================  ===========================  ===========
    A     monotone, 0 in the set     x + v/N                      1 − e^−γ
    B     non-monotone, down-closed  x + v(1−x)/N                 1/e
    C     monotone                   (1−ε)x + εv, ε = ln N/(2N)   γ²/(1+γ²)
    D     non-monotone               (1−ε)x + εv, ε = ln 2/N      (1−‖a‖∞)/4
    ====  =========================  ===========================  ===========

    The cases are those of Pedramfar, Quinn and Aggarwal (2023). Case C keeps its step for γ < 1, because a
    step closes at least ε(1+γ²)/γ ≥ 2ε of the gap to the ratio. Cases B and D have a ratio for γ = 1 only.
    """

    def __init__(self, region: Region, case: Case, steps: int) -> None:
        self.case = case
        self.steps = steps
        self.start = np.zeros(region.dim) if case in "AB" else region.anchor
        self._length: float = {"A": 1, "B": 1, "C": math.log(max(steps, 2)) / 2, "D": math.log(2)}[
            case
        ] / steps

    def advance(self, x: Floats, v: Floats) -> Floats:
        if self.case == "A":
            return np.minimum(x + self._length * v, 1.0)
        return x + self._length * (v * (1 - x) if self.case == "B" else v - x)

    def points(self, targets: Floats) -> Floats:
        """The point after each step, given every step's v as a row: `advance` in closed form."""
        moves: Floats = self._length * targets
        if self.case == "A":
            points: Floats = np.minimum(moves.cumsum(axis=0), 1.0)
        elif self.case == "B":
            points = 1 - (1 - moves).cumprod(axis=0)
        else:
            kept = ((1 - self._length) ** np.arange(1, self.steps + 1))[:, None]
            points = np.minimum(kept * (self.start + (moves / kept).cumsum(axis=0)), 1.0)
        return points

    def weights(self, x: Floats) -> Floats:
        """At x, a v is rewarded along the gradient times these."""
        return 1 - x if self.case == "B" else np.ones_like(x)

    def ratio(self, properties: Properties) -> float | None:
        """The share of the optimum that the last point approaches, if one is known."""
        gamma = properties.gamma
        if not (properties.up_concave and properties.nonnegative and properties.bounded_gradients):
            return None
        if self.case in "AC":
            ratio = -math.expm1(-gamma) if self.case == "A" else gamma**2 / (1 + gamma**2)
            return ratio if properties.monotone else None
        if gamma < 1:
            return None
        return 1 / math.e if self.case == "B" else (1 - float(self.start.max(initial=0))) / 4

    def assumptions(self, properties: Properties) -> tuple[str, ...]:
        """What the ratio needs, in words."""
        weakly = "" if properties.gamma == 1 else f"{properties.gamma:g}-weakly "
        monotone = ", monotone" if self.case in "AC" else " on the whole box"
        rewards = f"each reward is non-negative{monotone} and {weakly}up-concave, with Lipschitz gradients"
        return (rewards, "log factors are ignored") if self.case == "C" else (rewards,)
