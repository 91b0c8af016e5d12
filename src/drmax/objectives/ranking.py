"""Each target's sites, best first: the order in which facility location reads its similarities."""

from typing import NamedTuple

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import in_parallel, kernel
from drmax.matrices import Rows

_ENTRIES_A_PART = 100_000


class Ranking(NamedTuple):
    """Target t lists `sites[starts[t]:ends[t]]` by falling `values`; no other site is above `floors[t]`."""

    starts: Ints
    ends: Ints
    sites: Ints
    values: Floats
    floors: Floats


def halves(count: int, entries: int) -> list[slice]:
    """`range(count)` in two parts, or in one where there are too few entries to pay for a thread."""
    return (
        [slice(0, count)]
        if entries < 2 * _ENTRIES_A_PART
        else [slice(0, count // 2), slice(count // 2, count)]
    )


def rank_sparse(rows: Rows) -> Ranking:
    """The whole order of a matrix without explicit zeros."""
    edges = rows.indptr.astype(np.int64)
    floors = np.zeros(rows.shape[0])
    ranking = Ranking(edges[:-1], edges[1:], rows.indices.astype(np.uint32), rows.data.copy(), floors)
    parts = halves(len(floors), rows.nnz)
    in_parallel(lambda k: _sort(ranking, parts[k]), len(parts))
    return ranking


def rank_dense(matrix: Floats, floors: Floats) -> Ranking:
    """The order of the entries above each row's floor."""
    targets, width = matrix.shape
    # There is room for every entry, but rows are packed, so the pages that are not needed are never touched.
    sites, values = np.empty(matrix.size, np.uint32), np.empty(matrix.size)
    ranking = Ranking(np.empty(targets, np.int64), np.empty(targets, np.int64), sites, values, floors)
    parts = halves(targets, matrix.size)

    def fill(part: int) -> None:
        first, last = parts[part].start, parts[part].stop
        _gather(first, last, first * width, matrix, *ranking)
        _sort(ranking, parts[part])

    in_parallel(fill, len(parts))
    return ranking


def unranked(targets: int) -> Ranking:
    """The ranking that lists nothing."""
    edges = np.zeros(targets, np.int64)
    return Ranking(edges, edges, np.empty(0, np.uint32), np.empty(0), np.full(targets, np.inf))


def _sort(ranking: Ranking, targets: slice) -> None:
    starts, ends = ranking.starts[targets], ranking.ends[targets]
    room = int((ends - starts).max(initial=0)) + 2
    unsorted, lists = np.empty(room), np.empty((3, room), np.uint32)
    _sort_rows(starts, ends, ranking.sites, ranking.values, unsorted, unsorted.view(np.int64), *lists)


@kernel
def _gather(
    first: int,
    last: int,
    filled: int,
    matrix: Floats,
    starts: Ints,
    ends: Ints,
    sites: Ints,
    values: Floats,
    floors: Floats,
) -> None:
    for target in range(first, last):
        row, floor, listed = matrix[target], floors[target], sites[filled:]
        count = np.uint64(0)
        for site in range(len(row)):
            listed[count] = site
            count += np.uint64(row[site] > floor)
        starts[target], ends[target] = filled, filled + int(count)
        for entry in range(filled, ends[target]):
            values[entry] = row[sites[entry]]
        filled = ends[target]


@kernel
def _sort_rows(
    starts: Ints,
    ends: Ints,
    sites: Ints,
    values: Floats,
    unsorted: Floats,
    bits: Ints,
    unsorted_sites: Ints,
    buckets: Ints,
    places: Ints,
) -> None:
    """Deal each row into buckets by its bits, which order positive floats, then finish by Shell's sort."""
    for target in range(len(starts)):
        row, listed = values[starts[target] : ends[target]], sites[starts[target] : ends[target]]
        size = gap = len(row)
        if size > 12:
            for i in range(size):
                unsorted[i], unsorted_sites[i], places[i + 1] = row[i], listed[i], 0
            places[0] = 0
            top = bottom = bits[0]
            for i in range(size):
                top, bottom = max(top, bits[i]), min(bottom, bits[i])
            scale = (size - 1) / (top - bottom + 1)
            for i in range(size):
                buckets[i] = int((top - bits[i]) * scale)
                places[buckets[i] + 1] += 1
            gap = 0
            for i in range(size):
                gap = max(gap, places[i + 1])
                places[i + 1] += places[i]
            for i in range(size):
                place = places[buckets[i]]
                places[buckets[i]] = place + 1
                row[place], listed[place] = unsorted[i], unsorted_sites[i]
        while gap > 1:
            gap = 1 if gap < 32 else (gap * 3 // 10) | 1
            for i in range(gap, size):
                value, site, place = row[i], listed[i], i
                while place >= gap and row[place - gap] < value:
                    row[place], listed[place] = row[place - gap], listed[place - gap]
                    place -= gap
                row[place], listed[place] = value, site
