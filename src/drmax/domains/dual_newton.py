"""Projection on {0 ≤ z ≤ 1, lower ≤ Az ≤ upper} by Newton's method on the multipliers.

For multipliers λ the nearest point is z = clip(y − scale·Aᵀλ), and the dual is concave and piecewise
quadratic. Each step maximizes its damped quadratic model, over the rows that are in use or broken and the
coordinates off their bounds, without letting a multiplier change sign. A line search on the true dual follows.
Damping makes repeated and dependent rows harmless.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from drmax.arrays import Floats, Ints
from drmax.domains.cholesky import TILE, factorize, fill_gram, remove_row, solve
from drmax.kernels import dot, kernel, kernel_calling

# Compressed rows or columns: starts, positions, values. A line that is stored in full skips its positions.
Lines: TypeAlias = tuple[Ints, NDArray[np.uint32], Floats]

_MOST_STEPS = 600
MOST_FACTORED = 250  # with more sparse rows in play, conjugate gradients beat a factorization
_with_factors = kernel_calling(dot, factorize)


def as_lines(matrix: Any) -> Lines:
    """The rows of a CSR matrix, or the columns of a CSC one."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


def full_lines(dense: Floats) -> Lines:
    """The rows of a dense matrix."""
    return np.arange(len(dense) + 1) * dense.shape[1], np.zeros(0, np.uint32), dense.ravel()


def combination(lines: Lines, factors: Floats, size: int) -> Floats:
    """Σ factors[k] · line k, which reads only the lines with a factor."""
    out = np.empty(size)
    _combine(lines, factors, out)
    return out


@kernel
def _clip(value: float) -> float:
    value = value if value > 0 else 0.0
    return value if value < 1 else 1.0


@kernel
def _combine(lines: Lines, factors: Floats, out: Floats) -> None:
    """out = Σ factors[k] · line k."""
    starts, positions, values = lines
    for i in range(len(out)):
        out[i] = 0.0
    for k in range(len(factors)):
        factor = factors[k]
        if factor == 0:
            continue
        start, stop = np.uint64(starts[k]), np.uint64(starts[k + 1])
        if stop - start == len(out):
            for i in range(stop - start):
                out[i] += factor * values[start + i]
        else:
            for at in range(start, stop):
                out[positions[at]] += factor * values[at]


@kernel
def _products(lines: Lines, vector: Floats, out: Floats) -> None:
    """out[k] = ⟨line k, vector⟩."""
    starts, positions, values = lines
    for k in range(len(out)):
        start, stop = np.uint64(starts[k]), np.uint64(starts[k + 1])
        total = 0.0
        if stop - start == len(vector):
            for i in range(stop - start):
                total += values[start + i] * vector[i]
        else:
            for at in range(start, stop):
                total += values[at] * vector[positions[at]]
        out[k] = total


@kernel
def _block(rows: Lines, working: Ints, root: Floats) -> tuple[Lines, int]:
    """B: the working rows times `root`, without the coordinates where that is zero; and its width."""
    starts, positions, values = rows
    free, slot = np.empty(len(root), np.uint32), np.empty(len(root) + 1, np.uint32)
    width = 0
    for i in range(len(root)):
        free[width], slot[i] = i, width
        width += root[i] > 0
    slot[-1] = width
    room = 1
    for k in working:
        room += min(starts[k + 1] - starts[k], width)
    ends, places, entries = np.zeros(len(working) + 1, np.int64), np.empty(room, np.uint32), np.empty(room)
    end = 0
    for n, k in enumerate(working):
        start, stop = starts[k], starts[k + 1]
        if stop - start == len(root):
            row, kept = values[start:stop], entries[end : end + width]
            for j in range(width):
                kept[j] = row[free[j]] * root[free[j]]
            end += width
        else:
            for at in range(np.uint64(start), np.uint64(stop)):
                column = np.int64(positions[at])
                places[end], entries[end] = slot[column], values[at] * root[column]
                end += slot[column + 1] > slot[column]
        ends[n + 1] = end
    return (ends, places, entries), width


@_with_factors
def _factor(block: Lines, width: int, damping: Floats) -> Floats:
    """The upper triangular R with RᵀR = BBᵀ + diag(damping)."""
    size = len(damping)
    factor = np.zeros((size, size))
    if size >= TILE and block[0][size] == size * width:
        fill_gram(block[2][: size * width].reshape(size, width), factor)
    else:
        pick, line = np.zeros(size), np.empty(width)
        for k in range(size):
            pick[k] = 1.0
            _combine(block, pick, line)
            pick[k] = 0.0
            _products((block[0][k:], block[1], block[2]), line, factor[k, k:])
    factorize(factor, damping)
    return factor


