"""Concave majorants of a quadratic, by shifts of its diagonal."""

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import dot, kernel
from drmax.objectives.definite import is_definite
from drmax.objectives.majorant import Majorant
from drmax.objectives.symmetric import Symmetric

_RANK = 16
_MOMENTUM = 0.7
_FIRST_SWEEPS = 20
_SETTLED = 0.1  # a change in the multipliers, as a share of the margin that is added to them
_STAGES = 8
_STAGE_WORK = 1e7  # entries read by the sweeps of one stage
_SAFETY = 1e-10  # far above the rounding error of the factorization


class ShiftedQuadratic(Majorant):
    """f(x) + ½ Σ D_i (x_i − lower_i)(upper_i − x_i) for f = ½xᵀSx + ⟨h, x⟩ + c, with D ≥ 0 and diag(D) ⪰ S.

    The first shifts D are Gershgorin's. Sharper ones are the multipliers of the semidefinite relaxation,
    solved in low rank by the mixing method (Wang, Chang and Kolter 2017) and raised until a factorization
    confirms them.
    """

    def __init__(
        self,
        hessian: Symmetric,
        linear: Floats,
        constant: float,
        lower: Floats,
        upper: Floats,
        shifts: Floats | None = None,
    ) -> None:
        self._hessian, self._linear, self._constant = hessian, linear, constant
        self._lower, self._upper = lower, upper
        self._radius = (upper - lower) / 2
        self._shifts = self._gershgorin_shifts() if shifts is None else shifts
        self._shifted_linear = linear + self._shifts * (lower + upper) / 2
        self._shifted_constant = constant - dot(self._shifts, lower * upper) / 2
        self._stage = 0
        self._vectors: Floats | None = None
        self._margin = 0.01

    def _per_radius(self, amounts: Floats, power: int) -> Floats:
        """amounts / radius^power, and 0 for fixed coordinates."""
        quotients: Floats = amounts / np.where(self._radius > 0, self._radius**power, np.inf)
        return quotients

    def _gershgorin_shifts(self) -> Floats:
        negative, positive = self._hessian.signed_sums(self._radius)
        diagonal = np.minimum(self._hessian.diagonal, 0)
        shifts: Floats = np.maximum(self._per_radius(positive - negative, 1) + 2 * diagonal, 0)
        return shifts

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        value, gradient = self._hessian.quadratic(x, self._shifted_linear)
        return value - _pull(self._shifts, x, gradient) + self._shifted_constant, gradient

    def sharpened(self, x: Floats) -> "ShiftedQuadratic | None":
        inside = np.minimum(x - self._lower, self._upper - x) > 1e-6 * self._radius
        if self._stage == _STAGES or not self._shifts[inside].any():
            return None
        unit = self._hessian.scaled(self._radius)
        if self._vectors is None:  # the least shifts in all, wherever x is
            tilt = np.zeros(unit.size)
            vectors = np.sin(np.arange(1.0, unit.size * _RANK + 1) ** 2).reshape(-1, _RANK) / _RANK**0.5
        else:  # the slope at x, less what the box accounts for, prices the other constraints
            slope = self.evaluate(x)[1]
            prices = np.clip(slope, slope[inside].min(), slope[inside].max())
            tilt = self._hessian.quadratic(self._lower + self._radius, self._linear)[1] - prices
            vectors = self._vectors.copy()
        affordable = max(3, int(_STAGE_WORK / (len(unit.entries) + 8 * unit.size)))
        multipliers = np.zeros(unit.size)
        sweeps = min(_FIRST_SWEEPS << self._stage, affordable)
        _mix(
            *unit.layout,
            unit.diagonal,
            self._radius * tilt,
            vectors,
            multipliers,
            sweeps,
            _SETTLED * self._margin,
        )
        confirmed = _confirmed(unit, multipliers, self._margin)
        if confirmed is None:
            return None
        shifts = self._per_radius(confirmed[0], 2)
        sharper = ShiftedQuadratic(
            self._hessian, self._linear, self._constant, self._lower, self._upper, shifts
        )
        # Once the sweeps cannot grow and the margin no longer shrinks, further stages would not pay.
        has_stalled = self._stage > 0 and sweeps == affordable and confirmed[1] > self._margin
        sharper._stage = _STAGES if has_stalled else self._stage + 1
        sharper._vectors, sharper._margin = vectors, confirmed[1] / 4
        return sharper


def _confirmed(matrix: Symmetric, shifts: Floats, margin: float) -> tuple[Floats, float] | None:
    """Shifts that provably dominate the matrix, and the margin by which they had to be raised."""
    norms = np.sqrt((matrix.matrix * matrix.matrix).sum(axis=1))
    scale = 2 * norms + shifts
    unused = norms == 0
    while margin < 1:
        raised = shifts + margin * scale
        verdict = is_definite(-matrix.plus_diagonal(-raised - unused).matrix)
        if verdict is None:
            return None
        if verdict:
            return raised + _SAFETY * scale, margin
        margin *= 3
    return None


@kernel
def _pull(shifts: Floats, x: Floats, gradient: Floats) -> float:
    """½ Σ D_i x_i², whose slope is taken off the gradient."""
    total = 0.0
    for i in range(len(x)):
        total += shifts[i] * x[i] * x[i]
    for i in range(len(x)):
        gradient[i] -= shifts[i] * x[i]
    return total / 2


@kernel
def _mix(
    starts: Ints,
    columns: Ints,
    entries: Floats,
    diagonal: Floats,
    linear: Floats,
    vectors: Floats,
    multipliers: Floats,
    sweeps: int,
    settled: float,
) -> None:
    """Maximize ½ Σ A_ij ⟨v_i, v_j⟩ + Σ linear_i v_i[0] over ‖v_i‖ ≤ 1, one vector at a time.

    It ends early once a sweep changes the multipliers by less than the share `settled`.
    """
    pull = np.empty(_RANK)
    for _ in range(sweeps):
        change = total = 0.0
        for i in range(len(linear)):
            for r in range(_RANK):
                pull[r] = -diagonal[i] * vectors[i, r]
            pull[0] += linear[i]
            for k in range(starts[i], starts[i + 1]):
                j, entry = columns[k] if len(columns) else k - starts[i], entries[k]
                for r in range(_RANK):
                    pull[r] += entry * vectors[j, r]
            squares = 0.0
            for r in range(_RANK):
                squares += pull[r] ** 2
            before, multipliers[i] = multipliers[i], max(np.sqrt(squares) + diagonal[i], 0.0)
            change, total = change + abs(multipliers[i] - before), total + multipliers[i]
            if squares > 0:
                reach = (1 + _MOMENTUM) / (multipliers[i] - diagonal[i])
                squares = 0.0
                for r in range(_RANK):
                    pull[r] = reach * pull[r] - _MOMENTUM * vectors[i, r]
                    squares += pull[r] ** 2
                shrink = 1 / max(np.sqrt(squares), 1.0)
                for r in range(_RANK):
                    vectors[i, r] = shrink * pull[r]
        if change <= settled * total:
            return
