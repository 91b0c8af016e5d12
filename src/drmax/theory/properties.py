"""What is known to be true of a function on a box."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Properties:
    """Facts about f on a box. `False` means "not known to hold", so the defaults promise nothing.

    Attributes:
        monotone: No partial derivative is negative.
        concave: f is concave.
        dr_submodular: No Hessian entry is positive.
        up_concave: f is `gamma`-weakly concave along non-negative directions. Both of the above imply it.
        gamma: The γ of `up_concave`; 1 for concave and DR-submodular functions.
        curvature: A c with ∇f(y) ≥ (1−c)∇f(x) throughout, for monotone f.
        floor: A number that f never falls below.
        bounded_gradients: The gradient stays finite, on the boundary too.
        multilinear: f is linear in each coordinate alone.
    """

    monotone: bool = False
    concave: bool = False
    dr_submodular: bool = False
    up_concave: bool = False
    gamma: float = 1.0
    curvature: float = 1.0
    floor: float = -math.inf
    bounded_gradients: bool = True
    multilinear: bool = False

    def __post_init__(self) -> None:
        if self.concave or self.dr_submodular:
            object.__setattr__(self, "up_concave", True)
            object.__setattr__(self, "gamma", 1.0)

    @property
    def nonnegative(self) -> bool:
        return self.floor >= 0
