"""Response curves under budgets, solved by prices: exactly if they are concave, else by branch and bound."""

import heapq
import itertools
from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.domains.groups import Groups
from drmax.domains.spending import Spending
from drmax.objectives.base import Bracket
from drmax.objectives.curve_kernels import Curves, allocate

_MOST_STORED = 5e7  # numbers in the open boxes


def branch_on_prices(curves: Curves, domain: Spending) -> Iterator[Bracket]:
    """The best plan and bound so far, after each split of the box with the highest bound.

    At the market-clearing price, at most one S-shaped curve a budget lies below its envelope: split its range.
    """
    members, starts, limits = _nested_budgets(domain)
    # Money on a curve that earns nothing is better reported as unspent.
    upper = domain.upper if domain.exact else np.where(curves[1] > 0, domain.upper, domain.lower)
    open_boxes: list[tuple[float, int, Floats, int, float]] = []
    order = itertools.count()
    boxes, best, best_value = [np.array([domain.lower, upper])], upper, -np.inf
    while len(open_boxes) * domain.dim < _MOST_STORED:
        for box in boxes:
            x = np.empty(domain.dim)
            value, bound, worst = allocate(box, domain.costs, members, starts, limits, curves, x)
            if value > best_value and (best is upper or domain.contains(x, 1e-12)):
                best, best_value = x, value
            if bound > best_value:
                heapq.heappush(open_boxes, (-bound, next(order), box, worst, x[worst]))
        highest = max(best_value, -open_boxes[0][0]) if open_boxes else best_value
        yield Bracket(best, best_value, highest + 1e-12 * abs(highest))
        if highest <= best_value * (1 + 1e-10):
            return
        _, _, box, index, amount = heapq.heappop(open_boxes)
        margin = (box[1, index] - box[0, index]) / 10
        boxes = [box.copy(), box]
        boxes[0][1, index] = boxes[1][0, index] = min(
            max(amount, box[0, index] + margin), box[1, index] - margin
        )


def _nested_budgets(domain: Spending) -> tuple[Ints, Ints, Floats]:
    everything = np.arange(domain.dim)
    total = np.inf if domain.total is None else domain.total
    if not isinstance(domain, Groups):
        return everything, np.array([0, domain.dim]), np.array([total])
    order = np.argsort(domain.group, kind="stable")
    starts = np.searchsorted(domain.group[order], np.arange(len(domain.limits) + 1))
    return np.append(order, everything), np.append(starts, 2 * domain.dim), np.append(domain.limits, total)
