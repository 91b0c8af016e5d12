"""Adding and removing one unit of a source at a time."""

import math

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel
from drmax.matrices import Rows
from drmax.objectives.tracker import Tracker


class ReachTracker(Tracker):
    """Σ_t w_t (1 − Π_s (1 − P_ts)^x_s), which both coverage and budget allocation are at whole numbers.

    Each target keeps its number of sure units and the sum of −ln(1−p) over the others, so that a unit can be
    taken back without a division. A move reads only the rows of the targets that the source reaches.
    """

    def __init__(self, rows: Rows, columns: Rows, weights: Floats, x: Floats) -> None:
        self.x = x.copy()
        self._rows, self._columns = _parts(rows), _parts(columns)
        sure, exposure, missed = np.zeros(len(weights)), np.zeros(len(weights)), np.ones(len(weights))
        self._state = (weights, sure, exposure, missed)
        self._gains = np.asarray(columns @ weights)
        self.value = 0.0
        for source in np.flatnonzero(x).tolist():
            self.value += _add(source, x[source], self._gains, *self._state, *self._rows, *self._columns)

    def gains(self, step: int) -> Floats:
        return self._gains if step > 0 else _removal_gains(self.x, *self._state, *self._columns)

    def move(self, index: int, step: int) -> None:
        self.x[index] += step
        self.value += _add(index, float(step), self._gains, *self._state, *self._rows, *self._columns)


def _parts(matrix: Rows) -> tuple[Ints, Ints, Floats]:
    return matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), matrix.data


@kernel
def _add(
    source: int,
    units: float,
    gains: Floats,
    weights: Floats,
    sure: Floats,
    exposure: Floats,
    missed: Floats,
    row_starts: Ints,
    sources: Ints,
    by_row: Floats,
    starts: Ints,
    targets: Ints,
    p: Floats,
) -> float:
    """Update the state and `gains`, and return the change in value."""
    change = 0.0
    for entry in range(starts[source], starts[source + 1]):
        target, before = targets[entry], missed[targets[entry]]
        if p[entry] == 1.0:
            sure[target] += units
            missed[target] = 0.0 if sure[target] else math.exp(-exposure[target])
            newly = before - missed[target]
        else:
            added = -units * math.log1p(-p[entry])
            exposure[target] += added
            if sure[target]:
                continue
            missed[target] = math.exp(-exposure[target])
            newly = before * added * (1 - added / 2) if abs(added) < 1e-6 else before - missed[target]
        if newly:
            worth = weights[target] * newly
            change += worth
            for other in range(row_starts[target], row_starts[target + 1]):
                gains[sources[other]] -= worth * by_row[other]
    return change


@kernel
def _removal_gains(
    x: Floats,
    weights: Floats,
    sure: Floats,
    exposure: Floats,
    missed: Floats,
    starts: Ints,
    targets: Ints,
    p: Floats,
) -> Floats:
    gains = np.zeros(len(x))
    for source in range(len(x)):
        if x[source] == 0.0:
            continue
        for entry in range(starts[source], starts[source + 1]):
            target = targets[entry]
            if p[entry] < 1.0:
                gains[source] -= weights[target] * missed[target] * p[entry] / (1.0 - p[entry])
            elif sure[target] == 1.0:
                gains[source] -= weights[target] * math.exp(-exposure[target])
    return gains
