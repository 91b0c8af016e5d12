"""One run of an experiment, and the record that it leaves."""

import traceback
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeAlias

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from drmax.api.front import OnlineLearner
from drmax.api.maximize import maximize
from drmax.arrays import Floats, Ints
from drmax.domains.region import Region
from drmax.experiments.design import Arena, Contender
from drmax.experiments.scenarios import Scenario
from drmax.experiments.simulation import simulate
from drmax.experiments.streams import as_stream
from drmax.experiments.trace import Trace
from drmax.online.base import Learner, Proposal

# Plain data. Totals are lists, with the sum of the rounds up to each checkpoint. A failure has only "error".
Record: TypeAlias = dict[str, Any]

CHECKPOINTS = 200


@cache
def _library_fingerprint() -> str:
    """Of the source, because a researcher's own copy changes without a new version number."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return str(joblib.hash([file.read_bytes() for file in files]))


def checkpoints(horizon: int) -> Ints:
    """The rounds after which totals are recorded."""
    return np.unique(np.ceil(np.arange(1, CHECKPOINTS + 1) * horizon / CHECKPOINTS).astype(int))


def failure(error: BaseException) -> Record:
    return {
        "error": f"{type(error).__name__}: {error}",
        "traceback": "".join(traceback.format_exception(error)),
    }


@dataclass(frozen=True)
class Task:
    """One learner on one stream; or, without a learner, the hindsight that all on that stream share."""

    arena: Arena
    contender: Contender | None
    horizon: int
    seed: int

    @cached_property
    def key(self) -> str:
        """It changes whenever the record could."""
        learner = self.contender and self.contender.fingerprint
        key: str = joblib.hash(
            repr((_library_fingerprint(), self.arena.fingerprint, learner, self.horizon, self.seed))
        )
        return key

    def run(self) -> Record:
        try:
            # The number of threads changes the order of sums, and with it the last digits.
            with threadpool_limits(1):
                return self._record(self.arena.scenario(self.seed))
        except (Exception, SystemExit) as error:
            return failure(error)

    def _record(self, scenario: Scenario) -> Record:
        entry = self.arena.entry
        if self.contender is None:
            learner = OnlineLearner(scenario.domain, _Idle(scenario.domain.region))
        else:
            learner = self.contender.build(scenario, self.horizon, self.seed)
        options: dict[str, Any] = {"noise": entry.blur(), "delay": entry.delay} if self.contender else {}
        trace = simulate(learner, scenario.stream, self.horizon, seed=self.seed, progress=False, **options)
        if self.contender is None:
            return self._hindsight(trace)
        promise = learner.guarantee
        record = {
            "feedback": self.contender.feedback or learner.feedback,
            "ratio": promise and promise.ratio,
            "exponent": promise and promise.exponent,
            "queries": sum(trace.oracle_calls.values()),
            "seconds": trace.seconds,
            "reward": self._totals(trace.rewards),
        }
        # A stream that reacts to the learner is its own, and so is the hindsight.
        return record | self._hindsight(trace) if as_stream(scenario.stream).memory else record

    def _hindsight(self, trace: Trace) -> Record:
        domain, options = trace.domain, self.arena.entry.comparator.model_dump()

        def totals(values: list[float]) -> list[float]:
            return self._totals(np.array(values)[trace.schedule])

        best = maximize(trace.total_objective(), domain, **options)
        least = domain.from_unit(domain.region.anchor)
        record: Record = {
            "comparator": options["method"],
            "upper_bound": best.upper_bound,
            "best": totals([f.evaluate_value(best.x) for f in trace.objectives]),
            "least": totals([f.evaluate_value(least) for f in trace.objectives]),
        }
        if self.arena.entry.tracking:
            record["moving"] = totals([maximize(f, domain, **options).value for f in trace.objectives])
        return record

    def _totals(self, per_round: Any) -> list[float]:
        totals: list[float] = np.cumsum(per_round)[checkpoints(self.horizon) - 1].tolist()
        return totals


class _Idle(Learner):
    """Plays one point and asks nothing, to see a stream go by."""

    feedback = "value"

    def __init__(self, region: Region) -> None:
        self.region = region

    def ask(self) -> Proposal:
        return self.region.anchor, np.empty((0, self.region.dim)), None

    def tell(self, ticket: Any, answers: Floats) -> None:
        pass

    def recommend(self) -> Floats:
        return self.region.anchor
