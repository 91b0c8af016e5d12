"""Offline solves that run an online learner against one f: for noisy answers, and for the paper's method."""

import math
import time
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from drmax.api.planner import build
from drmax.arrays import Floats
from drmax.online.base import Feedback
from drmax.online.batch import OnlineToBatch
from drmax.online.setting import Setting
from drmax.solvers.problem import Problem
from drmax.solvers.run import Run
from drmax.theory.guarantee import Guarantee

DEFAULT_QUERIES = 10_000
_SCORING_SHARE = 0.05  # of the queries, for the value of the answer
_CHOOSING_SHARE = 0.05  # of the queries, for choosing among the finalists
_LEARNING_TIME = 0.88  # of the time limit
_SNAPSHOTS = 64  # of the learner's recommendation, whose later half is averaged
_LEVEL = 0.95
_FEEDBACKS: dict[str, Feedback] = {
    "exact": "gradient",
    "gradient": "gradient",
    "exact-value": "exact-value",
    "value": "value",
}

_Status = Literal["query limit", "time limit", "interrupted"]


class Estimate(NamedTuple):
    """A point in the user's units, and what is known of it. The value is NaN if f has gradients alone."""

    x: Floats
    value: float
    interval: tuple[float, float] | None
    guarantee: Guarantee | None
    notes: tuple[str, ...]
    queries: int
    status: _Status


