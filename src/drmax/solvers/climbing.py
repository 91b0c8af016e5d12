"""Climbing f itself: the points to climb from, the climb, and where it ends."""

import math
from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import kernel
from drmax.objectives.majorant import Majorant
from drmax.solvers.ascent import Ascent, ascend
from drmax.solvers.run import Run

_CHEAP = 3e4  # multiply-adds an evaluation; below it, extra digits are nearly free
_FINE = 1e-8
_SAME_HILL = 0.25  # no coordinate differs by more than this share of its amount, or of the mean amount


def climb(
    run: Run, z: Floats, precision: float | None = None, max_steps: int = 2000, known: Floats | None = None
) -> Ascent:
    """Climb f from z to within `precision` of its gain, and offer the best point, also when stopped.

    `known` is the run's best point in the unit cube. A climb that comes close to it from below ends there.
    """
    problem = run.problem
    if precision is None:
        precision = 0.95 * run.tolerance
        precision = min(precision, _FINE) if problem.objective.cost < _CHEAP else precision
    evaluate, stiffness = problem.surface(problem.objective)
    best_point, best_value = z, -math.inf

    def on_step(point: Floats, value: float) -> bool:
        nonlocal best_point, best_value
        if value > best_value:
            best_point, best_value = point, value
        run.check_time()
        return known is not None and value <= run.value and _is_close(point, known)

    try:
        top = ascend(
            evaluate,
            problem.region,
            z,
            lambda value: precision * run.gain(value),
            stiffness=stiffness,
            max_steps=max_steps,
            on_step=on_step,
        )
    except BaseException:
        if best_value > -math.inf:
            run.offer(problem.point(best_point), best_value)
        raise
    all_free = problem.region.dim == problem.domain.dim
    run.offer(problem.point(top.z), top.value, top.gradient / problem.domain.width if all_free else None)
    return top


def explore(run: Run, z: Floats) -> float:
    """The value that a climb from z reaches. Only a new best one gets all its digits."""
    assert run.x is not None
    before, known = run.value, run.problem.domain.to_unit(run.x)
    top = climb(run, z, precision=max(run.tolerance, 1e-4), known=known)
    if top.value > before + 1e-10 * run.gain(before):
        return climb(run, top.z).value
    return before if _is_close(top.z, known) else top.value


@kernel
def _is_close(z: Floats, top: Floats) -> bool:
    mean, close = 0.0, 0
    for i in range(len(z)):
        mean += top[i] / len(z)
    for i in range(len(z)):
        close += abs(z[i] - top[i]) <= _SAME_HILL * max(top[i], mean)
    return close == len(z)


def central_start(run: Run) -> Floats:
    """The set's point nearest the middle of the box; off it for non-concave f, where symmetry makes saddles."""
    region = run.problem.region
    middle = region.project(np.full(region.dim, 0.5))
    if run.problem.properties.concave:
        return middle
    return region.project(middle * run.rng.uniform(0.95, 1.05, region.dim))


def shaken(run: Run, z: Floats) -> Floats:
    """A point very near z, since a majorant's maximizer is often a saddle of f."""
    return run.problem.region.project(z * run.rng.uniform(0.998, 1.002, len(z)))


def other_starts(run: Run) -> Iterator[Floats]:
    """Endless starts: random ones, the best point with part of it drawn anew, and corners for rugged f."""
    problem, rng = run.problem, run.rng
    dim = problem.region.dim
    while True:
        assert run.x is not None
        best = problem.domain.to_unit(run.x)
        reach = min(1.0, 2 * max(float(best.max()), 0.01))
        yield problem.region.project(reach * rng.random(dim) ** 3 * rng.uniform(0.5, 3))
        redrawn = rng.random(dim) < rng.uniform(0.05, 0.5)
        # Few coordinates are in use in a sparse plan, so make sure that one of them is given up.
        mean = (1 - 1e-9) * best.sum() / dim  # equal amounts may round below their mean
        (in_use,) = (best >= mean).nonzero()
        redrawn[in_use[rng.integers(len(in_use))]] = True
        yield problem.region.project(np.where(redrawn, reach * rng.random(dim) * (best < reach / 4), best))
        if not problem.properties.up_concave and problem.region.can_maximize_linear:
            yield problem.region.maximize_linear(rng.standard_normal(dim))


def deformed(run: Run, majorant: Majorant, z: Floats, stages: int) -> Floats:
    """Follow the majorant's maximizer z while the majorant turns gradually into f."""
    problem = run.problem
    above = problem.surface(majorant)[0]

    def blend(point: Floats) -> tuple[float, Floats]:
        (high, high_slope), (value, slope) = above(point), problem.evaluate(point)
        return share * value + (1 - share) * high, share * slope + (1 - share) * high_slope

    for share in np.arange(1, stages + 1) / (stages + 1):  # noqa: B007
        z = ascend(
            blend, problem.region, shaken(run, z), lambda value: 1e-3 * run.gain(value), max_steps=15
        ).z
        run.check_time()
    return z


def snap_to_bounds(run: Run, at_least: float) -> None:
    """Report 0 rather than 2e-12, and a corner rather than a point of a flat edge, where that costs nothing."""
    problem, x = run.problem, run.x
    assert x is not None
    lower, upper = problem.domain.lower, problem.domain.upper
    for share in (0.5, 1e-10) if problem.properties.multilinear else (1e-10,):
        near = share * (upper - lower)
        snapped = np.where(x - lower <= near, lower, np.where(upper - x <= near, upper, x))
        if np.array_equal(snapped, x):
            return
        if problem.domain.contains(snapped, 1e-11):
            # Just inside the bound the slope is the useful one: on it, it may be infinite.
            objective, gradient = problem.objective, run.gradient
            if share == 0.5:
                value, gradient = objective.evaluate(snapped)
            else:
                value = objective.evaluate_value(snapped)
            if value >= max(run.value - 1e-11 * run.gain(run.value), at_least):
                run.x, run.value, run.gradient = snapped, value, gradient
                return
