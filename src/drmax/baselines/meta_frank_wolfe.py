"""Frank-Wolfe steps whose directions are chosen by online learners."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drmax.arrays import Floats, as_count
from drmax.baselines.chain import Case, Chain
from drmax.errors import InputError, unknown
from drmax.online.base import Learner, Proposal
from drmax.online.converter import as_learner
from drmax.online.draws import generator


class MetaFrankWolfe(Learner):
    """Generalized Meta-Frank-Wolfe (GMFW).

    N linear learners propose v_1..v_N, which build a `Chain`, whose end is played for a `block` of L rounds.
    Learner j is paid the gradient at the chain's point after step j, from the round of shuffled rank j mod L.
    Sources: Chen, Hassani and Karbasi 2018 (L = 1); Pedramfar, Nadew, Quinn and Aggarwal 2024.
    """

    feedback = "gradient"
    state_fields = ("learners", "rng", "points", "tickets", "ranks")

    def __init__(self, learners: Sequence[Any], case: Case, *, block: int = 1, seed: int = 0) -> None:
        self.learners = [as_learner(learner) for learner in learners]
        self.block = as_count(block, "block")
        if self.block > len(self.learners):
            raise InputError(
                f"GMFW needs a learner for each of a block's {block} rounds, not {len(learners)}"
            )
        if any(learner.feedback != "semi-bandit" for learner in self.learners):
            raise InputError("GMFW needs learners of linear rewards, whose feedback is semi-bandit")
        self.region = self.learners[0].region
        fits = {"A": self.region.contains_origin, "B": self.region.down_closed, "C": True, "D": True}
        if not fits.get(case):
            raise unknown("case for this set:", case, (name for name in fits if fits[name]))
        self.chain = Chain(self.region, case, len(self.learners))
        self.query_count = -(-len(self.learners) // self.block)
        self.rng = generator(seed, "GMFW")
        self.points = self.chain.start[None]
        self.tickets: list[Any] = []
        self.ranks: list[int] = []  # of the block's remaining rounds

    def ask(self) -> Proposal:
        if not self.ranks:
            targets, _, tickets = zip(*[learner.ask() for learner in self.learners], strict=True)
            self.points, self.tickets = self.chain.points(np.array(targets)), list(tickets)
            self.ranks = self.rng.permutation(self.block).tolist() if self.block > 1 else [0]
        rank = self.ranks.pop()
        queries = self.points[rank :: self.block].copy()
        return self.points[-1], queries, (rank, queries, self.tickets[rank :: self.block])

    def tell(self, ticket: Any, answers: Floats) -> None:
        rank, queries, tickets = ticket
        payoffs = self.chain.payoff(queries, answers)[:, None]
        for learner, inner, payoff in zip(self.learners[rank :: self.block], tickets, payoffs, strict=True):
            learner.tell(inner, payoff)

    def drop(self, ticket: Any) -> None:
        rank, _, tickets = ticket
        for learner, inner in zip(self.learners[rank :: self.block], tickets, strict=True):
            learner.drop(inner)

    def recommend(self) -> Floats:
        end: Floats = self.chain.points(np.array([learner.recommend() for learner in self.learners]))[-1]
        return end

    def start_at(self, z: Floats) -> None:
        for learner in self.learners:
            learner.start_at(z)

    def __repr__(self) -> str:
        return f"GMFW[{self.chain.case}, N={self.chain.steps}, L={self.block}]({self.learners[0]!r})"
