"""Moves between exact designs: one run at a time, and Fedorov's exchange."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.objectives.definite import EPSILON, squares
from drmax.objectives.tracker import Tracker

if TYPE_CHECKING:
    from drmax.objectives.design import Design

_FRESH_MOVES = 100
_CHUNK_WORK = 5e7  # multiply-adds between two yields


class DesignTracker(Tracker):
    """Sherman–Morrison updates of M⁻¹. Where M is singular, the gains are those of M with a small ridge."""

    def __init__(self, design: "Design", x: Floats) -> None:
        self._design = design
        self.x = x.copy()
        self._refresh()

    def _refresh(self) -> None:
        design = self._design
        regular, log_det, root = design.factored(self.x)
        value, measure = design.criterion(log_det, root)
        self.value = value if regular else -math.inf
        self._inverse = root.T @ root
        self._leverages = squares(root @ design.rows.T)
        self._slopes = self._leverages if measure is root else squares(measure @ design.rows.T)
        self._moves_left = _FRESH_MOVES if regular else 0

    def gains(self, step: int) -> Floats:
        factors = 1 + step * self._leverages
        singular = factors < 1e4 * EPSILON * len(self._inverse)
        gains = self._design.gains(step, np.where(singular, 1, factors), self._slopes)
        gains[singular] = -np.inf
        return gains

    def move(self, index: int, step: int) -> None:
        self.x[index] += step
        factor = 1 + step * self._leverages[index]
        if not (self._moves_left and 1e-3 < factor < 1e3):
            self._refresh()
            return
        design = self._design
        self._moves_left -= 1
        self.value += float(design.gains(step, factor, self._slopes[index]))
        direction = self._inverse @ design.rows[index]
        overlaps, weight = design.rows @ direction, step / factor
        if self._slopes is not self._leverages:
            spread = design.basis @ direction
            cross = design.rows @ (self._inverse @ (spread @ design.basis))
            self._slopes += weight * overlaps * (weight * overlaps * (spread @ spread) - 2 * cross)
        self._leverages -= weight * overlaps**2
        self._inverse -= np.outer(weight * direction, direction)


def exchange_runs(
    design: "Design", x: Floats, lower: Floats, upper: Floats, rng: np.random.Generator
) -> Iterator[Floats]:
    """Move part of the best design's runs at random, then make the best exchange while one gains; and repeat."""
    best, best_value = x, design.evaluate_value(x)
    work = 0.0
    while (best > lower).any() and (best < upper).any():
        x = best.copy()
        for _ in range(rng.integers(1, min(int((x - lower).sum()), 2 * design.rows.shape[1]), endpoint=True)):
            x[rng.choice(np.flatnonzero(x > lower))] -= 1
            x[rng.choice(np.flatnonzero(x < upper))] += 1
        for _ in range(20 * design.rows.shape[1]):
            (used,) = np.nonzero(x > lower)
            dropped, added = _best_exchange(design, x, used, x < upper)
            if dropped < 0:
                break
            x[dropped] -= 1
            x[added] += 1
            work += len(used) * design.rows.size
            if work > _CHUNK_WORK:
                work = 0.0
                yield best
        if (value := design.evaluate_value(x)) > best_value:
            best, best_value = x, value
        yield best


def _best_exchange(design: "Design", x: Floats, used: Ints, is_open: Any) -> tuple[int, int]:
    """The run to drop and the one to add, or −1 twice if no exchange gains."""
    _, log_det, root = design.factored(x)
    value, measure = design.criterion(log_det, root)
    whitened = root @ design.rows.T
    leverages, overlaps = squares(whitened), whitened[:, used].T @ whitened
    rise, fall = 1 + leverages, 1 - leverages[used, None]
    factors = fall * rise + overlaps**2
    if measure is root:
        gains = factors - 1
    else:
        measured = measure @ design.rows.T
        slopes, cross = squares(measured), measured[:, used].T @ measured
        drops = fall * slopes + 2 * overlaps * cross - rise * slopes[used, None]
        gains = drops / np.where(factors > 1e-9, -value * factors, np.inf)
    gains *= is_open
    row, added = divmod(int(gains.argmax()), len(x))
    return (int(used[row]), added) if gains[row, added] > 1e-9 else (-1, -1)
