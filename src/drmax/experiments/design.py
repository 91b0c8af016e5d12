"""An experiment, checked and laid out as learners × problems × horizons × seeds."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import joblib
from pydantic import Field

from drmax.api.front import OnlineLearner
from drmax.api.planner import learner
from drmax.baselines.offline import METHODS
from drmax.baselines.recipes import ONLINE_METHODS
from drmax.errors import InputError, unknown
from drmax.experiments.entries import KINDS, OwnLearner, PlannedLearner, ProblemEntry
from drmax.experiments.factories import Factory
from drmax.experiments.scenarios import Scenario
from drmax.experiments.streams import as_stream
from drmax.files.settings import Section, read_toml, validated
from drmax.files.text import located, read_bytes

MAX_RUNS = 1_000_000

Tables = Annotated[list[dict[str, Any]], Field(min_length=1)]


class Document(Section):
    horizons: Annotated[list[Annotated[int, Field(ge=1, le=10**8)]], Field(min_length=1)]
    seeds: Annotated[int, Field(ge=1)] = 5
    problems: Tables
    learners: Tables


@dataclass(frozen=True)
class Arena:
    """A problem of the experiment. Its fingerprint changes with its keys, its files and its code."""

    name: str
    entry: ProblemEntry
    scenario: Callable[[int], Scenario]
    fingerprint: str


@dataclass(frozen=True)
class Contender:
    """A learner of the experiment, built from a scenario, a horizon and a seed."""

    name: str
    feedback: str | None  # None for the user's own, which knows its own
    build: Callable[[Scenario, int, int], OnlineLearner]
    fingerprint: str


@dataclass(frozen=True)
class Design:
    arenas: list[Arena]
    contenders: list[Contender]
    horizons: list[int]
    seeds: int


def read_design(experiment: str | os.PathLike[str] | Mapping[str, Any], data: Path | None) -> Design:
    """Check an experiment file, or the same content as a mapping. Each problem is built once, to check it."""
    if isinstance(experiment, Mapping):
        where, folder, content = "the experiment", Path.cwd(), dict(experiment)
    elif isinstance(experiment, str | os.PathLike):
        path = Path(experiment)
        where, folder, content = str(path), path.absolute().parent, read_toml(path)
    else:
        raise InputError(f"an experiment is a path or a mapping, not {experiment!r:.80}")
    document = validated(Document, content, where)
    horizons = sorted(set(document.horizons))
    contenders = [
        contender
        for number, table in enumerate(document.learners, 1)
        for contender in _contenders(table, f"{where}, learner {number}", folder)
    ]
    with located(where):
        runs = len(contenders) * len(document.problems) * len(horizons) * document.seeds
        if runs > MAX_RUNS:
            raise InputError(f"this makes {runs:,} runs, and the limit is {MAX_RUNS:,}")
        feedbacks = {contender.feedback for contender in contenders}
        for feedback in feedbacks:
            _require_distinct("learners", [c.name for c in contenders if c.feedback in (feedback, None)])
        arenas = [
            _arena(table, f"{where}, problem {number}", folder, data or folder, horizons[-1])
            for number, table in enumerate(document.problems, 1)
        ]
        _require_distinct("problems", [arena.name for arena in arenas])
    return Design(arenas, contenders, horizons, document.seeds)


def _arena(table: dict[str, Any], where: str, folder: Path, data: Path, horizon: int) -> Arena:
    with located(where):
        kind = table.get("kind", "own" if "factory" in table else None)
        if not isinstance(kind, str) or kind not in KINDS:
            raise unknown("kind", kind, KINDS)
        entry = validated(KINDS[kind], {**table, "kind": kind}, where)
        if entry.comparator.method not in (methods := ("auto", "paper", *METHODS)):
            raise unknown("comparator method", entry.comparator.method, methods)
        entry.require_fits(horizon)
        source = entry.source(folder, data.absolute())
        length = as_stream(source.scenario(0).stream).length
        if length is not None and length < horizon:
            raise InputError(f"it has only {length:,} rounds, but a horizon is {horizon:,}")
    keys = entry.model_dump(exclude={"name", "factory", "options"})
    fingerprint = joblib.hash((repr(keys), source.code, [read_bytes(path) for path in source.inputs]))
    return Arena(entry.name or kind, entry, source.scenario, fingerprint)


def _contenders(table: dict[str, Any], where: str, folder: Path) -> Iterator[Contender]:
    with located(where):
        if "factory" in table:
            own = validated(OwnLearner, table, where)
            factory = Factory(own.factory, own.options, folder, ("domain", "horizon", "seed", "properties"))
            yield Contender(own.name, None, _own(factory), factory.fingerprint)
            return
        if isinstance(table.get("feedback"), str):
            table = {**table, "feedback": [table["feedback"]]}
        entry = validated(PlannedLearner, table, where)
        if entry.method not in (methods := ("auto", "paper", *ONLINE_METHODS)):
            raise unknown("method", entry.method, methods)
        for feedback in entry.feedback:
            options = {**entry.model_dump(exclude={"name"}), "feedback": feedback}
            yield Contender(entry.name or entry.method, feedback, _planned(options), repr(options))


def _planned(options: dict[str, Any]) -> Callable[[Scenario, int, int], OnlineLearner]:
    def build(scenario: Scenario, horizon: int, seed: int) -> OnlineLearner:
        return learner(scenario.domain, properties=scenario.properties, horizon=horizon, seed=seed, **options)

    return build


def _own(factory: Factory) -> Callable[[Scenario, int, int], OnlineLearner]:
    def build(scenario: Scenario, horizon: int, seed: int) -> OnlineLearner:
        made = factory(domain=scenario.domain, horizon=horizon, seed=seed, properties=scenario.properties)
        return made if isinstance(made, OnlineLearner) else OnlineLearner(scenario.domain, made)

    return build


def _require_distinct(what: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} {what} are called {name!r}; give each a name of its own")
