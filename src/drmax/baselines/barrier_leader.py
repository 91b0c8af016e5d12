"""Follow the regularized leader with a barrier, from one value a round (Wan, Zhang, Chen, Sun and Zhang 2023)."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from drmax.arrays import Floats
from drmax.baselines.barrier import Barrier
from drmax.domains.region import Region
from drmax.errors import InputError
from drmax.online.base import Learner, Proposal
from drmax.online.draws import generator
from drmax.theory.linearizations import boosted_scale


class BarrierLeader(Learner):
    """Play the x that maximizes η⟨Σĝ, x⟩ − Φ(x), where Φ is the `Barrier` and ĝ estimates L2's field E ∇f(zx).

    ĝ is one value times a direction whose norm, dual to that of Φ's Hessian, is at most `amplification`. With
    m limits, Q `rounds` and values up to M (the largest so far, unless given), η = min(¼, √(m ln Q / Q)) /
    (M · amplification).
    """

    feedback = "value"
    state_fields = ("x", "total", "largest", "rng")
    amplification: float

    def __init__(
        self, region: Region, rounds: int, *, value_bound: float | None = None, seed: int = 0
    ) -> None:
        if not region.contains_origin:
            raise InputError(f"{self!r} needs a set that contains its lower corner")
        self.region = region
        self.barrier = Barrier(region)
        self.pace = min(0.25, math.sqrt(self.barrier.size * math.log(rounds + 1) / rounds))
        self.rng = generator(seed, "barrier")
        self.total = np.zeros(region.dim)
        self.largest = value_bound or 0.0
        self.x = self.barrier.leader(self.total, region.ball.center) if region.hull_dim else region.anchor

    @abstractmethod
    def probe(self, z: float) -> tuple[Floats, Floats]:
        """A random feasible point near z·x, and the direction that turns its value into ĝ."""

    def ask(self) -> Proposal:
        if not self.region.hull_dim:
            return self.x, self.x[None], None
        query, direction = self.probe(boosted_scale(self.rng.random()))
        return self.x, query[None], direction

    def tell(self, ticket: Any, answers: Floats) -> None:
        value = float(answers[0])
        if ticket is not None and value:
            self.largest = max(self.largest, abs(value))
            self.total = self.total + value * ticket
            self.x = self.barrier.leader(self.total * (self.pace / self.largest / self.amplification), self.x)

    def recommend(self) -> Floats:
        return self.x


class MultilinearLeader(BarrierLeader):
    """The learner inside BanditMLSM, for multilinear f on a down-closed set.

    Draw a coordinate i, and set it in z·x to x_i or to 0 at random. Both points are feasible, and their values
    differ by exactly x_i ∂_i f(zx), so ĝ = ±2k·value·e_i/x_i is unbiased for k coordinates. This is an estimate
    along a random direction of the barrier's ellipsoid, with the mean over the direction taken in closed form;
    the ellipsoid reaches at most x_i along e_i, so ĝ's dual norm is at most 2k·|value|.
    """

    def __init__(
        self, region: Region, rounds: int, *, value_bound: float | None = None, seed: int = 0
    ) -> None:
        if not region.down_closed:
            raise InputError(f"{self!r} needs a down-closed set; BanditDRSM does not")
        super().__init__(region, rounds, value_bound=value_bound, seed=seed)
        self.movable = np.argsort(-self.x, kind="stable")[: region.hull_dim]
        self.amplification = 2 * region.hull_dim

    def probe(self, z: float) -> tuple[Floats, Floats]:
        rank, raised = divmod(int(self.rng.integers(2 * len(self.movable))), 2)
        i = self.movable[rank]
        query, direction = z * self.x, np.zeros(self.region.dim)
        query[i] = raised * self.x[i]
        direction[i] = (2 * raised - 1) * self.amplification / self.x[i]
        return query, direction

    def __repr__(self) -> str:
        return "MLSM"


class SmoothingLeader(BarrierLeader):
    """The learner inside BanditDRSM, for any smooth f.

    With H the barrier's Hessian, v a uniform unit direction among k and δ the `radius`, query
    max(z, δ)·x + δH^(−½)v, which is feasible because 0 is. Then ĝ = (k/δ)·value·H^(½)v is unbiased for the
    gradient of f averaged over that ellipsoid. The averaging and the floor on z each cost O(δ²) a round.
    """

    def __init__(
        self, region: Region, rounds: int, radius: float, *, value_bound: float | None = None, seed: int = 0
    ) -> None:
        super().__init__(region, rounds, value_bound=value_bound, seed=seed)
        self.radius = radius
        self.amplification = region.hull_dim / radius

    def probe(self, z: float) -> tuple[Floats, Floats]:
        v = self.rng.standard_normal(self.region.hull_dim)
        offset, direction = self.barrier.stretch(self.x, v / np.linalg.norm(v))
        query = max(z, self.radius) * self.x + self.radius * offset
        return query.clip(0, 1), self.amplification * direction

    def __repr__(self) -> str:
        return "DRSM"
