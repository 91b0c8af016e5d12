"""The exact maximum of coverage and facility location, where a budget leaves few sets to choose from.

Both are monotone, and convex along every exchange of two coordinates. So under a budget that buys a whole number
of equally dear sources, one of the sets of that size is best (pipage rounding; Ageev and Sviridenko 2004).
"""

import math

import numpy as np

from drmax.arrays import Floats
from drmax.domains.base import Domain, fills_unit_cube
from drmax.domains.budget import Budget
from drmax.kernels import kernel
from drmax.objectives.base import Bracket
from drmax.objectives.definite import EPSILON

_MOST_WORK = 1e7  # sets × targets; past it, climbing and bounding take less time
_SET_UP = 50  # the cost of a set, in targets
_MOST_SOURCES = 300


def few_sets_of(domain: Domain, targets: int) -> int:
    """The size of the sets among which the best plan lies, if they are few enough to try; else 0."""
    if not isinstance(domain, Budget) or domain.dim > _MOST_SOURCES:
        return 0
    costs = set(domain.costs.tolist())
    if len(costs) > 1 or 0 in costs or not fills_unit_cube(domain):
        return 0
    bought = min(domain.total / costs.pop(), domain.dim)
    size = round(bought)
    work = (math.comb(domain.dim + 1, size) + 20 * domain.dim + 2 * size**2) * (targets + _SET_UP)
    return size if abs(bought - size) <= 2 * size * EPSILON and work <= _MOST_WORK else 0


def best_set(
    table: Floats, weights: Floats, size: int, domain: Domain, *, chances: bool, offset: float = 0.0
) -> Bracket:
    """`table` is targets × sources: independent `chances` of covering, or else worths of which the best counts."""
    x, by_source = np.zeros(domain.dim), np.ascontiguousarray(table.T)
    value = _try_all(by_source, weights, size, chances, x)
    if domain.region.contains_origin:
        _drop_idle(by_source, weights, chances, x)
    rounding = (len(weights) + 8 * size) * EPSILON * value
    return Bracket(x, offset + value, offset + value + rounding)


@kernel
def _try_all(table: Floats, weights: Floats, size: int, chances: bool, x: Floats) -> float:
    """Mark the best set in x. Row k of `served` is what the first k sources of the present set give each target."""
    sources, targets = table.shape
    served, chosen = np.zeros((size, targets)), np.empty(size, np.int64)
    best, depth, source = -1.0, 0, 0
    while depth >= 0:
        if depth == size - 1:
            for last in range(source, sources):
                value = 0.0
                for t in range(targets):
                    value += weights[t] * _joined(served[depth, t], table[last, t], chances)
                if value > best:
                    best, chosen[depth] = value, last
                    for i in range(sources):
                        x[i] = 0.0
                    for member in chosen:
                        x[member] = 1.0
        elif source <= sources - size + depth:
            for t in range(targets):
                served[depth + 1, t] = _joined(served[depth, t], table[source, t], chances)
            chosen[depth] = source
            depth, source = depth + 1, source + 1
            continue
        depth -= 1
        source = int(chosen[depth]) + 1
    return best


@kernel
def _drop_idle(table: Floats, weights: Floats, chances: bool, x: Floats) -> None:
    """Leave out each chosen source that adds nothing to the others."""
    for source in range(len(x)):
        if x[source]:
            x[source], served = 0.0, np.zeros(len(weights))
            for other in range(len(x)):
                for t in range(len(weights) if x[other] else 0):
                    served[t] = _joined(served[t], table[other, t], chances)
            for t in range(len(weights)):
                if weights[t] > 0 and _joined(served[t], table[source, t], chances) > served[t]:
                    x[source] = 1.0


@kernel
def _joined(had: float, entry: float, chances: bool) -> float:
    return had + (1 - had) * entry if chances else had if had > entry else entry
