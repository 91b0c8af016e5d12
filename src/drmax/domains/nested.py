"""Budgets on disjoint groups inside one overall budget: their rows, and their geometry in closed form."""

from abc import abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints
from drmax.domains.base import ROUNDING
from drmax.domains.knapsack import mend, worth
from drmax.domains.region import (
    SEPARATION_TOLERANCE,
    Ball,
    LinearRows,
    Region,
    bound_diameter,
)
from drmax.kernels import dot
from drmax.matrices import as_rows


class NestedBudgets(NamedTuple):
    """Limits on ⟨weights, x⟩ overall and within each group. The overall row, if there is one, comes first."""

    weights: Floats
    group: Ints  # the last group, whose limit is infinite, holds the coordinates that are in none
    limits: Floats
    capacity: float  # infinite if there is no overall budget
    exact: bool

    def by_group(self, values: Floats) -> Floats:
        if len(self.limits) == 1:
            return np.array([values.sum()])
        return np.bincount(self.group, values, len(self.limits)).astype(np.float64, copy=False)

    def by_row(self, overall: float, groups: Floats) -> Floats:
        return np.concatenate(([overall], groups[:-1])) if self.capacity < np.inf else groups[:-1]

    def spend(self, x: Floats) -> Floats:
        """The value of each row at x."""
        spent = self.by_group(self.weights * x)
        return self.by_row(spent.sum(), spent)

    def dearest(self, x: Floats) -> Floats:
        """The largest term of each row at x ≥ 0."""
        most = np.zeros(len(self.limits))
        np.maximum.at(most, self.group, self.weights * x)
        return self.by_row(most.max(), most)

    def row_limits(self) -> tuple[Floats, Floats]:
        least = self.by_row(self.capacity if self.exact else -np.inf, np.full(len(self.limits), -np.inf))
        return least, self.by_row(self.capacity, self.limits)

    def rows(self) -> LinearRows:
        dim, count = len(self.weights), len(self.limits) - 1
        if not dim:
            return LinearRows(sparse.csr_array((count + (self.capacity < np.inf), 0)), *self.row_limits())
        grouped = np.flatnonzero(self.group < count)
        indices = grouped[self.group[grouped].argsort(kind="stable")]
        if self.capacity < np.inf:
            indices = np.concatenate((np.arange(dim), indices))
        lengths = self.by_row(dim, self.by_group(np.ones(dim)))
        starts = np.concatenate(([0], lengths.cumsum())).astype(np.int64)
        matrix = sparse.csr_array((self.weights[indices], indices, starts), (len(lengths), dim))
        matrix.eliminate_zeros()
        return LinearRows(as_rows(matrix, "the costs"), *self.row_limits())


class _Hull(NamedTuple):
    """The directions of an affine hull: zero on pinned coordinates, orthogonal to normals of disjoint support."""

    moving: Floats  # 0 for a pinned coordinate, else 1
    normals: Floats  # the unit normals, added up
    per_group: bool  # one normal for each group, or one for all


