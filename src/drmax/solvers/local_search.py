"""Exchanges of units: a descent that keeps only gains, and annealing that also accepts losses."""

import math
from collections.abc import Iterator

import numpy as np

from drmax.arrays import Ints
from drmax.solvers.greedy import fill_greedily
from drmax.solvers.lattice import Lattice
from drmax.solvers.recombination import recombine
from drmax.solvers.run import Run
from drmax.solvers.walk import Walk

_REFILL = 16  # the most moves that answer a forced one
_FORCED_IN = 30  # how many coordinates are worth pushing in
_BATCH = 64  # exchanges at one temperature
_HOT, _COLD = 0.3, 0.01  # temperatures, as shares of the typical loss of an exchange


def exchange(walk: Walk, index: int, step: int, least: float) -> float:
    """Force one move and answer it greedily. Keep that if it adds more than `least`; return what it adds."""
    before, is_matroid = walk.value, walk.lattice.is_matroid
    walk.move(index, step)
    moves = [(index, step)]
    change = -math.inf
    if step < 0:
        other, gain = walk.best(1, barred=index)
        alone = walk.value - before if walk.is_feasible else -math.inf
        change = walk.value + gain - before if walk.value > -math.inf else math.inf
        if other >= 0 and change > max(least, alone):
            walk.move(other, 1)
            moves.append((other, 1))
        change = max(change, alone)
    # In a matroid nothing more would fit, so a swap that loses need not be tried.
    if step > 0 or change > least or not is_matroid:
        moves += fill_greedily(walk, by_price=not is_matroid, barred=index, most=_REFILL)
        change = walk.value - before if walk.is_feasible and walk.value > -math.inf else -math.inf
    if not change > least:
        walk.undo(moves)
    return change


def descend(walk: Walk, work: float) -> None:
    """Make exchanges that gain until none is left or `work` is spent, and offer the point to the run."""
    lattice, stop = walk.lattice, walk.work + work
    try:
        fill_greedily(walk, by_price=True, most=int(work))
        improved = True
        while improved:
            improved = recombine(walk)
            for step in (-1,) if lattice.is_matroid else (-1, 1):
                stops = lattice.lower if step < 0 else lattice.upper
                for index in _worth_forcing(walk, step).tolist():
                    while walk.tracker.x[index] != stops[index]:
                        if walk.work >= stop:
                            return
                        walk.run.check_time()
                        least = walk.noise
                        if not exchange(walk, index, step, least) > least:
                            break
                        improved = True
    finally:
        walk.offer()


def leave_corner(run: Run, work: float) -> bool:
    """Try exchanges from a continuous solve's best point, if it is whole; say whether they found a better one.

    The local maxima of a multilinear f are corners, and a better corner is often one exchange away.
    """
    before, domain = run.value, run.problem.domain
    if run.x is not None and domain.lower.min() >= 0 and domain.upper.max() <= 1:
        corner = np.rint(run.x)
        if np.all((domain.lower <= corner) & (corner <= domain.upper)) and (
            lattice := Lattice(domain)
        ).admits(corner):
            descend(Walk(run, lattice, corner), work)
    return run.value > before


def anneal(run: Run, lattice: Lattice) -> Iterator[None]:
    """Cool from the best point again and again, each time more slowly. Yields every few milliseconds."""
    batches, typical_loss = 8, 0.0
    while run.x is not None:
        walk = Walk(run, lattice, run.x)
        for share in np.geomspace(_HOT, _COLD, batches):
            losses = []
            forced = {step: _worth_forcing(walk, step) for step in (-1, 1)}
            for pick, side, luck in run.rng.random((_BATCH, 3)).tolist():
                step = -1 if side < 0.7 else 1
                if not len(forced[step]):
                    continue
                index = int(forced[step][int(pick * len(forced[step]))])
                if walk.tracker.x[index] != (lattice.lower if step < 0 else lattice.upper)[index]:
                    losses.append(
                        -exchange(walk, index, step, share * typical_loss * math.log(1 - luck) - walk.noise)
                    )
                    walk.offer()
                    run.check_time()
            if losses := [loss for loss in losses if walk.noise < loss < math.inf]:
                typical_loss = (typical_loss + float(np.median(losses))) / 2
            yield
        descend(walk, batches * _BATCH)
        batches += batches // 2


def _worth_forcing(walk: Walk, step: int) -> Ints:
    """The coordinates that can fall, or the best few that can rise; the most promising for its price first."""
    lattice = walk.lattice
    movable = np.flatnonzero(walk.tracker.x != (lattice.lower if step < 0 else lattice.upper))
    scores = walk.tracker.gains(step)[movable] / lattice.prices[movable]
    if step > 0 and len(movable) > _FORCED_IN:
        top = np.argpartition(-scores, _FORCED_IN)[:_FORCED_IN]
        movable, scores = movable[top], scores[top]
    return movable[np.argsort(-scores, kind="stable")]
