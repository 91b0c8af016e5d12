"""Quadratic objectives."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from drmax.arrays import Floats, Names, as_names, as_number, as_vector, column_names, labels_of, row_names
from drmax.domains.base import Domain
from drmax.domains.box import Box
from drmax.errors import InputError
from drmax.kernels import dot, kernel
from drmax.objectives.annealing import anneal, whole_bounds
from drmax.objectives.base import Objective
from drmax.objectives.definite import EPSILON, is_definite
from drmax.objectives.majorant import Majorant
from drmax.objectives.shifts import ShiftedQuadratic
from drmax.objectives.symmetric import Symmetric
from drmax.objectives.tracker import Tracker
from drmax.theory.properties import Properties

# Data such as h = −H·upper put a slope or a value at zero, up to this share of the terms that cancel.
_ROUNDING = 1e-13


class Quadratic(Objective):
    """f(x) = ½xᵀHx + hᵀx + constant.

    It is DR-submodular when no entry of H + Hᵀ is positive, and concave when none of its eigenvalues is.

    Args:
        H: A square matrix, dense or sparse. Only its symmetric part matters.
        h: One number for each coordinate, in order or by name, or one for all.
        constant: f(0).
        names: The coordinates' names; by default the labels of H or h.
    """

    def __init__(self, H: Any, h: Any, constant: float = 0.0, names: Iterable[Any] | None = None) -> None:
        hessian = Symmetric.part_of(H, "H")
        labels = square_labels(H, "H") or labels_of(h)
        chosen = labels if names is None else names
        self.names = None if chosen is None else as_names(chosen, "names", hessian.size)
        linear = as_vector(h, hessian.size, "h", names=self.names).copy()
        self._assign(hessian, linear, as_number(constant, "constant"))

    def _assign(self, hessian: Symmetric, linear: Floats, constant: float) -> None:
        self.hessian, self.linear, self.constant = hessian, linear, constant
        self.dim = hessian.size
        self.cost = len(hessian.entries) / (4 if hessian.is_dense else 1) + self.dim

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        value, gradient = self.hessian.quadratic(x, self.linear)
        return value + self.constant, gradient

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        width = upper - lower
        value, slope = self.evaluate(lower)
        negative, positive = self.hessian.signed_sums(width)
        monotone, dr_submodular, curvature, floor = _facts(value, slope, negative, positive, width)
        return Properties(
            monotone=monotone,
            concave=self._concave,
            dr_submodular=dr_submodular,
            curvature=curvature,
            floor=floor,
            multilinear=not self.hessian.diagonal.any(),
        )

    @cached_property
    def _concave(self) -> bool:
        hessian, bend = self.hessian, -self.hessian.diagonal
        if not _may_be_concave(*hessian.layout, bend):
            return False
        negative, positive = hessian.signed_sums(np.ones(self.dim))
        slack = 4 * min(self.dim, 1000) * EPSILON * bend
        if (positive - negative <= 2 * bend + slack).all():
            return True
        return bool(is_definite(-hessian.plus_diagonal(-slack - (bend == 0)).matrix))

    def majorant(self, lower: Floats, upper: Floats) -> Majorant:
        shifts = np.zeros(self.dim) if self._concave else None
        return ShiftedQuadratic(self.hessian, self.linear, self.constant, lower, upper, shifts)

    def whole_number_majorant(self, domain: Domain) -> Majorant | None:
        """Where a coordinate has two values, a concave square may give way to its chord."""
        lower, upper = whole_bounds(domain.lower, domain.upper)
        bend = np.where(upper - lower <= 1, np.maximum(-self.hessian.diagonal, 0), 0)
        if not bend.any():
            return None
        linear = self.linear - bend * (lower + upper) / 2
        constant = self.constant + dot(bend, lower * upper) / 2
        return ShiftedQuadratic(
            self.hessian.plus_diagonal(bend), linear, constant, domain.lower, domain.upper
        )

    def tracker(self, x: Floats) -> Tracker:
        return _QuadraticTracker(self, x)

    def start(self, domain: Domain, rng: np.random.Generator) -> Floats | None:
        """On a box, one short run of annealing ends higher than an ascent does, and sooner."""
        return (
            next(self.search(domain.lower, domain, rng, integer=False), None)
            if isinstance(domain, Box)
            else None
        )

    def search(
        self, x: Floats, domain: Domain, rng: np.random.Generator, *, integer: bool
    ) -> Iterator[Floats]:
        # Moves between bounds suit a box, and budgets too if f is convex along each coordinate.
        if not integer and (self._concave or (domain.labels and self.hessian.diagonal.min() < 0)):
            return iter(())
        rows = domain.constraints
        if rows is None or (not integer and rows.matrix.nnz > 2 * self.dim):
            return iter(())
        return anneal(self.hessian, self.linear, x, (domain.lower, domain.upper), rows, rng, integer=integer)


class _QuadraticTracker(Tracker):
    def __init__(self, objective: Quadratic, x: Floats) -> None:
        self._hessian = objective.hessian
        self._half_diagonal = objective.hessian.diagonal / 2
        self.x = x.copy()
        self.value, self._gradient = objective.evaluate(x)

    def gains(self, step: int) -> Floats:
        return step * self._gradient + self._half_diagonal

    def move(self, index: int, step: int) -> None:
        self.value += float(step * self._gradient[index] + self._half_diagonal[index])
        self.x[index] += step
        self._hessian.add_row(index, step, self._gradient)


def square_labels(matrix: Any, what: str) -> Names | None:
    """The names on a square frame, whose rows and columns must agree."""
    names = column_names(matrix)
    if names and row_names(matrix) not in (None, names):
        raise InputError(f"the rows and the columns of {what} must have the same names in the same order")
    return names


@kernel
def _facts(
    value: float, slope: Floats, negative: Floats, positive: Floats, width: Floats
) -> tuple[bool, bool, float, float]:
    """Monotone, DR-submodular, curvature and floor, from f at the least corner and each slope's range."""
    monotone = dr_submodular = True
    kept, floor, size = 1.0, value, abs(value)
    for i in range(len(width)):
        if width[i] > 0:
            least, most = slope[i] + negative[i], slope[i] + positive[i]
            monotone &= least >= _ROUNDING * negative[i]
            dr_submodular &= positive[i] == 0
            if most > 0:
                kept = min(kept, max(least, 0.0) / most)
            # For y in the unit cube y_i y_j ≤ (y_i + y_j)/2, which leaves a linear function below f.
            floor += width[i] * min(slope[i] + negative[i] / 2, 0.0)
            size -= width[i] * negative[i]
    if abs(floor) <= _ROUNDING * size:
        floor = 0.0
    return monotone, dr_submodular, 1 - kept if monotone else 1.0, floor


@kernel
def _may_be_concave(starts: Any, columns: Any, entries: Floats, bend: Floats) -> bool:
    """Whether the principal minors of orders 1 and 2 allow it. Most matrices fail within a few entries."""
    for i in range(len(bend)):
        if bend[i] < 0:
            return False
        for k in range(starts[i], starts[i + 1]):
            j = columns[k] if len(columns) else k - starts[i]
            if entries[k] ** 2 > bend[i] * bend[j] * (1 + 1e-9):
                return False
    return True