class NestedRegion(Region):
    """The part of the unit cube within nested budgets. Subclasses supply the projection and the linear oracle."""

    @property
    @abstractmethod
    def budgets(self) -> NestedBudgets: ...

    @cached_property
    def rows(self) -> LinearRows:
        return self.budgets.rows()

    def support(self, g: Floats) -> float:
        # The greedy vertex is exactly optimal, so its worth equals the bound from the multipliers.
        return worth(g, self.maximize_linear(g))

    def contains(self, z: Floats, tolerance: float = 1e-9) -> bool:
        return not mend(z, *self.budgets, float(tolerance), np.empty(self.dim))

    def separate(self, y: Floats) -> Floats | None:
        normal = np.empty(self.dim)
        return normal if mend(y, *self.budgets, SEPARATION_TOLERANCE, normal) else None

    @cached_property
    def _masses(self) -> Floats:
        """What each group spends with all its coordinates at 1."""
        return self.budgets.by_group(self.budgets.weights)

    @cached_property
    def _hull(self) -> _Hull:
        weights, group, limits, capacity, exact = budgets = self.budgets
        pinned = (limits <= 0) | (capacity <= 0)
        # An exact total that takes all that the groups can hold makes each of them exact, or full.
        saturated = exact and capacity >= np.minimum(limits, self._masses).sum() * (1 - ROUNDING)
        if saturated:
            pinned |= limits >= self._masses * (1 - ROUNDING)
        moving = np.where(pinned[group] & (weights > 0), 0.0, 1.0)
        normals = weights * moving * exact
        lengths = np.sqrt(budgets.by_group(normals**2))[group] if saturated else dot(normals, normals) ** 0.5
        return _Hull(moving, normals / np.where(lengths > 0, lengths, 1.0), bool(saturated))

    def along_hull(self, direction: Floats) -> Floats:
        moving, normals, per_group = self._hull
        budgets = self.budgets
        if not budgets.exact:
            return direction * moving
        overlap = (
            budgets.by_group(normals * direction)[budgets.group] if per_group else dot(normals, direction)
        )
        return direction * moving - overlap * normals

    @cached_property
    def hull_dim(self) -> int:
        moving, normals, _ = self._hull
        return round(float(moving.sum() - dot(normals, normals)))

    @cached_property
    def ball(self) -> Ball:
        """The largest ball. The centres that allow a radius form nested budgets again, so bisection finds it."""
        if not self.hull_dim:
            return Ball(self.anchor.copy(), 0.0)
        weights, group, limits, capacity, exact = budgets = self.budgets
        moving, normals, per_group = self._hull
        # A unit ball reaches this far along each coordinate, each group's row and the overall row.
        reach = np.sqrt(np.maximum(moving - normals**2, 0.0))
        squares = budgets.by_group(moving * weights**2)
        shares = budgets.by_group(normals**2)
        group_reach = np.sqrt(
            squares * np.maximum(0.0 if per_group else 1 - shares / (shares.sum() or 1.0), 0.0)
        )
        overall_reach = 0.0 if exact else np.sqrt(squares.sum())
        margin = budgets.by_group(weights * reach)
        needed = min(capacity, np.minimum(limits, self._masses).sum()) if exact else 0.0

        def spend_range(radius: float) -> tuple[Floats, Floats]:
            return radius * margin, np.minimum(limits - radius * group_reach, self._masses - radius * margin)

        radius, too_large = 0.0, 0.5 / reach.max()
        trial = too_large
        while too_large - radius > 1e-13 * too_large and trial > 1e-300:
            least, most = spend_range(trial)
            if (
                (least <= most).all()
                and least.sum() + trial * overall_reach <= capacity
                and most.sum() >= needed
            ):
                radius = trial
            else:
                too_large = trial
            trial = (radius + too_large) / 2

        least, most = spend_range(radius)
        share = (capacity - radius * overall_reach - least.sum()) / ((most - least).sum() or 1.0)
        spans = self._masses - 2 * least
        levels = np.clip(share, 0.0, 1.0 if exact else 0.5) * (most - least) / np.where(spans > 0, spans, 1.0)
        center = radius * reach + levels[group] * (1 - 2 * radius * reach)
        return Ball(np.where(weights > 0, center, 0.5), float(radius))

    @cached_property
    def anchor(self) -> Floats:
        if self.contains_origin:
            return np.zeros(self.dim)
        weights, group, limits, capacity, _ = self.budgets
        # Raise one level everywhere; each group stops at its limit.
        level, full = 0.0, self._masses <= 0
        while not full.all():
            level = (capacity - np.minimum(limits, self._masses)[full].sum()) / self._masses[~full].sum()
            newly_full = ~full & (level * self._masses > limits)
            if not newly_full.any():
                break
            full |= newly_full
        return np.where(weights > 0, np.minimum(min(level, 1.0), self._group_levels)[group], 0.0)

    @property
    def _group_levels(self) -> Floats:
        """The common level of its coordinates at which each group meets its limit."""
        masses = self._masses
        levels = np.full(len(masses), np.inf)
        np.divide(self.budgets.limits, masses, out=levels, where=masses > 0)
        return levels

    @cached_property
    def diameter(self) -> float:
        if not self.hull_dim:
            return 0.0
        weights, group, limits, capacity, _ = self.budgets
        room = np.minimum(limits, capacity)[group]
        most = np.divide(room, weights, out=np.ones(self.dim), where=weights > room)
        return bound_diameter(self.support, np.where(self._hull.moving > 0, 0.0, most), most)

    @property
    def contains_origin(self) -> bool:
        return not self.budgets.exact or self.budgets.capacity <= 0

    @property
    def down_closed(self) -> bool:
        return self.contains_origin

    @cached_property
    def diagonal_reach(self) -> float:
        mass = self._masses.sum()
        return float(min(1.0, self._group_levels.min(), self.budgets.capacity / mass if mass else 1.0))
