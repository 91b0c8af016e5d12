"""The default offline solve: climb, certify, improve the point and the bound, and prove the ratio.

Without a time limit the effort depends on the problem alone, so a seed fixes the answer.
"""

import itertools
import math
import time
from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats
from drmax.objectives.majorant import Majorant
from drmax.solvers.certificate import bound_by_cuts, cutting_rounds, sharpen
from drmax.solvers.climbing import central_start, climb, deformed, other_starts, shaken
from drmax.solvers.guaranteed import prove_ratio
from drmax.solvers.local_search import leave_corner
from drmax.solvers.run import Run
from drmax.theory.cuts import Plane

_BRACKET_WORK = 2e4  # steps of a model's own method × coordinates
_SPARE_WORK = 3e5  # optional climbs × the multiply-adds of one step
_SEARCH_POINTS = 3
_MOST_RESTARTS = 16
_MOST_STAGES = 3
_MOST_CUTS = 12
_MOST_CONCAVE_CUTS = 60
# This many restarts that end at the best value make more of them pointless.
_CONFIRMATIONS = 2
_CONFIRMATIONS_IF_RUGGED = 8  # without diminishing returns, local optima can be arbitrarily bad
# Without a time limit, work on the bound ends at these gaps, as shares of the gain on offer.
_SMALL_GAP = 0.02  # where steps are cheap
_FAIR_GAP = 0.08
_STALL = 0.05  # or after a round that closes less of the gap than this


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
            run.base_value = problem.base_value()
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
    suggested = problem.objective.start(problem.domain, run.rng)
    z = given if concave else None if suggested is None else problem.domain.to_unit(suggested)
    z = central_start(run) if z is None else z
    if run.x is None and run.interruptible:
        run.offer(problem.point(z), problem.value(z))
    if math.isnan(run.base_value):
        run.base_value = problem.base_value()
        if problem.region.contains_origin and not problem.objective.counts_from_zero:
            run.offer(problem.domain.lower, run.base_value)
    top = climb(run, z)
    majorant = None if concave else problem.objective.majorant(problem.domain.lower, problem.domain.upper)
    by_majorant = math.inf
    if majorant is not None:
        by_majorant = run.tighten(problem.unit_plane(majorant.plane(problem.point(top.z))))
    planes = [] if run.within(_FAIR_GAP) and not concave else bound_by_cuts(run, top.z, top)
    if planes and not concave:
        planes += bound_by_cuts(run, np.zeros_like(z))  # best where the set keeps near its lower corner
    if not run.closed and given is not None and not concave:
        climb(run, given)
    if not run.closed:
        _improve(run, majorant, top.z, planes, cuts_lead=run.upper_bound < by_majorant)


def _improve(run: Run, majorant: Majorant | None, z: Floats, planes: list[Plane], *, cuts_lead: bool) -> None:
    """Spend what the problem's size allows, and then whatever time there is, on the point and on the bound."""
    problem, concave = run.problem, run.problem.properties.concave
    spare = int(_SPARE_WORK / (problem.objective.cost + 100 * problem.region.dim))
    wanted = run.tolerance if concave else _SMALL_GAP if spare > 2 else _FAIR_GAP
    peaks = [z]
    cutting = cutting_rounds(run, planes)
    sharpening = iter(()) if majorant is None else _sharpened(run, majorant, peaks)
    if majorant is None:
        _tighten(run, cutting, wanted, (_MOST_CONCAVE_CUTS if concave else _MOST_CUTS) if spare else 1)
    elif spare > 2 or not (cuts_lead and run.within(2 * _FAIR_GAP)):
        _tighten(run, sharpening, wanted, 1 + min(spare // 3, _MOST_STAGES))
    searching, restarts = _searched(run), _restarted(run, majorant, peaks)
    if not run.within(10 * run.tolerance):
        _restart(run, restarts, min(spare, _MOST_RESTARTS * (1 if problem.properties.up_concave else 3)))
        swaps_help = problem.properties.multilinear and problem.objective.cost > 0
        if swaps_help and spare > 2 and leave_corner(run, work=min(10 * spare, 100)):
            climb(run, problem.domain.to_unit(run.x))
        for _ in itertools.islice(searching, _SEARCH_POINTS if spare > 2 else 0):
            pass
    prove_ratio(run, planes, lambda start: climb(run, start))
    if run.has_time_limit:
        share_time(run, [searching, itertools.chain(sharpening, cutting), restarts])


def _searched(run: Run) -> Iterator[None]:
    """The objective's own heuristic, with each better point climbed to the top."""
    problem = run.problem
    assert run.x is not None
    for x in problem.objective.search(run.x, problem.domain, run.rng, integer=False):
        if problem.domain.contains(x) and run.offer(x, problem.objective.evaluate_value(x)):
            climb(run, problem.domain.to_unit(x))
            bound_by_cuts(run, problem.domain.to_unit(run.x))
        if run.closed:
            return
        run.check_time()
        yield None


def _restarted(run: Run, majorant: Majorant | None, peaks: list[Floats]) -> Iterator[float]:
    """The value that each further start reaches."""
    if run.problem.properties.concave:
        return
    starts = other_starts(run)
    for count in itertools.count(1):
        deform = majorant is not None and count % 8 == 4
        start = deformed(run, majorant, peaks[0], 4 + count // 2) if majorant and deform else next(starts)
        before = run.value
        top = climb(run, start, precision=max(run.tolerance, 1e-4))
        if top.value > before:
            top = climb(run, top.z)
        yield top.value


def _sharpened(run: Run, majorant: Majorant, peaks: list[Floats]) -> Iterator[None]:
    """Ever tighter majorants. Their maximizers, of which `peaks` holds the last, are good starts too."""
    for stage, peak in enumerate(sharpen(run, majorant, peaks[0])):
        peaks[0] = peak
        if stage & (stage - 1) == 0 and not run.closed:
            climb(run, shaken(run, peak))
        yield None


def _restart(run: Run, restarts: Iterator[float], most: int) -> None:
    best, confirmed = run.value, 0
    enough = _CONFIRMATIONS if run.problem.properties.up_concave else _CONFIRMATIONS_IF_RUGGED
    for value in itertools.islice(restarts, most):
        close = 1e-3 * run.gain(best)
        best, confirmed = (value, 0) if value > best + close else (best, confirmed + (value >= best - close))
        if run.closed or confirmed == enough:
            return


def _tighten(run: Run, rounds: Iterator[None], wanted: float, most: int) -> None:
    stalled = 0
    for _ in range(most):
        gap = run.upper_bound - run.value
        if run.within(wanted) or stalled == 2 or next(rounds, "done") == "done":
            return
        stalled = stalled + 1 if run.upper_bound - run.value > (1 - _STALL) * gap else 0


def share_time(run: Run, tasks: list[Iterator[object]]) -> None:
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