class _Oracle:
    """Counted answers about points of the unit cube, which are finite whatever f does on the boundary."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.feedback = _FEEDBACKS[problem.objective.feedback]
        self.is_noisy = problem.objective.feedback in ("gradient", "value")
        self.used = 0
        self.met_infinity = False
        self._lowest = 0.0

    def true_value(self, z: Floats) -> float:
        self.used += 1
        return self.problem.value(z.clip(0, 1))

    def value(self, z: Floats) -> float:
        value = self.true_value(z)
        self.met_infinity |= math.isinf(value)
        if math.isfinite(value):
            self._lowest = min(self._lowest, value)
        return max(value, self._lowest)

    def gradient(self, z: Floats) -> Floats:
        self.used += 1
        gradient = self.problem.evaluate(z.clip(0, 1))[1]
        finite = np.isfinite(gradient)
        if finite.all():
            return gradient
        self.met_infinity = True
        steepest = 2 * float(np.abs(gradient[finite]).max(initial=0)) or 1.0
        return gradient.clip(-steepest, steepest)

    def answers(self, points: Floats) -> Floats:
        answer = self.gradient if self.feedback == "gradient" else self.value
        return np.array([answer(point) for point in points])

    def advantage(self, rival: Floats, holder: Floats, rng: np.random.Generator) -> float:
        """An unbiased estimate of f(rival) − f(holder), from two queries."""
        if self.feedback != "gradient":
            return self.value(rival) - self.value(holder)
        way, share = rival - holder, rng.random()
        return float((self.gradient(holder + share * way) + self.gradient(rival - share * way)) @ way) / 2


def solve_by_queries(run: Run, max_queries: int | None, method: str) -> Estimate:
    """Learn from most of the queries, choose among a few finalists, and score the winner with fresh ones.

    `run.x`, if there is one, is the start and a finalist. One finalist is always the uniformly drawn action
    that the guarantee speaks of, so the guarantee holds for the winner too. The paper's method returns that
    action itself when answers are noisy. A time limit or Ctrl-C ends the learning, and voids the guarantee.
    """
    problem, oracle = run.problem, _Oracle(run.problem)
    budget = max_queries or DEFAULT_QUERIES
    current = [] if run.x is None else [problem.domain.to_unit(run.x)]
    if oracle.is_noisy:
        has_values = getattr(problem.objective, "has_values", True)
        scoring = min(budget, max(2, int(_SCORING_SHARE * budget))) if has_values else 0
        choosing = 0 if method == "paper" else int(_CHOOSING_SHARE * budget)
    else:
        scoring, choosing = min(budget, 3 + len(current)), 0
    learning = budget - scoring - choosing if problem.region.hull_dim else 0

    learner = _learner(run, oracle.feedback, learning, method)
    snapshots, status = _learn(run, learner, oracle, learning)
    average = np.mean(snapshots[len(snapshots) // 2 :], axis=0)
    drawn = learner.recommend()

    interval = None
    notes: tuple[str, ...] = ()
    if oracle.is_noisy:
        if status == "interrupted":
            scoring, choosing = min(scoring, 2), 0
        finalists = [average, snapshots[-1], *current, drawn]
        z = drawn if method == "paper" else _winner(run, oracle, finalists, choosing)
        value, interval, notes = _score(run, oracle, z, scoring)
    else:
        finalists = [*current, snapshots[-1], average, drawn][:scoring]
        value, z = max(((oracle.true_value(z), z) for z in finalists), key=lambda scored: scored[0])
    if status == "query limit" and time.perf_counter() >= run.deadline:
        status = "time limit"
    holds = status == "query limit" and learner.rounds > 0 and not oracle.met_infinity
    guarantee = learner.guarantee if holds else None
    return Estimate(problem.domain.from_unit(z), value, interval, guarantee, notes, oracle.used, status)


def _learner(run: Run, feedback: Feedback, queries: int, method: str) -> OnlineToBatch:
    rounds = max(1, queries // 2 if feedback == "exact-value" else queries)
    setting = Setting(feedback, run.problem.properties, horizon=rounds, seed=int(run.rng.integers(2**63)))
    online = build(run.problem.domain, method, setting, current=run.x)
    learner = OnlineToBatch(online.composition, seed=setting.seed)
    learner.guarantee = online.guarantee and learner.guarantee
    return learner


def _learn(run: Run, learner: OnlineToBatch, oracle: _Oracle, queries: int) -> tuple[list[Floats], _Status]:
    """Evenly spaced recommendations of the online learner, the last one final, and why it stopped."""
    began = time.perf_counter()
    deadline = began + _LEARNING_TIME * (run.deadline - began)
    snapshots: list[Floats] = []
    spacing = 1
    status: _Status = "query limit"
    try:
        while oracle.used + learner.query_count <= queries and learner.rounds < queries:
            if time.perf_counter() >= deadline:
                status = "time limit"
                break
            _, points, ticket = learner.ask()
            learner.tell(ticket, oracle.answers(points))
            if learner.rounds % spacing == 0:
                snapshots.append(learner.inner.recommend())
            if len(snapshots) == 2 * _SNAPSHOTS:
                snapshots, spacing = snapshots[1::2], 2 * spacing
    except KeyboardInterrupt:
        status = "interrupted"
    return [*snapshots, learner.inner.recommend()], status


def _winner(run: Run, oracle: _Oracle, finalists: list[Floats], queries: int) -> Floats:
    """The first finalist, unless a later one is better by two standard errors."""
    holder, *rivals = finalists
    for rival in rivals:
        trials = range(queries // (2 * len(rivals)))
        leads = [
            oracle.advantage(rival, holder, run.rng) for _ in trials if time.perf_counter() < run.deadline
        ]
        if len(leads) > 1 and np.mean(leads) > 2 * _standard_error(leads):
            holder = rival
    return holder


def _score(
    run: Run, oracle: _Oracle, z: Floats, queries: int
) -> tuple[float, tuple[float, float] | None, tuple[str, ...]]:
    """The mean of fresh values at z, Student's interval for it, and the note that says so."""
    uncertified = "Noisy answers give no certificate."
    if not queries:
        return math.nan, None, (f"{uncertified} Gradients alone do not tell the value.",)
    values = [oracle.true_value(z)]
    while len(values) < queries and (len(values) < 2 or time.perf_counter() < run.deadline):
        values.append(oracle.true_value(z))
    mean = float(np.mean(values))
    if len(values) < 2 or math.isinf(mean):
        return mean, None, (f"{uncertified} The value is one noisy answer.",)
    reach = float(stdtrit(len(values) - 1, (1 + _LEVEL) / 2)) * _standard_error(values)
    note = (
        f"{uncertified} The value is the mean of {len(values):,} fresh answers at this plan, "
        f"and the interval is its {_LEVEL:.0%} confidence interval."
    )
    return mean, (mean - reach, mean + reach), (note,)


def _standard_error(samples: list[float]) -> float:
    return float(np.std(samples, ddof=1)) / math.sqrt(len(samples))