@kernel
def _reach(held: Floats, change: Floats, direction: Floats, sides: Floats) -> float:
    """How far along `direction` the multipliers held + change keep their signs."""
    reach = np.inf
    for k in range(len(held)):
        if sides[k] * direction[k] < 0:
            reach = min(reach, -(held[k] + change[k]) / direction[k])
    return reach


@_with_factors
def _step_by_factor(factor: Floats, residual: Floats, held: Floats, sides: Floats) -> Floats:
    """Walk towards the model's maximum, leaving behind each multiplier that reaches zero."""
    size = len(held)
    change, direction, right = np.zeros(size), np.empty(size), residual.copy()
    for _ in range(size + 1):
        solve(factor, right, direction)
        length = min(1.0, _reach(held, change, direction, sides))
        for k in range(size):
            if sides[k] * direction[k] < 0 and -(held[k] + change[k]) / direction[k] <= length * (1 + 1e-12):
                change[k], right[k] = -held[k], 0.0
                remove_row(factor, k)
            else:
                change[k] += length * direction[k]
                right[k] *= 1 - length
        if length == 1:
            break
    return change


@kernel_calling(dot)
def _step_by_gradients(
    block: Lines,
    width: int,
    lengths: Floats,
    damping: Floats,
    residual: Floats,
    held: Floats,
    sides: Floats,
    accuracy: float,
) -> Floats:
    """The same by preconditioned conjugate gradients, which restart when multipliers reach zero."""
    size = len(held)
    change, direction, bent, inverse = np.zeros(size), np.zeros(size), np.empty(size), np.empty(size)
    right, line, trial = residual.copy(), np.empty(width), np.empty(size)
    for k in range(size):
        inverse[k] = 1 / (lengths[k] + damping[k])
    previous, goal = np.inf, -1.0
    for _ in range(size):
        energy = 0.0
        for k in range(size):
            energy += right[k] ** 2 * inverse[k]
        goal = energy * accuracy**2 if goal < 0 else goal
        if energy <= goal:
            break
        for k in range(size):
            direction[k] = right[k] * inverse[k] + energy / previous * direction[k]
        previous = energy
        length = energy / _bend(block, damping, direction, line, bent)
        reach = _reach(held, change, direction, sides)
        if length >= reach:
            # Stop every multiplier that would cross zero at once, if the model gains by that.
            for k in range(size):
                crosses = sides[k] * (held[k] + change[k] + length * direction[k]) < 0
                trial[k] = -(held[k] + change[k]) if crosses else length * direction[k]
            cut = np.empty(size)
            if dot(right, trial) > 0.5 * _bend(block, damping, trial, line, cut):
                direction, trial, bent, length = trial, direction, cut, 1.0
            else:
                length = reach
            previous = np.inf
        for k in range(size):
            if sides[k] * direction[k] < 0 and -(held[k] + change[k]) / direction[k] <= length * (1 + 1e-12):
                change[k], inverse[k] = -held[k], 0.0
            else:
                change[k] += length * direction[k]
            right[k] -= length * bent[k]
    return change


@kernel_calling(dot)
def _bend(block: Lines, damping: Floats, direction: Floats, line: Floats, out: Floats) -> float:
    """Write (BBᵀ + diag(damping))·direction to `out`, and return its product with the direction."""
    _combine(block, direction, line)
    _products(block, line, out)
    for k in range(len(out)):
        out[k] += damping[k] * direction[k]
    return dot(direction, out)


@kernel
def _line_search(moved: Floats, push: Floats, scale: Floats, rise: float, noise: float, most: float) -> float:
    """The t ≤ most at which the dual stops rising along moved − t·scale·push. Its slope at 0 is `rise`."""
    low, high, t = 0.0, np.inf, min(1.0, most)
    for _ in range(200):
        lost = curvature = 0.0
        for i in range(len(moved)):
            rate = scale[i] * push[i]
            there = moved[i] - t * rate
            z = _clip(there)
            lost += push[i] * (_clip(moved[i]) - z)
            curvature += push[i] * rate if z == there else 0.0
        slope = rise - lost
        if -1e-9 * rise - 0.01 * noise <= slope <= 0.01 * (rise + noise) or (slope > 0 and t == most):
            return t
        if slope > 0:
            low = t
        else:
            high = t
        t = min(t + slope / curvature, 16 * t, most)
        if not low < t < high:
            t = 0.5 * (low + high) if low else high / 16
            if not low < t < high:
                break
    return low


