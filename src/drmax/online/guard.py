"""The converter that gives any heuristic the guarantee of a safe learner."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from drmax.arrays import Floats, as_number
from drmax.errors import InputError, unknown
from drmax.online.base import Feedback, Learner, Proposal
from drmax.online.converter import as_learner
from drmax.online.draws import Uniforms

# What a round's query is for.
_HEURISTIC, _LESSON, _COMPARISON, _NOBODY = range(4)

# For each feedback: what the heuristic's may be, what the safe learner's may be, and `exploration`.
_FEEDBACKS: dict[Feedback, tuple[tuple[Feedback, ...], tuple[Feedback, ...], float]] = {
    "gradient": (("gradient", "semi-bandit"), ("gradient", "semi-bandit"), 0.1),
    "semi-bandit": (("semi-bandit",), ("gradient", "semi-bandit"), 0.4),
    "exact-value": (("exact-value", "value", "bandit"), ("exact-value", "value", "bandit"), 0.1),
    "value": (("value", "bandit"), ("value", "bandit"), 0.1),
    "bandit": (("bandit",), ("value", "bandit"), 0.02),
}
PLAYED: tuple[Feedback, ...] = ("semi-bandit", "bandit")
_DOUBT = 1.0  # how far below 0 the score may sink
_LEVEL_GAIN = 0.25


class _Chances(NamedTuple):
    lesson: float
    comparison: float


class Guard(Learner):
    """Plays a heuristic, unless a safe learner proves better, and so has the safe learner's ratio.

    Most queries are the heuristic's. In rare random rounds the query is instead a lesson, which is the safe
    learner's, or a comparison, which gives an unbiased estimate of Δ = f(s) − f(h) for their actions s and h.
    Both answers are divided by their chance. A score follows w ← clip(w + Δ/√ΣΔ², −1, 1) from −1, and s is
    played with probability max(w, 0). Static, adaptive and dynamic regret all carry over.

    Where queries are free, the chances are constant and the safe learner's rate T^e stays. Where they must be
    played, the chances fall and the rate is T^(1/(2−e)), or T^max(e, 2/3) if the safe learner plays its own.

    Args:
        heuristic: Any learner, or a plain object with `region`, `feedback`, `ask` and `tell`.
        safe: A learner whose guarantee does not depend on the scale or the offset of the rewards.
        feedback: What the guard is given; by default, what the heuristic is.
        exploration: The chance of a lesson or a comparison in the first round.
    """

    state_fields = (
        *("heuristic", "safe", "uniforms", "held", "held_safe", "rounds", "next_check", "last_check"),
        *("score", "squares", "level", "first_value"),
    )

    def __init__(
        self,
        heuristic: Any,
        safe: Any,
        *,
        feedback: Feedback | None = None,
        exploration: float | None = None,
        seed: int = 0,
    ) -> None:
        self.heuristic, self.safe = as_learner(heuristic), as_learner(safe)
        self.region = self.safe.region
        self.feedback = feedback or self.heuristic.feedback
        if self.feedback not in _FEEDBACKS:
            raise unknown("feedback", self.feedback, _FEEDBACKS)
        self._played = self.feedback in PLAYED
        self._gradients = self.feedback in ("gradient", "semi-bandit")
        self._require_fit()
        usual = _FEEDBACKS[self.feedback][2]
        self.exploration = as_number(
            usual if exploration is None else exploration, "exploration", least=1e-6, most=1
        )
        self.query_count = max(
            self.heuristic.query_count, self.safe.query_count, 2 if self.feedback == "exact-value" else 1
        )
        self.stays_in_set = self.heuristic.stays_in_set and self.safe.stays_in_set
        self._plan_rates()

        self.uniforms = Uniforms(seed, "guard")
        self.held: Proposal | None = None  # proposals that wait for a round in which to put their queries
        self.held_safe: Proposal | None = None
        self.rounds = 0
        self.score = -_DOUBT
        self.squares = 0.0
        self.level: float | None = None  # the heuristic's recent values
        self.first_value: float | None = None
        self._schedule_check()
        self.next_check += 1  # the first round is always the heuristic's, which may be the user's own plan

    def _require_fit(self) -> None:
        for role, learner, accepted in zip(
            ("heuristic", "safe learner"),
            (self.heuristic, self.safe),
            _FEEDBACKS[self.feedback],
            strict=False,
        ):
            if learner.feedback not in accepted:
                raise InputError(
                    f"under {self.feedback} feedback the guard needs a {role} with {' or '.join(accepted)} "
                    f"feedback, but {learner!r} has {learner.feedback} feedback"
                )
        if self.heuristic.region is not self.region:
            raise InputError(
                f"the guard needs {self.heuristic!r} and {self.safe!r} to be built on one domain"
            )
        if self._played and not (self.safe.stays_in_set and self.safe.query_count == 1):
            raise InputError(
                f"under {self.feedback} feedback the guard plays the queries of {self.safe!r}, "
                "so it needs one query a round, inside the set"
            )

    def _plan_rates(self) -> None:
        promise = self.safe.guarantee
        if promise is None or promise.exponent is None or promise.regret == "offline":
            raise InputError(
                f"the guard needs a safe learner with a regret guarantee, but {self.safe!r} has none"
            )
        exponent = max(promise.exponent, 0.5)
        self._lesson_decay = self._comparison_decay = 0.0
        if self._played:
            lessons_are_free = self.safe.feedback in PLAYED
            exponent = max(exponent, 2 / 3) if lessons_are_free else 1 / (2 - exponent)
            self._comparison_decay = 1 - exponent
            self._lesson_decay = 0.0 if lessons_are_free else 1 - exponent
        self.guarantee = replace(promise, exponent=exponent)

    def _chances(self) -> _Chances:
        """Those of every round from the last check to the next."""
        half, time = self.exploration / 2, self.last_check + 1
        return _Chances(half * time**-self._lesson_decay, half * time**-self._comparison_decay)

    def _schedule_check(self) -> None:
        """Toss the coins of all rounds up to the next check at once, so that the others need none."""
        self.last_check = self.rounds
        chance = sum(self._chances())
        skipped = math.log1p(-self.uniforms.draw()) / math.log1p(-chance) if chance < 1 else 0
        self.next_check = self.rounds + 1 + int(skipped)

    def ask(self) -> Proposal:
        self.rounds += 1
        if self.rounds == self.next_check:
            return self._check()
        if self.score <= 0 and self.held is None:
            action, queries, ticket = self.heuristic.ask()
            return action, queries, (_HEURISTIC, ticket)
        action, queries, ticket = self._heuristic_proposal()
        if self._trusts_safe():
            action = self._safe_proposal()[0]
            if self._played:
                return action, action[None], (_NOBODY,)
        self.held = None
        return action, queries, (_HEURISTIC, ticket)

    def _heuristic_proposal(self) -> Proposal:
        self.held = self.held or self.heuristic.ask()
        return self.held

    def _safe_proposal(self) -> Proposal:
        self.held_safe = self.held_safe or self.safe.ask()
        return self.held_safe

    def _trusts_safe(self) -> bool:
        if self.score <= 0:
            return False
        # A heuristic that learns only from its own actions keeps some rounds, or it could never recover.
        reserved = self._chances().comparison if self._played else 0.0
        return self.uniforms.draw() < min(self.score, 1 - reserved)

    def _check(self) -> Proposal:
        lesson, comparison = self._chances()
        self._schedule_check()
        safe_action, queries, inner = self._safe_proposal()
        action = self._heuristic_proposal()[0]
        if self.uniforms.draw() * (lesson + comparison) < lesson:
            self.held_safe = None
            ticket = (_LESSON, inner, self.exploration / (2 * lesson))
        else:
            queries, contrast = self._comparison(safe_action, action)
            ticket = (_COMPARISON, contrast, 1 / comparison)
        if self._played:
            action = queries[0] if len(queries) else safe_action
        elif self._trusts_safe():
            action = safe_action
        return action, queries, ticket

    def _comparison(self, safe_action: Floats, action: Floats) -> tuple[Floats, Floats]:
        """Queries, and the weights on their answers that estimate Δ."""
        if self._gradients:
            difference = safe_action - action
            return (action + self.uniforms.draw() * difference)[None], difference
        if self.feedback == "exact-value":
            return np.array([safe_action, action]), np.array([1.0, -1.0])
        if self.uniforms.draw() < 0.5:
            return safe_action[None], np.array([2.0])
        return action[None], np.array([-2.0])

    def tell(self, ticket: Any, answers: Floats) -> None:
        purpose = ticket[0]
        if not self._gradients and self.level is None and answers.size:
            self.level = self.first_value = float(answers[0])
        if purpose == _HEURISTIC:
            self.heuristic.tell(ticket[1], answers)
            if self.level is not None and answers.size:
                self.level += _LEVEL_GAIN * (float(answers[0]) - self.level)
        elif purpose == _LESSON:
            _, inner, weight = ticket
            self.safe.tell(inner, weight * (answers - (self.first_value or 0.0)))
        elif purpose == _COMPARISON:
            _, contrast, weight = ticket
            self._weigh(
                weight * float(contrast @ (answers[0] if self.level is None else answers - self.level))
            )

    def _weigh(self, advantage: float) -> None:
        self.squares += advantage * advantage
        if self.squares:
            self.score = min(max(self.score + advantage / math.sqrt(self.squares), -_DOUBT), 1.0)

    def drop(self, ticket: Any) -> None:
        if ticket[0] == _HEURISTIC:
            self.heuristic.drop(ticket[1])
        elif ticket[0] == _LESSON:
            self.safe.drop(ticket[1])

    def recommend(self) -> Floats:
        return (self.safe if self.score > 0.5 else self.heuristic).recommend()

    def start_at(self, z: Floats) -> None:
        self.heuristic.start_at(z)
        self.safe.start_at(z)

    def observe(self, z: Floats, answer: Floats | float) -> None:
        self.heuristic.observe(z, answer)

    def __repr__(self) -> str:
        return f"Guard({self.heuristic!r}, {self.safe!r})"
