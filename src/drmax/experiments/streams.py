"""Where each round's reward function comes from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, repeat
from typing import Any

import numpy as np

from drmax.arrays import Floats, as_count
from drmax.errors import InputError
from drmax.objectives.base import Objective


class Stream(ABC):
    """A sequence of objectives. It keeps no state, so one stream serves many runs.

    A run is cheapest when the same objects come back. An objective must not change once it has been yielded.
    """

    memory = 0  # how many of the latest actions it may see
    length: int | None = None  # the number of rounds that it has, if they are limited

    @abstractmethod
    def objectives(
        self, rounds: int, rng: np.random.Generator, past: Sequence[Floats]
    ) -> Iterator[Objective]:
        """Yield one objective a round. Meanwhile `past` holds the last `memory` actions, oldest first."""

    def fitted(self, fit: Callable[[Objective], Objective]) -> "Stream":
        """For a stream that evaluates its objectives itself: `fit` puts their coordinates in the actions' order."""
        return self


class Fixed(Stream):
    """The same objective in every round."""

    def __init__(self, objective: Objective) -> None:
        [self.objective] = _as_objectives([objective])

    def objectives(
        self, rounds: int, rng: np.random.Generator, past: Sequence[Floats]
    ) -> Iterator[Objective]:
        return repeat(self.objective)


class Random(Stream):
    """Independent objectives: uniform draws from a list, or the results of `source(rng)`."""

    def __init__(self, source: Iterable[Objective] | Callable[[np.random.Generator], Objective]) -> None:
        self.source = source if callable(source) else _as_objectives(source)

    def objectives(
        self, rounds: int, rng: np.random.Generator, past: Sequence[Floats]
    ) -> Iterator[Objective]:
        source = self.source
        while True:
            if callable(source):
                yield source(rng)
            else:
                yield from (source[drawn] for drawn in rng.integers(len(source), size=256).tolist())


class Switching(Stream):
    """The objectives in turn, over and over, for `every` rounds each, or for equal shares of the run."""

    def __init__(self, objectives: Iterable[Objective], every: int | None = None) -> None:
        self.phases = _as_objectives(objectives)
        self.every = None if every is None else as_count(every, "every")

    def objectives(
        self, rounds: int, rng: np.random.Generator, past: Sequence[Floats]
    ) -> Iterator[Objective]:
        phases, every = self.phases, self.every
        if every is None:
            return (phases[t * len(phases) // rounds] for t in range(rounds))
        return (phases[t // every % len(phases)] for t in count())


class Drifting(Switching):
    """(1−w)·start + w·end, with w rising from 0 to 1 over the run in `steps` equal steps."""

    def __init__(self, start: Objective, end: Objective, steps: int = 100) -> None:
        from drmax.objectives.algebra import Sum

        ends = _as_objectives([start, end])
        shares = np.linspace(0, 1, as_count(steps, "steps", most=10**6) + 1)[1:-1]
        super().__init__([start, *(Sum(ends, [1 - share, share]) for share in shares), end])


class Replay(Stream):
    """Recorded objectives, one a round. An iterator is read as the run goes, and serves one run only."""

    def __init__(self, objectives: Iterable[Objective]) -> None:
        self.recorded = objectives if isinstance(objectives, Iterator) else _as_objectives(objectives)
        self.length = len(self.recorded) if isinstance(self.recorded, list) else None

    def objectives(
        self, rounds: int, rng: np.random.Generator, past: Sequence[Floats]
    ) -> Iterator[Objective]:
        return iter(self.recorded)


class Adversary(Stream):
    """An opponent that sees the last `memory` actions. No converter's guarantee holds against it.

    Given a list, it picks the objective that is worst for those actions. Given a function, it plays
    `react(past, rng)`, where `past` is empty in the first round.
    """

    def __init__(
        self,
        react: Iterable[Objective] | Callable[[Sequence[Floats], np.random.Generator], Objective],
        memory: int = 1,
    ) -> None:
        self.react = react if callable(react) else _as_objectives(react)
        self.memory = as_count(memory, "memory")

    def objectives(
        self, rounds: int, rng: np.random.Generator, past: Sequence[Floats]
    ) -> Iterator[Objective]:
        react = self.react
        while True:
            if callable(react):
                yield react(past, rng)
            else:
                yield min(react, key=lambda objective: sum(map(objective.evaluate_value, past)))

    def fitted(self, fit: Callable[[Objective], Objective]) -> Stream:
        return self if callable(self.react) else Adversary(map(fit, self.react), self.memory)


def as_stream(stream: Any) -> Stream:
    """A stream, also from one objective or from a sequence of them."""
    if isinstance(stream, Stream):
        return stream
    return Fixed(stream) if isinstance(stream, Objective) else Replay(stream)


def require_objective(objective: object) -> None:
    if not isinstance(objective, Objective):
        raise InputError(f"a stream holds objectives (see drmax.objectives), not {type(objective).__name__}")


def _as_objectives(objectives: Any) -> list[Objective]:
    listed = list(objectives) if isinstance(objectives, Iterable) else [objectives]
    if not listed:
        raise InputError("a stream needs at least one objective")
    for objective in listed:
        require_objective(objective)
    return listed
