"""The linearizations by their short names, beside the learners that use them."""

from drmax.theory.linearizations import L1, L2, L3, Linearization
from drmax.theory.wider_linearizations import L0, L4, L5, L6

__all__ = ["L0", "L1", "L2", "L3", "L4", "L5", "L6", "Linearization"]
