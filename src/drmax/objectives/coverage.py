"""Reach when each source is chosen or not."""

from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.domains.base import Domain
from drmax.kernels import kernel, kernel_calling
from drmax.objectives.base import Bracket
from drmax.objectives.blockwise import BLOCK, block_end, block_room, fetch_entries, source_of
from drmax.objectives.corners import best_set, few_sets_of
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

    def brackets(self, domain: Domain) -> Iterator[Bracket]:
        if size := few_sets_of(domain, len(self.worths)):
            yield best_set(self.links.toarray(), self.worths, size, domain, chances=True)

    def search(
        self, x: Floats, domain: Domain, rng: np.random.Generator, *, integer: bool
    ) -> Iterator[Floats]:
        return complete_cover(self.links, self._columns, self.worths, x, domain, rng) if integer else iter(())


@kernel_calling(block_end)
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
    factors, stakes = np.empty(block_room(starts, first, last)), np.empty(BLOCK)
    value, whole, left = 0.0, 0.0, first
    while left < last:
        count = block_end(starts, left, last) - left
        ends, worths, base = starts[left:], weights[left:], np.uint64(starts[left])
        for k in range(count):
            begin, end = ends[k], ends[k + 1]
            fetch_entries(begin, end, sources, p, x)
            missed = 1.0
            for entry in range(begin, end):
                factor = factors[entry - base] = 1.0 - p[entry] * x[source_of(entry, sources, x)]
                missed *= factor
            if missed <= 0.0:
                _add_sure_slope(begin, end, sources, x, p, worths[k], gradient)
            value, whole = value + worths[k] * (1.0 - missed), whole + worths[k]
            stakes[k] = worths[k] * missed
        # The divisions vectorize in a loop of their own.
        chances = p[ends[0] : ends[count]]
        for k in range(len(chances)):
            factors[k] = chances[k] / factors[k]
        for k in range(count):
            at_stake = stakes[k]
            if at_stake > 0.0:
                for entry in range(ends[k], ends[k + 1]):
                    gradient[source_of(entry, sources, gradient)] += at_stake * factors[entry - base]
        left += count
    return value if value > 1e-4 * whole else _small_value(first, last, starts, sources, weights, x, p)


@kernel
def _small_value(
    first: int, last: int, starts: Ints, sources: Ints, weights: Floats, x: Floats, p: Floats
) -> float:
    """The value by sums alone, for where 1 − missed loses its digits."""
    value = 0.0
    for target in range(first, last):
        covered = 0.0
        for entry in range(starts[target], starts[target + 1]):
            covered += (1.0 - covered) * p[entry] * x[sources[entry]]
        value += weights[target] * covered
    return value


@kernel
def _add_sure_slope(
    begin: int, end: int, sources: Ints, x: Floats, p: Floats, worth: float, gradient: Floats
) -> None:
    """At a target that is surely covered, only a source that alone is sure has a slope."""
    sure, sure_count, others = begin, 0, 1.0
    for entry in range(begin, end):
        factor = 1.0 - p[entry] * x[sources[entry]]
        if factor > 0.0:
            others *= factor
        else:
            sure, sure_count = entry, sure_count + 1
    if sure_count == 1:
        gradient[sources[sure]] += worth * others * p[sure]
