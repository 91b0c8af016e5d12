"""The one driver of offline solves: it checks the input, owns the limits and the status, and reports."""

import itertools
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from drmax.api.pairing import paired, plan_faults
from drmax.api.result import Result, Status, ratio_of
from drmax.arrays import Floats, as_count, as_number, as_vector
from drmax.domains.base import Domain
from drmax.errors import InputError, unknown
from drmax.objectives.base import Objective
from drmax.solvers.certificate import bound_by_cuts
from drmax.solvers.climbing import snap_to_bounds
from drmax.solvers.continuous import solve_continuous
from drmax.solvers.guaranteed import proved_guarantee
from drmax.solvers.problem import Problem
from drmax.solvers.run import OutOfQueries, OutOfTime, Run
from drmax.theory.guarantee import Guarantee

_NOISY = ("gradient", "value")
_NOT_COMPARABLE = "The current plan is not comparable, as it is infeasible: {}."
_CHEAP_ENOUGH = 2e8  # multiply-adds that may still be spent once the time is up


def maximize(
    f: Objective,
    K: Domain,
    *,
    integer: bool = False,
    current: Any = None,
    time_limit: float | None = None,
    seed: int = 0,
    method: str = "auto",
    tolerance: float = 1e-4,
    max_queries: int | None = None,
) -> Result:
    """Find the best plan in K, and prove how much better any plan could be.

    Args:
        f: What to maximize.
        K: The feasible set. If both have names, they are matched by name.
        integer: Whole-number amounts only.
        current: The plan today, in order or by name. If it is feasible, the answer is never worse.
        time_limit: Seconds: a cap, and permission to use them all. Ctrl-C also returns the best so far.
        seed: Fixes the answer when there is no time limit.
        method: "auto", "paper" (online-to-batch conversion of the paper's learner), or a baseline's name.
        tolerance: The gap that counts as optimal, as a share of the gain on offer.
        max_queries: The most points at which a `Function`, or f under a named method, is asked about.

    >>> from drmax import domains, objectives
    >>> f = objectives.ResponseCurves("log", scale=[3, 2, 1], half=1)
    >>> maximize(f, domains.Budget(3, total=3, upper=None)).x.round(6)
    array([2., 1., 0.])
    """
    deadline = math.inf
    if time_limit is not None:
        deadline = time.perf_counter() + as_number(time_limit, "time_limit", least=0)
    objective = paired(f, K)
    names = K.names or objective.names
    if current is not None:
        current = as_vector(current, K.dim, "current", names=names, broadcast=False).copy()
    if max_queries is not None:
        max_queries = as_count(max_queries, "max_queries")
    tolerance = as_number(tolerance, "tolerance", least=0, most=1)
    rng = np.random.default_rng(as_count(seed, "seed", least=0))
    noisy = objective.feedback in _NOISY and not (integer and objective.exact_at_whole_numbers)
    _require_usable(objective, method, integer, noisy, max_queries)

    # Caps that the budget implies scale the cube better, but the ratios of named methods depend on the box.
    domain = K.tightened() if method == "auto" and not integer else K
    if method == "auto" and not noisy:
        domain = domain.projectable()
    problem = Problem(objective, domain)
    run = Run(problem, rng, deadline, tolerance)
    problem.objective = objective.prepared(domain, rng, deadline - time.perf_counter())
    report = partial(Result, domain=K, names=names, current=current)
    if noisy or method == "paper":
        return _by_queries(run, report, K, current, max_queries, method)

    if method == "auto":
        problem.objective = problem.objective.watched(_meter(run, max_queries))
    current_value, notes = _offer_current(run, K, current, integer)
    status, promised = _solve(run, method, integer, max_queries)
    if run.x is None:
        raise InputError("no feasible plan was found within the limit; allow more time or queries")
    if method == "auto" and not integer and status == "stationary" and objective.cost > 0:
        snap_to_bounds(run, at_least=-math.inf if current_value is None else current_value)
    marginal = _finish(run, integer)
    if (
        objective.cost == 0
        and run.upper_bound < run.value - 1e-7 * (abs(run.value) + run.gain(run.value)) - 1e-12
    ):
        raise InputError(
            "f is above a bound that follows from what was declared of it; drmax.check shows why"
        )
    final = problem.objective.assess(run.x, run.value, max(run.upper_bound, run.value))
    proved = proved_guarantee(problem, ratio_of(final.value, final.upper_bound), final.confidence)
    return report(
        x=run.x,
        value=final.value,
        upper_bound=final.upper_bound,
        status="optimal" if run.closed and final.confidence == 1 else status,
        confidence=final.confidence,
        guarantee=proved if method == "auto" else promised,
        interval=final.interval,
        marginal=marginal,
        current_value=current_value,
        notes=(*notes, *final.notes),
    )


