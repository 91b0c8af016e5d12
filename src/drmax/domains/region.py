"""A convex set inside the unit cube, known through its oracles. Solvers and learners see nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import dot
from drmax.matrices import Rows

SEPARATION_TOLERANCE = 1e-12  # a point this near is inside, or no point would lie on an equality


class LinearRows(NamedTuple):
    """The constraints lower ≤ matrix·x ≤ upper; a side that is absent is infinite."""

    matrix: Rows
    lower: Floats
    upper: Floats


class Ball(NamedTuple):
    """A ball that lies in the set, within its affine hull."""

    center: Floats
    radius: float


def bound_diameter(support: Callable[[Floats], float], least: Floats, most: Floats) -> float:
    """An upper bound on the diameter of a set that lies between `least` and `most`.

    Measured from either corner of that box, ‖x−y‖² ≤ ‖x‖² + ‖y‖² and ‖x‖² ≤ ⟨most − least, x⟩.
    """
    span = most - least
    from_below = support(span) - dot(span, least)
    from_above = support(-span) + dot(span, most)
    return float(np.sqrt(np.min([dot(span, span), 2 * from_below, 2 * from_above]).clip(0.0)))


def finite_slopes(g: Floats, reach: Floats) -> Floats:
    """g with each infinite slope replaced by one that outweighs the finite ones over the given reach."""
    infinite = np.isinf(g)
    if not infinite.any():
        return g
    steep = 1e6 * (np.abs(g[~infinite] * reach[~infinite]).max(initial=0.0) or 1.0)
    return np.where(infinite, np.sign(g) * steep / np.where(reach > 0, reach, 1.0), g)


def separate_from_cube(y: Floats) -> Floats | None:
    """The normal from the unit cube to a point outside it."""
    normal = y - np.clip(y, 0.0, 1.0)
    return normal if np.abs(normal).max(initial=0.0) > SEPARATION_TOLERANCE else None


def in_cube(z: Floats, tolerance: float) -> bool:
    return bool(z.min(initial=0.0) >= -tolerance and z.max(initial=0.0) <= 1 + tolerance)


class Region(ABC):
    """A non-empty convex subset of [0,1]^dim, where dim may be 0. Methods check nothing and are thread-safe.

    Geometry (`ball`, `anchor`, ...) is computed on first use.
    """

    dim: int
    can_project: bool = True
    can_separate: bool = True
    can_maximize_linear: bool = True
    easy_step: float = np.inf  # projecting after a longer move in some coordinate costs far more

    @property
    def rows(self) -> LinearRows | None:
        """The constraints beyond the cube, in the order of the domain's; `None` for a set known by oracles."""
        return None

    def new_warm(self) -> Floats:
        """Fresh multipliers to start `project` from. They are plain data that the caller owns, and may save."""
        return np.zeros(0)

    @abstractmethod
    def project(self, y: Floats, warm: Floats | None = None, scale: Floats | None = None) -> Floats:
        """The point of the set with the least Σ (z−y)²/scale, as a new array. `warm` is updated in place.

        The answer depends on the arguments alone.
        """

    def step(self, z: Floats, direction: Floats, length: float, warm: Floats) -> Floats:
        """`project(z + length * direction, warm)`, fused where the set has its own kernel."""
        return self.project(z + length * direction, warm)

    def lengthen(self, warm: Floats, factor: float) -> None:
        """Adapt `warm` to a step that is longer by this factor."""
        warm *= factor

    def step_each(self, points: Floats, direction: Floats, lengths: Floats, warms: Floats) -> None:
        """`step` each row of `points` in place, by its own length and with its own row of `warms`."""
        for point, length, warm in zip(points, lengths, warms, strict=True):
            point[:] = self.step(point, direction, length, warm)

    @abstractmethod
    def maximize_linear(self, g: Floats) -> Floats:
        """A point of the set with the largest ⟨g, z⟩."""

    @abstractmethod
    def support(self, g: Floats) -> float:
        """A number that is surely at least max ⟨g, z⟩, and tight: from multipliers, never a solver's word."""

    def support_after(self, g: Floats, length: float, warm: Floats) -> float:
        """A sure bound like `support(g)`, which is cheap right after a step of `length` along g left `warm`.

        It is tight if that step did not move.
        """
        return self.support(g)

    @abstractmethod
    def separate(self, y: Floats) -> Floats | None:
        """`None` if y is in the set, else a w with ⟨w, y − z⟩ > 0 for all z of the set."""

    @abstractmethod
    def contains(self, z: Floats, tolerance: float = 1e-9) -> bool: ...

    @abstractmethod
    def along_hull(self, direction: Floats) -> Floats:
        """The orthogonal projection of a direction on those of the affine hull."""

    @property
    @abstractmethod
    def hull_dim(self) -> int: ...

    @property
    @abstractmethod
    def ball(self) -> Ball: ...

    @property
    @abstractmethod
    def anchor(self) -> Floats:
        """The point of the set with the least sup-norm."""

    @property
    @abstractmethod
    def diameter(self) -> float:
        """An upper bound on the distance between two points of the set."""

    @property
    @abstractmethod
    def contains_origin(self) -> bool: ...

    @property
    @abstractmethod
    def down_closed(self) -> bool: ...

    @property
    @abstractmethod
    def diagonal_reach(self) -> float:
        """The largest ζ with ζ·1 in the set, for a down-closed set."""
