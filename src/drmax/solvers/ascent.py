"""Projected ascent that needs no step size and ignores units.

Steps are spectral (Barzilai and Borwein) with a non-monotone line search, or Newton steps where the Hessian is
nearly diagonal. Points where the value or the gradient is infinite are approached but never entered.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from drmax.arrays import Floats
from drmax.domains.region import Region
from drmax.kernels import dot, kernel

Evaluate: TypeAlias = Callable[[Floats], tuple[float, Floats]]
Stiffness: TypeAlias = Callable[[Floats], Floats | None]

_MEMORY = 8  # a step may fall back to the worst of this many values
_PATIENCE = 12  # steps without progress before giving up
_NOISE = 4e-15  # relative changes in value that are only rounding
_LONGEST = 1e5  # a longer move before projecting loses digits


class Ascent(NamedTuple):
    z: Floats
    value: float
    gradient: Floats


def ascend(
    evaluate: Evaluate,
    region: Region,
    z: Floats,
    enough: Callable[[float], float],
    *,
    stiffness: Stiffness | None = None,
    max_steps: int = 2000,
    on_step: Callable[[Floats, float], bool | None] = lambda z, value: None,
) -> Ascent:
    """Climb from the feasible z until no direction promises more than `enough(value)` to first order.

    `on_step` sees the start and every later point, and may stop the climb by raising or, later, by returning True.
    """
    here = _finite_start(evaluate, region, z)
    best = here
    on_step(here.z, here.value)
    steepest, length = _first_length(here.z, here.gradient)
    if not (length > 0 and here.value > -math.inf):
        return here
    warm = region.new_warm()
    recent = deque([here.value], _MEMORY)
    test_below, idle, mark, least_promise = math.inf, 0, here.value, math.inf
    for _ in range(max_steps):
        z, value, gradient = here
        diagonal = None if stiffness is None else stiffness(z)
        if diagonal is None:
            stiffness = None
            target = region.step(z, gradient, length, warm)
        else:
            aim, scale = _newton_aim(z, gradient, diagonal)
            target = region.project(aim, warm, scale)
        promise = _promise(z, target, gradient)
        wanted = enough(value)
        if promise <= min(wanted, test_below):  # one step's promise is at most the gap
            highest = region.support_after(gradient, length if diagonal is None else 1.0, warm)
            gap = highest - dot(gradient, z) if highest < math.inf else 1e3 * promise
            if gap <= wanted:
                return here if value >= best.value - wanted else best
            test_below = promise * max(wanted / gap, 0.03)
        floor = (min(recent) if diagonal is None else value) - _NOISE * abs(value)
        found = _line_search(evaluate, here, target, promise, floor)
        if found is None:
            break
        here, spectral = found
        if diagonal is None:
            longest = 1e12 / steepest
            if region.easy_step < math.inf:
                longest = region.easy_step / (float(np.abs(here.gradient).max()) or 1.0)
            growth = min((spectral or 2 * length) / length, 1e4, longest / length)
            length *= growth
            region.lengthen(warm, growth)
        recent.append(here.value)
        if here.value >= best.value - _NOISE * abs(best.value):
            best = here
        if on_step(here.z, here.value):
            break
        # Near the top the value stands still while the gap still closes, which the promise shows.
        idle += 1
        if best.value > mark + 0.02 * wanted or 0 < promise < least_promise / 2:
            idle, mark, least_promise = 0, best.value, min(promise, least_promise)
        if idle > _PATIENCE:
            break
    return best


def all_finite(value: float, slope: Floats) -> bool:
    return math.isfinite(value) and _finite_count(slope) == len(slope)


def _finite_start(evaluate: Evaluate, region: Region, z: Floats) -> Ascent:
    """z, or a point further inside if f or its slope is infinite at z."""
    start = Ascent(z, *evaluate(z))
    if all_finite(start.value, start.gradient) or region.rows is None:
        return start
    inside = 0.99 * z + 0.01 * region.ball.center
    return Ascent(inside, *evaluate(inside))


def _line_search(
    evaluate: Evaluate, here: Ascent, target: Floats, promise: float, floor: float
) -> tuple[Ascent, float] | None:
    """A point towards `target` that is enough above `floor`, and the next spectral step (0 if f is convex there)."""
    share, trial = 1.0, target
    while share > 1e-12:
        value, gradient = evaluate(trial)
        moved, length = _secant(here.z, trial, here.gradient, gradient)
        if not moved:
            return None
        if math.isnan(length) or value == -math.inf:
            share *= 0.99 if share == 1 else 0.5
        elif value >= floor + 1e-4 * share * promise:
            return Ascent(trial, value, gradient), length
        else:  # the top of the parabola through what is known
            shortfall = share * promise - (value - here.value)
            share *= min(max(share * promise / (2 * shortfall), 0.1), 0.5) if shortfall > 0 else 0.5
        trial = (1 - share) * here.z + share * target
    return None


@kernel
def _finite_count(slope: Floats) -> int:
    count = 0
    for i in range(len(slope)):
        count += abs(slope[i]) < np.inf
    return count


@kernel
def _first_length(z: Floats, gradient: Floats) -> tuple[float, float]:
    """The steepest slope, and a step. Under a budget only the differences between slopes move the point."""
    steepest, largest, total, spread = 0.0, 0.01, 0.0, 0.0
    for i in range(len(z)):
        steepest, largest = max(steepest, abs(gradient[i])), max(largest, z[i])
        total += gradient[i]
    if not (steepest > 0 and math.isfinite(total)):
        return steepest, 0.0
    for i in range(len(z)):
        spread += ((gradient[i] - total / len(z)) / steepest) ** 2
    return steepest, largest / (steepest * max(math.sqrt(spread / len(z)) / 2, 1 / 30))


@kernel
def _promise(z: Floats, target: Floats, gradient: Floats) -> float:
    promise = 0.0
    for i in range(len(z)):
        promise += gradient[i] * (target[i] - z[i])
    return promise


@kernel
def _secant(z: Floats, moved: Floats, gradient: Floats, moved_gradient: Floats) -> tuple[bool, float]:
    """Whether the point moved, and the inverse curvature along the move: 0 if convex, NaN if infinitely steep."""
    distance, bend = 0.0, 0.0
    for i in range(len(z)):
        step = moved[i] - z[i]
        distance += step * step
        bend += step * (gradient[i] - moved_gradient[i])
    if not math.isfinite(bend):
        return True, math.nan
    return distance > 0.0, distance / bend if bend > 0.0 else 0.0


@kernel
def _newton_aim(z: Floats, gradient: Floats, diagonal: Floats) -> Floats:
    """Two rows: the top of the separable quadratic model, and the metric to project it in."""
    typical = 0.0
    for i in range(len(z)):
        typical += abs(gradient[i]) * (z[i] + 1e-300)
    rows = np.empty((2, len(z)))
    aim, scale = rows[0], rows[1]
    for i in range(len(z)):
        # Where f is straight or convex, the model gets just enough curvature to keep its digits.
        scale[i] = 1.0 / min(max(diagonal[i], (abs(gradient[i]) + typical) / _LONGEST, 1e-290), 1e290)
        aim[i] = z[i] + scale[i] * gradient[i]
    return rows
