"""One run of an experiment, and the record that it leaves."""

import traceback
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, TypeAlias

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

import drmax
from drmax.api.front import OnlineLearner
from drmax.arrays import Floats, Ints
from drmax.domains.region import Region
from drmax.experiments.counting import SET_ORACLES
from drmax.experiments.design import Arena, Contender
from drmax.experiments.factories import source_of
from drmax.experiments.hindsight import optimum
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
    return str(joblib.hash(source_of([drmax])))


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
        play = partial(simulate, stream=scenario.stream, rounds=self.horizon, seed=self.seed, progress=False)
        if self.contender is None:
            return self._hindsight(play(OnlineLearner(scenario.domain, _Idle(scenario.domain.region))))
        learner = self.contender.build(scenario, self.horizon, self.seed)
        trace = play(learner, noise=self.arena.entry.blur(), delay=self.arena.entry.delay)
        promise, calls = learner.guarantee, trace.oracle_calls
        record = {
            "feedback": self.contender.feedback or learner.feedback,
            "ratio": promise and promise.ratio,
            "exponent": promise and promise.exponent,
            "queries": calls["gradient"] + calls["value"],
            **{f"{oracle}_calls": calls[oracle] for oracle in SET_ORACLES},
            "seconds": trace.seconds,
            "reward": self._totals(trace.rewards),
        }
        # A stream that reacts to the learner is its own, and so is the hindsight.
        return record | self._hindsight(trace) if as_stream(scenario.stream).memory else record

    def _hindsight(self, trace: Trace) -> Record:
        domain, options = trace.domain, self.arena.entry.comparator.model_dump()

        def totals(values: list[float]) -> list[float]:
            return self._totals(np.array(values)[trace.schedule])

        best = optimum(trace.total_objective(), domain, **options)
        least = domain.from_unit(domain.region.anchor)
        record: Record = {
            "comparator": options["method"],
            "upper_bound": best.upper_bound,
            "best": totals([f.evaluate_value(best.x) for f in trace.objectives]),
            "least": totals([f.evaluate_value(least) for f in trace.objectives]),
        }
        if self.arena.entry.tracking:
            record["moving"] = totals([optimum(f, domain, **options).value for f in trace.objectives])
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
