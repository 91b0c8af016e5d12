"""What a simulation earned, and how that compares with hindsight."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from drmax.arrays import Floats, Ints, as_number
from drmax.domains.base import Domain
from drmax.errors import InputError, unknown
from drmax.experiments.hindsight import Optimum, optimum
from drmax.objectives.base import Objective
from drmax.theory.guarantee import Guarantee

MAX_OBJECTIVES = 1024  # distinct ones that a run without history remembers

_WINDOWS = (2, 4, 8)  # adaptive regret also tries the best plan of each half, quarter and eighth
_REFINEMENTS = 5


@dataclass(frozen=True)
class Regret:
    """α·(what hindsight earns) − (what the learner earned). The true α-regret lies in [found, bound].

    Attributes:
        kind: "static", "adaptive" or "dynamic".
        ratio: α.
        found: The α-regret against the best comparator that was found.
        bound: The α-regret against a certified bound on every comparator; infinite if there is none.
        reward: What the learner earned on `interval`.
        best: What the comparator that was found earns there.
        interval: The rounds compared, as the start and stop of a slice.
        point: The comparator's plan, unless it moves.
        path_length: How far the comparator moves, in the user's units.
    """

    kind: str
    ratio: float
    found: float
    bound: float
    reward: float
    best: float
    interval: tuple[int, int]
    point: Floats | None = field(default=None, repr=False)
    path_length: float = 0.0

    def __str__(self) -> str:
        return (
            f"{self.kind.capitalize()} {self.ratio:.4g}-regret: {self.found:.6g} against the best found, "
            f"at most {self.bound:.6g}. On rounds {self.interval[0] + 1:,} to {self.interval[1]:,} "
            f"the learner earned {self.reward:.6g} and the comparator {self.best:.6g}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """The record of `drmax.simulate`. Comparators are found by `drmax.maximize`, when first asked for.

    Attributes:
        total_reward: The sum of the noise-free rewards.
        oracle_calls: How many "gradient" and "value" queries the learner made, and how many calls of the
            set's "projection", "separation" and "linear" oracles.
        objectives: The distinct objectives of the run.
        counts: In how many rounds each of them came up.
        rewards: Each round's reward, with history.
        schedule: Each round's position in `objectives`, with history.
        actions: Each round's action, if they were kept.
    """

    domain: Domain
    guarantee: Guarantee | None
    rounds: int
    total_reward: float
    oracle_calls: dict[str, int]
    seconds: float
    objectives: list[Objective]
    counts: Ints
    rewards: Floats | None
    schedule: Ints | None
    actions: Floats | None

    @property
    def mean_reward(self) -> float:
        return self.total_reward / self.rounds

    def regret(self, kind: str = "static", ratio: float | None = None) -> Regret:
        """The α-regret, where α is `ratio`: by default that of the learner's guarantee, or else 1.

        "static" compares with one plan on all rounds, "adaptive" with one plan on the worst interval, and
        "dynamic" with each round's own best plan. The last two solve every distinct objective.
        """
        kinds = {"static": self._static, "adaptive": self._adaptive, "dynamic": self._dynamic}
        if kind not in kinds:
            raise unknown("kind of regret", kind, kinds)
        return kinds[kind](self._ratio(ratio))

    def regret_curve(self, ratio: float | None = None, against: Any = None) -> Floats:
        """The α-regret after each round against one plan: by default the best one for the whole run."""
        rewards, _ = self._history()
        plan = self.best_fixed.x if against is None else self.domain.vector(against, "against")
        return np.cumsum(self._ratio(ratio) * self._earnings(plan) - rewards)

    def total_objective(self) -> Objective:
        """The sum of all rounds' objectives."""
        return self._summed(self.counts)

    @cached_property
    def best_fixed(self) -> Optimum:
        """The best fixed plan in hindsight, with its total reward."""
        return self._solve(self.counts)

    @cached_property
    def path_length(self) -> float:
        """How far each round's own best plan moves over the run, in the user's units."""
        _, schedule = self._history()
        changes = np.column_stack([schedule[:-1], schedule[1:]])[np.diff(schedule) != 0]
        moves, times = np.unique(changes, axis=0, return_counts=True)
        return float(times @ [np.linalg.norm(self._optima[a].x - self._optima[b].x) for a, b in moves])

    def __repr__(self) -> str:
        return f"Trace(rounds={self.rounds}, mean_reward={self.mean_reward:.6g}, seconds={self.seconds:.3g})"

    def _static(self, ratio: float) -> Regret:
        best, reward = self.best_fixed, self.total_reward
        found, bound = ratio * best.value - reward, ratio * best.upper_bound - reward
        return Regret("static", ratio, found, bound, reward, best.value, (0, self.rounds), best.x.copy())

    def _dynamic(self, ratio: float) -> Regret:
        path_length, reward = self.path_length, self.total_reward
        best = float(self.counts @ [own.value for own in self._optima])
        most = float(self.counts @ [own.upper_bound for own in self._optima])
        found, bound = ratio * best - reward, ratio * most - reward
        return Regret("dynamic", ratio, found, bound, reward, best, (0, self.rounds), None, path_length)

    def _adaptive(self, ratio: float) -> Regret:
        """For a given plan the worst interval is exact; plans and intervals are improved in turn."""
        rewards, schedule = self._history()

        def worst(plan: Floats) -> tuple[float, int, int]:
            return _largest_run(ratio * self._earnings(plan) - rewards)

        def best_on(start: int, stop: int) -> Floats:
            return self._solve(np.bincount(schedule[start:stop], minlength=len(self.objectives))).x

        plans = [self.best_fixed.x]
        if len(self.objectives) > 1:
            cuts = (np.unique(np.linspace(0, self.rounds, parts + 1).astype(int)) for parts in _WINDOWS)
            plans += [best_on(start, stop) for edges in cuts for start, stop in pairwise(edges)]
            plans += [own.x for own in self._optima[:: 1 + len(self.objectives) // 16]]
        plan = max(plans, key=worst)
        found, start, stop = worst(plan)
        for _ in range(_REFINEMENTS):
            rival = best_on(start, stop)
            if (outcome := worst(rival))[0] <= found:
                break
            plan, (found, start, stop) = rival, outcome
        # No plan earns more on an interval than the sum of its rounds' own bounds.
        bounds = np.array([own.upper_bound for own in self._optima])
        bound = _largest_run(ratio * bounds[schedule] - rewards)[0] if np.isfinite(bounds).all() else np.inf
        reward, best = float(rewards[start:stop].sum()), float(self._earnings(plan)[start:stop].sum())
        return Regret("adaptive", ratio, found, bound, reward, best, (start, stop), plan.copy())

    @cached_property
    def _optima(self) -> list[Optimum]:
        return [optimum(objective, self.domain) for objective in self.objectives]

    def _solve(self, counts: Ints) -> Optimum:
        if np.count_nonzero(counts) == 1:  # a lone objective keeps the tightest bound of its family
            alone, times = optimum(self.objectives[counts.argmax()], self.domain), int(counts.max())
            return Optimum(alone.x, times * alone.value, times * alone.upper_bound)
        return optimum(self._summed(counts), self.domain)

    def _summed(self, counts: Ints) -> Objective:
        from drmax.objectives.algebra import Sum

        if not self.objectives:
            raise InputError(
                f"regret over more than {MAX_OBJECTIVES:,} distinct objectives needs history=True"
            )
        used = np.flatnonzero(counts)
        return Sum([self.objectives[position] for position in used], counts[used].tolist())

    def _earnings(self, plan: Floats) -> Floats:
        """What a plan would have earned in each round."""
        return np.array([objective.evaluate_value(plan) for objective in self.objectives])[self._history()[1]]

    def _history(self) -> tuple[Floats, Ints]:
        if self.rewards is None or self.schedule is None:
            raise InputError("this needs each round's reward: simulate with history=True")
        return self.rewards, self.schedule

    def _ratio(self, ratio: float | None) -> float:
        if ratio is None:
            return self.guarantee.ratio if self.guarantee else 1.0
        return as_number(ratio, "ratio", least=np.finfo(float).eps.item(), most=1)


def _largest_run(terms: Floats) -> tuple[float, int, int]:
    """The largest sum of a non-empty slice, with its start and stop."""
    sums = np.concatenate([[0.0], np.cumsum(terms)])
    stop = int(np.argmax(sums[1:] - np.minimum.accumulate(sums[:-1]))) + 1
    start = int(np.argmin(sums[:stop]))
    return float(sums[stop] - sums[start]), start, stop
