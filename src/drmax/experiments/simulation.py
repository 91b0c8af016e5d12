"""Play a learner against a stream of objectives."""

import sys
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from drmax.api.front import OnlineLearner, Round
from drmax.arrays import Floats, as_count, require_dense_fits
from drmax.errors import InputError
from drmax.experiments.counting import counting_calls
from drmax.experiments.noise import as_noise
from drmax.experiments.streams import as_stream, require_objective
from drmax.experiments.trace import MAX_OBJECTIVES, Trace
from drmax.objectives.base import Objective
from drmax.objectives.matched import matched
from drmax.online.base import GRADIENTS
from drmax.online.draws import generator

_SHORTEST_RUN_WITH_PROGRESS = 1000
_TOLERANCE = 1e-6  # of a user's learner, which may rest on a solver of modest precision


def simulate(
    learner: OnlineLearner,
    stream: Any,
    rounds: int,
    *,
    noise: Any = None,
    delay: int = 0,
    seed: int = 0,
    history: bool = True,
    keep_actions: bool = False,
    progress: bool = True,
) -> Trace:
    """Play through `ask` and `tell`, and return what was earned. The learner keeps what it learns.

    Args:
        learner: From `drmax.learner`, or `drmax.OnlineLearner` around a composition of your own.
        stream: A `drmax.experiments.Stream`, one objective for every round, or a sequence of them.
        rounds: How many rounds to play.
        noise: A standard deviation, or a model `noise(answers, rng)`. It blurs the answers, not the rewards.
        delay: Answers arrive this many rounds late.
        seed: The randomness of the stream and of the noise. The learner has its own.
        history: Whether to keep each round's reward and objective. Without it, memory stays flat.
        keep_actions: Whether to keep each round's action as well.
        progress: Whether a long run shows a bar, if stderr is a terminal.
    """
    if not isinstance(learner, OnlineLearner):
        raise InputError(f"simulate needs drmax.learner(...) or drmax.OnlineLearner(...), not {learner!r}")
    stream, noise = as_stream(stream), as_noise(noise)
    rounds, delay = as_count(rounds, "rounds"), as_count(delay, "delay", least=0)
    if stream.length is not None and stream.length < rounds:
        raise InputError(f"the stream has only {stream.length:,} rounds, not {rounds:,}")
    columns = 2 * history + learner.domain.dim * keep_actions
    require_dense_fits(rounds, columns, "the history (see history=False)")
    rewards = np.empty(rounds) if history else None
    schedule = np.empty(rounds, np.intp) if history else None
    actions = np.empty((rounds, learner.domain.dim)) if keep_actions else None

    tally = _Tally(learner, most=rounds if history else MAX_OBJECTIVES)
    past: deque[Floats] = deque(maxlen=stream.memory)
    objectives = stream.fitted(tally.fitted).objectives(rounds, generator(seed, "stream"), past)
    noise_rng = generator(seed, "noise")
    play = _PLAYS[learner.feedback]
    is_own = learner.recipe is None
    waiting: deque[tuple[int, Floats]] = deque()
    total, queries = 0.0, 0
    with counting_calls(learner) as calls:
        began = time.perf_counter()
        for t in _with_progress(rounds, progress):
            given = next(objectives, None)
            if given is None:
                raise InputError(f"the stream gave no objective for round {t + 1:,} of {rounds:,}")
            index, objective = tally.count(given)
            round = learner.ask()
            if is_own:
                _require_feasible(learner, round)
            reward, answers = play(objective, round)
            total += reward
            queries += len(answers)
            past.append(round.action)
            if rewards is not None and schedule is not None:
                rewards[t], schedule[t] = reward, index
            if actions is not None:
                actions[t] = round.action
            waiting.append((round.id, answers if noise is None else noise(answers, noise_rng)))
            if t >= delay:
                learner.tell(*waiting.popleft())
        for late in waiting:
            learner.tell(*late)
        seconds = time.perf_counter() - began
    with_gradients = learner.feedback in GRADIENTS
    return Trace(
        domain=learner.domain,
        guarantee=learner.guarantee,
        rounds=rounds,
        total_reward=total,
        oracle_calls={"gradient": queries * with_gradients, "value": queries * (not with_gradients), **calls},
        seconds=seconds,
        objectives=tally.objectives,
        counts=np.array(tally.counts),
        rewards=rewards,
        schedule=schedule,
        actions=actions,
    )


