"""The offline solve in whole numbers: greedy choice and rounded relaxations, each polished by exchanges.

Without a time limit the effort depends on the problem alone, so a seed fixes the answer. With one, bounds and
search then take turns until the gap is closed.
"""

import itertools
import math
import time
from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import dot
from drmax.objectives.majorant import Majorant
from drmax.objectives.separable_moves import SeparableTracker
from drmax.solvers.ascent import all_finite
from drmax.solvers.certificate import bound_by_cuts, sharpen
from drmax.solvers.continuous import share_time, solve_continuous
from drmax.solvers.greedy import fill_greedily, pour
from drmax.solvers.knapsack import best_split
from drmax.solvers.lattice import Lattice
from drmax.solvers.local_search import anneal, descend
from drmax.solvers.problem import Problem
from drmax.solvers.recombination import recombine
from drmax.solvers.repair import SECONDS, NoPointFound
from drmax.solvers.rounding import round_nearest, round_randomly, round_uphill
from drmax.solvers.run import Run
from drmax.solvers.walk import Walk
from drmax.theory.cuts import Plane

# Work is counted in multiply-adds, as `Objective.cost` is.
_CALL = 3e4  # what any evaluation costs in overhead
_UNKNOWN_COST = 3e5
_ENUMERATION_WORK = 6e7
_RELAXATION_COST = 2e5  # up to it, the continuous solve is run even if it is not needed
_SPARSE_COST = 400  # likewise, for each coordinate: greedy choice is at its weakest on sparse data
_PATIENT_COST = 2e7  # likewise, under a time limit
_ROUNDING_WORK = 1e9
_BOUND_WORK = 1e7
_DESCENT_WORK = 1e9
_SCANNING_WORK = 2e7  # each move also reads every coordinate's gain
_FEWEST_MOVES, _MOST_MOVES = 100, 4000
_GREEDY_UNITS = 1000
_FEWEST_STAGES, _MOST_STAGES = 2, 30
_STALL = 0.05  # two stages that close less of the gap end the tightening
_FAIR_GAP = 0.02  # and so does this gap, unless the solve is thorough
_REPAIR_SECONDS = 0.5
_SEARCH_POINTS = 8


def solve_integer(run: Run) -> None:
    """Leave the best whole-number point and bound in `run`. A point that is there is never made worse."""
    tolerance = run.tolerance
    try:
        _IntegerSolve(run).solve()
    finally:  # the solve may have aimed higher than the user asked
        run.tolerance = tolerance


class _Relaxation(Run):
    """A continuous solve of fixed effort, on the clock of the whole-number run."""

    def __init__(self, whole: Run) -> None:
        super().__init__(whole.problem, whole.rng, tolerance=whole.tolerance)
        self.base_value, self._whole = whole.base_value, whole

    def check_time(self) -> None:
        self._whole.check_time()


