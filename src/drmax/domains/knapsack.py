"""Kernels for the set {0 ≤ z ≤ caps, ⟨weights, z⟩ ≤ capacity (or = capacity)}, alone and nested in groups.

`None` in place of weights, scale or caps stands for ones, and is compiled into loops that do not read them.
"""

from typing import TypeAlias

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel

_HUGE = 1e100  # larger entries of a point, infinite ones too, count as this
_MOST_PASSES = 1000
_LONG = 256  # arrays this long lie far enough apart for one loop to both write and sum; see `kernel`

# order, starts, weights, limits, capacity, exact. Group k is order[starts[k]:starts[k + 1]], the weights are in
# that order, and a limit that cannot bind is infinite.
GroupLayout: TypeAlias = tuple[Ints, Ints, Floats, Floats, float, bool]
_Move: TypeAlias = tuple[Floats, Floats, float]  # a point, a direction and a length


@kernel
def _at(values: Floats | None, i: int) -> float:
    return 1.0 if values is None else values[i]


@kernel
def _clip(value: float, least: float, most: float) -> float:
    value = value if value > least else least
    return value if value < most else most


@kernel
def _moved(move: _Move, i: int) -> float:
    return _clip(move[0][i] + move[2] * move[1][i], -_HUGE, _HUGE)


@kernel
def _spend(
    y: Floats,
    weights: Floats | None,
    scale: Floats | None,
    caps: Floats | None,
    multiplier: float,
    move: _Move | None,
) -> tuple[float, float]:
    """What the point at this multiplier spends, and how fast that falls as the multiplier rises.

    With a move, y is first set to where that ends, in the same pass.
    """
    spent = slope = 0.0
    free = 0
    for i in range(len(y)):
        if move is not None:
            y[i] = _moved(move, i)
        weight = _at(weights, i)
        rate = weight * _at(scale, i)
        moved = y[i] - multiplier * rate
        z = _clip(moved, 0.0, _at(caps, i))
        spent += weight * z
        if weights is None and scale is None:
            free += z == moved  # counting is quicker than adding ones
        else:
            slope += weight * rate if z == moved else 0.0
    return spent, slope + free


@kernel
def _mean_kink(
    y: Floats, weights: Floats | None, scale: Floats | None, caps: Floats | None, low: float, high: float
) -> float:
    """The mean of the multipliers in (low, high) at which a coordinate meets a bound; NaN if there is none."""
    total = count = 0.0
    for i in range(len(y)):
        inverse = 1.0 / (_at(weights, i) * _at(scale, i))
        empty, full = y[i] * inverse, (y[i] - _at(caps, i)) * inverse
        has_empty, has_full = (low < empty) & (empty < high), (low < full) & (full < high)
        total += (empty if has_empty else 0.0) + (full if has_full else 0.0)
        count += (1.0 if has_empty else 0.0) + (1.0 if has_full else 0.0)
    return total / count


@kernel
def _project_in_place(
    y: Floats,
    weights: Floats | None,
    scale: Floats | None,
    caps: Floats | None,
    capacity: float,
    exact: bool,
    multiplier: float,
    move: _Move | None,
) -> float:
    """Replace y by clip(y − λ·scale·weights), and return the λ that meets the capacity.

    Newton's method from `multiplier`, inside a bracket. A step that leaves the bracket gives way to the
    mean of the kinks inside it. Once λ is too large to be refined, it is subtracted from y and the search
    goes on from zero, so the capacity is met to rounding error however far away y is. With a move,
    y is where that ends.
    """
    if move is not None and len(y) >= _LONG:
        spent, slope = _spend(y, weights, scale, caps, multiplier, move)
    else:
        if move is not None:
            for i in range(len(y)):
                y[i] = _moved(move, i)
        spent, slope = _spend(y, weights, scale, caps, multiplier, None)
    if capacity <= 0:
        for i in range(len(y)):
            y[i] = 0.0 if _at(weights, i) > 0 else _clip(y[i], 0.0, _at(caps, i))
        return 0.0
    floor = -np.inf if exact else 0.0
    low, high = -np.inf, np.inf
    tolerance = 2e-16 * capacity * np.sqrt(len(y))
    subtracted = 0.0
    for passes in range(_MOST_PASSES):
        if passes:
            spent, slope = _spend(y, weights, scale, caps, multiplier, None)
        excess = spent - capacity
        met = abs(excess) <= tolerance or (excess < 0 and multiplier <= floor)
        if met and abs(multiplier) < 1e6:
            break
        if abs(excess) <= 1e-11 * capacity:  # the sum's own rounding may be all that is left
            tolerance *= 8
        if excess > 0:
            low = multiplier
        else:
            high = multiplier
        grain = 4e-16 * abs(multiplier) + 1e-300
        if met or high - low <= 4 * grain:
            for i in range(len(y)):
                y[i] -= multiplier * (_at(weights, i) * _at(scale, i))
            subtracted += multiplier
            multiplier, floor, low, high = 0.0, -np.inf, -np.inf, np.inf
            continue
        toward = 1.0 if excess > 0 else -1.0
        proposal = max(multiplier + toward * max(abs(excess) / slope, grain), floor)
        if not low < proposal < high:
            proposal = _mean_kink(y, weights, scale, caps, max(low, floor), high)
        if not low < proposal < high:
            # No kink is left inside: the root is on one straight piece, or at a jump at the far end.
            end = high if excess > 0 else low
            proposal = 0.5 * (low + high) if passes % 2 else end - toward * 8e-16 * abs(end)
            if not low < proposal < high:
                proposal = (
                    0.5 * (low + high) if high - low < np.inf else multiplier + toward * (abs(multiplier) + 1)
                )
        multiplier = _clip(proposal, max(floor, -1e200), 1e200)
    for i in range(len(y)):
        y[i] = _clip(y[i] - multiplier * (_at(weights, i) * _at(scale, i)), 0.0, _at(caps, i))
    return subtracted + multiplier if exact else max(subtracted + multiplier, 0.0)


