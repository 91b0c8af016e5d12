"""Covering the last few targets within a budget, by row weighting (Gao, Yao, Weise and Li 2015).

Each step takes in a source for a missed target, and drops the least useful ones until the budget holds. A target's
penalty grows while it is missed, which leads across the plateaus on which plain exchanges wander.
"""

from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.domains.base import Domain, fills_unit_cube
from drmax.domains.budget import Budget
from drmax.kernels import kernel
from drmax.matrices import Rows

_FEW_MISSED = 0.02  # as a share of the targets
_CHUNK_WORK = 4e6  # about the entries read between two yields


def complete_cover(
    rows: Rows, columns: Rows, weights: Floats, x: Floats, domain: Domain, rng: np.random.Generator
) -> Iterator[Floats]:
    """The best plan so far, for ever; or nothing, unless x nearly completes a sure cover under one budget."""
    is_choice = fills_unit_cube(domain) and not np.any(x % 1)
    if not (isinstance(domain, Budget) and not domain.exact and is_choice and np.all(rows.data == 1)):
        return
    costs, total = domain.costs, float(domain.total or 0)
    counts = np.asarray(rows @ x)
    penalties = weights * (rows @ (costs <= total) > 0)  # a target out of reach is left alone
    missed = np.count_nonzero(penalties[counts == 0])
    if not 0 < missed <= _FEW_MISSED * len(weights) + 1:
        return
    worths, best, x = penalties.copy(), x.copy(), x.copy()
    # What a source outside the plan would gain, or what one inside would lose.
    scores = np.where(x, columns @ (penalties * (counts == 1)), columns @ (penalties * (counts == 0)))
    state = (x, counts, penalties, scores, np.zeros(len(x)), np.empty(len(weights), np.int64))
    links = (rows.indptr, rows.indices, columns.indptr, columns.indices)
    step_work = len(x) + len(weights) + 4 * rows.nnz**2 / (len(x) * len(weights))
    least_missed, steps = float(worths[counts == 0].sum()), int(_CHUNK_WORK / step_work) + 1
    clock = 0
    while least_missed > 0:
        draws = rng.random(steps)
        least_missed = _steps(draws, clock, best, least_missed, worths, costs, total, state, links)
        clock += steps
        yield best


@kernel
def _steps(
    draws: Floats,
    clock: int,
    best: Floats,
    least_missed: float,
    worths: Floats,
    costs: Floats,
    total: float,
    state: tuple[Floats, Floats, Floats, Floats, Floats, Ints],
    links: tuple[Ints, Ints, Ints, Ints],
) -> float:
    """One step for each draw. Keeps the plan that misses the least worth in `best`, and returns that worth."""
    x, counts, penalties, scores, moved_at, missed = state
    starts, sources = links[:2]
    for draw in draws:
        clock += 1
        count, worth_missed = 0, 0.0
        for target in range(len(counts)):
            if counts[target] == 0.0 and worths[target] > 0.0:
                missed[count], count, worth_missed = target, count + 1, worth_missed + worths[target]
                penalties[target] += worths[target]
                for source in sources[starts[target] : starts[target + 1]]:
                    scores[source] += worths[target]
        if worth_missed < least_missed:
            least_missed = worth_missed
            for source in range(len(x)):
                best[source] = x[source]
        if count == 0:
            break
        target, taken, top = missed[int(draw * count)], -1, -1.0
        for source in sources[starts[target] : starts[target + 1]]:
            # One that was just dropped comes back only if there is no other.
            merit = scores[source] / (costs[source] + 1e-300) * (clock - moved_at[source] > 1)
            if costs[source] <= total and (
                merit > top or (merit == top and moved_at[source] < moved_at[taken])
            ):
                taken, top = source, merit
        flipped = taken
        while flipped >= 0:
            _flip(flipped, x, counts, penalties, scores, links)
            moved_at[flipped] = clock
            spent, flipped, low = 0.0, -1, np.inf
            for source in range(len(x)):
                if x[source] > 0.0 and costs[source] > 0.0:
                    spent, merit = spent + costs[source], scores[source] / costs[source]
                    if source != taken and (
                        merit < low or (merit == low and moved_at[source] < moved_at[flipped])
                    ):
                        flipped, low = source, merit
            if spent <= total * (1 + 1e-13):
                break
    return least_missed


@kernel
def _flip(
    source: int,
    x: Floats,
    counts: Floats,
    penalties: Floats,
    scores: Floats,
    links: tuple[Ints, Ints, Ints, Ints],
) -> None:
    """Take a source in or out. Its own score stays: what it would have gained, it would now lose."""
    row_starts, sources, starts, targets = links
    sign = 1.0 - 2.0 * x[source]
    x[source] += sign
    for target in targets[starts[source] : starts[source + 1]]:
        others = min(counts[target], counts[target] + sign)
        counts[target] += sign
        if others <= 1.0:
            for other in sources[row_starts[target] : row_starts[target + 1]]:
                if other != source and x[other] == others:
                    scores[other] -= sign * penalties[target]
