"""The offline baselines by name, and the loop that runs one."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from drmax.arrays import Floats
from drmax.baselines.double_greedy import double_greedy
from drmax.baselines.frank_wolfe import continuous_greedy, continuous_greedy_plus, unified_frank_wolfe
from drmax.baselines.oracle import Oracle, Plan
from drmax.baselines.recipes import boosted_ascent, gradient_ascent
from drmax.domains.region import Region
from drmax.errors import InputError
from drmax.online.base import Feedback, Learner
from drmax.online.batch import OnlineToBatch
from drmax.online.setting import Setting
from drmax.solvers.run import Run
from drmax.theory.guarantee import Guarantee

DEFAULT_GRADIENTS = 2_000
DEFAULT_VALUES = 20_000
_LEAST_QUERIES = 5


def solve_baseline(run: Run, method: str, max_queries: int | None) -> Guarantee | None:
    """Run a baseline and offer its point, also when it is cut short. A noisy f is offered without a value."""
    problem = run.problem
    if max_queries is None:
        by_gradients = problem.objective.feedback in ("exact", "gradient") and method != "double-greedy"
        max_queries = DEFAULT_GRADIENTS if by_gradients else max(DEFAULT_VALUES, 100 * problem.region.dim)
    if max_queries < _LEAST_QUERIES:
        raise InputError(f"method {method!r} needs max_queries of at least {_LEAST_QUERIES}")
    oracle = Oracle(run, max_queries - 1)  # the last query scores the answer
    z = problem.region.anchor
    plan = METHODS[method](oracle) if problem.region.hull_dim else Plan(iter(()), None)
    try:
        for iterate in plan.iterates:
            z = iterate
    finally:
        run.offer(problem.point(z), problem.value(z) if oracle.is_exact else math.nan)
    return plan.guarantee


def _online_to_batch(recipe: Callable[[Region, Setting], Learner], oracle: Oracle) -> Plan:
    """A uniformly drawn action of an online learner; or its last, if exact values show that to be better."""
    feedback: Feedback = "gradient" if oracle.has_gradients else "exact-value" if oracle.is_exact else "value"
    rounds = (oracle.budget - 2 * oracle.is_exact) // (2 if feedback == "exact-value" else 1)
    learner = recipe(oracle.region, Setting(feedback, oracle.properties, "offline", rounds, seed=oracle.seed))
    assert isinstance(learner, OnlineToBatch)
    answer = oracle.gradient if oracle.has_gradients else oracle.finite_value

    def iterates() -> Iterator[Floats]:
        for _ in range(rounds):
            _, queries, ticket = learner.ask()
            learner.tell(ticket, np.array([answer(query) for query in queries]))
            yield learner.recommend()
        if oracle.is_exact:
            yield max(learner.recommend(), learner.inner.recommend(), key=oracle.value)

    return Plan(iterates(), learner.guarantee)


METHODS: dict[str, Callable[[Oracle], Plan]] = {
    "gradient-ascent": partial(_online_to_batch, gradient_ascent),
    "boosted-ascent": partial(_online_to_batch, boosted_ascent),
    "continuous-greedy": continuous_greedy,
    "continuous-greedy++": continuous_greedy_plus,
    "frank-wolfe": unified_frank_wolfe,
    "double-greedy": double_greedy,
}
