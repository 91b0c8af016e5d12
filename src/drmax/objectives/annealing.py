"""Simulated annealing for a quadratic, over the corners of its box or its whole-number points."""

import itertools
from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.domains.region import LinearRows
from drmax.kernels import kernel
from drmax.matrices import Rows
from drmax.objectives.symmetric import Symmetric

_FIRST_SWEEPS = 16
_CHUNK_WORK = 12_000_000  # entries read between two yields
_RUN_WORK = 25 * _CHUNK_WORK
_SPARE_DRAWS = 256

Limits = tuple[Ints, Ints, Floats, Floats, Floats]


def anneal(
    hessian: Symmetric,
    linear: Floats,
    x: Floats,
    box: tuple[Floats, Floats],
    constraints: LinearRows | None,
    rng: np.random.Generator,
    *,
    integer: bool,
) -> Iterator[Floats]:
    """The best point so far of ever longer runs from the feasible point x, each cooled linearly to zero."""
    size = len(x)
    lower, upper = whole_bounds(*box) if integer else box
    limits, matrix = _limits(constraints, size)
    problem = (hessian.layout, hessian.diagonal, lower, upper, 1.0 if integer else np.inf, limits)
    x = x.copy()
    best, best_value = x.copy(), hessian.quadratic(x, linear)[0]

    def sweep(temperatures: Floats) -> float:
        thresholds = rng.standard_exponential(size + _SPARE_DRAWS)
        # Swaps pair coordinates that are met close together, so constraints call for a changing order.
        order = np.arange(len(thresholds)) if matrix is None else rng.permutation(len(thresholds))
        offsets = rng.integers(_SPARE_DRAWS, size=(len(temperatures), 2))
        gradient = hessian.quadratic(x, linear)[1]
        usage = np.empty(0) if matrix is None else np.asarray(matrix @ x)
        return _sweeps(*problem, x, gradient, usage, temperatures, (order % size, thresholds, offsets))

    sweep_work = 8 * size + len(hessian.entries) // (64 if hessian.is_dense else 8)
    chunk = max(1, _CHUNK_WORK // sweep_work)
    longest = min(max(_FIRST_SWEEPS, _RUN_WORK // sweep_work), 20 * size)
    typical_loss = sweep(np.zeros(3))
    for run in itertools.count():
        length = min(_FIRST_SWEEPS << min(run if size < 200 else 2 * run, 30), longest)
        heat = typical_loss * (0.27 if run < 5 else rng.uniform(0.2, 0.45))
        schedule = np.concatenate([np.linspace(heat, heat / 7, length), np.zeros(4)])
        for temperatures in np.split(schedule, range(chunk, len(schedule), chunk)) if run else [schedule]:
            sweep(temperatures)
            value = hessian.quadratic(x, linear)[0]
            if value > best_value:
                best, best_value = x.copy(), value
            yield best


def whole_bounds(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest whole numbers within the bounds."""
    return np.ceil(lower - 1e-9), np.floor(upper + 1e-9)


def _limits(constraints: LinearRows | None, size: int) -> tuple[Limits, "Rows | None"]:
    """The constraints by column, with room for rounding; and their matrix, if there are any."""
    if constraints is None or not constraints.matrix.shape[0]:
        nothing = np.empty(0)
        return (np.zeros(size + 1, np.int32), np.empty(0, np.int32), nothing, nothing, nothing), None
    matrix, least, most = constraints
    by_column = matrix.tocsc()
    starts, rows = by_column.indptr.astype(np.int32), by_column.indices.astype(np.int32)
    return (starts, rows, by_column.data, least - 1e-12 * abs(least), most + 1e-12 * abs(most)), matrix


@kernel
def _sweeps(
    layout: tuple[Ints, Ints, Floats],
    diagonal: Floats,
    lower: Floats,
    upper: Floats,
    stride: float,
    limits: Limits,
    x: Floats,
    gradient: Floats,
    usage: Floats,
    temperatures: Floats,
    draws: tuple[Ints, Floats, Ints],
) -> float:
    """One Metropolis sweep at each temperature. Returns the mean loss of the last one's refused moves."""
    starts, columns, entries = layout
    limit_starts, limit_rows, limit_entries, least, most = limits
    order, thresholds, offsets = draws
    constrained = len(usage) > 0

    def use(i: int, step: float) -> None:
        for k in range(limit_starts[i], limit_starts[i + 1]):
            usage[limit_rows[k]] += step * limit_entries[k]

    def breaks_limit(i: int) -> bool:
        broken = False
        for k in range(limit_starts[i], limit_starts[i + 1]):
            row = limit_rows[k]
            broken |= usage[row] < least[row] or usage[row] > most[row]
        return broken

    def fits(i: int, step: float, j: int, other_step: float) -> bool:
        use(i, step)
        use(j, other_step)
        broken = breaks_limit(i) or breaks_limit(j)
        use(j, -other_step)
        use(i, -step)
        return not broken

    def move(i: int, step: float) -> None:
        x[i] = min(max(x[i] + step, lower[i]), upper[i])
        use(i, step)
        if len(columns):
            for k in range(starts[i], starts[i + 1]):
                gradient[columns[k]] += step * entries[k]
        else:
            start = starts[i]
            for k in range(np.uint64(starts[i + 1] - start)):
                gradient[k] += step * entries[start + k]

    def gain(i: int, step: float) -> float:
        return float(step * (gradient[i] + 0.5 * diagonal[i] * step))

    def coupling(i: int, j: int) -> float:
        low, high = np.int64(starts[i]), np.int64(starts[i + 1])
        if not len(columns):
            return entries[low + j] if low < high else 0.0
        end = high
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if columns[middle] < j else (low, middle)
        return entries[low] if low < end and columns[low] == j else 0.0

    def step_of(i: int, down: bool) -> float:
        return max(lower[i] - x[i], -stride) if down else min(upper[i] - x[i], stride)

    def sole_step(i: int) -> float:
        """The one move that a coordinate has, or 0 if it has several. Most turns end in refusing it."""
        has_others = constrained or lower[i] < x[i] < upper[i] or (diagonal[i] < 0 and stride > 1)
        return 0.0 if has_others else step_of(i, x[i] >= upper[i])

    flips = np.empty(len(x))
    for i in range(len(x)):
        flips[i] = sole_step(i)
    partners = np.zeros(2, np.int64)
    loss, refused = 0.0, 0
    for sweep in range(len(temperatures)):
        loss, refused = 0.0, 0
        for turn in range(len(x)):
            i = order[turn + offsets[sweep, 0]] if constrained else turn
            draw = thresholds[turn + offsets[sweep, 1]]
            threshold = -temperatures[sweep] * draw
            change = gain(i, flips[i])
            if change < threshold:
                loss, refused = loss - change, refused + 1
                continue
            down = (x[i] >= upper[i]) | ((x[i] > lower[i]) & ((offsets[sweep, 0] >> (turn & 7)) & 1 == 1))
            step = step_of(i, down)
            change = gain(i, step)
            if change < threshold and diagonal[i] < 0 and stride > 1:
                loss, refused = loss - change, refused + 1
                step = min(max(-gradient[i] / diagonal[i], lower[i] - x[i]), upper[i] - x[i])
                change = 0.0
            if step == 0:
                continue
            if change >= threshold and (not constrained or fits(i, step, i, 0.0)):
                move(i, step)
                flips[i] = sole_step(i)
                continue
            if constrained:
                # A move that fails alone is tried with the best move the other way that was seen lately.
                side, rival = np.int64(down), partners[np.int64(down)]
                rival_step = step_of(rival, down)
                if rival_step == 0 or change - threshold > gain(rival, rival_step):
                    partners[side] = i
                j = partners[1 - side]
                other_step = step_of(j, not down)
                if j == i or other_step == 0:
                    continue
                if not fits(i, step, j, other_step):
                    partners[side] = i
                    continue
                change = gain(i, step) + gain(j, other_step) + coupling(i, j) * step * other_step
                if change >= threshold:
                    move(i, step)
                    move(j, other_step)
                    continue
            loss, refused = loss - change, refused + 1
    return loss / max(refused, 1)
