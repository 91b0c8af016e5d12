"""A whole-number point that moves one unit at a time, and knows which moves the limits allow."""

import math
from typing import Any, TypeAlias

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel
from drmax.solvers.lattice import Lattice
from drmax.solvers.lazy_tracker import LazyTracker
from drmax.solvers.run import Run

Move: TypeAlias = tuple[int, int]  # a coordinate, and 1 or −1

_ORACLE_TRIES = 30
_SHORTLIST = 512
_STREAK = 8  # so many rises in a row suggest that more will follow


class Walk:
    """It may stand outside the limits for a while: then only moves that lead back are offered."""

    def __init__(self, run: Run, lattice: Lattice, x: Floats) -> None:
        self.run, self.lattice, x = run, lattice, np.rint(x)
        self.tracker = run.problem.objective.tracker(x) or LazyTracker(run.problem, x)
        self._lazy = self.tracker if isinstance(self.tracker, LazyTracker) else None
        self._used = lattice.used(x)
        self._limits = (self._used, lattice.least, lattice.most, *lattice.columns)
        self._broken = int(np.count_nonzero((self._used < lattice.least) | (self._used > lattice.most)))
        self._ones = np.ones(len(x))
        self._moves = self._rises = 0
        self._everyone: Ints = np.arange(len(x))
        self._can_shortlist = run.problem.properties.dr_submodular and len(x) > 8 * _SHORTLIST
        self._shortlist: tuple[Floats, Ints, float] | None = None

    @property
    def value(self) -> float:
        return float(self.tracker.value)

    @property
    def is_feasible(self) -> bool:
        return self.lattice.admits(self.tracker.x) if self.lattice.is_opaque else not self._broken

    @property
    def noise(self) -> float:
        """A change in value that may be only rounding error."""
        return 1e-13 * abs(self.value) + 1e-12 * self.run.gain(self.value) if self.value > -math.inf else 0.0

    @property
    def work(self) -> int:
        """The moves or evaluations so far."""
        return self._moves if self._lazy is None else self._lazy.evaluations

    def move(self, index: int, step: int) -> None:
        self.tracker.move(index, step)
        self._broken += _charge(index, step, *self._limits)
        self._moves += 1
        self._rises += 1
        if step < 0:
            self._rises, self._shortlist = 0, None

    def undo(self, moves: list[Move]) -> None:
        for index, step in reversed(moves):
            self.move(index, -step)

    def best(self, step: int, *, by_price: bool = False, barred: int = -1) -> tuple[int, float]:
        """The allowed move with the largest gain, or gain for its price; the index is −1 if there is none."""
        lattice, x = self.lattice, self.tracker.x
        prices = lattice.prices if by_price else self._ones
        stops = lattice.upper if step > 0 else lattice.lower
        gains, refused = self.tracker.gains(step), 0
        while refused < _ORACLE_TRIES:
            question = (gains, prices, x, stops, step, barred, self._broken > 0, *self._limits)
            index = self._best_rise(question) if self._can_shortlist and step > 0 else -1
            if index < 0:
                index = _best_move(self._everyone, *question)
            if index < 0:
                break
            if lattice.is_opaque and not lattice.admits(x + step * (np.arange(len(x)) == index)):
                stops = np.where(np.arange(len(x)) == index, x, stops)
                refused += 1
            elif self._lazy is None or self._lazy.confirm(index, step):
                return index, float(gains[index])
        return -1, -math.inf

    def _best_rise(self, question: tuple[Any, ...]) -> int:
        """The answer if a shortlist proves it, else −1. While x only rises, no gain outside the list can grow."""
        gains, prices = question[:2]
        if self._rises < _STREAK:
            return -1
        if self._shortlist is None or self._shortlist[0] is not prices:
            scores = np.where(self.tracker.x < self.lattice.upper, gains / prices, -np.inf)
            top = np.argpartition(scores, -_SHORTLIST)[-_SHORTLIST:]
            self._shortlist = (prices, np.sort(top), float(scores[top[0]]))
        _, listed, bar = self._shortlist
        index = _best_move(listed, *question)
        if index >= 0 and gains[index] / prices[index] >= bar:
            return index
        self._rises, self._shortlist = 0, None
        return -1

    def offer(self) -> None:
        """Hand the point to the run if it is better, with a value free of the tracker's rounding errors."""
        run, x = self.run, self.tracker.x
        if self.value > run.value + self.noise and self.lattice.admits(x):
            run.offer(x, self.value if self._lazy else run.problem.objective.evaluate_value(x))


@kernel
def _charge(
    index: int, step: int, used: Floats, least: Floats, most: Floats, starts: Ints, rows: Ints, costs: Floats
) -> int:
    """Book a move, and return how many more rows are broken."""
    broken = 0
    for entry in range(starts[index], starts[index + 1]):
        row = rows[entry]
        broken -= not least[row] <= used[row] <= most[row]
        used[row] += step * costs[entry]
        broken += not least[row] <= used[row] <= most[row]
    return broken


@kernel
def _best_move(
    candidates: Ints,
    gains: Floats,
    prices: Floats,
    x: Floats,
    stops: Floats,
    step: int,
    barred: int,
    must_mend: bool,
    used: Floats,
    least: Floats,
    most: Floats,
    starts: Ints,
    rows: Ints,
    costs: Floats,
) -> int:
    """A move is allowed if it pushes no row past a limit and, with `must_mend`, brings a broken one nearer."""
    best, best_score = -1, -np.inf
    for i in candidates:
        score = gains[i] / prices[i]
        # One test that rarely passes costs less than three that cannot be predicted.
        if not ((score > best_score) | (best < 0)) & (x[i] != stops[i]) & (i != barred):
            continue
        fits, mends = True, not must_mend
        for entry in range(starts[i], starts[i + 1]):
            row, change = rows[entry], step * costs[entry]
            fits = used[row] + change <= most[row] if change > 0 else used[row] + change >= least[row]
            if not fits:
                break
            mends |= used[row] < least[row] if change > 0 else used[row] > most[row]
        if fits and mends:
            best, best_score = i, score
    return best