@kernel
def step_on_budget(
    z: Floats,
    direction: Floats,
    length: float,
    weights: Floats | None,
    scale: Floats | None,
    capacity: float,
    exact: bool,
    warm: Floats,
    out: Floats,
) -> None:
    """Write the projection of z + length·direction to `out`.

    The multiplier grows with the length, so `warm` holds their ratio.
    """
    unit = _clip(length, 1 / _HUGE, _HUGE) if length > 0 else 1.0
    guess = _clip(warm[0] * unit, -_HUGE, _HUGE)
    warm[0] = (
        _project_in_place(out, weights, scale, None, capacity, exact, guess, (z, direction, length)) / unit
    )


@kernel
def step_each_on_budget(
    points: Floats,
    direction: Floats,
    lengths: Floats,
    weights: Floats | None,
    capacity: float,
    exact: bool,
    warms: Floats,
) -> None:
    for k in range(len(lengths)):
        point, length = points[k], lengths[k]
        for i in range(len(point)):
            point[i] = _clip(point[i] + length * direction[i], -_HUGE, _HUGE)
        warms[k, 0] = _project_in_place(point, weights, None, None, capacity, exact, warms[k, 0], None)


@kernel
def project_on_groups(y: Floats, scale: Floats, layout: GroupLayout, warm: Floats, out: Floats) -> None:
    """Project each group alone; the results are then the caps under which the overall budget is met.

    The last entry of `warm` is the overall budget's.
    """
    order, starts, weights, limits, capacity, exact = layout
    size = len(y)
    point, caps, rates = np.empty(size), np.empty(size), np.empty(size)
    for i in range(size):
        caps[i] = point[i] = _clip(y[order[i]], -_HUGE, _HUGE)
        rates[i], out[i] = scale[order[i]], 1.0
    for k in range(len(limits)):
        a, b = starts[k], starts[k + 1]
        if limits[k] < np.inf:
            warm[k] = _project_in_place(
                caps[a:b], weights[a:b], rates[a:b], out[a:b], limits[k], exact, warm[k], None
            )
        else:
            caps[a:b] = 1.0
    if capacity < np.inf:
        warm[-1] = _project_in_place(point, weights, rates, caps, capacity, exact, warm[-1], None)
    for i in range(size):
        out[order[i]] = _clip(point[i], 0.0, caps[i])


@kernel
def step_each_on_groups(
    points: Floats, direction: Floats, lengths: Floats, scale: Floats, layout: GroupLayout, warms: Floats
) -> None:
    y = np.empty(len(direction))
    for k in range(len(lengths)):
        for i in range(len(y)):
            y[i] = points[k, i] + lengths[k] * direction[i]
        project_on_groups(y, scale, layout, warms[k], points[k])


