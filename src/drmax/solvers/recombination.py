"""Exchanges of many items at once, for an exact budget with unequal costs, which single swaps rarely meet.

The items nearest the margin are split in two halves, and every combination of one half is matched with the best
of the other that completes the budget (Horowitz and Sahni 1974).
"""

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import dot
from drmax.solvers.walk import Walk

_HALF = 14
_TRIES = 8  # gains do not quite add up, so the best few combinations are tried


def recombine(walk: Walk) -> bool:
    """Move to a better feasible point, or from an infeasible one to any. Say whether that was done."""
    lattice = walk.lattice
    if lattice.exact_row is None:
        return False
    before = walk.value + walk.noise if walk.is_feasible else -np.inf
    for items in _combinations(walk, lattice.exact_row):
        moves = [
            (index, 1 if walk.tracker.x[index] == lattice.lower[index] else -1) for index in items.tolist()
        ]
        moves.sort(key=lambda move: -move[1])
        for index, step in moves:
            walk.move(index, step)
        if walk.is_feasible and walk.value > before:
            return True
        walk.undo(moves)
    return False


def _combinations(walk: Walk, row: int) -> list[Ints]:
    """Sets of items to take in or out that meet the row, the largest sum of single gains first."""
    lattice, x = walk.lattice, walk.tracker.x
    costs = lattice.matrix[[row]].toarray()[0]
    items = np.flatnonzero((lattice.lower < lattice.upper) & (costs != 0))
    is_in = x[items] > lattice.lower[items]
    gains = np.where(is_in, walk.tracker.gains(-1)[items], walk.tracker.gains(1)[items])
    if not len(items) or not np.isfinite(gains).all():
        return []
    changes = np.where(is_in, -costs[items], costs[items])
    price = np.quantile(gains / changes, 1 - is_in.mean())
    core = np.argsort(price * changes - gains, kind="stable")[: 2 * _HALF]
    left, right = core[0::2], core[1::2]
    right_costs, right_gains = _subset_sums(changes[right]), _subset_sums(gains[right])
    slack = (lattice.most[row] - lattice.least[row]) / 2
    # Sums that differ by rounding only are one sum, of which the best comes first.
    keys = np.rint(right_costs / (4 * slack))
    order = np.lexsort((-right_gains, keys))
    needed = lattice.most[row] - slack - dot(costs, x) - _subset_sums(changes[left])
    partner = order[np.searchsorted(keys[order], np.rint(needed / (4 * slack))).clip(max=len(order) - 1)]
    meets = np.flatnonzero(np.abs(right_costs[partner] - needed) <= slack)
    totals = _subset_sums(gains[left])[meets] + right_gains[partner[meets]]
    best = meets[np.argsort(-totals, kind="stable")[:_TRIES]]
    return [items[np.append(_members(left, mask), _members(right, partner[mask]))] for mask in best]


def _subset_sums(terms: Floats) -> Floats:
    """Entry m sums the terms whose bits are set in m."""
    sums = np.zeros(1)
    for term in terms:
        sums = np.append(sums, sums + term)
    return sums


def _members(items: Ints, mask: int) -> Ints:
    return items[np.flatnonzero((mask >> np.arange(len(items))) & 1)]
