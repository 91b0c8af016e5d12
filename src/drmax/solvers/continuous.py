"""The default offline solve: climb, certify, improve the point and the bound, and prove the ratio.

Without a time limit the effort depends on the problem alone, so a seed fixes the answer.
"""

import itertools
import math
import time
from collections.abc import Iterator

from drmax.arrays import Floats
from drmax.objectives.majorant import Majorant
from drmax.solvers.certificate import bound_by_cuts, climb_majorant, cutting_rounds, sharpen
from drmax.solvers.climbing import base_value, central_start, climb, deformed, other_starts
from drmax.solvers.guaranteed import prove_ratio
from drmax.solvers.run import Run
from drmax.theory.cuts import Plane

_FIRST_PRECISION = 0.02  # of the majorant, before the gap that it leaves is known
_BRACKET_WORK = 2e4  # steps of a model's own method × coordinates
_SEARCH_POINTS = 3
_SPARE_WORK = 3e5  # extra climbs × the multiply-adds of one step
_MOST_RESTARTS = 24
_AGREEING = 2  # this many first restarts that end at the best value make more of them pointless
_STALL = 0.05  # a round that closes less of the gap ends the tightening, unless there is time to use


def solve_continuous(run: Run) -> None:
    """Leave the best point and bound in `run`. A point that is already there is never made worse."""
    problem = run.problem
    if problem.region.dim == 0:
        run.offer(problem.domain.lower, problem.objective.evaluate_value(problem.domain.lower))
        run.upper_bound = run.value
        return
    if not _solved_by_model(run):
        _solve_by_ascent(run)


def _solved_by_model(run: Run) -> bool:
    """Use the objective's own method, if it has one for this domain."""
    problem = run.problem
    most = math.inf if run.has_time_limit else _BRACKET_WORK / (problem.region.dim + 20)
    count = 0
    for count, (x, value, upper_bound) in enumerate(problem.objective.brackets(problem.domain), 1):
        if count == 1:
            run.base_value = base_value(problem)
        run.offer(x, value)
        run.upper_bound = min(run.upper_bound, upper_bound)
        if run.closed or count >= most:
            break
        run.check_time()
    if count and run.upper_bound - run.value > 1e-9 * run.gain(run.value) and problem.region.dim < 1000:
        assert run.x is not None
        climb(run, problem.domain.to_unit(run.x), max_steps=20)
    return count > 0


def _solve_by_ascent(run: Run) -> None:
    problem = run.problem
    given = problem.domain.to_unit(run.x) if run.x is not None and run.value > -math.inf else None
    concave = problem.properties.concave
    z = given if concave and given is not None else central_start(run)
    if run.x is None and run.interruptible:
        run.offer(problem.point(z), problem.value(z))
    if math.isnan(run.base_value):
        run.base_value = base_value(problem)

    majorant = None if concave else problem.objective.majorant(problem.domain.lower, problem.domain.upper)
    peak = z if majorant is None else climb_majorant(run, majorant, z, _FIRST_PRECISION).z
    top = climb(run, peak if majorant is None else 0.999 * peak + 0.001 * z)
    planes = bound_by_cuts(run, top.z, top) if majorant is None else []
    if not run.closed and given is not None and not concave:
        climb(run, given)
    if not run.closed:
        _improve(run, majorant, peak, planes)


def _improve(run: Run, majorant: Majorant | None, peak: Floats, planes: list[Plane]) -> None:
    problem = run.problem
    spare = int(_SPARE_WORK / (problem.objective.cost + 100 * problem.region.dim))
    assert run.x is not None
    found = _searched(run)
    for _ in itertools.islice(found, _SEARCH_POINTS if spare else 0):
        if run.closed:
            return
    restarts = _restarted(run, majorant, peak)
    _restart_while_useful(run, restarts, 0 if problem.properties.concave else min(spare, _MOST_RESTARTS))
    if majorant is None:
        tightening = cutting_rounds(run, planes)
    else:
        tightening = _sharpened(run, majorant, peak)
    _tighten_while_useful(run, tightening, min(spare, 30))
    prove_ratio(run, planes, lambda z: climb(run, z))
    if run.has_time_limit:
        _share_time(run, [found, tightening, restarts])


def _searched(run: Run) -> Iterator[None]:
    """The objective's own heuristic, with each better point climbed to the top."""
    problem = run.problem
    assert run.x is not None
    for x in problem.objective.search(run.x, problem.domain, run.rng, integer=False):
        if problem.domain.contains(x) and run.offer(x, problem.objective.evaluate_value(x)):
            climb(run, problem.domain.to_unit(x))
            bound_by_cuts(run, problem.domain.to_unit(run.x))
        run.check_time()
        yield None


def _restarted(run: Run, majorant: Majorant | None, peak: Floats) -> Iterator[float]:
    """The value that each further start reaches."""
    if run.problem.properties.concave:
        return
    starts = other_starts(run)
    for count in itertools.count(1):
        deform = majorant is not None and count % 8 == 3
        start = deformed(run, majorant, peak, 4 + count // 2) if majorant and deform else next(starts)
        before = run.value
        top = climb(run, start, precision=max(run.tolerance, 1e-4))
        if top.value > before:
            top = climb(run, top.z)
        yield top.value


def _sharpened(run: Run, majorant: Majorant, peak: Floats) -> Iterator[None]:
    """Tighter majorants. A sharper one's maximizer is a good start too."""
    for stage, (_, z) in enumerate(sharpen(run, majorant, peak)):
        if stage & (stage - 1) == 0 and not run.closed:
            climb(run, z)
        yield None


def _restart_while_useful(run: Run, restarts: Iterator[float], most: int) -> None:
    first, varied = run.value, False
    for count in range(most):
        if run.closed or (count >= _AGREEING and not varied):
            return
        varied |= abs(next(restarts) - first) > 1e-3 * run.gain(first)


def _tighten_while_useful(run: Run, rounds: Iterator[None], most: int) -> None:
    gap = run.upper_bound - run.value
    for _ in itertools.islice(rounds, most):
        before, gap = gap, run.upper_bound - run.value
        if gap > (1 - _STALL) * before:
            return


def _share_time(run: Run, tasks: list[Iterator[object]]) -> None:
    """Advance whichever task has had the least time, until all have ended or the gap is closed."""
    used = dict.fromkeys(tasks, 0.0)
    while used and not run.closed:
        run.check_time()
        task = min(used, key=used.__getitem__)
        began = time.perf_counter()
        try:
            next(task)
        except StopIteration:
            del used[task]
        else:
            used[task] += time.perf_counter() - began
