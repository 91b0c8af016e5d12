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
from drmax.solvers.ascent import Ascent
from drmax.solvers.certificate import bound_by_cuts, cutting_rounds, sharpen
from drmax.solvers.climbing import central_start, climb, deformed, explore, other_starts, shaken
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
_CONFIRMATIONS = 2  # this many restarts that end at the best value make more of them pointless
_MANY_COORDINATES = 150
# Without a time limit, work on the bound ends at these gaps, as shares of the gain on offer.
_SMALL_GAP = 0.02  # where steps are cheap
_FAIR_GAP = 0.09
_STALL = 0.05  # or after a round that closes less of the gap than this


def solve_continuous(run: Run) -> None:
    """Leave the best point and bound in `run`. A point that is already there is never made worse."""
    problem = run.problem
    if problem.region.dim == 0:
        run.offer(problem.domain.lower, problem.objective.evaluate_value(problem.domain.lower))
        run.upper_bound = run.value
        return
    if not _solved_by_model(run):
        _AscentSolve(run).solve()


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


class _AscentSolve:
    def __init__(self, run: Run) -> None:
        self.run, self.problem = run, run.problem
        self.known = self.problem.properties
        self.majorant: Majorant | None = None
        self.planes: list[Plane] = []
        self.peak = np.empty(0)  # the latest majorant's maximizer
        # How many optional climbs the problem's size allows without a time limit.
        self.spare = int(_SPARE_WORK / (self.problem.objective.cost + 100 * self.problem.region.dim))
        self.is_small = self.spare > 2

    def solve(self) -> None:
        run, domain = self.run, self.problem.domain
        given = domain.to_unit(run.x) if run.x is not None and run.value > -math.inf else None
        top = climb(run, start := self._start(given))
        if self.problem.region.easy_step < math.inf:
            run.witnesses = (start, top.z)
        self.peak = top.z
        cuts_lead = self._first_bounds(top)
        if not run.closed and given is not None and not self.known.concave:
            climb(run, given)
        if run.closed:
            return
        region = self.problem.region
        if region.easy_step < math.inf and region.dim >= _MANY_COORDINATES and run.within(_FAIR_GAP):
            self.is_small = False  # projections make each further climb dear, and little is left to gain
        cutting, sharpening = cutting_rounds(run, self.planes), self._sharpened()
        wanted = run.tolerance if self.known.concave else _SMALL_GAP if self.is_small else _FAIR_GAP
        if self.majorant is None:
            most = _MOST_CONCAVE_CUTS if self.known.concave else _MOST_CUTS
            _tighten(run, cutting, wanted, most if self.spare else 1)
        elif self.majorant.nearly_exact and not self.is_small:
            _tighten(run, sharpening, _SMALL_GAP / 4, 2 * _MOST_STAGES + 2)
        elif self.is_small or not (cuts_lead and run.within(2 * _FAIR_GAP)):
            _tighten(run, sharpening, wanted, 1 + min(self.spare // 3, _MOST_STAGES))
        searching, restarts = self._searched(), self._restarted()
        if not run.within(10 * run.tolerance if self.is_small else _FAIR_GAP):
            self._restart_until_confirmed(restarts)
            if self.is_small:
                self._search_briefly(searching)
        prove_ratio(run, self.planes, lambda start: climb(run, start))
        if run.has_time_limit:
            share_time(run, [searching, itertools.chain(sharpening, cutting), restarts])

    def _start(self, given: Floats | None) -> Floats:
        """Where to climb from first. It also gives the run its first points and its base value."""
        run, problem = self.run, self.problem
        if self.known.concave and given is not None:
            z = given
        elif (suggested := problem.objective.start(problem.domain, run.rng)) is not None:
            z = problem.domain.to_unit(suggested)
        else:
            z = central_start(run)
        if run.x is None and run.interruptible:
            run.offer(problem.point(z), problem.value(z))
        if math.isnan(run.base_value):
            run.base_value = problem.base_value()
            if problem.region.contains_origin and not problem.objective.counts_from_zero:
                run.offer(problem.domain.lower, run.base_value)
        return z

    def _first_bounds(self, top: Ascent) -> bool:
        """Bound from the first local maximum, and say whether the cuts did better than the majorant."""
        run, problem = self.run, self.problem
        if self.known.concave:
            self.planes = bound_by_cuts(run, top.z, top)
            return True
        self.majorant = problem.objective.majorant(problem.domain.lower, problem.domain.upper)
        plane = problem.unit_plane(self.majorant.plane(problem.point(top.z))) if self.majorant else None
        # A plane that looks poor waits for the cuts, which may spare its linear program.
        is_hopeful = plane is not None and run.within(_FAIR_GAP, max(run.at_least(plane), run.value))
        by_majorant = run.tighten(plane) if plane and is_hopeful else math.inf
        if not run.within(_FAIR_GAP):
            # The cut at 0 is the best one where the set keeps near its lower corner.
            self.planes = bound_by_cuts(run, np.zeros_like(top.z))
            if self.majorant is None or run.has_time_limit or not run.within(_FAIR_GAP):
                self.planes += bound_by_cuts(run, top.z, top)
        if plane and not is_hopeful:
            by_majorant = run.tighten(plane)
        return run.upper_bound < by_majorant

    def _sharpened(self) -> Iterator[None]:
        """Ever tighter majorants, whose maximizers are good starts too."""
        for stage, sharper in enumerate(sharpen(self.run, self.majorant, self.peak)):
            self.majorant, self.peak = sharper
            if stage & (stage - 1) == 0 and not self.run.closed:
                explore(self.run, shaken(self.run, self.peak))
            yield None

    def _searched(self) -> Iterator[None]:
        """The objective's own heuristic, with each better point climbed to the top."""
        run, objective, domain = self.run, self.problem.objective, self.problem.domain
        assert run.x is not None
        for x in objective.search(run.x, domain, run.rng, integer=False):
            if domain.contains(x) and run.offer(x, objective.evaluate_value(x)):
                top = climb(run, domain.to_unit(x))
                bound_by_cuts(run, top.z, top)
            if run.closed:
                return
            run.check_time()
            yield None

    def _search_briefly(self, searching: Iterator[None]) -> None:
        run = self.run
        swaps_help = self.known.multilinear and self.problem.objective.cost > 0
        if swaps_help and leave_corner(run, work=min(10 * self.spare, 100)) and run.x is not None:
            climb(run, self.problem.domain.to_unit(run.x))
        for _ in itertools.islice(searching, _SEARCH_POINTS):
            pass

    def _restarted(self) -> Iterator[float]:
        """The value that each further start reaches."""
        run, starts = self.run, other_starts(self.run)
        # Deformation takes several climbs, and beats random starts only where there are many local maxima.
        deforming_turn = 1 if self.problem.region.dim >= _MANY_COORDINATES else 4
        for count in () if self.known.concave else itertools.count(1):
            if self.majorant is not None and count % 8 == deforming_turn:
                stages = min(6 + count // 2, math.inf if run.has_time_limit else self.problem.region.dim // 3)
                start = deformed(run, self.majorant, self.peak, int(stages))
            else:
                start = next(starts)
            yield explore(run, start)

    def _restart_until_confirmed(self, restarts: Iterator[float]) -> None:
        run, rugged = self.run, not self.known.up_concave
        enough = _CONFIRMATIONS * (4 if rugged else 1) + (self.problem.region.dim >= _MANY_COORDINATES)
        best, confirmed = run.value, 0
        for value in itertools.islice(restarts, min(self.spare, _MOST_RESTARTS * (3 if rugged else 1))):
            close = 1e-3 * run.gain(best)
            best, confirmed = (
                (value, 0) if value > best + close else (best, confirmed + (value >= best - close))
            )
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
