"""Asking by playing: queries away from the action are played themselves, in rare random rounds."""

import math
from typing import Any

import numpy as np

from drmax.arrays import Floats, as_count, as_number
from drmax.errors import InputError
from drmax.online.base import Limits, Proposal
from drmax.online.converter import Converter, as_horizon
from drmax.online.draws import Uniforms


def block_length(rounds: float, inner_exponent: float, query_count: int = 1, stretch: float = 1.0) -> int:
    """L = stretch·T^((1−e)/(2−e)) for an inner rate of T^e, with room for the queries and the action."""
    return max(
        query_count + 1, round(stretch * math.pow(rounds, (1 - inner_exponent) / (2 - inner_exponent)))
    )


class PlayedQueries(Converter):
    """SFTT, stochastic full information to trivial query: gradient to semi-bandit, and value to bandit.

    A block of L rounds is one round of the inner learner. Each of its queries is played in a uniformly drawn
    round of the block, and its action in the others. With L = stretch·T^((1−e)/(2−e)), a rate of T^e becomes
    T^(1/(2−e)); the inner horizon is T/L. Without a horizon, and past it, T is the round's number.
    Static and adaptive regret survive; dynamic regret does not. `length` fixes L, and gives up the guarantee.
    Source: Pedramfar and Aggarwal 2024.
    """

    acronym = "SFTT"
    accepts = ("gradient", "value")
    state_fields = ("inner", "uniforms", "rounds", "block_end", "action", "schedule", "waiting")

    def __init__(
        self,
        inner: Any,
        horizon: int | None = None,
        *,
        stretch: float = 1.0,
        length: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(inner)
        self.horizon = as_horizon(horizon)
        self.stretch = as_number(stretch, "stretch", least=1e-9)
        self.length = None if length is None else as_count(length, "length")
        if lacking := self._lacks():
            raise InputError(f"SFTT needs {lacking}")
        self.feedback = "semi-bandit" if self.inner.feedback == "gradient" else "bandit"
        self.query_count = 1
        self._exponent = max(self.inner_exponent, 0.5)
        if self.length is None:
            self.guarantee = self.inner_guarantee(exponent=1 / (2 - self._exponent))
        self.uniforms = Uniforms(seed, self.acronym)
        self.rounds = self.block_end = 0
        self.action = np.empty(0)
        self.schedule: list[tuple[int, Floats, Any]] = []  # the block's queries to come, the next one last
        self.waiting: dict[str, tuple[Any, list[Any]]] = {}  # each open block's inner ticket and answers

    def _lacks(self) -> str | None:
        promise = self.inner.guarantee
        if not self.stays_in_set:
            return f"queries that can be played, but those of {self.inner!r} leave the set"
        if promise and promise.regret not in ("static", "adaptive"):
            return (
                f"a guarantee of static or adaptive regret, but that of {self.inner!r} is {promise.regret}: "
                "a comparator that moves inside a block cannot be followed"
            )
        # Growing blocks weigh late inner rounds more, which takes a bound on every final stretch of them.
        if promise and not (self.horizon or self.length or self.holds_on_intervals):
            return f"a horizon, because {self.inner!r} has no guarantee of adaptive regret"
        return None

    def _length(self, first_round: int, query_count: int) -> int:
        if self.length:
            return max(self.length, query_count)
        return block_length(max(self.horizon, first_round), self._exponent, query_count, self.stretch)

    def ask(self) -> Proposal:
        if self.rounds == self.block_end:
            self._begin_block()
        self.rounds += 1
        if self.schedule and self.schedule[-1][0] == self.rounds:
            _, point, ticket = self.schedule.pop()
            return point, point[None], ticket
        return self.action, self.action[None], None

    def _begin_block(self) -> None:
        self.action, queries, ticket = self.inner.ask()
        first = self.rounds + 1
        length = self._length(first, len(queries))
        self.block_end += length
        block = str(first)
        chosen: dict[int, int] = {}
        while len(chosen) < len(queries):
            chosen.setdefault(first + int(self.uniforms.draw() * length), len(chosen))
        self.schedule = [(when, queries[i], (block, i)) for when, i in sorted(chosen.items(), reverse=True)]
        if chosen:
            self.waiting[block] = (ticket, [None] * len(chosen))
        else:
            self.inner.drop(ticket)

    def tell(self, ticket: Any, answers: Floats) -> None:
        if ticket is None or ticket[0] not in self.waiting:
            return
        block, index = ticket
        inner_ticket, collected = self.waiting[block]
        collected[index] = answers.copy()
        if all(answer is not None for answer in collected):
            self.inner.tell(inner_ticket, np.concatenate(collected))
            del self.waiting[block]

    def drop(self, ticket: Any) -> None:
        if ticket is not None and ticket[0] in self.waiting:
            self.inner.drop(self.waiting.pop(ticket[0])[0])

    def observe(self, z: Floats, answer: Floats | float) -> None:
        self.inner.observe(z, answer)

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        query_count = self.inner.query_count
        played = blocks = length = 0
        while played < rounds:
            length = self._length(played + 1, query_count)
            played += length
            blocks += 1
        # No round loses more than G·D: neither a query's, nor one of the two blocks that an interval cuts.
        lost_rounds = query_count * blocks + 2 * length
        inner = self.inner.regret_bound(blocks, limits)
        return length * inner + lost_rounds * limits.gradient * self.region.diameter


SFTT = PlayedQueries