class _IntegerSolve:
    """The steps of one solve. Each leaves what it finds in the run."""

    def __init__(self, run: Run) -> None:
        self.run, self.problem = run, run.problem
        self.objective, self.domain = run.problem.objective, run.problem.domain
        self.lattice = Lattice(self.domain)
        self.cost = (self.objective.cost or _UNKNOWN_COST) + _CALL
        self.is_small = self.cost <= _RELAXATION_COST
        self.is_thorough = self.is_small  # or else a fair gap is enough
        self.polished: set[int] = set()

    def solve(self) -> None:
        run = self.run
        points = self.lattice.points(most=int(_ENUMERATION_WORK / self.cost) + 1)
        if points is not None and not len(points):
            raise self.lattice.emptiness()
        given = run.x
        if given is None:
            self._offer(self._first_point() if points is None else points[0])
        if math.isnan(run.base_value):
            run.base_value = self.problem.base_value()
        run.check_time()
        was_greedy = self._choose_greedily()
        if points is not None:
            self._enumerate(points)
            return
        for start in (run.x if was_greedy else None, given):
            if start is not None and not run.closed:
                self._polish(start)
        self._mind_the_ceiling()
        self._improve(was_greedy)

    def _mind_the_ceiling(self) -> None:
        """Near the most that a monotone f can give, plans differ in what they miss, such as a total distance.

        The tolerance then becomes a share of that.
        """
        run = self.run
        most = _PATIENT_COST if run.has_time_limit else _BOUND_WORK / (_FEWEST_STAGES + 1)
        if self.problem.properties.monotone and 0 < self.objective.cost <= most and not run.closed:
            ceiling = self.objective.evaluate_value(self.lattice.upper)
            missed, gained = ceiling - run.value, run.gain(run.value)
            if 0 <= missed < gained / 2:
                run.upper_bound = min(run.upper_bound, ceiling)
                run.tolerance *= missed / gained
                self.is_thorough = True

    def _improve(self, was_greedy: bool) -> None:
        run, objective = self.run, self.objective
        # Whole-number plans cannot spend an odd remainder, so the bounds need not allow for it.
        self.domain = domain = self.lattice.without_remainder()
        if domain is not self.problem.domain:
            run.problem = self.problem = Problem(objective, domain)
        tight = objective.whole_number_majorant(domain)
        majorant = tight or objective.majorant(domain.lower, domain.upper)
        is_cheap = self.is_small or (tight is None and self.cost <= _SPARSE_COST * domain.dim)
        if relaxed := is_cheap or not was_greedy or majorant is None:
            self._relax()
        search, stages = self._own_search(), self._stages(majorant)
        for _ in itertools.islice(search, _SEARCH_POINTS):
            pass
        self._split_by_table()
        self._tighten(stages)
        if not relaxed and (self._is_short_of_ratio() or (run.has_time_limit and self.cost <= _PATIENT_COST)):
            self._relax()
        if not run.has_time_limit:
            return
        if tight is not None:
            stages = itertools.chain(stages, self._stages(objective.majorant(domain.lower, domain.upper)))
        tasks: list[Iterator[object]] = [
            itertools.chain(search, anneal(run, self.lattice)),
            map(self._round, stages),
        ]
        if not self.lattice.is_binary and not self.problem.properties.concave:  # unit moves do not get far
            tasks.append(self._restarts())
        share_time(run, tasks)

    def _first_point(self) -> Floats:
        lattice = self.lattice
        if lattice.admits(lattice.lower):
            return lattice.lower
        if lattice.exact_row is not None:
            corner = self.domain.maximize_linear(self.run.rng.random(self.domain.dim))
            walk = Walk(self.run, lattice, corner.clip(lattice.lower, lattice.upper))
            if recombine(walk):
                return walk.tracker.x
        seconds = max(self._seconds_left(), _REPAIR_SECONDS) if self.run.has_time_limit else SECONDS
        return round_nearest(lattice, self.domain.project(lattice.lower), seconds)

    def _seconds_left(self) -> float:
        return max(self.run.deadline - time.perf_counter(), 0.0)

    def _offer(self, x: Floats) -> bool:
        return self.run.offer(x, self.objective.evaluate_value(x))

    def _enumerate(self, points: Floats) -> None:
        for x in points:
            self.run.check_time()
            self._offer(x)
        self.run.upper_bound = self.run.value

    def _choose_greedily(self) -> bool:
        """Do so where the units are items to choose from, or few. Say whether it led to a feasible point."""
        lattice, reached = self.lattice, False
        is_choice = len(lattice.most) > 0 and lattice.is_binary
        most = None if is_choice else _GREEDY_UNITS
        if not is_choice and lattice.room(lattice.lower).max() > _GREEDY_UNITS:
            return False
        for by_price in (False,) if lattice.is_matroid else (True, False):
            walk = Walk(self.run, lattice, lattice.lower)
            first = Plane(walk.value, walk.tracker.gains(1).copy())
            try:
                moves = fill_greedily(walk, by_price=by_price, most=most)
                recombine(walk)
            finally:
                walk.offer()
            if len(moves) == 1 and self.problem.properties.dr_submodular and all_finite(*first):
                # No unit gains more than it does alone, which proves a single choice to be the best.
                above = Plane(first.offset - dot(first.slope, lattice.lower), first.slope)
                self.run.tighten(self.problem.unit_plane(above))
            reached |= walk.is_feasible and len(moves) != most
        return reached

    def _polish(self, x: Floats) -> None:
        if (key := hash(x.tobytes())) in self.polished:
            return
        self.polished.add(key)
        # One sweep takes each chosen coordinate out and puts one in.
        sweep = 2 * int(np.count_nonzero(x > self.lattice.lower))
        moves = min(max(_DESCENT_WORK / self.cost, sweep), _SCANNING_WORK / len(x), _MOST_MOVES)
        descend(Walk(self.run, self.lattice, x), max(moves, _FEWEST_MOVES))

    def _relax(self) -> None:
        if self.run.closed:
            return
        if self.objective.feedback in ("gradient", "value"):  # exact only at whole numbers
            assert self.run.x is not None
            for x in self.run.x, self.lattice.lower:
                bound_by_cuts(self.run, self.domain.to_unit(x))
            return
        relaxation = _Relaxation(self.run)
        try:
            solve_continuous(relaxation)
        finally:
            self.run.upper_bound = min(self.run.upper_bound, relaxation.upper_bound)
        if relaxation.x is not None:
            self._round(relaxation.x, uphill=self.problem.properties.multilinear)

    def _split_by_table(self) -> None:
        """For separate terms, where unit moves can miss the optimum: with unequal costs, or S-shapes."""
        run, lattice = self.run, self.lattice
        is_easy = lattice.is_matroid and self.problem.properties.concave
        if run.x is None or is_easy or not self.is_small or run.closed:
            return
        if isinstance(tracker := self.objective.tracker(run.x), SeparableTracker):
            x, is_best = best_split(lattice, tracker.terms_at, run.x)
            self._offer(x)
            if is_best:
                run.upper_bound = run.value

    def _restarts(self) -> Iterator[None]:
        while True:
            self._relax()
            yield

    def _round(self, y: Floats, *, uphill: bool = False) -> None:
        """Polish the better of two roundings."""
        lattice, objective = self.lattice, self.objective
        seconds = min(self._seconds_left(), _REPAIR_SECONDS)
        try:
            if uphill and np.count_nonzero(y % 1) * self.cost <= _ROUNDING_WORK:
                rival = round_uphill(lattice, y, self._gradient, seconds)
            else:
                rival = round_randomly(lattice, y, self.run.rng, seconds)
            x = max(round_nearest(lattice, y, seconds), rival, key=objective.evaluate_value)
        except NoPointFound:  # the best point so far stands
            return
        if self._offer(x) or self.is_thorough or self.run.has_time_limit or not lattice.is_matroid:
            self._polish(pour(self.run, lattice, x))

    def _gradient(self, x: Floats) -> Floats:
        self.run.check_time()
        return self.objective.evaluate(x)[1]

    def _is_short_of_ratio(self) -> bool:
        """Whether a lossless rounding of the guaranteed method would prove more."""
        known, run = self.problem.properties, self.run
        ratio = 1 - 1 / math.e if known.monotone else 0.5
        return known.dr_submodular and known.nonnegative and run.value < ratio * run.upper_bound

    def _stages(self, majorant: Majorant | None) -> Iterator[Floats]:
        """Tighten the bound by ever sharper majorants, from the best point on, and give their maximizers."""
        assert self.run.x is not None
        stages = sharpen(self.run, majorant, self.domain.to_unit(self.run.x))
        return (self.problem.point(z) for _, z in stages)

    def _tighten(self, stages: Iterator[Floats]) -> None:
        """Follow the stages while they pay, and round the last maximizer where that is cheap."""
        run, last = self.run, None
        bounds: list[float] = []
        affordable = min(int(_BOUND_WORK / self.cost), _MOST_STAGES)
        stages = itertools.islice(stages, max(affordable, _FEWEST_STAGES))
        while self.is_thorough or not run.within(_FAIR_GAP):
            maximizer = next(stages, None)
            if maximizer is None:
                break
            last, bounds = maximizer, [*bounds, run.upper_bound]
            if len(bounds) > 2 and bounds[-3] - bounds[-1] < _STALL * (bounds[-1] - run.value):
                break
        if last is not None and affordable > _FEWEST_STAGES and not run.closed:
            self._round(last)

    def _own_search(self) -> Iterator[None]:
        run = self.run
        assert run.x is not None
        if run.closed:
            return
        last = run.x
        for x in self.objective.search(last.copy(), self.domain, run.rng, integer=True):
            if not np.array_equal(x, last) and self.lattice.admits(x):
                self._offer(last := x.copy())
            if run.closed:
                return
            run.check_time()
            yield
