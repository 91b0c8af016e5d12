"""Gradient ascent as the defaults run it: it learns from the past, and can follow drift."""

import math
from typing import Any, ClassVar

import numpy as np

from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.domains.region import Region
from drmax.kernels import dot, kernel
from drmax.online.base import Limits
from drmax.online.projected import ProjectedAscent
from drmax.theory.guarantee import Regret

_TREND_GAIN = 0.3
_RESPONSE = 0.3  # the most by which the logarithm of the squared step changes in a round
_STILL = 1e-3  # shorter moves show no direction


class InformedAscent(ProjectedAscent):
    """OGA that starts where past gradients point: at the best point of a paraboloid fitted through them."""

    can_restart = True  # a guard may call `start_at` in any round
    state_fields: ClassVar[tuple[str, ...]] = (*ProjectedAscent.state_fields, "past", "means", "moments")

    def __init__(self, region: Domain | Region, *, regret: Regret = "static", mu: float = 0.0) -> None:
        super().__init__(region, regret=regret, mu=mu)
        self.past = 0
        self.means: Any = 0.0  # of the past points and of their gradients
        self.moments = np.zeros(2)  # the points' scatter, and how it goes with that of the gradients

    def observe(self, z: Floats, answer: Floats | float) -> None:
        self.past += 1
        pair = np.array([z, answer])
        change = pair - self.means
        self.means = self.means + change / self.past
        self.moments = self.moments + np.einsum("ki,i", change, z - self.means[0])
        self.squares += dot(pair[1], pair[1])
        if self.squares:
            scatter, fall = self.moments[0], -self.moments[1]
            length = self.reach * self.past / math.sqrt(self.squares)
            if fall * length > scatter > 1e-12:
                length = scatter / fall
            self.x = self.region.step(self.means[0], self.means[1], length, self.warm)

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        return super().regret_bound(rounds + self.past, limits)


@kernel
def _agreement(trend: Floats, before: Floats, after: Floats) -> float:
    """The cosine between a move and the trend of the earlier ones, which is then updated."""
    product = moves = trends = 0.0
    for i in range(len(trend)):
        move = after[i] - before[i]
        product, moves, trends = product + move * trend[i], moves + move * move, trends + trend[i] ** 2
        trend[i] += _TREND_GAIN * (move - trend[i])
    return product / (math.sqrt(moves * trends) + _STILL**2)


class TrackingAscent(InformedAscent):
    """OGA whose step grows while its moves keep their direction, and shrinks back when they zigzag.

    It has no guarantee. The step is never below OGA's, and no move is longer than OGA's first.
    """

    state_fields = (*InformedAscent.state_fields, "trend", "all_squares")

    def __init__(self, region: Domain | Region) -> None:
        super().__init__(region)
        self.guarantee, self.holds_on_intervals = None, False
        self.trend = np.zeros(self.region.dim)
        self.all_squares = 0.0

    def ascend(self, gradient: Floats, squared_length: float) -> None:
        before = self.x
        super().ascend(gradient, squared_length)
        self.all_squares = max(self.all_squares + squared_length, self.squares)
        change = math.exp(-_RESPONSE * _agreement(self.trend, before, self.x))
        self.squares = min(self.squares * change, self.all_squares)

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        return math.inf

    def __repr__(self) -> str:
        return "TrackingAscent"
