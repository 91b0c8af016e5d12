"""The user's own function of a set."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from drmax.arrays import Floats, as_count, as_names, as_number
from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.objectives.base import Objective, Tangent
from drmax.theory.properties import Properties

MAX_EXACT_ITEMS = 12


class SetFunction(Objective):
    """The multilinear extension f(x) = E F(S), where S holds each item i with probability x_i.

    It is exact at sets, so `integer=True` needs no sampling. Elsewhere it is exact up to 12 items, from a table
    of all sets, and an unbiased estimate beyond. Nothing is assumed that is not declared.

    Args:
        function: F. It takes a frozenset of the items' names, or of their positions if they have none.
        dim: The number of items, unless `names` says it.
        monotone, submodular, nonnegative: What holds for F.
        samples: The sets drawn for one estimate. A gradient takes `dim + 1` calls for each.
        names: The items' names.
        seed: Fixes the draws of `value` and `gradient`; `maximize` uses its own seed.

    >>> SetFunction(lambda chosen: min(len(chosen), 1), dim=2).value([0.5, 0.5])
    0.75
    """

    defined_on = (0.0, 1.0)
    exact_at_whole_numbers = True

    def __init__(
        self,
        function: Callable[[frozenset[Any]], Any],
        *,
        dim: int | None = None,
        monotone: bool | None = None,
        submodular: bool | None = None,
        nonnegative: bool | None = None,
        samples: int = 1,
        names: Iterable[Any] | None = None,
        seed: int = 0,
    ) -> None:
        if not callable(function):
            raise InputError(f"function must take a set and return a number, not be {function!r:.80}")
        items = None if names is None else list(names)
        self.dim = as_count(len(items) if items and dim is None else dim, "dim")
        self.names = None if items is None else as_names(items, size=self.dim)
        self._function, self._items = function, items or range(self.dim)
        self._samples = as_count(samples, "samples")
        self._rng = np.random.default_rng(as_count(seed, "seed", least=0))
        self.feedback = "exact" if self.dim <= MAX_EXACT_ITEMS else "gradient"
        self._table: list[Floats] = []  # filled on first use, and shared with prepared copies
        self._before_query: Callable[[], None] = lambda: None
        self._declared = Properties(
            monotone=bool(monotone),
            dr_submodular=bool(submodular),
            floor=0.0 if nonnegative else -math.inf,
            multilinear=True,
        )

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return self._declared

    def prepared(self, domain: Domain, rng: np.random.Generator, seconds: float = math.inf) -> Self:
        seeded = copy.copy(self)
        seeded._rng = rng.spawn(1)[0]
        return seeded

    def watched(self, before_query: Callable[[], None]) -> Self:
        watched = copy.copy(self)
        watched._before_query = before_query
        return watched

    def evaluate_value(self, x: Floats) -> float:
        if self.feedback == "exact" and (self._table or not _is_set(x)):
            return self.evaluate(x)[0]
        return float(np.mean([self._worth(chosen) for chosen in self._draw(x)]))

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        if self.feedback == "exact":
            return self._from_table(x)
        drawn = self._draw(x)
        value, gradient = 0.0, np.zeros(self.dim)
        for chosen in drawn:
            worth = self._worth(chosen)
            value += worth
            for i, item in enumerate(self._items):
                change = self._worth(chosen ^ {item}) - worth
                gradient[i] += -change if item in chosen else change
        return value / len(drawn), gradient / len(drawn)

    def tangent(self, x: Floats) -> Tangent | None:
        return Tangent(x, *self.evaluate(x)) if self.feedback == "exact" or _is_set(x) else None

    def _draw(self, x: Floats) -> list[frozenset[Any]]:
        masks = [x] if _is_set(x) else self._rng.random((self._samples, self.dim)) < x
        return [self._subset(mask) for mask in masks]

    def _subset(self, mask: Any) -> frozenset[Any]:
        return frozenset(self._items[i] for i in np.flatnonzero(mask).tolist())

    def _worth(self, chosen: frozenset[Any]) -> float:
        self._before_query()
        answer = self._function(chosen)
        if isinstance(answer, float | int) and math.isfinite(answer):
            return float(answer)
        return as_number(answer, f"the function's value at {set(chosen)!r:.80}")

    def _from_table(self, x: Floats) -> tuple[float, Floats]:
        if not self._table:
            self._table.append(
                np.array([self._worth(self._subset(mask)) for mask in np.ndindex(*[2] * self.dim)])
            )
        # Row 0 averages the items out one by one; row i + 1 takes a difference at item i instead.
        rows = self._table[0][None]
        for chance in x:
            without, within = np.split(rows, 2, axis=1)
            rows = np.vstack([(1 - chance) * without + chance * within, within[0] - without[0]])
        return float(rows[0, 0]), rows[1:, 0].copy()


def _is_set(x: Floats) -> bool:
    return not (x % 1).any()
