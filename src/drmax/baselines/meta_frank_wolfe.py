"""Frank-Wolfe steps whose directions are chosen by online learners."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from drmax.arrays import Floats, as_count
from drmax.baselines.chain import Case, Chain
from drmax.errors import InputError, unknown
from drmax.online.base import Learner, Proposal
from drmax.online.converter import as_learner
from drmax.online.draws import Uniforms


class MetaFrankWolfe(Learner):
    """Generalized Meta-Frank-Wolfe (GMFW).

    N linear learners propose v_1..v_N, which build a `Chain`, whose end is played for a `block` of L rounds.
    Learner j is paid the gradient at the chain's point after step j, from the round of shuffled rank j mod L.
    Sources: Chen, Hassani and Karbasi 2018 (L = 1); Pedramfar, Nadew, Quinn and Aggarwal 2024.
    """

    feedback = "gradient"
    state_fields = ("learners", "uniforms", "rounds")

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
        # The points of a round's learners are neighbouring rows, so that its queries are one slice.
        turns = [range(rank, len(self.learners), self.block) for rank in range(self.block)]
        self._rows = np.argsort(np.concatenate(turns))
        self._last = int(self._rows[-1])
        self._turns = [slice(*ends) for ends in pairwise(accumulate(map(len, turns), initial=0))]
        self.uniforms = Uniforms(seed, "GMFW")
        self.rounds: list[Proposal] = []  # those left in the block

    def ask(self) -> Proposal:
        rounds = self.rounds or self._begin_block()
        return rounds.pop(int(self.uniforms.draw() * len(rounds)))

    def _begin_block(self) -> list[Proposal]:
        targets, _, tickets = zip(*[learner.ask() for learner in self.learners], strict=True)
        points, weights = self.chain.walk(self.chain.start, np.array(targets), self._rows)
        action, block = points[self._last], self.block
        self.rounds = [
            (action, points[turn], (rank, weights[turn], tickets[rank::block]))
            for rank, turn in enumerate(self._turns)
        ]
        return self.rounds

    def tell(self, ticket: Any, answers: Floats) -> None:
        rank, weights, tickets = ticket
        payoffs = answers * weights
        if len(tickets) == 1:  # the usual round, which is cheap enough for the loop to show
            self.learners[rank].tell(tickets[0], payoffs)
            return
        for row, inner in enumerate(tickets):
            self.learners[rank + row * self.block].tell(inner, payoffs[row : row + 1])

    def drop(self, ticket: Any) -> None:
        rank, _, tickets = ticket
        for learner, inner in zip(self.learners[rank :: self.block], tickets, strict=True):
            learner.drop(inner)

    def recommend(self) -> Floats:
        targets = np.array([learner.recommend() for learner in self.learners])
        end: Floats = self.chain.walk(self.chain.start, targets, self._rows)[0][self._last]
        return end

    def start_at(self, z: Floats) -> None:
        for learner in self.learners:
            learner.start_at(z)

    def __repr__(self) -> str:
        return f"GMFW[{self.chain.case}, N={self.chain.steps}, L={self.block}]({self.learners[0]!r})"
