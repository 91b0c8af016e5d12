"""Adding and dropping one item of a DPP by updates of a Cholesky factor."""

import math

import numpy as np

from drmax.arrays import Floats
from drmax.objectives.definite import squares
from drmax.objectives.dpp_kernels import Kernel
from drmax.objectives.tracker import Tracker

_DEPENDENT = 1e-12  # the share of an item's variance that is left by rounding alone


class CholeskyTracker(Tracker):
    """Each move takes O(chosen · items) (Chen, Zhang and Zhou 2018).

    Column j of `_factor` holds item j's coordinates in an orthonormal basis of the span of `_members`, and the
    columns of `_duals` are the dual basis of the members. Chosen items inside that span wait in `_dependent`.
    """

    def __init__(self, kernel: Kernel, x: Floats) -> None:
        self._kernel = kernel
        self._variances = kernel.diagonal.copy()  # given the members
        self._floor = _DEPENDENT * kernel.diagonal
        self._factor, self._duals = np.empty((0, len(x))), np.empty((0, 0))
        self._members: list[int] = []
        self._dependent: list[int] = []
        self._log_det = self.value = 0.0
        self.x = np.zeros(len(x))
        for item in np.flatnonzero(x).tolist():
            self.move(item, 1)

    def gains(self, step: int) -> Floats:
        gains = np.full(len(self.x), -np.inf)
        if step > 0:
            return np.log(self._variances, out=gains, where=self._variances > self._floor)
        count = len(self._members)
        gains[self._members] = np.log(squares(self._duals[:count])[:count])
        gains[self._dependent] = np.inf
        return gains

    def move(self, index: int, step: int) -> None:
        self.x[index] += step
        if step > 0:
            self._add(index)
        elif index in self._dependent:
            self._dependent.remove(index)
        else:
            self._drop(index)
            waiting, self._dependent = self._dependent, []
            for item in waiting:
                self._add(item)
        self.value = -math.inf if self._dependent else self._log_det

    def _add(self, item: int) -> None:
        variance, count = self._variances[item], len(self._members)
        if variance <= self._floor[item] or count == self._kernel.rank:
            self._dependent.append(item)
            return
        if count == len(self._factor):
            more = min(count + 16, len(self.x) - count)
            self._factor, self._duals = (
                np.pad(self._factor, ((0, more), (0, 0))),
                np.pad(self._duals, (0, more)),
            )
        factor, duals, length = self._factor, self._duals, math.sqrt(variance)
        known = factor[:count, item].copy()
        factor[count] = (self._kernel.rows(np.array([item]))[0] - known @ factor[:count]) / length
        duals[count, :count] = (known @ duals[:count, :count]) / -length
        duals[:count, count], duals[count, count] = 0, 1 / length
        self._variances -= factor[count] ** 2
        self._members.append(item)
        self._log_det += math.log(variance)

    def _drop(self, item: int) -> None:
        """Reflect the direction that only this item spans onto the last axis, and leave that axis out."""
        slot, last = self._members.index(item), len(self._members) - 1
        factor, duals = self._factor[: last + 1], self._duals[: last + 1, : last + 1]
        precision = float(duals[:, slot] @ duals[:, slot])
        mirror = duals[:, slot] / math.sqrt(precision)
        mirror[last] += math.copysign(1, mirror[last])
        for block in (factor, duals):
            block -= np.outer(mirror / abs(mirror[last]), mirror @ block)
        self._variances += factor[last] ** 2
        duals[:, slot] = duals[:, last]
        self._members[slot] = self._members[last]
        self._members.pop()
        self._log_det += math.log(precision)
