"""Offline solves that run an online learner against one f: for noisy answers, and for the paper's method."""

import math
import time
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from drmax.api.planner import build
from drmax.arrays import Floats
from drmax.kernels import dot
from drmax.online.base import Feedback
from drmax.online.batch import OnlineToBatch
from drmax.online.perturbed import PerturbedAscent
from drmax.online.setting import Setting
from drmax.solvers.problem import Problem
from drmax.solvers.run import OutOfTime, Run
from drmax.theory.guarantee import Guarantee

DEFAULT_QUERIES = 10_000
_SCORING_SHARE = 0.05  # of the queries, for the value of the answer
_CHOOSING_SHARE = 0.05  # of the queries, for choosing among the finalists
_LEARNING_TIME = 0.88  # of the time limit
_SNAPSHOTS = 64  # of the learner's recommendation, whose later half is averaged
_MOST_FINALISTS = 4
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
    status: _Status


class _Search(NamedTuple):
    finalists: list[Floats]  # the one that the guarantee speaks of is last
    guarantee: Guarantee | None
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
        return dot(self.gradient(holder + share * way) + self.gradient(rival - share * way), way) / 2


def solve_by_queries(run: Run, max_queries: int | None, method: str) -> Estimate:
    """Learn from most of the queries, choose among a few finalists, and score the winner with fresh ones.

    `run.x`, if there is one, is the start and a finalist. Another finalist is the uniformly drawn action that
    the guarantee speaks of, so the guarantee holds for the winner too. With noisy answers only "auto" chooses:
    a named method returns its own point. A time limit or Ctrl-C ends the learning, and voids the guarantee.
    """
    problem, oracle = run.problem, _Oracle(run.problem)
    budget = max_queries or DEFAULT_QUERIES
    if oracle.is_noisy:
        has_values = problem.objective.has_values
        scoring = min(budget, max(2, int(_SCORING_SHARE * budget))) if has_values else 0
        choosing = int(_CHOOSING_SHARE * budget) if method == "auto" else 0
    else:
        scoring, choosing = min(budget, _MOST_FINALISTS), 0
    began = time.perf_counter()
    learning = Run(problem, run.rng, began + _LEARNING_TIME * (run.deadline - began))
    search = _by_learner if method in ("auto", "paper") else _by_baseline
    finalists, guarantee, status = search(learning, oracle, budget - scoring - choosing, method, run.x)

    interval = None
    notes: tuple[str, ...] = ()
    if oracle.is_noisy:
        if status == "interrupted":
            scoring, choosing = min(scoring, 2), 0
        z = _winner(run, oracle, finalists, choosing) if method == "auto" else finalists[-1]
        value, interval, notes = _score(run, oracle, z, scoring)
    else:
        # Backwards, so that the drawn action and the current plan are scored on the smallest budget.
        scored = [(oracle.true_value(z), z) for z in reversed(finalists[-scoring:])]
        value, z = max(scored, key=lambda pair: pair[0])
    if status == "query limit" and time.perf_counter() >= run.deadline:
        status = "time limit"
    if status != "query limit" or oracle.met_infinity:
        guarantee = None
    return Estimate(problem.domain.from_unit(z), value, interval, guarantee, notes, status)


def _by_learner(run: Run, oracle: _Oracle, queries: int, method: str, current: Floats | None) -> _Search:
    """The finalists: the mean of the later recommendations, the last, the current plan, the drawn action."""
    region, known = run.problem.region, run.problem.properties
    seed = int(run.rng.integers(2**63))
    if not region.hull_dim:
        queries = min(queries, 2)
    # The default fits one curve a coordinate to values, which cannot show the way off a saddle.
    may_have_saddles = not (known.monotone or known.concave)
    polishes = method == "auto" and oracle.feedback == "value" and may_have_saddles and region.can_project
    share = queries // 2 if polishes else queries
    rounds = max(1, share // 2 if oracle.feedback == "exact-value" else share)
    setting = Setting(oracle.feedback, known, horizon=rounds, seed=seed)
    online = build(run.problem.domain, method, setting, current=current)
    learner = OnlineToBatch(online.composition, seed=seed)
    average, last, status = _learn(run, learner, oracle, share)
    given = [] if current is None else [run.problem.domain.to_unit(current)]
    if not learner.rounds:
        return _Search([average, *given], None, status)
    if polishes and status == "query limit":
        polisher = OnlineToBatch(PerturbedAscent(region, seed=seed))
        polisher.start_at(average)
        last, _, status = _learn(run, polisher, oracle, queries)
    finalists = [average, last, *given, learner.recommend()]
    return _Search(finalists, online.guarantee and learner.guarantee, status)


def _by_baseline(run: Run, oracle: _Oracle, queries: int, method: str, current: Floats | None) -> _Search:
    from drmax.baselines.offline import solve_baseline

    guarantee = None
    status: _Status = "query limit"
    try:
        guarantee = solve_baseline(run, method, queries)
    except (OutOfTime, KeyboardInterrupt) as stop:
        status = "time limit" if isinstance(stop, OutOfTime) else "interrupted"
        if run.x is None:
            raise
    assert run.x is not None
    return _Search([run.problem.domain.to_unit(run.x)], guarantee, status)


def _learn(run: Run, learner: OnlineToBatch, oracle: _Oracle, queries: int) -> tuple[Floats, Floats, _Status]:
    """Play until so many queries are used: the mean of the later recommendations, the last, and the status."""
    snapshots: list[Floats] = []
    spacing = 1
    status: _Status = "query limit"
    try:
        while max(oracle.used, learner.rounds) + learner.query_count <= queries:
            run.check_time()
            _, points, ticket = learner.ask()
            learner.tell(ticket, oracle.answers(points))
            if learner.rounds % spacing == 0:
                snapshots.append(learner.inner.recommend())
            if len(snapshots) == 2 * _SNAPSHOTS:
                snapshots, spacing = snapshots[1::2], 2 * spacing
    except OutOfTime:
        status = "time limit"
    except KeyboardInterrupt:
        status = "interrupted"
    snapshots.append(learner.inner.recommend())
    return np.mean(snapshots[len(snapshots) // 2 :], axis=0), snapshots[-1], status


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
