"""MAP inference in a determinantal point process."""

import copy
import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from drmax.arrays import Floats, Names, as_names, row_names
from drmax.domains.base import Domain
from drmax.matrices import as_dense
from drmax.objectives.base import Objective
from drmax.objectives.definite import MAX_FACTORED
from drmax.objectives.diminishing import corner_properties
from drmax.objectives.dpp_kernels import FeatureKernel, Kernel, MatrixKernel
from drmax.objectives.dpp_majorants import Hadamard, LowRank
from drmax.objectives.dpp_tracker import CholeskyTracker
from drmax.objectives.majorant import Majorant
from drmax.objectives.quadratic import square_labels
from drmax.objectives.tracker import Tracker
from drmax.theory.properties import Properties


class DPP(Objective):
    """f(x) = log det(diag(x)(L − I) + I), the softmax extension (Gillenwater, Kulesza and Taskar 2012).

    At a set S it is log det L[S, S], so it also serves for maximum-entropy sampling. It is DR-submodular, and
    −∞ at sets whose items are linearly dependent.

    Args:
        L: A positive semidefinite matrix, dense or sparse.
        names: The items' names; by default the labels of L.
    """

    defined_on = (0.0, 1.0)

    def __init__(self, L: Any, names: Iterable[Any] | None = None) -> None:
        self._assign(MatrixKernel(L), square_labels(L, "L") if names is None else names)

    @classmethod
    def from_features(cls, features: Any, names: Iterable[Any] | None = None) -> Self:
        """The DPP with L = ΦΦᵀ, which is never formed. Φ has one row for each item."""
        dpp = cls.__new__(cls)
        kernel = FeatureKernel(as_dense(features, "features").copy())
        dpp._assign(kernel, row_names(features) if names is None else names)
        return dpp

    def _assign(self, kernel: Kernel, names: Iterable[Any] | Names | None) -> None:
        self._kernel = kernel
        self.dim = len(kernel.diagonal)
        self.names = None if names is None else as_names(names, size=self.dim)
        self.cost = 20_000 + self.dim * kernel.rank**2 / 8  # matrix products run many times faster

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        found = self._kernel.softmax(x) if x[0] < 1 or x.min() < 1 else copy.deepcopy(self._at_all_items)
        if found is not None:
            return found
        nearby = self._kernel.softmax(0.999 * x)
        return -math.inf, -x if nearby is None else nearby[1]

    @cached_property
    def _at_all_items(self) -> tuple[float, Floats] | None:
        """The costliest point, which the properties and the cuts both ask about."""
        return self._kernel.softmax(np.ones(self.dim))

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        kernel = self._kernel
        is_singular = np.count_nonzero(upper == 1) > kernel.rank
        # An item that loses by itself rules out every ratio, so the costly top corner need not be visited.
        can_lose = not lower.any() and (kernel.diagonal[upper > 0] < 1).any() and kernel.rank > 100
        if is_singular or can_lose or min(int(np.count_nonzero(upper)), kernel.rank) > MAX_FACTORED:
            return Properties(dr_submodular=True, bounded_gradients=False)
        return corner_properties(self, lower, upper)

    def majorant(self, lower: Floats, upper: Floats) -> Majorant:
        kernel = self._kernel
        is_crowded = kernel.rank < self.dim and kernel.diagonal.mean() > 3
        return LowRank(kernel) if is_crowded else Hadamard(kernel, whole=False)

    def whole_number_majorant(self, domain: Domain) -> Majorant:
        return Hadamard(self._kernel, whole=True)

    def tracker(self, x: Floats) -> Tracker:
        return CholeskyTracker(self._kernel, x)
