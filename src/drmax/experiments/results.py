"""What an experiment found, as tidy tables."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from drmax.arrays import Floats
from drmax.experiments.runs import Record, Task, checkpoints
from drmax.files.output import csv_text, write_file

Key = TypeVar("Key", bound=Hashable)

_LABELS = ("problem", "learner", "feedback", "horizon", "seed")
_MEASURES = (
    *("reward", "best", "upper_bound", "regret", "dynamic_regret"),
    *("ratio", "alpha_regret", "exponent"),
    *("queries", "projection_calls", "separation_calls", "linear_calls", "seconds"),
)
_CURVES = ("reward", "best", "least", "moving")


@dataclass(frozen=True)
class Outcome:
    """One run: where it belongs, and its record together with that of its stream's hindsight."""

    problem: str
    learner: str
    feedback: str | None
    horizon: int
    seed: int
    record: Record

    @classmethod
    def of(cls, task: Task, hindsight: Record, record: Record) -> "Outcome":
        assert task.contender is not None
        feedback = record.get("feedback", task.contender.feedback)
        return cls(
            task.arena.name, task.contender.name, feedback, task.horizon, task.seed, hindsight | record
        )

    @property
    def error(self) -> str | None:
        return self.record.get("error")

    def curve(self, name: str) -> Floats:
        """The total up to each checkpoint; NaN where it is not known."""
        return np.array(self.record.get(name, [math.nan] * len(checkpoints(self.horizon))))

    def row(self) -> dict[str, Any]:
        labels = {name: getattr(self, name) for name in _LABELS}
        if self.error:
            return {**labels, **dict.fromkeys(_MEASURES), "error": self.error}
        record = self.record
        reward, best, ratio = record["reward"][-1], record["best"][-1], record["ratio"]
        measures = record | {
            "reward": reward,
            "best": best,
            "regret": best - reward,
            "dynamic_regret": record["moving"][-1] - reward if "moving" in record else None,
            "alpha_regret": ratio and ratio * best - reward,
        }
        return {**labels, **{name: measures[name] for name in _MEASURES}, "error": None}


def grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], Key]) -> dict[Key, list[Outcome]]:
    """The outcomes by key, in order of first appearance."""
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return dict(groups)


def mean_and_error(samples: Any) -> tuple[Any, Any]:
    """The mean over seeds, along the first axis, and its standard error, which is NaN for one seed."""
    values = np.array(samples, float)
    with np.errstate(invalid="ignore"):
        spread = values.std(axis=0, ddof=1) if len(values) > 1 else np.full(values.shape[1:], math.nan)
        return values.mean(axis=0), spread / math.sqrt(len(values))


def fitted_slope(horizons: Sequence[int], regrets: Sequence[float]) -> float | None:
    """The exponent of the power law that fits best, if there are several horizons and regret is positive."""
    if len(horizons) < 2 or not all(0 < regret < math.inf for regret in regrets):
        return None
    return round(float(np.polyfit(np.log(horizons), np.log(regrets), 1)[0]), 6) or 0.0


@dataclass(frozen=True, repr=False)
class Results:
    """The outcome of `run_experiment`. `pandas.DataFrame(results.rows)` makes a frame of it.

    Attributes:
        outcomes: Every run, failed ones too.
        reused: How many of them were on record already.
    """

    outcomes: list[Outcome]
    reused: int = 0

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One row a run. `regret` is `best` − `reward`, with no factor α, so that all learners share a scale."""
        return [outcome.row() for outcome in self.outcomes]

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.error]

    @property
    def successes(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.error]

    def summary(self) -> list[dict[str, Any]]:
        """One row a learner and problem: the mean regret at the longest horizon, and its growth."""
        rows = []
        for runs in grouped(self.successes, lambda run: (run.problem, run.feedback, run.learner)).values():
            by_horizon = grouped(runs, lambda run: run.horizon)
            regrets = {T: [run.row()["regret"] for run in seeds] for T, seeds in by_horizon.items()}
            last = by_horizon[max(by_horizon)][0]
            mean, error = mean_and_error(regrets[last.horizon])
            rows.append(
                {name: getattr(last, name) for name in _LABELS[:4]}
                | {
                    "seeds": len(regrets[last.horizon]),
                    "regret": float(mean),
                    "standard_error": float(error),
                    "slope": fitted_slope(list(regrets), [np.mean(seeds) for seeds in regrets.values()]),
                    "exponent": last.record["exponent"],
                }
            )
        return rows

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write results.csv, curves.csv and the tracebacks in failures.txt into an existing folder."""
        folder, rows = Path(folder), self.rows
        write_file(folder / "results.csv", csv_text(list(rows[0]), (row.values() for row in rows)))
        points = (
            (*(getattr(run, name) for name in _LABELS), *point)
            for run in self.successes
            for point in zip(
                checkpoints(run.horizon), *(run.curve(name).tolist() for name in _CURVES), strict=True
            )
        )
        write_file(folder / "curves.csv", csv_text((*_LABELS, "round", *_CURVES), points))
        reports = (
            f"{run.learner} on {run.problem}, horizon {run.horizon}, seed {run.seed}\n{run.record['traceback']}\n"
            for run in self.failures
        )
        write_file(folder / "failures.txt", "".join(reports))

    def plot(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Draw each problem's figures into an existing folder, and return their paths. It needs matplotlib."""
        from drmax.experiments.figures import draw_figures

        return draw_figures(self.successes, Path(folder))

    def __repr__(self) -> str:
        return f"Results({len(self.outcomes):,} runs, {len(self.failures):,} failed, {self.reused:,} reused)"
