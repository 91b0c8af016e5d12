"""From regret to one good point."""

from collections.abc import Callable
from typing import Any

import numpy as np

from drmax.arrays import Floats, as_count, as_floats
from drmax.online.base import ABOUT_ROUNDS, Limits, Proposal
from drmax.online.converter import Converter
from drmax.online.draws import Uniforms
from drmax.theory.guarantee import Guarantee


class OnlineToBatch(Converter):
    """OTB: run a learner against one fixed f, and recommend one of its actions, drawn uniformly.

    That action falls short of α·OPT by the α-regret a round, in expectation. So a rate of T^e needs
    O(ε^(−1/(1−e))) queries to come within ε. Only the drawn action is kept.
    Source: Pedramfar and Aggarwal 2024.
    """

    acronym = "OTB"
    accepts = ("gradient", "semi-bandit", "exact-value", "value", "bandit")
    state_fields = ("inner", "uniforms", "rounds", "drawn")

    def __init__(self, inner: Any, *, seed: int = 0) -> None:
        super().__init__(inner)
        self.feedback = self.inner.feedback
        self.holds_on_intervals = False
        if promise := self.inner.guarantee:
            assumptions = tuple(text for text in promise.assumptions if text not in ABOUT_ROUNDS)
            exponent = 1 / (1 - max(self.inner_exponent, 0.5))
            self.guarantee = Guarantee(promise.ratio, exponent, "offline", assumptions)
        self.uniforms = Uniforms(seed, self.acronym)
        self.rounds = 0
        self.drawn: Floats | None = None

    def solve(self, answer: Callable[[Floats], Floats | float], queries: int) -> Floats:
        """Play as many rounds as `queries` calls of `answer(point)` pay for, and return the drawn action."""
        for _ in range(as_count(queries, "queries", least=0) // max(1, self.query_count)):
            _, points, ticket = self.ask()
            self.tell(ticket, as_floats([np.array(answer(point)) for point in points], "an answer"))
        return self.recommend()

    def ask(self) -> Proposal:
        proposal = self.inner.ask()
        self.rounds += 1
        if self.uniforms.draw() * self.rounds < 1:
            self.drawn = proposal[0]
        return proposal

    def tell(self, ticket: Any, answers: Floats) -> None:
        self.inner.tell(ticket, answers)

    def drop(self, ticket: Any) -> None:
        self.inner.drop(ticket)

    def recommend(self) -> Floats:
        return self.inner.recommend() if self.drawn is None else self.drawn

    def observe(self, z: Floats, answer: Floats | float) -> None:
        self.inner.observe(z, answer)

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        """Divided by `rounds`, it bounds the drawn action's expected shortfall from α·OPT."""
        return self.inner.regret_bound(rounds, limits)


OTB = OnlineToBatch
