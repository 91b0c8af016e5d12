"""Gradients from values: probe at distance δ in a random direction v, and scale v by what comes back.

With a ball B(c, r) in the set, s(x) = x + (δ/r)(c − x) keeps every probe s(x) + δv in the set. The inner
learner stays on the whole set. It faces x ↦ E f(s(x) + δu), u uniform in the unit ball: one of f's class.
"""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from drmax.arrays import Floats, as_number
from drmax.kernels import kernel
from drmax.online.base import Feedback, Limits, Proposal
from drmax.online.baseline import Baseline
from drmax.online.converter import Converter, as_horizon
from drmax.online.draws import Directions

_WIDEST_SHARE = 0.5
_ONE_POINT_POWER = 0.25
_LEAST_DISTANCE = 1e-6  # nearer probes differ by little more than rounding error
_HIGHEST_FLOOR = 1e-3  # on δ/r, which is the share of the gain that is lost for good


@kernel
def _probes(
    x: Floats, queries: Floats, directions: Floats, sides: int, center: Floats, radius: float, share: float
) -> Floats:
    """s(x), then s(y) + δv for each query y, then s(y) − δv for each if there are two sides."""
    count = len(queries)
    points = np.empty((1 + sides * count, x.size))
    for j in range(x.size):
        points[0, j] = x[j] + share * (center[j] - x[j])
    for side in range(sides):
        distance = share * radius * (1 - 2 * side)
        for i in range(count):
            for j in range(x.size):
                shrunk = queries[i, j] + share * (center[j] - queries[i, j])
                points[1 + side * count + i, j] = shrunk + distance * directions[i, j]
    return points


@kernel
def _estimates(directions: Floats, values: Floats, gain: float) -> Floats:
    """gain·value·v for each direction; with two values a direction, their half difference."""
    count, dim = directions.shape
    estimates = np.empty((count, dim))
    for i in range(count):
        size = gain * (values[i] if len(values) == count else (values[i] - values[count + i]) / 2)
        for j in range(dim):
            estimates[i, j] = size * directions[i, j]
    return estimates


def one_point_share(rounds: float, radius: float = 1.0) -> float:
    """δ/r for one-point estimates."""
    return min(_WIDEST_SHARE, radius * math.pow(rounds, -_ONE_POINT_POWER))


def estimate_gain(hull_dim: int, ball_radius: float, share: float) -> float:
    """k/δ, times the slope of s."""
    return (1 - share) * hull_dim / (share * ball_radius)


class _Smoothing(Converter):
    """What the three estimators share. They differ in δ, and in what they probe and play."""

    accepts: ClassVar[tuple[Feedback, ...]] = ("gradient", "semi-bandit")
    state_fields: ClassVar[tuple[str, ...]] = ("inner", "directions", "rounds")
    sides: ClassVar[int] = 1

    def __init__(self, inner: Any, horizon: int | None = None, *, radius: float = 1.0, seed: int = 0) -> None:
        super().__init__(inner)
        self.horizon = as_horizon(horizon)
        self.radius = as_number(radius, "radius", least=1e-9)
        self.query_count *= self.sides
        self._hull_dim = self.region.hull_dim
        self._center = self.region.ball.center
        self._ball_radius = float(self.region.ball.radius) if self._hull_dim else 1.0
        self.directions = Directions(self.region, seed, self.acronym)
        self.rounds = 0

    @abstractmethod
    def _share(self, rounds: float) -> float:
        """δ/r in the round of this number."""

    def ask(self) -> Proposal:
        x, queries, ticket = self.inner.ask()
        self.rounds += 1
        share = self._share(self.rounds)
        directions = self.directions.draw(len(queries))
        points = _probes(x, queries, directions, self.sides, self._center, self._ball_radius, share)
        action = points[1] if self.feedback == "bandit" else points[0]
        return (
            action,
            points[1:],
            (ticket, directions, estimate_gain(self._hull_dim, self._ball_radius, share), x, queries),
        )

    def tell(self, ticket: Any, answers: Floats) -> None:
        self.inner.tell(ticket[0], _estimates(ticket[1], answers, ticket[2]))

    def drop(self, ticket: Any) -> None:
        self.inner.drop(ticket[0])

    def _bound(self, rounds: float, limits: Limits, longest_estimate: float, total_share: float) -> float:
        """The inner regret, plus smoothing's shift: δ/r·D at the comparator, δ ≤ δ/r·D/2 at the action."""
        if self.inner_exponent < 0.5:
            return math.inf  # smoothing weakens the strong concavity that the inner bound counts on
        inner = self.inner.regret_bound(rounds, limits._replace(gradient=longest_estimate))
        return inner + 1.5 * limits.gradient * self.region.diameter * total_share


