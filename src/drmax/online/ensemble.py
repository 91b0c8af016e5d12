"""Gradient ascent with every step size at once, for rewards whose best point moves."""

import math

import numpy as np

from drmax.arrays import Floats, as_number
from drmax.domains.base import Domain
from drmax.domains.region import Region
from drmax.errors import InputError
from drmax.kernels import kernel
from drmax.online.base import Limits, region_of
from drmax.online.converter import as_horizon
from drmax.online.projected import Ascent, linear_guarantee

_SCORE, _WEIGHT, STEP = range(3)  # the rows of the ledger, which has a column for each copy


@kernel
def settle(
    copies: Floats,
    x: Floats,
    gradient: Floats,
    square: float,
    ledger: Floats,
    sizes: Floats,
    horizon: float,
    diameter: float,
) -> bool:
    """Score the copies and set their weights and steps. False while every gradient has been zero."""
    sizes[0] += square
    sizes[1] = max(sizes[1], square)
    reach = math.sqrt(max(sizes[0], horizon * sizes[1]))
    if reach == 0 or diameter == 0:
        return False
    count = len(copies)
    best = -np.inf
    for i in range(count):
        gain = 0.0
        for j in range(x.size):
            gain += gradient[j] * (copies[i, j] - x[j])
        ledger[_SCORE, i] += gain
        best = max(best, ledger[_SCORE, i])
    rate = math.sqrt(2) / (reach * diameter)
    step = diameter * math.sqrt(3.5) / reach
    total = 0.0
    for i in range(count):
        prior = 1 / ((i + 1) * (i + 2)) if i < count - 1 else 1 / count
        ledger[_WEIGHT, i] = prior * math.exp(rate * (ledger[_SCORE, i] - best))
        total += ledger[_WEIGHT, i]
        ledger[STEP, i] = step
        step *= 2
    for i in range(count):
        ledger[_WEIGHT, i] /= total
    return True


@kernel
def mix(copies: Floats, ledger: Floats, x: Floats) -> None:
    """Write the weighted mean of the copies to x."""
    for j in range(x.size):
        x[j] = 0.0
    for i in range(len(copies)):
        weight = ledger[_WEIGHT, i]
        for j in range(x.size):
            x[j] = min(x[j] + weight * copies[i, j], 1.0)


def _copies_for(rounds: float) -> int:
    return math.ceil(math.log2(1 + 4 * rounds / 7) / 2) + 1


class StepEnsemble(Ascent):
    """Improved Ader: play x = Σ w_i x_i over N = ⌈½log₂(1 + 4T/7)⌉ + 1 copies x_i of gradient ascent.

    One gradient g serves all. With S = T·G², copy i steps by 2^(i−1)·D·√(7/(2S)), and
    w_i ∝ exp(√(2/S)/D · Σ⟨g, x_i − x⟩)/(i(i+1)). Dynamic regret is O(√(T(1+P))). G is the longest gradient
    so far, or `gradient_bound` if that is larger. Without a horizon, and past it, S = Σ‖g‖², and the last
    copy splits in two whenever N grows; it always holds the prior weight of the copies to come.
    Source: Zhang, Lu and Zhou 2018.
    """

    state_fields = ("x", "copies", "warms", "ledger", "sizes", "steps", "next_split")

    def __init__(
        self, region: Domain | Region, horizon: int | None = None, *, gradient_bound: float | None = None
    ) -> None:
        self.region = region_of(region)
        if not self.region.can_project:
            raise InputError("Ader needs a projection, which this set lacks")
        self.guarantee = linear_guarantee("Ader", "dynamic", ("dynamic",))
        self.horizon = float(as_horizon(horizon))
        self.gradient_bound = as_number(gradient_bound or 0, "gradient_bound", least=0, most=1e150)
        self.diameter = float(self.region.diameter)
        count = _copies_for(max(self.horizon, 1))
        self.x = self.region.project(np.zeros(self.region.dim))
        self.copies = np.tile(self.x, (count, 1))
        self.warms = np.tile(self.region.new_warm(), (count, 1))
        self.ledger = np.zeros((3, count))
        self.sizes = np.array([0.0, self.gradient_bound**2])  # the sum and the largest of ‖g‖²
        self.steps = 0
        self.next_split = 7 * (4 ** (count - 1) - 1) // 4

    def ascend(self, gradient: Floats, squared_length: float) -> None:
        copies, ledger = self.copies, self.ledger
        if settle(copies, self.x, gradient, squared_length, ledger, self.sizes, self.horizon, self.diameter):
            self.region.step_each(copies, gradient, ledger[STEP], self.warms)
            self.x = np.empty(len(gradient))
            mix(copies, ledger, self.x)
        self.count_step()

    def count_step(self) -> None:
        """Split the last copy if the next step calls for one more."""
        self.steps += 1
        if self.steps >= self.next_split:
            self.next_split = 7 * (4 ** len(self.copies) - 1) // 4
            self.copies = np.vstack([self.copies, self.copies[-1:]])
            self.warms = np.vstack([self.warms, self.warms[-1:]])
            self.ledger = np.hstack([self.ledger, self.ledger[:, -1:]])

    def start_at(self, z: Floats) -> None:
        super().start_at(z)
        self.copies[:] = z

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        if rounds > self.horizon:
            return math.inf
        if not self.diameter:
            return 0.0
        paths = limits.path_length / self.diameter
        best_copy = math.floor(math.log2(1 + 4 * paths / 7) / 2) + 1
        ascent = 0.75 * math.sqrt(2 * self.horizon * (7 + 4 * paths))
        # The last term pays for the rounds in which the estimate of G more than doubles.
        choice = math.sqrt(self.horizon / 2) * (1 + 2 * math.log(best_copy + 1)) + 2
        return max(limits.gradient, self.gradient_bound) * self.diameter * (ascent + choice)

    def __repr__(self) -> str:
        return "Ader"


Ader = StepEnsemble
