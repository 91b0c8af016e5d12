"""A set in the user's names and units, and its map to the unit cube."""

from abc import ABC
from typing import Any, Self

from drmax.arrays import Floats, Ints, Names
from drmax.domains.region import LinearRows, Region


class Domain(ABC):
    """The points between `lower` and `upper` that meet `constraints`.

    `region` is the same set with the fixed coordinates left out and the others scaled to [0,1].
    """

    dim: int
    names: Names | None
    lower: Floats  # finite
    upper: Floats  # finite: an absent cap is replaced by the one that the constraints imply
    free: Ints  # the coordinates with lower < upper
    width: Floats  # upper − lower of the free coordinates
    constraints: LinearRows | None  # in the user's units; None for a set known through oracles only
    labels: Names  # one for each row of `constraints`: "budget", "group north", "row 3"
    total: float | None  # the overall budget, whose row is labelled "budget"
    costs: Floats | None
    region: Region

    # Checked, in the user's units.
    def contains(self, x: Any, tolerance: float = 1e-9) -> bool: ...
    def project(self, y: Any) -> Floats: ...
    def maximize_linear(self, g: Any) -> Floats: ...
    def vector(self, values: Any, what: str) -> Floats:
        """One number a coordinate, given in order or by name."""
    def violations(self, x: Floats) -> list[str]:
        """The limits that x breaks, in words."""

    # Unchecked maps; each takes one point or a stack of them, and returns a new array.
    def to_unit(self, x: Floats) -> Floats: ...
    def from_unit(self, z: Floats) -> Floats:
        """Exact at the bounds, and never outside them."""
    def gradient_to_unit(self, g: Floats) -> Floats: ...

    def prices(self, g: Floats) -> Floats:
        """What one more unit of each row of `constraints` adds to max ⟨g, x⟩ (user's units)."""
    def tightened(self) -> Self:
        """The same set with caps lowered to what the constraints cheaply imply; `self` if none changes."""
    def with_total(self, total: float) -> Self:
        """The same set with another overall budget; absent caps follow it."""
    def describe(self) -> dict[str, Any]:
        """Plain data (with arrays) from which `domains.description.rebuild` makes the identical set."""