@kernel
def _choose_rows(
    used: Floats, limits: Floats, multipliers: Floats, working: Ints, residual: Floats, sides: Floats
) -> tuple[int, float]:
    """List the rows in use and the worst broken ones. Return their number, and the largest error of any row."""
    lower, upper, tolerance = limits[0], limits[1], limits[2]
    worst = 0.0
    for k in range(len(used)):
        if multipliers[k] == 0:
            worst = max(worst, used[k] - upper[k], lower[k] - used[k])
    size, error = 0, 0.0
    for k in range(len(used)):
        above = multipliers[k] > 0 or (multipliers[k] == 0 and used[k] > upper[k])
        gap = used[k] - (upper[k] if above else lower[k])
        in_use = multipliers[k] != 0 or lower[k] == upper[k]
        wrong = (in_use or above or gap < 0) and abs(gap) > tolerance[k]
        if wrong:
            error = max(error, abs(gap))
        if in_use or (
            wrong and (abs(gap) >= 0.7 * worst or worst <= 1e3 * tolerance[k] or error == abs(gap))
        ):
            working[size], residual[size] = k, gap
            sides[size] = 0.0 if lower[k] == upper[k] else 1.0 if above else -1.0
            size += 1
    return size, error


@_with_factors
def project_by_multipliers(
    y: Floats,
    scale: Floats,
    rows: Lines,
    columns: Lines,
    limits: Floats,
    most_factored: int | None,
    multipliers: Floats,
    near: float,
    z: Floats,
) -> bool:
    """Write the projection to z and its multipliers over the given ones. Return whether it converged.

    `limits` holds the lower limits, upper limits and tolerances of the rows, which have length 1. If y is
    farther than `near`, only a few steps are tried, in case the warm start is good. Where `most_factored` is
    `None`, conjugate gradients are not even compiled.
    """
    dim, count = len(y), len(multipliers)
    moved, push, root = np.empty(dim), np.empty(dim), np.empty(dim)
    used, steps, residual, sides = np.empty(count), np.zeros(count), np.empty(count), np.empty(count)
    working = np.empty(count, np.int64)
    far, least_scale = 1.0, np.inf
    for i in range(dim):
        moved[i], z[i] = y[i], _clip(y[i])
        far, least_scale = max(far, abs(y[i])), min(least_scale, scale[i])

    # The warm start is only a direction, so a change of step size costs nothing.
    _combine(rows, multipliers, push)
    rise, noise = dot(push, z), 0.0
    for k in range(count):
        if multipliers[k] != 0:
            rise -= multipliers[k] * limits[1 if multipliers[k] > 0 else 0, k]
            noise += abs(multipliers[k]) * limits[2, k]
    length = _line_search(moved, push, scale, rise, noise, np.inf) if rise > noise else 0.0
    for k in range(count):
        multipliers[k] *= length

    caution = 0.3
    for _ in range(_MOST_STEPS if far <= near else 6 if far <= 1e6 * near else 0):
        # Updating `moved`, not recomputing it, keeps z feasible to rounding error however large y is.
        for i in range(dim):
            moved[i] -= length * scale[i] * push[i]
            z[i] = _clip(moved[i])
        _combine(columns, z, used)
        size, error = _choose_rows(used, limits, multipliers, working, residual, sides)
        if error == 0:
            return True

        # Coordinates just beyond a bound count in part, or near a vertex the model would be flat.
        for i in range(dim):
            distance = abs(moved[i] - z[i]) / (caution * error)
            root[i] = np.sqrt(scale[i]) / (1 + distance) if distance < 15 else 0.0
        block, width = _block(rows, working[:size], root)
        held, damping, lengths = np.empty(size), np.empty(size), np.empty(size)
        for n in range(size):
            row = block[2][block[0][n] : block[0][n + 1]]
            held[n], lengths[n] = multipliers[working[n]], dot(row, row)
            damping[n] = 1e-14 * lengths[n] + 0.03 * min(error, 1.0) / far * min(
                lengths[n] or np.inf, least_scale
            )
        if most_factored is None or size <= most_factored or block[0][size] > 0.2 * size * width:
            change = _step_by_factor(_factor(block, width, damping), residual[:size], held, sides)
        else:
            accuracy = min(0.1, np.sqrt(error))
            change = _step_by_gradients(
                block, width, lengths, damping, residual[:size], held, sides, accuracy
            )

        noise = 0.0
        for n in range(size):
            steps[working[n]] = change[n]
            noise += abs(change[n]) * limits[2, working[n]]
        _combine(rows, steps, push)
        most = _reach(held, np.zeros(size), change, sides)
        length = _line_search(moved, push, scale, dot(change, residual), noise, most)
        for n in range(size):
            after = held[n] + length * change[n]
            vanished = sides[n] != 0 and sides[n] * after <= 1e-15 * abs(held[n])
            multipliers[working[n]], steps[working[n]] = 0.0 if vanished else after, 0.0
        caution = min(max(caution * (4.0 if length < 0.5 else 0.4 if length > 0.9 else 1.0), 1e-3), 1e12)
    return False
