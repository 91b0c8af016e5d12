"""What the two extreme corners of a box tell about a DR-submodular function."""

import math

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import dot
from drmax.objectives.base import Objective
from drmax.theory.properties import Properties


def corner_properties(objective: Objective, lower: Floats, upper: Floats) -> Properties:
    """Every slope is greatest at `lower` and least at `upper`."""
    (bottom, most), (top, least) = objective.evaluate(lower), objective.evaluate(upper)
    if not math.isfinite(bottom + top):
        return Properties(dr_submodular=True, bounded_gradients=False)
    free = lower < upper
    monotone = bool((least[free] >= 0).all())
    rising = free & (most > 0)
    return Properties(
        monotone=monotone,
        dr_submodular=True,
        curvature=1 - float(np.min(least[rising] / most[rising], initial=1)) if monotone else 1.0,
        floor=bottom + dot(np.minimum(least[free], 0), (upper - lower)[free]),
    )
