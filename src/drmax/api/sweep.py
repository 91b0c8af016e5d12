"""Value against budget, and the cheapest budget that reaches a target."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from drmax.api.maximize import maximize
from drmax.api.pairing import paired
from drmax.api.result import Result
from drmax.arrays import Floats, as_floats, as_number
from drmax.domains.base import Domain
from drmax.errors import InfeasibleError, InputError
from drmax.kernels import dot
from drmax.objectives.base import Objective

_BUDGET_PRECISION = 1e-6


def sweep(f: Objective, K: Domain, budgets: Any, **options: Any) -> list[Result]:
    """One result for each overall budget, in the order given. `options` go to each `maximize`.

    Each solve starts from the plan of the next smaller budget, so the value never falls as the budget grows
    (unless the budget must be spent exactly).
    """
    totals = as_floats(budgets, "budgets")
    if totals.ndim != 1 or not totals.size:
        raise InputError("budgets must be a list of at least one number")
    f = paired(f, K)
    options.pop("current", None)
    sets = {total: K.with_total(total) for total in np.unique(totals).tolist()}
    results: dict[float, Result] = {}
    start = None
    for total, domain in sets.items():
        results[total] = _solve_from(f, domain, start, options)
        if results[total].status == "interrupted":
            return [results[done] for done in totals.tolist() if done in results]
        start = results[total].x
    return [results[total] for total in totals.tolist()]


def cheapest_budget(f: Objective, K: Domain, target: float, **options: Any) -> Result:
    """The result at the least overall budget found whose plan is worth `target`; `.budget` is that budget.

    A note gives the largest budget that provably falls short. `options` go to each `maximize`.
    """
    f, target = paired(f, K), as_number(target, "target")
    if K.total is None or K.costs is None:
        raise InputError(f"this {type(K).__name__} has no overall budget to change")
    options.pop("current", None)
    costs = K.costs
    low, most = dot(costs, K.lower), dot(costs[costs > 0], K.caps[costs > 0])
    too_little, start = None, None

    def attempt(total: float) -> Result | None:
        nonlocal too_little, start
        try:
            result = _solve_from(f, K.with_total(total), start, options)
        except InfeasibleError:
            return None
        if result.status == "interrupted":
            raise KeyboardInterrupt
        if result.value < target:
            too_little, start = total if result.upper_bound < target else too_little, result.x
        return result

    best, high = attempt(low), low
    for doubling in range(40):
        if (best is not None and best.value >= target) or high >= most:
            break
        low, high = high, min(most, high + max(K.total - high, abs(high) * 2 ** (doubling // 4) or 1.0))
        best = attempt(high) or best
    if best is None or best.value < target:
        reached = f": the best plan found is worth {best.value:,.7g}" if best else ""
        raise InfeasibleError(f"no budget up to {high:,.7g} reaches {target:,.7g}{reached}")
    whole = options.get("integer") and (costs == costs.round()).all()
    while high - low > max(_BUDGET_PRECISION * abs(high), 1.0 if whole else 0.0):
        middle = math.floor((low + high) / 2) if whole and high - low >= 2 else (low + high) / 2
        found = attempt(middle)
        if found is not None and found.value >= target:
            best, high = found, middle
        else:
            low = middle
    best = replace(best, domain=K.with_total(dot(costs, best.x))) if options.get("integer") else best
    proof = (
        () if too_little is None else (f"A budget of {too_little:,.7g} provably falls short of the target.",)
    )
    return replace(best, notes=best.notes + proof)


def _solve_from(f: Objective, K: Domain, start: Floats | None, options: dict[str, Any]) -> Result:
    usable = start is not None and K.contains(start)
    result = maximize(f, K, current=start if usable else None, **options)
    return replace(result, current=None, current_value=None)