class OnePointGradients(_Smoothing):
    """FOTZO, first order to zeroth order: a gradient learner becomes one of noisy values.

    For an inner query y, ask for the value at s(y) + δv and answer (1 − δ/r)·(k/δ)·value·v, where k is the
    dimension of the set's affine hull. With δ/r = min(½, radius·T^−¼), a rate of T^½ becomes T^¾. Without a
    horizon, and past it, T is the round's number. With `baseline`, a forecast is subtracted from each value,
    which removes most of the variance and any dependence on the rewards' offset.
    `share` fixes δ/r instead, and gives up the guarantee.
    Sources: Pedramfar and Aggarwal 2024; Flaxman, Kalai and McMahan 2005.
    """

    acronym = "FOTZO"
    feedback: Feedback = "value"
    state_fields = (*_Smoothing.state_fields, "baseline")

    def __init__(
        self,
        inner: Any,
        horizon: int | None = None,
        *,
        radius: float = 1.0,
        baseline: bool = False,
        share: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(inner, horizon, radius=radius, seed=seed)
        self.baseline = Baseline() if baseline else None
        exponent = max(self.inner_exponent, 0.5) + _ONE_POINT_POWER
        self.share = None if share is None else as_number(share, "share", least=1e-12, most=1)
        if self.share is None:
            self.guarantee = self.inner_guarantee(exponent=exponent, also="values are bounded")

    def _share(self, rounds: float) -> float:
        return self.share or one_point_share(max(self.horizon, rounds), self.radius)

    def tell(self, ticket: Any, answers: Floats) -> None:
        inner_ticket, directions, gain, x, queries = ticket
        if self.baseline:
            answers = self.baseline.surprises(x, queries, answers)
        self.inner.tell(inner_ticket, _estimates(directions, answers, gain))

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        if self.share or math.isinf(limits.value):
            return math.inf
        largest = 2 * limits.value if self.baseline else limits.value
        first_round = largest if self.baseline else 0.0  # its estimate is 0
        total_share = rounds * min(self._share(1), 4 / 3 * self.radius * math.pow(rounds, -_ONE_POINT_POWER))
        gain = estimate_gain(self._hull_dim, self._ball_radius, self._share(rounds))
        return first_round + self._bound(rounds, limits, gain * largest, total_share)


class BanditGradients(OnePointGradients):
    """STB, semi-bandit to bandit: as `OnePointGradients`, but the probe s(x) + δv is itself the action.

    Source: Pedramfar and Aggarwal 2024.
    """

    acronym = "STB"
    accepts = ("semi-bandit",)
    feedback = "bandit"


class TwoPointGradients(_Smoothing):
    """FOTZO-2P: a gradient learner becomes one of exact values, at the same rate.

    For an inner query y, ask for the values at s(y) ± δv and answer (1 − δ/r)·(k/2δ)·(their difference)·v.
    δ/r = min(½, radius/T), but δ stays above min(10⁻⁶, r/1000), where rounding error would take over.
    Sources: Pedramfar and Aggarwal 2024; Agarwal, Dekel and Xiao 2010.
    """

    acronym = "FOTZO-2P"
    feedback = "exact-value"
    sides = 2

    def __init__(self, inner: Any, horizon: int | None = None, *, radius: float = 1.0, seed: int = 0) -> None:
        super().__init__(inner, horizon, radius=radius, seed=seed)
        self.guarantee = self.inner_guarantee(also="values are exact")

    def _share(self, rounds: float) -> float:
        wanted = self.radius / max(self.horizon, rounds)
        return min(_WIDEST_SHARE, max(wanted, min(_LEAST_DISTANCE / self._ball_radius, _HIGHEST_FLOOR)))

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        total_share = rounds * self._share(rounds) + self.radius * (1 + math.log(rounds))
        return self._bound(rounds, limits, self._hull_dim * limits.gradient, total_share)


FOTZO, STB, FOTZO_2P = OnePointGradients, BanditGradients, TwoPointGradients