def _require_usable(f: Objective, method: str, integer: bool, noisy: bool, max_queries: int | None) -> None:
    if method not in ("auto", "paper"):
        from drmax.baselines.offline import METHODS

        if method not in METHODS:
            raise unknown("method", method, ["auto", "paper", *METHODS])
    if integer not in (True, False):
        raise InputError(f"integer must be True or False, not {integer!r}")
    if integer and (method != "auto" or noisy):
        raise InputError('integer=True needs method="auto" and an objective with exact values')
    if method == "auto" and not noisy and max_queries is not None and f.watched(lambda: None) is f:
        raise InputError("max_queries is for a Function or a named method; use time_limit here")


def _by_queries(
    run: Run,
    report: Callable[..., Result],
    K: Domain,
    current: Floats | None,
    max_queries: int | None,
    method: str,
) -> Result:
    """Solve by running a learner, or a baseline on noisy answers."""
    from drmax.api.noisy import solve_by_queries

    broken = [] if current is None else plan_faults(K, current, False)
    run.x = None if current is None or broken else current.clip(K.lower, K.upper)
    found = solve_by_queries(run, max_queries, method)
    run.x, run.value = found.x, found.value
    return report(
        x=found.x,
        value=found.value,
        marginal=_finish(run, False) if run.problem.objective.feedback == "exact" else None,
        upper_bound=max(run.upper_bound, found.value),
        status=found.status,
        interval=found.interval,
        guarantee=found.guarantee,
        notes=found.notes + ((_NOT_COMPARABLE.format("; ".join(broken)),) if broken else ()),
    )


def _meter(run: Run, max_queries: int | None) -> Callable[[], None]:
    """Counts a Function's queries, and stops between them: one gradient by differences can take long."""
    asked = itertools.count(1)

    def before_query() -> None:
        if next(asked) > (max_queries or math.inf):
            raise OutOfQueries
        if run.x is not None:
            run.check_time()

    return before_query


def _offer_current(
    run: Run, K: Domain, current: Floats | None, integer: bool
) -> tuple[float | None, tuple[str, ...]]:
    """The current plan's value, or why it has none."""
    if current is None:
        return None, ()
    if broken := plan_faults(K, current, integer):
        return None, (_NOT_COMPARABLE.format("; ".join(broken)),)
    x = current.clip(K.lower, K.upper)
    with suppress(OutOfQueries):  # the solve then stops at once
        run.offer(x, run.problem.objective.evaluate_value(x))
    return run.value, ()


def _solve(run: Run, method: str, integer: bool, max_queries: int | None) -> tuple[Status, Guarantee | None]:
    """Why the search ended, and a named method's own guarantee."""
    try:
        if method != "auto":
            from drmax.baselines.offline import solve_baseline

            return "stationary", solve_baseline(run, method, max_queries)
        if integer:
            from drmax.solvers.integer import solve_integer

            solve_integer(run)
        else:
            solve_continuous(run)
    except OutOfQueries:
        return "query limit", None
    except OutOfTime:
        return "time limit", None
    except KeyboardInterrupt:
        if run.x is None:
            raise
        return "interrupted", None
    return "stationary", None


def _finish(run: Run, integer: bool) -> Floats | None:
    """Give a run that has no bound yet a cheap one, and return the gradient at its plan where that is cheap."""
    problem, objective = run.problem, run.problem.objective
    assert run.x is not None
    if objective.cost == 0:  # the user's own code: every call counts against their limits
        return run.gradient
    if run.upper_bound == math.inf and problem.region.dim and objective.cost < _CHEAP_ENOUGH:
        z = problem.domain.to_unit(run.x)
        if not bound_by_cuts(run, z) and (
            majorant := objective.majorant(problem.domain.lower, problem.domain.upper)
        ):
            run.tighten(problem.unit_plane(majorant.plane(run.x)))
    if run.gradient is None and objective.cost < _CHEAP_ENOUGH / (100 if integer else 1):
        return objective.evaluate(run.x)[1]
    return run.gradient
