"""Reach when each source is chosen or not."""

from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.domains.base import Domain
from drmax.kernels import kernel
from drmax.objectives.cover_search import complete_cover
from drmax.objectives.coverage_majorant import CoverageMajorant
from drmax.objectives.majorant import Majorant
from drmax.objectives.reach import Reach
from drmax.theory.properties import Properties


class Coverage(Reach):
    """f(x) = Σ_t w_t (1 − Π_s (1 − P_ts x_s)) on [0,1]. Monotone, multilinear and DR-submodular.

    Args:
        P: Targets × sources, dense or sparse: the chance that the source, if chosen, covers the target.
        weights: The worth of each target; 1 by default.
        names: The sources' names; a frame's column names by default.

    >>> Coverage([[1, 0], [0.5, 0.5]]).value([1, 1])
    1.75
    """

    defined_on = (0.0, 1.0)

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return self.sweep(_cover, x, self.entries)

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return Properties(monotone=True, dr_submodular=True, floor=0.0, multilinear=True)

    def majorant(self, lower: Floats, upper: Floats) -> Majorant:
        return CoverageMajorant(self)

    def search(
        self, x: Floats, domain: Domain, rng: np.random.Generator, *, integer: bool
    ) -> Iterator[Floats]:
        return complete_cover(self.P, self._columns, self.weights, x, domain, rng) if integer else iter(())


@kernel
def _cover(
    first: int,
    last: int,
    starts: Ints,
    sources: Ints,
    weights: Floats,
    x: Floats,
    gradient: Floats,
    p: Floats,
) -> float:
    value = 0.0
    for target in range(first, last):
        begin, end = starts[target], starts[target + 1]
        missed, exposure = 1.0, 0.0
        for entry in range(begin, end):
            chance = p[entry] * x[sources[entry]]
            missed *= 1.0 - chance
            exposure += chance
        covered = 1.0 - missed
        if 0.0 < exposure < 1e-4:  # 1 − missed has lost its digits
            covered = 0.0
            for entry in range(begin, end):
                covered += (1.0 - covered) * p[entry] * x[sources[entry]]
        value += weights[target] * covered
        if missed > 0.0:
            at_stake = weights[target] * missed
            for entry in range(begin, end):
                source = sources[entry]
                gradient[source] += at_stake * p[entry] / (1.0 - p[entry] * x[source])
            continue
        # Surely covered: only a source that alone is sure has a slope.
        sure, sure_count, others = begin, 0, 1.0
        for entry in range(begin, end):
            factor = 1.0 - p[entry] * x[sources[entry]]
            if factor > 0.0:
                others *= factor
            else:
                sure, sure_count = entry, sure_count + 1
        if sure_count == 1:
            gradient[sources[sure]] += weights[target] * others * p[sure]
    return value