class _Tally:
    """The distinct objectives of a run and how often each came up; nothing once there are over `most`."""

    def __init__(self, learner: OnlineLearner, most: int) -> None:
        self.domain, self.names, self.feedback = learner.domain, learner.domain.names, learner.feedback
        self.room = most
        self.objectives: list[Objective] = []
        self.counts: list[int] = []
        self.positions: dict[int, int] = {}  # by identity, which is unique while `given` keeps them alive
        self.given: list[Objective] = []

    def count(self, given: Objective) -> tuple[int, Objective]:
        """The objective's position, and itself `fitted`."""
        position = self.positions.get(id(given))
        if position is None:
            objective = self.fitted(given)
            self.room -= 1
            if self.room < 0:
                self.objectives, self.counts, self.positions, self.given = [], [], {}, []
                return -1, objective
            position = self.positions[id(given)] = len(self.given)
            self.given.append(given)
            self.objectives.append(objective)
            self.counts.append(0)
        self.counts[position] += 1
        return position, self.objectives[position]

    def fitted(self, objective: Objective) -> Objective:
        """With its coordinates in the order of the set's names, or else of the first names that came up."""
        require_objective(objective)
        domain = self.domain
        if objective.dim != domain.dim:
            raise InputError(f"the stream's {objective!r} does not fit a set of {domain.dim} coordinates")
        objective.require_defined(domain.lower, domain.upper)
        if not objective.has_values:
            raise InputError(f"rewards are values, but {objective!r} has only gradients")
        if objective.feedback == "value" and self.feedback in GRADIENTS:
            raise InputError(f"the learner needs gradients, but {objective!r} has only noisy values")
        self.names = self.names or objective.names
        return matched(objective, self.names)


def _require_feasible(learner: OnlineLearner, round: Round) -> None:
    """A plan outside the set would earn more than any comparator may."""
    domain = learner.domain
    if not domain.region.contains(domain.to_unit(round.action), _TOLERANCE):
        raise InputError(
            f"{learner.composition!r} played outside the set in round {round.id:,}: "
            + "".join(domain.violations(round.action, most=1))
        )


def _play_bandit(objective: Objective, round: Round) -> tuple[float, Floats]:
    reward = objective.evaluate_value(round.action)
    return reward, np.array((reward,))


def _play_semi_bandit(objective: Objective, round: Round) -> tuple[float, Floats]:
    reward, gradient = objective.evaluate(round.action)
    return reward, gradient[None]


def _play_values(objective: Objective, round: Round) -> tuple[float, Floats]:
    value = objective.evaluate_value
    return value(round.action), np.array([value(query) for query in round.queries], float)


def _play_gradients(objective: Objective, round: Round) -> tuple[float, Floats]:
    queries = round.queries
    if queries.tobytes() == round.action.tobytes():
        return _play_semi_bandit(objective, round)
    gradients = np.empty(queries.shape)
    for row in range(len(queries)):
        gradients[row] = objective.evaluate(queries[row])[1]
    return objective.evaluate_value(round.action), gradients


# Each gives the reward and the exact answers, with as few evaluations as that feedback allows.
_PLAYS = {
    "bandit": _play_bandit,
    "semi-bandit": _play_semi_bandit,
    "value": _play_values,
    "exact-value": _play_values,
    "gradient": _play_gradients,
}


def _with_progress(rounds: int, progress: bool) -> Iterable[int]:
    if not (progress and rounds >= _SHORTEST_RUN_WITH_PROGRESS and sys.stderr.isatty()):
        return range(rounds)
    from rich.console import Console
    from rich.progress import track

    return track(range(rounds), "Simulating", console=Console(stderr=True), transient=True)
