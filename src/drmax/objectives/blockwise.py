"""Kernels for passes over targets in blocks, within which logarithms and exponentials vectorize."""

import math

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel, kernel_calling, prefetch

BLOCK = 512
_CACHED_SOURCES = 150_000  # past this many, amounts and slopes outgrow a core's own cache
_AHEAD = 100  # entries
_LN2 = math.log(2)


@kernel
def block_end(starts: Ints, left: int, last: int) -> int:
    """The end of the block of targets that begins at `left`: at most `BLOCK` of them, with about as many entries."""
    right = left + 1
    while right < min(last, left + BLOCK) and starts[right] - starts[left] < BLOCK:
        right += 1
    return right


@kernel
def block_room(starts: Ints, first: int, last: int) -> int:
    """No block of these targets has more entries."""
    longest, ends = np.uint32(0), starts[first : last + 1]
    for k in range(last - first):
        longest = max(longest, np.uint32(ends[k + 1] - ends[k]))
    return BLOCK + int(np.int64(longest))


@kernel_calling(prefetch, brief=True)
def fetch_entries(begin: int, end: int, sources: Ints, entries: Floats, x: Floats) -> None:
    """Load the entries that come soon after these, so that they leave the shared cache to amounts and slopes."""
    if len(x) > _CACHED_SOURCES:
        for entry in range(np.int64(begin) + 7 & -8, np.int64(end), 8):
            prefetch(entries, entry + 4 * _AHEAD, False)
            prefetch(sources, entry + 8 * _AHEAD, False)


@kernel_calling(prefetch, brief=True)
def source_of(entry: int, sources: Ints, values: Floats) -> int:
    """An entry's source. Meanwhile the place in `values` of a later entry's source is loaded."""
    if len(values) > _CACHED_SOURCES:
        later = min(np.uint64(entry) + np.uint64(_AHEAD), np.uint64(len(sources) - 1))
        prefetch(values, sources[later], True)
    source: int = sources[entry]
    return source


@kernel
def fill_rates(p: Floats, most: float, rates: Floats) -> None:
    """Write −ln(1 − p), or `most` where p is 1, to the start of `rates`."""
    large = 0
    for i in range(len(p)):
        # 2·artanh(p/(2−p)) as a series, which is exact up to p = 1/2.
        s, series = p[i] / (2.0 - p[i]), 0.0
        for term in range(33, 0, -2):
            series = series * (s * s) + 2.0 / term
        rates[i] = s * series
        large += p[i] > 0.5
    for i in range(len(p) if large else 0):
        if p[i] > 0.5:
            rates[i] = most if p[i] == 1.0 else -math.log(1.0 - p[i])


@kernel
def decay(exposures: Floats, missed: Floats, reached: Floats) -> None:
    """Write e^−y and 1 − e^−y, each to its last digits, for exposures y ≥ 0."""
    powers = missed.view(np.int64)
    for k in range(len(exposures)):
        exposure = exposures[k] if exposures[k] < 709.0 else 709.0
        halvings = np.int32(exposure * (1 / _LN2) + 0.5)
        rest, series = halvings * _LN2 - exposure, 1.0
        for term in range(13, 1, -1):
            series = 1.0 + series * rest * (1.0 / term)
        powers[k], reached[k] = np.int64(1023 - halvings) << 52, series * rest
    for k in range(len(exposures)):
        power, change = missed[k], missed[k] * reached[k]
        missed[k], reached[k] = power + change, -change if power == 1.0 else 1.0 - (power + change)
