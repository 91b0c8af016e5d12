"""A set in the user's names and units, and its map to the unit cube."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from drmax.arrays import (
    MAX_DIMENSION,
    Floats,
    Ints,
    Names,
    as_count,
    as_names,
    as_number,
    as_vector,
    labels_of,
)
from drmax.domains.region import LinearRows, Region
from drmax.errors import InfeasibleError, InputError
from drmax.kernels import kernel

if TYPE_CHECKING:
    from drmax.domains.polytope import Polytope

BUDGET_LABEL = "budget"
ROUNDING = 1e-12  # limits that agree to this share of their size are equal: 0.1 + 0.2 fits in 0.3
_LARGEST = 1e100


class Domain(ABC):
    """The points between `lower` and `upper` that meet `constraints`.

    `region` is the same set with the fixed coordinates left out and the others scaled to [0,1].

    Attributes:
        lower: The minimums.
        caps: The maximums as they were given, infinite where there is none.
        upper: `caps`, with each absent one replaced by one that the constraints imply.
        free: The coordinates with lower < upper.
        width: upper − lower of the free coordinates.
        labels: One for each row of `constraints`: "budget", "group north", "row 3".
        total: The overall budget, whose row is labelled "budget".
        costs: What a unit of each coordinate takes from a budget.
    """

    kind: ClassVar[str]
    dim: int
    names: Names | None
    lower: Floats
    caps: Floats
    upper: Floats
    free: Ints
    width: Floats
    region: Region
    labels: Names = ()
    total: float | None = None
    costs: Floats | None = None
    _is_tightened = False

    def __init__(self, dim: int, lower: Any, upper: Any, names: Iterable[Any] | None, *labelled: Any) -> None:
        """Read the names and bounds. Without `names`, an argument that labels every coordinate gives them."""
        self.dim = as_count(dim, "dim", most=MAX_DIMENSION)
        if names is None:
            found = map(labels_of, (*labelled, lower, upper))
            names = next((labels for labels in found if labels and len(labels) == self.dim), None)
        self.names = None if names is None else as_names(names, "names", self.dim)
        if lower is None:
            raise InputError("lower must be given: every coordinate needs a finite minimum")
        self.lower = self._own_vector(lower, "lower", 0.0)
        self.caps = self._own_vector(none_as_infinite(upper), "upper", 1.0, allow_infinite=True)
        if (self.lower > self.caps).any():
            self._reconcile_bounds()

    def _own_vector(
        self, values: Any, what: str, default: float | None, allow_infinite: bool = False
    ) -> Floats:
        if type(values) in (int, float) and (abs(values) < 1e300 or (allow_infinite and values == np.inf)):
            filled = np.empty(self.dim)  # several times faster than np.full, which small solves notice
            filled.fill(values)
            return filled
        return as_vector(
            values, self.dim, what, names=self.names, default=default, allow_infinite=allow_infinite
        ).copy()

    def _reconcile_bounds(self) -> None:
        crossed = self.lower - self.caps > ROUNDING * np.abs(self.lower)
        if crossed.any():
            i = int(crossed.argmax())
            raise InfeasibleError(
                f"the minimum of {self.name_of(i)}, {self.lower[i]:.12g}, is above its maximum, {self.caps[i]:.12g}"
            )
        self.caps = np.maximum(self.caps, self.lower)

    def _settle(self) -> None:
        """Fill in the absent caps and build the region: the last step of each constructor."""
        upper = self.caps
        if upper.max() > _LARGEST or self.lower.min() < -_LARGEST:
            upper = np.where(upper < np.inf, upper, self._implied_upper)
            sizes = np.maximum(upper, -self.lower)
            if sizes.max() > _LARGEST:
                name = self.name_of(int(sizes.argmax()))
                if sizes.max() < np.inf:
                    raise InputError(f"a bound of {name} is too large: the limit is {_LARGEST:g}")
                raise InputError(f"the set is unbounded: nothing limits {name}; give it an upper bound")
        self._set_upper(upper)

    def _set_upper(self, upper: Floats) -> None:
        self.upper = upper
        self.free = (self.lower < upper).nonzero()[0]
        self._all_free = len(self.free) == self.dim
        self._free_lower, self._free_upper = self._free_part(self.lower), self._free_part(upper)
        self.width = self._free_upper - self._free_lower
        self.region = self._make_region()

    def _free_part(self, values: Floats) -> Floats:
        return values if self._all_free else values.take(self.free, axis=-1)

    @abstractmethod
    def _make_region(self) -> Region: ...

    @abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """The plain data, beyond the bounds and names, from which `_from_arguments` builds this set."""

    @classmethod
    def _from_arguments(cls, **arguments: Any) -> Self:
        return cls(**arguments)

    @property
    def _implied_upper(self) -> Floats:
        """Bounds, at most `caps`, that the constraints cheaply imply."""
        return self.caps

    @property
    def constraints(self) -> LinearRows | None:
        """The constraints in the user's units; `None` for a set known through oracles only."""
        return None

    def name_of(self, i: int) -> str:
        """Coordinate i, as messages call it."""
        return f"coordinate {i}" if self.names is None else repr(self.names[i])

    def vector(self, values: Any, what: str) -> Floats:
        """One number a coordinate, given in order or by name."""
        return as_vector(values, self.dim, what, names=self.names, broadcast=False)

    def contains(self, x: Any, tolerance: float = 1e-9) -> bool:
        """Whether x is in the set. The tolerance is a share of the amounts involved, so units do not matter."""
        return not self.violations(self.vector(x, "x"), as_number(tolerance, "tolerance", least=0), most=1)

    def project(self, y: Any) -> Floats:
        """The point of the set nearest to y, in the user's units."""
        point = self.to_unit(self.vector(y, "y"))
        uniform = not len(self.width) or self.width.min() == self.width.max()
        scale = None if uniform else (self.width.min() / self.width) ** 2
        region = self.region if self.region.can_project else self.projectable().region
        return self.from_unit(region.project(point, None, scale))

    def maximize_linear(self, g: Any) -> Floats:
        """A point of the set with the largest ⟨g, x⟩."""
        slopes = as_vector(g, self.dim, "g", names=self.names, broadcast=False, allow_infinite=True)
        return self.from_unit(self.projectable().region.maximize_linear(self.gradient_to_unit(slopes)))

    def violations(self, x: Floats, tolerance: float = 1e-9, most: int | None = None) -> list[str]:
        """The limits that x breaks, in words; the first `most` of them if that is given."""
        beyond = np.maximum(self.lower - x, x - self.upper)
        if beyond.max() <= 0:
            return self._broken_constraints(x, tolerance, most)
        found = [
            _breach(self.name_of(i), x[i], self.lower[i], self.upper[i])
            for i in np.flatnonzero(beyond > tolerance * np.maximum(np.abs(x), self._sizes))[:most]
        ]
        return (found + self._broken_constraints(x, tolerance, most))[:most]

    def _broken_constraints(self, x: Floats, tolerance: float, most: int | None) -> list[str]:
        if not self.labels:
            return []
        used, lower, upper, size = self._row_usage(x)
        return [
            _breach(f"the use of {self.labels[k]}", used[k], lower[k], upper[k])
            for k in np.flatnonzero(np.maximum(lower - used, used - upper) > tolerance * size)[:most]
        ]

    def _row_usage(self, x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """For each row: its value at x, its two limits, and the size against which errors are measured."""
        raise NotImplementedError

    @cached_property
    def _sizes(self) -> Floats:
        """How far each coordinate can move; a small stand-in for one that cannot."""
        reach = np.minimum(self._implied_upper, self.upper) - self.lower
        return np.where(reach > 0, reach, min(reach.max(), 1.0) or np.abs(self.lower).max() or 1.0)

    def to_unit(self, x: Floats) -> Floats:
        """A point, or a stack of them, in the region's coordinates."""
        return (self._free_part(x) - self._free_lower) / self.width

    def from_unit(self, z: Floats) -> Floats:
        """A point of the region, or a stack of them. Exact at the bounds, and never outside them."""
        moved = np.empty(z.shape)
        _stretch(np.ascontiguousarray(z), self._free_lower, self._free_upper, moved)
        if self._all_free:
            return moved
        x = np.empty((*z.shape[:-1], self.dim))
        x[...] = self.lower
        x[..., self.free] = moved
        return x

    def gradient_to_unit(self, g: Floats) -> Floats:
        """A gradient, or a stack of them, in the region's coordinates."""
        return self._free_part(g) * self.width

    def prices(self, g: Floats) -> Floats:
        """What one more unit of each row of `constraints` adds to max ⟨g, x⟩ (user's units)."""
        return np.zeros(0)

    def projectable(self) -> Self:
        """The same set with a region that can project and maximize at a fair cost, for one solve; usually `self`."""
        return self

    def tightened(self) -> Self:
        """The same set with `upper` lowered to what the constraints cheaply imply; `self` if none changes."""
        upper = self._implied_upper
        if not (upper < self.upper).any():
            return self
        tight = copy.copy(self)
        tight._is_tightened = True
        tight._set_upper(np.minimum(upper, self.upper))
        return tight

    def with_total(self, total: float) -> Self:
        """The same set with another overall budget; absent caps follow it."""
        if self.total is None:
            raise InputError(f"this {type(self).__name__} has no overall budget to change")
        arguments = self._arguments() | self._total_arguments(as_number(total, "total"))
        return self._from_arguments(**arguments, lower=self.lower, upper=self.caps, names=self.names)

    def _total_arguments(self, total: float) -> dict[str, Any]:
        return {"total": total}

    def with_rows(
        self, matrix: Any, lower: Any = None, upper: Any = None, labels: Sequence[str] | None = None
    ) -> "Polytope":
        """This set cut by lower ≤ matrix·x ≤ upper. Its budget, costs and labels carry over."""
        from drmax.domains.polytope import add_rows

        return add_rows(self, matrix, lower, upper, labels)

    def describe(self) -> dict[str, Any]:
        """Plain data (with arrays) from which `domains.description.rebuild` makes the identical set."""
        names = None if self.names is None else list(self.names)
        shared = {"lower": self.lower, "upper": self.caps, "names": names}
        return copy.deepcopy(
            {"kind": self.kind, "tightened": self._is_tightened, **self._arguments(), **shared}
        )

    def _summary(self) -> list[str]:
        return []

    def __repr__(self) -> str:
        parts = [f"dim={self.dim}", *self._summary()]
        if self.lower.any():
            parts.append(f"lower={brief(self.lower)}")
        if (self.caps != 1).any():
            parts.append(f"upper={'None' if self.caps.min() == np.inf else brief(self.caps)}")
        if self.names is not None:
            parts.append(f"names={_first_few([repr(name) for name in self.names[:7]])}")
        return f"{type(self).__name__}({', '.join(parts)})"


def fills_unit_cube(domain: Domain) -> bool:
    """Whether all bounds are 0 and 1, so that the user's units are the region's."""
    return not domain.lower.any() and bool((domain.upper == 1).all())


def as_flag(value: Any, what: str) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (True, False):
        raise InputError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def brief(values: Floats) -> str:
    """A vector for a repr: one number if all are equal, else its first few."""
    if len(values) and values.min() == values.max():
        return f"{values[0]:g}"
    return _first_few([f"{value:g}" for value in values[:7]])


def _first_few(texts: list[str]) -> str:
    return f"[{', '.join(texts[:6])}{', ...' * (len(texts) > 6)}]"


def _breach(subject: str, amount: float, least: float, most: float) -> str:
    side, limit = ("below its minimum", least) if amount < least else ("above its limit", most)
    return f"{subject} is {amount:.12g}, {side} of {limit:.12g}"


def none_as_infinite(limits: Any, absent: float = np.inf) -> Any:
    """Limits, one or many, with `absent` in place of `None`."""
    if isinstance(limits, dict):
        return {name: absent if limit is None else limit for name, limit in limits.items()}
    if isinstance(limits, list | tuple):
        return [absent if limit is None else limit for limit in limits]
    return absent if limits is None else limits


@kernel
def _stretch(z: Floats, lower: Floats, upper: Floats, out: Floats) -> None:
    shares, amounts, size = z.ravel(), out.ravel(), len(lower)
    for start in range(0, len(shares), max(size, 1)):
        point, x = shares[start : start + size], amounts[start : start + size]
        for i in range(size):
            amount = lower[i] + (point[i] if point[i] > 0 else 0.0) * (upper[i] - lower[i])
            x[i] = amount if (point[i] < 1) & (amount < upper[i]) else upper[i]
