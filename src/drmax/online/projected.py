"""Online gradient ascent with projections."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from drmax.arrays import Floats, as_number
from drmax.domains.base import Domain
from drmax.domains.region import Region
from drmax.errors import InputError
from drmax.kernels import dot, kernel
from drmax.online.base import (
    CONCAVE_REWARDS,
    STANDING_ASSUMPTIONS,
    Learner,
    Limits,
    Proposal,
    moved_inside,
    region_of,
)
from drmax.theory.guarantee import Guarantee, Regret


@kernel
def moved(point: Floats, direction: Floats, length: float) -> Floats:
    """point + length·direction."""
    result = np.empty(point.size)
    for i in range(point.size):
        result[i] = point[i] + length * direction[i]
    return result


def linear_guarantee(name: str, regret: Regret, offered: tuple[Regret, ...]) -> Guarantee:
    """The √T guarantee of a base learner, if it has one for this kind of regret."""
    if regret not in offered:
        raise InputError(f"{name} has no guarantee for {regret!r} regret; it offers {' and '.join(offered)}")
    return Guarantee(1.0, 0.5, regret, (CONCAVE_REWARDS, *STANDING_ASSUMPTIONS))


class Ascent(Learner):
    """What the base learners share: they play a point `x`, and ask for the gradient there."""

    feedback = "semi-bandit"
    x: Floats

    def ask(self) -> Proposal:
        x = self.x
        return x, x[None], None

    def tell(self, ticket: Any, answers: Floats) -> None:
        gradient = answers[0]
        self.ascend(gradient, dot(gradient, gradient))

    @abstractmethod
    def ascend(self, gradient: Floats, squared_length: float) -> None:
        """One step. It keeps no reference to the gradient."""

    def recommend(self) -> Floats:
        return self.x

    def start_at(self, z: Floats) -> None:
        self.x = np.array(z, float)

    def observe(self, z: Floats, answer: Floats | float) -> None:
        """Count it as a round that was played at z, or as near to it as the set allows."""
        self.start_at(moved_inside(self.region, z, self.x))
        self.tell(None, np.array(answer, dtype=float, ndmin=2))


class ProjectedAscent(Ascent):
    """OGA, online gradient ascent: x ← project(x + η·g), from the set's point nearest to 0.

    The step η = pace·D/√(2 Σ‖g‖²) needs no horizon or gradient bound and ignores the scale of the rewards.
    Static and adaptive regret are at most (pace + 1/pace)·D·G·√(T/2). For `mu`-strongly concave rewards,
    η = 1/(μt) gives static regret G²(1 + ln T)/(2μ). `step` fixes η, and gives up the guarantee.
    Sources: Zinkevich 2003; Hazan, Agarwal and Kale 2007.
    """

    state_fields: ClassVar[tuple[str, ...]] = ("x", "warm", "squares", "steps")

    def __init__(
        self,
        region: Domain | Region,
        *,
        regret: Regret = "static",
        mu: float = 0.0,
        pace: float = 1.0,
        step: float | None = None,
    ) -> None:
        self.region = region_of(region)
        if not self.region.can_project:
            raise InputError("OGA needs a projection, which this set lacks; SO-OGA needs only separation")
        self.mu = as_number(mu, "mu", least=0)
        self.pace = as_number(pace, "pace", least=1e-9)
        self.step = None if step is None else as_number(step, "step", least=0)
        if (self.mu > 0) + (self.pace != 1) + (self.step is not None) > 1:
            raise InputError("mu, pace and step each set OGA's step, so give only one of them")
        if self.mu:
            usual = linear_guarantee("OGA with mu > 0", regret, ("static",))
            strong = f"the concavity is strong, with mu = {mu:g} in the unit cube"
            self.guarantee = replace(usual, exponent=0.0, assumptions=(*usual.assumptions, strong))
        elif self.step is None:
            self.guarantee = linear_guarantee("OGA", regret, ("static", "adaptive"))
            self.holds_on_intervals = True
        self.reach = self.pace * self.region.diameter / math.sqrt(2)
        self.warm = self.region.new_warm()
        self.x = self.region.project(np.zeros(self.region.dim))
        self.squares = 0.0
        self.steps = 0

    def ascend(self, gradient: Floats, squared_length: float) -> None:
        if self.mu:
            self.steps += 1
            length = 1 / (self.mu * self.steps)
        elif self.step is not None:
            length = self.step
        else:
            self.squares = squares = self.squares + squared_length
            if not squares:
                return
            length = self.reach / math.sqrt(squares)
        self.x = self.region.step(self.x, gradient, length, self.warm)

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        if self.step is not None:
            return math.inf
        if self.mu:
            return limits.gradient**2 * (1 + math.log(rounds)) / (2 * self.mu)
        return (self.pace + 1 / self.pace) * self.region.diameter * limits.gradient * math.sqrt(rounds / 2)

    def __repr__(self) -> str:
        return "OGA"


OGA = ProjectedAscent
