"""Spending what is left on whatever gains most."""

import itertools
import math

import numpy as np

from drmax.arrays import Floats
from drmax.solvers.lattice import Lattice
from drmax.solvers.run import Run
from drmax.solvers.walk import Move, Walk

_FEW_UNITS = 32
_POURS = 200


def fill_greedily(walk: Walk, *, by_price: bool, barred: int = -1, most: int | None = None) -> list[Move]:
    """Come back inside the limits, then add the best unit while one gains. Return the moves, at most `most`."""
    moves: list[Move] = []
    for _ in itertools.islice(itertools.count(), most):
        is_inside, step = walk.is_feasible, 1
        index, gain = walk.best(step, by_price=by_price, barred=barred)
        if index < 0 and not is_inside:
            step = -1
            index, gain = walk.best(step, by_price=by_price, barred=barred)
        if index < 0 or (is_inside and gain <= walk.noise and walk.value > -math.inf):
            break
        walk.move(index, step)
        moves.append((index, step))
        walk.run.check_time()
    return moves


def pour(run: Run, lattice: Lattice, x: Floats) -> Floats:
    """Fill, in long strides, the room that rounding a costly coordinate leaves for many cheap units."""
    objective = run.problem.objective
    if lattice.is_matroid or lattice.is_opaque:
        return x
    for _ in range(_POURS):
        room = lattice.room(x)
        if room.max() < _FEW_UNITS:
            break
        value, gradient = objective.evaluate(x)
        index = int(np.where(room >= _FEW_UNITS, gradient / lattice.prices, -np.inf).argmax())
        poured = x.copy()
        poured[index] += room[index] // 8
        if objective.evaluate_value(poured) <= value:
            break
        x = poured
        run.check_time()
    return x