@kernel
def mend(
    y: Floats,
    weights: Floats,
    group: Ints,
    limits: Floats,
    capacity: float,
    exact: bool,
    tolerance: float,
    out: Floats,
) -> bool:
    """Write the sum of the steps that would each undo one breach of a bound or budget; return if there is any."""
    steps, squares = np.zeros(len(limits)), np.zeros(len(limits))
    spent = square = 0.0
    for i in range(len(y)):
        spent += weights[i] * y[i]
        square += weights[i] ** 2
    overall = _mending_step(spent, capacity, square, exact, tolerance)
    broken = overall != 0
    if len(limits) > 1:
        for i in range(len(y)):
            steps[group[i]] += weights[i] * y[i]
            squares[group[i]] += weights[i] ** 2
        for k in range(len(limits)):
            steps[k] = _mending_step(steps[k], limits[k], squares[k], False, tolerance)
            broken |= steps[k] != 0
    for i in range(len(y)):
        beyond = y[i] - _clip(y[i], 0.0, 1.0)
        broken |= abs(beyond) > tolerance
        out[i] = beyond + weights[i] * overall
    if len(limits) > 1:
        for i in range(len(y)):
            out[i] += weights[i] * steps[group[i]]
    return broken


@kernel
def _mending_step(spent: float, limit: float, square: float, exact: bool, tolerance: float) -> float:
    excess = abs(spent - limit) if exact else spent - limit
    return (spent - limit) / square if excess > tolerance * (limit if limit > 0 else 1.0) else 0.0


@kernel
def _threshold(ratios: Floats, masses: Floats, size: int, capacity: float) -> tuple[float, float]:
    """The ratio at which the best items overflow the capacity (−∞ if never), and the room left for ties.

    Quickselect by mass, which overwrites both arrays.
    """
    threshold = -np.inf
    mass = 0.0
    for i in range(size):
        mass += masses[i]
    draw = 1
    while size:
        # The best of several draws lies near the answer when only a small share fits.
        pivot = -np.inf
        for _ in range(int(_clip(0.3 * mass / capacity, 1.0, 1.0 + size / 32))):
            draw = draw * 48271 % 2147483647
            pivot = max(pivot, ratios[draw * size >> 31])
        above = tied = 0.0
        for i in range(size):
            above += masses[i] if ratios[i] > pivot else 0.0
            tied += masses[i] if ratios[i] == pivot else 0.0
        if above > capacity:
            sign, mass, threshold = 1.0, above, pivot
        elif above + tied > capacity:
            return pivot, capacity - above
        else:
            sign, mass, capacity = -1.0, mass - above - tied, capacity - (above + tied)
        kept = 0
        for i in range(size):
            ratio = ratios[i]
            ratios[np.uint64(kept)], masses[np.uint64(kept)] = ratio, masses[i]
            kept += sign * ratio > sign * pivot
        size = kept
    return threshold, capacity if threshold > -np.inf else np.inf


@kernel
def fill(g: Floats, weights: Floats, capacity: float, exact: bool, z: Floats) -> float:
    """Lower z, which holds the caps, to a vertex with the largest ⟨g, z⟩. Return the worth of more capacity."""
    ratios, masses = np.empty(len(g)), np.empty(len(g))
    size = 0
    for i in range(len(g)):
        ratios[np.uint64(size)], masses[np.uint64(size)] = g[i] / weights[i], weights[i] * z[i]
        size += (weights[i] > 0) & (exact | (g[i] > 0))
    threshold, room = _threshold(ratios, masses, size, capacity)
    if not exact and threshold <= 0:
        threshold = room = 0.0
    for i in range(len(g)):
        ratios[i] = g[i] / weights[i]
        z[i] = z[i] if (ratios[i] >= threshold if weights[i] > 0 else g[i] > 0) else 0.0
    for i in range(len(g)):
        if ratios[i] == threshold and weights[i] > 0:
            z[i] = min(z[i], room / weights[i])
            room = max(room - z[i] * weights[i], 0.0)
    return threshold


@kernel
def fill_groups(
    g: Floats, weights: Floats, starts: Ints, limits: Floats, exact: bool, z: Floats, prices: Floats
) -> None:
    """`fill` each group of consecutive coordinates within its limit."""
    for k in range(len(limits)):
        a, b = starts[k], starts[k + 1]
        prices[k] = fill(g[a:b], weights[a:b], limits[k], exact, z[a:b])


@kernel
def worth(g: Floats, z: Floats) -> float:
    """⟨g, z⟩, in which an infinite slope counts only where z is not zero, and +∞ outweighs −∞."""
    total = 0.0
    for i in range(len(g)):
        total += g[i] * z[i] if z[i] != 0 else 0.0
    return total if total == total else np.inf
