"""Planes that lie above a function."""

from typing import NamedTuple

from drmax.arrays import Floats


class Plane(NamedTuple):
    """The affine function y ↦ offset + ⟨slope, y⟩."""

    offset: float
    slope: Floats
