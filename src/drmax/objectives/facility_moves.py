"""Opening and closing one site at a time."""

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import dot, in_parallel, kernel
from drmax.objectives.ranking import Ranking, halves
from drmax.objectives.similarities import Similarities
from drmax.objectives.tracker import Tracker


class FacilityTracker(Tracker):
    """Keeps each target's best open site, and what opening each site would add.

    A move touches only the targets whose best changes. It reads the top of their `ranking`, or their whole row
    where the ranking is too short.
    """

    def __init__(self, similarities: Similarities, ranking: Ranking, offset: float, x: Floats) -> None:
        self._similarities, self._ranking = similarities, ranking
        self.x, self.value = x.copy(), offset
        targets = similarities.shape[0]
        self._best = np.zeros(targets)
        self._owner = np.full(targets, -1, np.int32)
        # Room for the kernels' lists.
        self._opened = np.empty(len(x) + 1, np.int32)
        self._unlisted, self._before = np.empty(targets, np.int32), np.empty(targets)
        self._last_closed: tuple[int, Ints, Floats] | None = None
        if not x.any():
            self._gains = similarities.totals.copy()
            return
        everyone = np.arange(targets, dtype=np.int32)
        values, owners = self._runners_up(everyone)
        self.value += dot(similarities.weights, values)
        # From a state in which no site adds anything, so that only entries above `values` are read.
        self._gains = np.zeros(len(x))
        self._best[:] = np.inf
        self._assign(everyone, values, owners)

    def gains(self, step: int) -> Floats:
        if step > 0:
            return self._gains
        served = np.flatnonzero(self._owner >= 0).astype(np.int32)
        losses = self._similarities.weights[served] * (self._runners_up(served)[0] - self._best[served])
        return np.bincount(self._owner[served], losses, len(self.x)).astype(float, copy=False)

    def move(self, index: int, step: int) -> None:
        self.x[index] += step
        if step < 0:
            targets = (self._owner == index).nonzero()[0].astype(np.int32)
            self._last_closed = (index, targets, self._best[targets])
            self.value += self._assign(targets, *self._runners_up(targets))
            return
        if self._last_closed is not None and self._last_closed[0] == index:
            _, targets, values = self._last_closed
        else:
            targets, values = self._similarities.column(index)
        self._last_closed = None
        self.value += self._assign(targets, values, np.array([index], np.int32), offered=True)

    def _runners_up(self, targets: Ints) -> tuple[Floats, Ints]:
        levels, found = np.zeros(len(targets)), np.full(len(targets), -1, np.int32)
        dense = self._similarities.dense
        _runners_up(targets, levels, found, self._owner, self.x, self._opened, dense, *self._ranking)
        return levels, found

    def _assign(self, targets: Ints, values: Floats, owners: Ints, *, offered: bool = False) -> float:
        """Give targets other sites, and return the change in value. An `offered` site gets only those that gain."""
        weights, dense = self._similarities.weights, self._similarities.dense
        unlisted, before = self._unlisted, self._before
        state = (weights, self._best, self._owner, self._gains, unlisted, before)
        change, count = _reassign(targets, values, owners, offered, *state, *self._ranking)
        if count:
            parts = halves(len(self.x), count * len(self.x) // 2)
            shift = (unlisted[:count], before, self._best, weights, dense, self._gains)
            in_parallel(lambda k: _shift_rows(parts[k].start, parts[k].stop, *shift), len(parts))
        return change


@kernel
def _runners_up(
    targets: Ints,
    levels: Floats,
    found: Ints,
    owner: Ints,
    x: Floats,
    opened: Ints,
    dense: Floats,
    starts: Ints,
    ends: Ints,
    sites: Ints,
    values: Floats,
    floors: Floats,
) -> None:
    """Each target's best open site other than its owner, if it has one: its level, and which it is."""
    open_count = -1
    for i in range(len(targets)):
        target = targets[i]
        listed = sites[starts[target] : ends[target]]
        for rank in range(len(listed)):
            if x[listed[rank]] > 0.0 and listed[rank] != owner[target]:
                levels[i], found[i] = values[starts[target] + rank], listed[rank]
                break
        if found[i] >= 0 or floors[target] == 0.0:
            continue
        if open_count < 0:
            open_count = 0
            for site in range(len(x)):
                opened[open_count] = site
                open_count += x[site] > 0.0
        for site in opened[:open_count]:
            if dense[target, site] > levels[i] and site != owner[target]:
                levels[i], found[i] = dense[target, site], site


@kernel
def _reassign(
    targets: Ints,
    levels: Floats,
    owners: Ints,
    offered: bool,
    weights: Floats,
    best: Floats,
    owner: Ints,
    gains: Floats,
    unlisted: Ints,
    before: Floats,
    starts: Ints,
    ends: Ints,
    sites: Ints,
    values: Floats,
    floors: Floats,
) -> tuple[float, int]:
    """The change in value, and how many targets are `unlisted`: their gains are still to be shifted from `before`."""
    change, count = 0.0, 0
    for i in range(len(targets)):
        target, new = targets[i], levels[i]
        old, weight = best[target], weights[target]
        if offered and new <= old:
            continue
        best[target], owner[target] = new, owners[0 if offered else i]
        change += weight * (new - old)
        low, span = min(old, new), abs(new - old)
        if low < floors[target]:
            unlisted[count], before[count] = target, old
            count += 1
            continue
        signed = weight if new < old else -weight
        row, listed = values[starts[target] : ends[target]], sites[starts[target] : ends[target]]
        for rank in range(len(row)):
            if row[rank] <= low:
                break
            gains[listed[rank]] += signed * min(row[rank] - low, span)
    return change, count


@kernel
def _shift_rows(
    first: int,
    last: int,
    targets: Ints,
    before: Floats,
    best: Floats,
    weights: Floats,
    dense: Floats,
    gains: Floats,
) -> None:
    part = gains[first:last]
    for i in range(len(targets)):
        old, new, row = before[i], best[targets[i]], dense[targets[i], first:last]
        low, span = min(old, new), abs(new - old)
        signed = weights[targets[i]] if new < old else -weights[targets[i]]
        for site in range(len(part)):
            excess = row[site] - low
            excess = excess if excess > 0.0 else 0.0
            part[site] += signed * (excess if excess < span else span)
