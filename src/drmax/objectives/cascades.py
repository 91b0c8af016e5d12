"""Reverse-reachable sets of the independent cascade (Borgs, Brautbar, Chayes and Lucier 2014)."""

import math

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints
from drmax.kernels import in_parallel, kernel
from drmax.matrices import Rows, as_rows

_PARTS = 4
_GOLDEN, _MIX_1, _MIX_2 = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


class Cascades:
    """A set holds the nodes from which one random cascade reaches one random node.

    So seeds reach n times the chance that a set holds one of them. `chances[i, j]` is that of i passing on to j.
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

    def sample(self, count: int, rng: np.random.Generator, most_entries: int) -> Rows:
        """Sets × nodes: `count` sets, or the first few that fill `most_entries`."""
        _, sizes, members = zip(
            *self._run(count, rng, np.zeros(self.size), most_entries // _PARTS + 1), strict=True
        )
        starts = np.concatenate([[0], *sizes]).cumsum()
        layout = (np.ones(starts[-1], np.int8), np.concatenate(members), starts.astype(np.int32))
        # Transposing twice sorts each set's nodes in linear time.
        return as_rows(
            sparse.csr_array(layout, shape=(len(starts) - 1, self.size)).tocsc().tocsr(), "the sample"
        )

    def hits(self, x: Floats, count: int, rng: np.random.Generator) -> int:
        """How many of `count` fresh sets hold a seed, when node i is one with probability x_i."""
        return sum(hits for hits, *_ in self._run(count, rng, x, 0))

    def _run(
        self, count: int, rng: np.random.Generator, x: Floats, room: int
    ) -> list[tuple[int, Ints, Ints]]:
        seeds = rng.integers(2**63, size=_PARTS).tolist()
        counts = [(count + part) // _PARTS for part in range(_PARTS)]
        return in_parallel(lambda k: _search_back(counts[k], seeds[k], room, x, *self._edges), _PARTS)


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
    count: int, seed: int, room: int, x: Floats, starts: Ints, tails: Ints, shares: Floats, strides: Floats
) -> tuple[int, Ints, Ints]:
    """The number of sets that met a seed, where a search ends; and, until `room` is full, sizes and members."""
    size, state = len(x), np.full(1, seed, np.uint64)
    sizes, members = np.empty(count if room else 0, np.int32), np.empty(room + size, np.int32)
    seen_in = np.full(size, -1)
    hits = filled = kept = 0
    for sample in range(count):
        queue = members[filled:]
        queue[0] = min(int(_uniform(state) * size), size - 1)
        seen_in[queue[0]] = sample
        done, found = 0, 1
        while done < found:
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
                if seen_in[tail] != sample and (shares[entry] == 1.0 or _uniform(state) <= shares[entry]):
                    seen_in[tail], queue[found] = sample, tail
                    found += 1
                entry += 1
        if room:
            sizes[kept] = found
            kept, filled = kept + 1, filled + found
            if filled >= room:
                break
    return hits, sizes[:kept], members[:filled]
