"""Revenue from word of mouth in a social network."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from drmax.arrays import Floats, as_vector
from drmax.domains.base import Domain
from drmax.domains.box import Box
from drmax.errors import InputError
from drmax.kernels import kernel, kernel_calling
from drmax.objectives.annealing import anneal, whole_bounds
from drmax.objectives.base import Assessment, Objective
from drmax.objectives.blockwise import decay
from drmax.objectives.cut import Cut
from drmax.objectives.majorant import Majorant
from drmax.objectives.tracker import Tracker
from drmax.theory.cuts import Plane
from drmax.theory.properties import Properties


class Revenue(Objective):
    """f(x) = Σ_{i≠j} W_ij (1 − q^x_i) q^x_j (Soma and Yoshida 2017).

    Spending x_i makes person i an advocate with probability p_i = 1 − q^x_i, and an advocate i earns W_ij
    from each j who is not one. So f is the cut of W at p. It is DR-submodular while that cut is monotone.

    Args:
        W: A square matrix, a table of edges or a networkx graph.
        q: The chance that one unit wins nobody over, strictly between 0 and 1; one for all, or one each.
        names: The nodes in order; for a matrix, their names.
        directed: Whether the rows of a table of edges point one way.
    """

    defined_on = (0.0, np.inf)

    def __init__(
        self, W: Any, q: Any, names: Iterable[Any] | None = None, *, directed: bool | None = None
    ) -> None:
        self._cut = Cut(W, names, directed=directed)
        self.dim, self.names = self._cut.dim, self._cut.names
        self.cost = self._cut.cost + 8 * self.dim
        misses = as_vector(q, self.dim, "q", names=self.names)
        if (outside := misses[(misses <= 0) | (misses >= 1)]).size:
            raise InputError(f"q must be strictly between 0 and 1, but {outside[0]:.12g} was given")
        self._log_q = np.log(misses)

    def _chances(self, x: Floats) -> Floats:
        return _chances(x, self._log_q)

    def _via(self, of_chances: Objective | Majorant, x: Floats) -> tuple[float, Floats]:
        """The value and the gradient of a function of the chances."""
        chances = _chances(x, self._log_q)
        value, slope = of_chances.evaluate(chances)
        _to_amounts(slope, chances, self._log_q)
        return value, slope

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return self._via(self._cut, x)

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        cut = self._cut.properties(self._chances(lower), self._chances(upper))
        slope_kept = (1 - cut.curvature) * float(np.exp((self._log_q * (upper - lower)).min()))
        return Properties(
            monotone=cut.monotone,
            dr_submodular=cut.dr_submodular and cut.monotone,
            curvature=1 - slope_kept,
            floor=cut.floor,
        )

    def majorant(self, lower: Floats, upper: Floats) -> Majorant:
        least, most = self._chances(lower), self._chances(upper)
        return _RevenueMajorant(self, self._cut.majorant(least, most), (lower, upper, least, most))

    def tracker(self, x: Floats) -> Tracker:
        return _RevenueTracker(self, x)

    def start(self, domain: Domain, rng: np.random.Generator) -> Floats | None:
        return next(self.search(domain.lower, domain, rng, integer=False), None)

    def search(
        self, x: Floats, domain: Domain, rng: np.random.Generator, *, integer: bool
    ) -> Iterator[Floats]:
        """On a box f is best at a corner, which is a cut."""
        if not isinstance(domain, Box):
            return
        lower, upper = whole_bounds(domain.lower, domain.upper) if integer else (domain.lower, domain.upper)
        least, most = self._chances(lower), self._chances(upper)
        cut = self._cut
        for chances in anneal(
            cut.hessian, cut.linear, self._chances(x), (least, most), None, rng, integer=False
        ):
            yield np.where(2 * chances > least + most, upper, lower)

    def assess(self, x: Floats, value: float, upper_bound: float) -> Assessment:
        return self._cut.assess(self._chances(x), value, upper_bound)


class _RevenueMajorant(Majorant):
    """The cut's majorant at the chances p(x).

    It is not concave in x, but the chances that a budget can buy form a convex set, so it has no false peak.
    """

    def __init__(
        self, revenue: Revenue, of_cut: Majorant, box: tuple[Floats, Floats, Floats, Floats]
    ) -> None:
        """`box` holds the least and the largest amounts, then their chances."""
        self._revenue, self._of_cut, self._box = revenue, of_cut, box

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return self._revenue._via(self._of_cut, x)

    def plane(self, x: Floats) -> Plane:
        log_q = self._revenue._log_q
        chances = _chances(x, log_q)
        offset, slope = self._of_cut.plane(chances)
        return Plane(offset + _over_amounts(slope, x, chances, log_q, *self._box), slope)

    def sharpened(self, x: Floats) -> Majorant | None:
        sharper = self._of_cut.sharpened(self._revenue._chances(x))
        return sharper and _RevenueMajorant(self._revenue, sharper, self._box)


class _RevenueTracker(Tracker):
    def __init__(self, revenue: Revenue, x: Floats) -> None:
        self._hessian = revenue._cut.hessian
        self._log_q = revenue._log_q
        self._rise = {step: -np.expm1(step * self._log_q) for step in (1, -1)}
        self._misses = np.exp(self._log_q * x)
        self.x = x.copy()
        self.value, self._slope = revenue._cut.evaluate(revenue._chances(x))

    def gains(self, step: int) -> Floats:
        gains: Floats = self._slope * self._misses * self._rise[step]
        return gains

    def move(self, index: int, step: int) -> None:
        self.x[index] += step
        miss = np.exp(self._log_q[index] * self.x[index])
        change, self._misses[index] = self._misses[index] - miss, miss
        self.value += float(change * self._slope[index])
        self._hessian.add_row(index, change, self._slope)


@kernel_calling(decay)
def _chances(x: Floats, log_q: Floats) -> Floats:
    exposures, chances = np.empty(len(x)), np.empty(len(x))
    for i in range(len(x)):
        exposures[i] = -log_q[i] * x[i]
    decay(exposures, np.empty(len(x)), chances)
    return chances


@kernel
def _to_amounts(slope: Floats, chances: Floats, log_q: Floats) -> None:
    """Turn a gradient with respect to the chances into one with respect to the amounts."""
    for i in range(len(slope)):
        slope[i] *= (chances[i] - 1) * log_q[i]


@kernel
def _over_amounts(
    slope: Floats,
    x: Floats,
    chances: Floats,
    log_q: Floats,
    lower: Floats,
    upper: Floats,
    least: Floats,
    most: Floats,
) -> float:
    """Turn a slope in the chances into a plane above it in the amounts, and return the offset.

    Each concave p_i lies below its tangent at x, and above its chord.
    """
    offset = 0.0
    for i in range(len(x)):
        weight = slope[i]
        if weight > 0:
            slope[i] = weight * (chances[i] - 1) * log_q[i]
            offset += weight * chances[i] - slope[i] * x[i]
        else:
            slope[i] = weight * (most[i] - least[i]) / (upper[i] - lower[i] if upper[i] > lower[i] else 1.0)
            offset += weight * least[i] - slope[i] * lower[i]
    return offset
