"""Reverse-reachable sets of the independent cascade (Borgs, Brautbar, Chayes and Lucier 2014)."""

import math

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints
from drmax.kernels import in_parallel, kernel
from drmax.matrices import Rows, as_rows

_PARTS = 4
_TRIAL_SHARE = 40  # a trial of the cost takes one part in so many
_GOLDEN, _MIX_1, _MIX_2 = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


class Cascades:
    """A set holds the nodes from which one random cascade reaches one random node.

    So seeds reach n times the chance that a set holds one of them. `chances[i, j]` is that of i passing on to j.
    Work is counted in `steps`: the nodes and edges that the searches visit.
    """

    def __init__(self, chances: Rows) -> None:
        into = as_rows(chances.T, "the graph")
        self.size = into.shape[0]
        tops = into.max(axis=1).toarray().ravel()
        # Sampling jumps over edges at the rate of a node's likeliest one, and thins the others.
        with np.errstate(divide="ignore"):
            strides = -1 / np.log1p(-tops)
        shares = into.data / np.repeat(tops, np.diff(into.indptr))
        self._edges = (into.indptr.astype(np.int64), into.indices.view(np.uint32), shares, strides)

    def sample(self, count: int, rng: np.random.Generator, steps: float, largest: int | None = None) -> Rows:
        """Sets × nodes: `count` sets, or as many as `steps` allow. One with more than `largest` nodes is left empty."""
        *_, sizes, members = zip(*self._run(count, rng, steps, None, largest, keep=True), strict=True)
        starts = np.concatenate([[0], *sizes]).cumsum()
        layout = (np.ones(starts[-1], np.int8), np.concatenate(members), starts.astype(np.int32))
        # Transposing twice sorts each set's nodes in linear time.
        return as_rows(
            sparse.csr_array(layout, shape=(len(starts) - 1, self.size)).tocsc().tocsr(), "the sample"
        )

    def hits(self, x: Floats, count: int, rng: np.random.Generator) -> int:
        """How many of `count` fresh sets hold a seed, when node i is one with probability x_i."""
        return sum(hits for hits, *_ in self._run(count, rng, math.inf, x, None, keep=False))

    def affordable(
        self,
        count: int,
        rng: np.random.Generator,
        steps: float,
        x: Floats | None = None,
        largest: int | None = None,
    ) -> int:
        """About how many of `count` sets fit in `steps`, from a trial: a bound needs a size fixed beforehand."""
        trial = self._run(count // _TRIAL_SHARE + _PARTS, rng, steps / _TRIAL_SHARE, x, largest, keep=False)
        return min(count, _TRIAL_SHARE * sum(drawn for _, drawn, *_ in trial))

    def _run(
        self,
        count: int,
        rng: np.random.Generator,
        steps: float,
        x: Floats | None,
        largest: int | None,
        keep: bool,
    ) -> list[tuple[int, int, Ints, Ints]]:
        # The generators' states lie apart, so that threads share no cache line.
        states = rng.integers(2**63, size=(_PARTS, 16), dtype=np.uint64)
        counts = [(count + part) // _PARTS for part in range(_PARTS)]
        size, largest, steps = self.size, largest or self.size, steps / _PARTS
        search = (steps, largest, np.zeros(size) if x is None else x, *self._edges)

        def run(part: int) -> tuple[int, int, Ints, Ints]:
            kept = counts[part] * keep
            sizes, members = (
                np.empty(kept, np.int32),
                np.empty(int(min(steps, kept * largest)) + size, np.int32),
            )
            hits, drawn = _search_back(counts[part], states[part], sizes, members, np.full(size, -1), *search)
            return hits, drawn, sizes[:drawn], members[: sizes[:drawn].sum()]

        return in_parallel(run, _PARTS)


@kernel
def _uniform(state: Ints) -> float:
    """SplitMix64, in (0, 1]."""
    state[0] += _GOLDEN
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    return (int((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) + 1) * 2.0**-53


@kernel
def _search_back(
    count: int,
    state: Ints,
    sizes: Ints,
    members: Ints,
    seen_in: Ints,
    steps: float,
    largest: int,
    x: Floats,
    starts: Ints,
    tails: Ints,
    shares: Floats,
    strides: Floats,
) -> tuple[int, int]:
    """How many sets met a seed, which ends a search, and how many were drawn. They are kept if `sizes` has room."""
    size = len(x)
    hits = drawn = filled = spent = 0
    while drawn < count and spent < steps:
        queue = members[filled:]
        queue[0] = min(int(_uniform(state) * size), size - 1)
        seen_in[queue[0]] = drawn
        done, found = 0, 1
        while done < found <= largest:
            node = queue[done]
            done += 1
            if x[node] > 0.0 and _uniform(state) <= x[node]:
                hits += 1
                break
            entry, end = starts[node], starts[node + 1]
            while entry < end:
                jump = -math.log(_uniform(state)) * strides[node]
                if not jump < end - entry:
                    break
                entry += int(jump)
                tail = tails[entry]
                if seen_in[tail] != drawn and (shares[entry] == 1.0 or _uniform(state) <= shares[entry]):
                    seen_in[tail], queue[found] = drawn, tail
                    found += 1
                entry += 1
                spent += 1
        spent += done
        if len(sizes):
            sizes[drawn] = found if found <= largest else 0
            filled += sizes[drawn]
        drawn += 1
    return hits, drawn
