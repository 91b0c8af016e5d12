"""Online gradient ascent that needs a separation oracle, and no projection."""

import math

from drmax.arrays import Floats, as_number
from drmax.domains.base import Domain
from drmax.domains.region import Region
from drmax.errors import InputError
from drmax.kernels import dot
from drmax.online.base import Limits, region_of
from drmax.online.converter import as_horizon
from drmax.online.projected import Ascent, linear_guarantee, moved
from drmax.theory.guarantee import Regret


class SeparatingAscent(Ascent):
    """SO-OGA: step along g, then back by δ along each separating normal until the point is in the set.

    With a ball of radius r in the set, δ = min(r/2, margin/√T) and the step is η = pace·δ·r/(2G). No step
    back moves away from a point δ deep in the set, so static and adaptive regret are O(√T), and a round
    takes at most 1 + pace·D + (pace·r/2)² oracle calls on average. G is the longest gradient so far, or
    `gradient_bound` if that is larger. Without a horizon, and past it, T is the round's number.
    Source: Garber and Kretzu 2022.

    Attributes:
        oracle_calls: How often the separation oracle has been asked.
    """

    holds_on_intervals = True
    state_fields = ("x", "longest", "steps", "oracle_calls")

    def __init__(
        self,
        region: Domain | Region,
        horizon: int | None = None,
        *,
        regret: Regret = "static",
        gradient_bound: float | None = None,
        margin: float = 1.0,
        pace: float = 1.0,
    ) -> None:
        self.region = region_of(region)
        if not self.region.can_separate:
            raise InputError("SO-OGA needs a separation oracle, which this set lacks")
        self.guarantee = linear_guarantee("SO-OGA", regret, ("static", "adaptive"))
        self.horizon = as_horizon(horizon)
        self.gradient_bound = as_number(gradient_bound or 0, "gradient_bound", least=0)
        self.margin = as_number(margin, "margin", least=1e-9)
        self.pace = as_number(pace, "pace", least=1e-9)
        self._center, self._radius = self.region.ball
        self._is_flat = self.region.hull_dim < self.region.dim
        self._is_point = self.region.hull_dim == 0
        self.x = self._center
        self.longest = self.gradient_bound
        self.steps = 0
        self.oracle_calls = 0

    def ascend(self, gradient: Floats, squared_length: float) -> None:
        longest = max(self.longest, math.sqrt(squared_length))
        if longest and not self._is_point:
            depth = self._depth(self.steps + 1)
            y = moved(self.x, gradient, self.pace * depth * self._radius / (2 * longest))
            if self._is_flat:
                y = self._center + self.region.along_hull(y - self._center)
            self.x = self._brought_back(y, depth)
        self.longest = longest
        self.steps += 1

    def _depth(self, rounds: float) -> float:
        return min(self._radius / 2, self.margin / math.sqrt(max(self.horizon, rounds)))

    def _brought_back(self, y: Floats, depth: float) -> Floats:
        # Each step back takes δ² from the squared distance to the points that lie δ deep.
        most = (self.region.diameter / self._radius + self.pace * self._radius / 2) ** 2
        for calls in range(1, int(most) + 3):
            normal = self.region.separate(y)
            if normal is None:
                self.oracle_calls += calls
                return y
            if self._is_flat:
                normal = self.region.along_hull(normal)
            length = math.sqrt(dot(normal, normal))
            if not length:
                break
            y = moved(y, normal, -depth / length)
        raise InputError("the separation oracle does not describe a convex set that holds the given ball")

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        if self._is_point:
            return 0.0
        diameter, radius = self.region.diameter, self._radius
        first, last = self._depth(1), self._depth(rounds)
        total_depth = min(rounds * first, 2 * self.margin * math.sqrt(rounds))
        travel = diameter**2 / (self.pace * radius) * (1 / last + 2.4 * math.log(first / last) / radius)
        overshoot = self.pace * radius / 4 * total_depth
        shrinking = diameter / radius * total_depth
        return max(limits.gradient, self.gradient_bound) * (travel + overshoot + shrinking)

    def __repr__(self) -> str:
        return "SO-OGA"


SO_OGA = SeparatingAscent
