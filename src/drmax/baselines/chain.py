"""The four ways in which Frank-Wolfe methods build a point from N points of the set."""

import math
from typing import Literal

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.domains.region import Region
from drmax.kernels import kernel
from drmax.theory.properties import Properties

Case = Literal["A", "B", "C", "D"]


def case_of(region: Region, properties: Properties) -> Case:
    """The case with the best ratio for this class of functions on this set."""
    if properties.monotone:
        return "A" if region.contains_origin else "C"
    return "B" if region.down_closed else "D"


@kernel
def _walk(
    x: Floats,
    targets: Floats,
    rows: Ints,
    length: float,
    kept: float,
    damping: float,
    points: Floats,
    weights: Floats,
) -> None:
    for j, row in enumerate(rows):
        for i in range(len(x)):
            points[row, i] = min(1.0, kept * x[i] + length * targets[j, i] * (1 - damping * x[i]))
            weights[row, i] = 1 - damping * points[row, i]
        x = points[row]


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
        length = {"A": 1, "B": 1, "C": math.log(max(steps, 2)) / 2, "D": math.log(2)}[case] / steps
        self._rule = (length, 1.0 if case in "AB" else 1 - length, float(case == "B"))

    def walk(self, x: Floats, targets: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Step from x towards each target in turn. After step j, `rows[j]` of the results holds the point, and
        the weights: there, a v is rewarded along the gradient times these.
        """
        points, weights = np.empty(targets.shape), np.empty(targets.shape)
        _walk(x, targets, rows, *self._rule, points, weights)
        return points, weights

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
