"""The dual simplex method for max ⟨g, x⟩ over 0 ≤ x ≤ 1 and a few hundred dense rows, with entries of size 1.

Each row has a slack variable equal to its value. All variables are bounded, so any basis is dual feasible and
one pivot can flip many of them. The inverse of the basis is kept in full, which makes steepest-edge pricing
free. It is several times faster than HiGHS at this size, and checks its own answer.
"""

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel


@kernel
def _times(matrix: Floats, vector: Floats, out: Floats) -> None:
    for k in range(len(out)):
        total = 0.0
        for i in range(len(vector)):
            total += matrix[k, i] * vector[i]
        out[k] = total


@kernel
def _add_rows(matrix: Floats, factors: Floats, out: Floats) -> None:
    """Add Σ factors[k] · row k to the start of `out`."""
    for k in range(len(factors)):
        factor = factors[k]
        if factor != 0:
            for i in range(matrix.shape[1]):
                out[i] += factor * matrix[k, i]


@kernel
def _add_column(matrix: Floats, variable: int, factor: float, out: Floats) -> None:
    """Add a multiple of a column of [matrix, −I]."""
    if variable >= matrix.shape[1]:
        out[variable - matrix.shape[1]] -= factor
    else:
        for k in range(len(out)):
            out[k] += factor * matrix[k, variable]


@kernel
def _entering(candidates: Ints, ratios: Floats, masses: Floats, breach: float) -> tuple[int, int]:
    """Quickselect the candidate at which flips would overshoot the breach. Those to flip are moved before it."""
    first, last = 0, len(candidates)
    while last - first > 1:
        pivot = candidates[(first + last) // 2]
        candidates[(first + last) // 2] = candidates[last - 1]
        middle, mass = first, 0.0
        for at in range(first, last - 1):
            candidate = candidates[at]
            earlier = ratios[candidate] < ratios[pivot]
            candidates[at], candidates[middle] = candidates[middle], candidate
            middle += earlier
            mass += masses[candidate] * earlier
        candidates[last - 1], candidates[middle] = candidates[middle], pivot
        if mass >= breach and middle > first:
            last = middle
        elif mass + masses[pivot] >= breach or middle == last - 1:
            return pivot, middle
        else:
            first, breach = middle + 1, breach - mass - masses[pivot]
    return candidates[first], first


@kernel
def dual_simplex(
    matrix: Floats, least: Floats, most: Floats, g: Floats, values: Floats, costs: Floats
) -> bool:
    """Write the variables, x then the slacks, and their reduced costs. Return whether they are optimal.

    `least` and `most` bound the variables. The reduced costs of the slacks are the rows' multipliers.
    """
    count, dim = matrix.shape
    total = dim + count
    basis, inverse, norms = np.empty(count, np.int64), np.zeros((count, count)), np.empty(count)
    freedom = np.zeros(total)  # +1 at the lower bound, −1 at the upper, or 0
    candidates, ratios, masses = np.empty(total, np.int64), np.empty(total), np.empty(total)
    pivots, change, column = np.empty(total), np.empty(count), np.empty(count)
    for i in range(dim):
        costs[i] = g[i] - 1e-12 * (1 + i * 0.6180339887 % 1)  # breaks ties, on which the method would stall
        values[i] = most[i] if costs[i] > 0 else 0.0
        freedom[i] = 0.0 if most[i] == 0 else -1.0 if costs[i] > 0 else 1.0
    _times(matrix, values[:dim], values[dim:])
    for k in range(count):
        basis[k], inverse[k, k], norms[k], costs[dim + k] = dim + k, -1.0, 1.0, 0.0

    for _ in range(50 + 20 * count):
        row, steepest, breach = -1, 0.0, 0.0
        for k in range(count):
            value = values[basis[k]]
            beyond = value - min(max(value, least[basis[k]]), most[basis[k]])
            if abs(beyond) > 1e-11 and beyond**2 > steepest * norms[k]:
                row, steepest, breach = k, beyond**2 / norms[k], beyond
        if row < 0:
            break

        for j in range(dim):
            pivots[j] = 0.0
        _add_rows(matrix, inverse[row], pivots)
        for k in range(count):
            pivots[dim + k] = -inverse[row, k]
        for j in range(total):
            ratios[j], masses[j] = abs(costs[j] / pivots[j]), abs(pivots[j]) * (most[j] - least[j])
        size, sign = 0, 1.0 if breach > 0 else -1.0
        for j in range(total):
            candidates[size] = j
            size += sign * pivots[j] * freedom[j] > 1e-9
        if not size:
            return False
        entering, flips = _entering(candidates[:size], ratios, masses, abs(breach))

        for k in range(count):
            change[k] = 0.0
        for at in range(flips):
            j = candidates[at]
            _add_column(matrix, j, freedom[j] * (most[j] - least[j]), change)
            values[j], freedom[j] = most[j] if freedom[j] > 0 else least[j], -freedom[j]
        if flips:
            _times(inverse, change, column)
            for k in range(count):
                values[basis[k]] -= column[k]
                change[k] = 0.0
        _add_column(matrix, entering, 1.0, change)
        _times(inverse, change, column)

        leaving, dual_step = basis[row], costs[entering] / pivots[entering]
        bound = most[leaving] if breach > 0 else least[leaving]
        step = (values[leaving] - bound) / column[row]
        for j in range(total):
            costs[j] -= dual_step * pivots[j]
        for k in range(count):
            values[basis[k]] -= step * column[k]
            change[k] = inverse[row, k] / column[row]
        values[entering] += step
        values[leaving], freedom[leaving] = bound, -sign if least[leaving] < most[leaving] else 0.0
        basis[row], freedom[entering] = entering, 0.0
        column[row] -= 1
        for k in range(count):
            factor, norm = column[k], 0.0
            costs[basis[k]] = 0.0
            if factor != 0:
                for i in range(count):
                    entry = inverse[k, i] = inverse[k, i] - factor * change[i]
                    norm += entry * entry
                norms[k] = norm
    return _proves_itself(matrix, least, most, g, values, costs[dim:], pivots)


@kernel
def _proves_itself(
    matrix: Floats,
    least: Floats,
    most: Floats,
    g: Floats,
    values: Floats,
    multipliers: Floats,
    charges: Floats,
) -> bool:
    """Whether x is feasible and, measured afresh, worth as much as the multipliers allow."""
    dim = len(g)
    for i in range(dim):
        values[i], charges[i] = min(max(values[i], 0.0), most[i]), 0.0
    _times(matrix, values[:dim], values[dim:])
    _add_rows(matrix, multipliers, charges)
    gap = size = 0.0
    for j in range(len(values)):
        if not least[j] - 1e-10 <= values[j] <= most[j] + 1e-10:
            return False
        cost = g[j] - charges[j] if j < dim else multipliers[j - dim]
        gap += cost * ((most[j] if cost > 0 else least[j]) - values[j])
        size += abs(g[j]) * values[j] if j < dim else 0.0
    return gap <= 1e-10 * (1 + size)
