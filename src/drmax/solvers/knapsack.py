"""Dynamic programming over the amount spent, for a sum of one-coordinate terms under one budget.

It is exact if every amount fits in the table. Otherwise it gives the best plan within some units of a good one.
"""

from collections.abc import Callable

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import dot
from drmax.solvers.lattice import Lattice

_RADII = (np.inf, 256, 64, 16, 4, 1)
_MOST_OPTIONS = 10_000
_MOST_CELLS = 3e7  # options × amounts spent
_DECIMALS = 4


def best_split(lattice: Lattice, terms: Callable[[Floats], Floats], x: Floats) -> tuple[Floats, bool]:
    """The best plan near the feasible x, and whether it is the best of all. `terms` gives f term by term."""
    costs = lattice.matrix.toarray()[0] if len(lattice.most) == 1 else None
    unit = None if costs is None else _common_unit(costs)
    if costs is None or unit is None:
        return x, False
    steps = np.rint(costs / unit).astype(np.int64)
    for radius in _RADII:
        low, high = np.maximum(lattice.lower, x - radius), np.minimum(lattice.upper, x + radius)
        least, most = ((limit[0] - dot(costs, low)) / unit for limit in (lattice.least, lattice.most))
        most, options = min(most, dot(steps, high - low)), len(x) * ((high - low).max() + 1)
        if options <= _MOST_OPTIONS and options * (most + 1) <= _MOST_CELLS:
            counts = (high - low + 1).astype(np.int64)
            table = np.array([terms(np.minimum(low + units, high)) for units in range(counts.max())])
            worths = [table[:count, i] for i, count in enumerate(counts)]
            plan = low + _best_units(worths, steps, int(np.ceil(max(least, 0))), int(most))
            return (plan, radius == np.inf) if lattice.admits(plan) else (x, False)
    return x, False


def _common_unit(costs: Floats) -> float | None:
    """The largest amount of which every cost is a multiple, if the costs have few decimals."""
    scaled = costs * 10**_DECIMALS
    whole = np.rint(scaled)
    if whole.min() < 0 or not 0 < whole.max() < 2**50 or not np.allclose(scaled, whole, 1e-15, 0):
        return None
    return float(np.gcd.reduce(whole.astype(np.int64)) / 10**_DECIMALS)


def _best_units(worths: list[Floats], steps: Ints, least: int, most: int) -> Floats:
    """One entry of each list, by position, with the largest sum and `least` ≤ ⟨steps, positions⟩ ≤ `most`."""
    best = np.full((len(worths) + 1, most + 1), -np.inf)  # [i, s]: of the first i terms, spending exactly s
    best[0, 0] = 0.0
    for i, (worth, step) in enumerate(zip(worths, steps.tolist(), strict=True)):
        for units in range(min(len(worth), most // step + 1) if step else len(worth)):
            reached = best[i + 1, units * step :]
            np.maximum(reached, best[i, : len(reached)] + worth[units], out=reached)
    chosen, spent = np.zeros(len(worths)), least + int(best[-1, least:].argmax())
    for i in reversed(range(len(worths))):
        before = spent - steps[i] * np.arange(len(worths[i]))
        units = int(np.where(before >= 0, best[i, before.clip(0)] + worths[i], -np.inf).argmax())
        chosen[i], spent = units, int(before[units])
    return chosen
