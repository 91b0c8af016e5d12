"""Cheap single-coordinate updates, for greedy choice and local search over whole numbers."""

from abc import ABC, abstractmethod

from drmax.arrays import Floats


class Tracker(ABC):
    """f at a whole-number point `x` (user's units) that moves one unit at a time."""

    x: Floats
    value: float

    @abstractmethod
    def gains(self, step: int) -> Floats:
        """f(x + step·e_i) − f(x) for every i, where step is 1 or −1. Entries that leave the box are arbitrary."""

    @abstractmethod
    def move(self, index: int, step: int) -> None:
        """Add `step` to one coordinate, and update `value`."""
