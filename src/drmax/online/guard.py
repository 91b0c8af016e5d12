"""The converter that gives any heuristic the guarantee of a safe learner."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from drmax.arrays import Floats, as_number
from drmax.errors import InputError, unknown
from drmax.kernels import dot
from drmax.online.base import GRADIENTS, PLAYED, Feedback, Learner, Proposal
from drmax.online.converter import as_learner
from drmax.online.draws import Uniforms
from drmax.online.projected import moved

_VALUES: tuple[Feedback, ...] = ("exact-value", "value", "bandit")

_HEURISTIC, _LESSON, _COMPARISON, _UNUSED = range(4)  # what a round's answers are for
_LEVEL_GAIN = 0.25


class _Terms(NamedTuple):
    heuristic: tuple[Feedback, ...]  # the feedback that each learner may have
    safe: tuple[Feedback, ...]
    exploration: float
    doubt: float = 1.3  # above 1, so that no single comparison can win the safe learner a round


# Noisy values call for more doubt, since half of their comparisons show nothing but noise.
_TERMS: dict[Feedback, _Terms] = {
    "gradient": _Terms(GRADIENTS, GRADIENTS, 0.14),
    "semi-bandit": _Terms(("semi-bandit",), GRADIENTS, 0.4),
    "exact-value": _Terms(_VALUES, _VALUES, 0.1),
    "value": _Terms(_VALUES[1:], _VALUES[1:], 0.1, 2.5),
    "bandit": _Terms(("bandit",), _VALUES[1:], 0.02, 2.5),
}


class Guard(Learner):
    """Plays a heuristic unless a safe learner proves better, and so has the safe learner's ratio.

    Most rounds put the heuristic's query. A rare random round is a lesson, which puts the safe learner's, or
    a comparison, which gives an unbiased estimate of Δ = f(s) − f(h) for their actions s and h. Both answers
    are divided by their chance. A score follows w ← clip(w + Δ/√ΣΔ², −doubt, 1) from −doubt, and s is played
    with probability max(w, 0). Static, adaptive and dynamic regret all carry over.

    Where queries are free, the chances are constant and the safe learner's rate T^e stays. Where they must be
    played, the chances fall and the rate is T^(1/(2−e)), or T^max(e, 2/3) if the safe learner plays its own.

    Args:
        heuristic: Any learner, or a plain object with `region`, `feedback`, `ask` and `tell`. If its
            `can_restart` is true, it is moved to s by `start_at` whenever the score turns positive.
        safe: A learner whose guarantee holds at any scale and offset of the rewards, as `safe_learner`'s does.
        feedback: What the guard is given; by default, what the heuristic is.
        exploration: The chance of a lesson or a comparison at the start.
    """

    state_fields = (
        *("heuristic", "safe", "uniforms", "held", "held_safe", "rounds", "last_check", "next_check"),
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
        if self.feedback not in _TERMS:
            raise unknown("feedback", self.feedback, _TERMS)
        terms = _TERMS[self.feedback]
        self._played, self._gradients = self.feedback in PLAYED, self.feedback in GRADIENTS
        self._require_fit(terms)
        self._plan_rates()
        exploration = terms.exploration if exploration is None else exploration
        self.exploration = as_number(exploration, "exploration", least=1e-6, most=1)
        self._doubt = terms.doubt
        self._can_restart = getattr(heuristic, "can_restart", False)
        compared = 2 if self.feedback == "exact-value" else 1
        self.query_count = max(self.heuristic.query_count, self.safe.query_count, compared)
        self.stays_in_set = self.heuristic.stays_in_set and self.safe.stays_in_set

        self.uniforms = Uniforms(seed, "guard")
        self.held: Proposal | None = None  # proposals that wait for a round in which to put their queries
        self.held_safe: Proposal | None = None
        self.score, self.squares = -self._doubt, 0.0
        self.level: float | None = None  # of the heuristic's recent values
        self.first_value = 0.0
        self.rounds = 0
        self._schedule_check()
        self.next_check += 1  # the first round is always the heuristic's, which may be the user's own plan

    def _require_fit(self, terms: _Terms) -> None:
        for role, learner, accepted in (
            ("heuristic", self.heuristic, terms.heuristic),
            ("safe learner", self.safe, terms.safe),
        ):
            if learner.feedback not in accepted:
                raise InputError(
                    f"under {self.feedback} feedback the guard needs a {role} with {' or '.join(accepted)} "
                    f"feedback, but {learner!r} has {learner.feedback} feedback"
                )
        if self.heuristic.region is not self.region:
            raise InputError(f"the guard needs {self.heuristic!r} and {self.safe!r} built on one domain")
        if self._played and not (self.safe.stays_in_set and self.safe.query_count == 1):
            raise InputError(
                f"under {self.feedback} feedback the guard plays the queries of {self.safe!r}, "
                "so it needs one query a round, inside the set"
            )

    def _plan_rates(self) -> None:
        promise = self.safe.guarantee
        if promise is None or promise.exponent is None or promise.regret == "offline":
            raise InputError(f"the guard needs a safe learner, but {self.safe!r} has no regret guarantee")
        exponent = max(promise.exponent, 0.5)
        self._lesson_decay = self._comparison_decay = 0.0
        if self._played:
            lessons_are_free = self.safe.feedback in PLAYED
            exponent = max(exponent, 2 / 3) if lessons_are_free else 1 / (2 - exponent)
            self._comparison_decay = 1 - exponent
            self._lesson_decay = 0.0 if lessons_are_free else 1 - exponent
        if self._lesson_decay and _has_horizon(self.safe):
            raise InputError(
                f"under {self.feedback} feedback {self.safe!r} sees ever fewer of the rounds, "
                "so the guard needs it built without a horizon"
            )
        self.guarantee = replace(promise, exponent=exponent)

    def _chances(self) -> tuple[float, float]:
        """Of a lesson and of a comparison, in each round from the last check to the next."""
        half, time = self.exploration / 2, self.last_check + 1
        return half * time**-self._lesson_decay, half * time**-self._comparison_decay

    def _schedule_check(self) -> None:
        """Toss the coins of all rounds up to the next lesson or comparison at once."""
        self.last_check = self.rounds
        chance = sum(self._chances())
        skipped = math.log1p(-self.uniforms.draw()) / math.log1p(-chance) if chance < 1 else 0
        self.next_check: int = self.rounds + 1 + int(skipped)

    def ask(self) -> Proposal:
        self.rounds = rounds = self.rounds + 1
        if rounds == self.next_check:
            return self._check()
        proposal, self.held = self.held or self.heuristic.ask(), None
        if self.score <= 0 and proposal[2] is None and self._gradients:
            return proposal  # the usual round of gradient ascent, kept as cheap as it can be
        action, queries, ticket = proposal
        if self.score > 0 and self._plays_safe():
            action = self._safe_proposal()[0]
            if self._played:
                self.held = proposal
                return action, action[None], (_UNUSED,)
        return action, queries, (_HEURISTIC, ticket)

    def _safe_proposal(self) -> Proposal:
        self.held_safe = self.held_safe or self.safe.ask()
        return self.held_safe

    def _plays_safe(self) -> bool:
        # A heuristic that learns only from its own actions keeps some rounds, or it could never recover.
        reserved = self._chances()[1] if self._played else 0.0
        return self.uniforms.draw() < min(self.score, 1 - reserved)

    def _check(self) -> Proposal:
        lesson, comparison = self._chances()
        self._schedule_check()
        safe_action, queries, inner = self._safe_proposal()
        self.held = self.held or self.heuristic.ask()
        action = self.held[0]
        if self.uniforms.draw() * (lesson + comparison) < lesson:
            self.held_safe = None
            ticket = (_LESSON, inner, self.exploration / (2 * lesson))
        else:
            queries, contrast = self._comparison(safe_action, action)
            ticket = (_COMPARISON, contrast, 1 / comparison)
        if self._played:
            action = queries[0] if len(queries) else safe_action
        elif self.score > 0 and self._plays_safe():
            action = safe_action
        return action, queries, ticket

    def _comparison(self, safe_action: Floats, action: Floats) -> tuple[Floats, Floats]:
        """Queries, and the weights on their answers that estimate Δ."""
        if self._gradients:
            difference = safe_action - action
            return moved(action, difference, self.uniforms.draw())[None], difference
        if self.feedback == "exact-value":
            return np.array([safe_action, action]), np.array([1.0, -1.0])
        if self.uniforms.draw() < 0.5:
            return safe_action[None], np.array([2.0])
        return action[None], np.array([-2.0])

    def tell(self, ticket: Any, answers: Floats) -> None:
        if ticket is None:
            self.heuristic.tell(None, answers)
            return
        purpose = ticket[0]
        if not self._gradients:
            answers = self._offset(purpose, answers)
        if purpose == _HEURISTIC:
            self.heuristic.tell(ticket[1], answers)
        elif purpose == _LESSON:
            self.safe.tell(ticket[1], answers if ticket[2] == 1 else ticket[2] * answers)
        elif purpose == _COMPARISON:
            self._weigh(ticket[2] * dot(ticket[1], answers[0] if self._gradients else answers))

    def _offset(self, purpose: int, values: Floats) -> Floats:
        """Values that are about to be weighted, less a reference, so that their offset does not matter."""
        if not values.size:
            return values
        if self.level is None:
            self.level = self.first_value = float(values[0])
        if purpose == _HEURISTIC:
            self.level += _LEVEL_GAIN * (float(values[0]) - self.level)
            return values
        return values - (self.first_value if purpose == _LESSON else self.level)

    def _weigh(self, advantage: float) -> None:
        self.squares += advantage * advantage
        if not self.squares:
            return
        before = self.score
        self.score = min(max(before + advantage / math.sqrt(self.squares), -self._doubt), 1.0)
        if before <= 0 < self.score and self._can_restart:
            if self.held:
                self.heuristic.drop(self.held[2])
                self.held = None
            self.heuristic.start_at(self.safe.recommend())

    def drop(self, ticket: Any) -> None:
        if ticket is None or ticket[0] == _HEURISTIC:
            self.heuristic.drop(ticket and ticket[1])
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


def _has_horizon(part: Any) -> bool:
    return part is not None and (
        bool(getattr(part, "horizon", 0)) or _has_horizon(getattr(part, "inner", None))
    )
