"""Double greedy, for DR-submodular functions on a box."""

import math
from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats
from drmax.baselines.oracle import Oracle, Plan
from drmax.errors import InputError
from drmax.theory.guarantee import Guarantee

_GOLDEN = (math.sqrt(5) - 1) / 2
_MOST_PROBES = 60  # of one search: they narrow it to 10⁻¹²


def double_greedy(oracle: Oracle) -> Plan:
    """DR-DoubleGreedy, with ratio ½ from values alone (Bian, Buhmann and Krause 2019).

    Start with x = 0 and y = 1. For each coordinate find the best level a for x and b for y, with gains A and B,
    and set it to (A·a + B·b)/(A + B) in both. For a multilinear f the best levels are 0 or 1, and the ratio is
    exact; otherwise they come from golden-section searches.
    """
    region, known = oracle.region, oracle.properties
    if not (region.contains_origin and region.contains(np.ones(region.dim))):
        raise InputError("double greedy needs a box, with no other constraints")
    if not oracle.is_exact:
        raise InputError("double greedy needs exact values")
    least = 2 * region.dim * (2 if known.multilinear else 4)
    if oracle.budget < least:
        raise InputError(f"double greedy needs max_queries of at least {least + 1:,} here")
    probes = 0 if known.multilinear else min(_MOST_PROBES, oracle.budget // (2 * region.dim) - 2)
    assumptions = ("f is non-negative and DR-submodular",)
    guarantee = Guarantee(0.5, None if known.multilinear else 1, "offline", assumptions)
    return Plan(_iterates(oracle, probes), guarantee if known.dr_submodular and known.nonnegative else None)


def _iterates(oracle: Oracle, probes: int) -> Iterator[Floats]:
    x, y = np.zeros(oracle.region.dim), np.ones(oracle.region.dim)
    for i in range(len(x)):
        (a, gain_a), (b, gain_b) = _best_level(oracle, x, i, probes), _best_level(oracle, y, i, probes)
        if gain_a + gain_b < math.inf:
            x[i] = y[i] = a + (b - a) * gain_b / (gain_a + gain_b) if gain_b else a
        else:
            x[i] = y[i] = a if gain_a > gain_b else b
        yield x


def _best_level(oracle: Oracle, point: Floats, i: int, probes: int) -> tuple[float, float]:
    """The best level of coordinate i, along which f is concave, and its gain, from 2 + `probes` values."""
    values: dict[float, float] = {}

    def at(level: float) -> float:
        if level not in values:
            moved = point.copy()
            moved[i] = level
            values[level] = oracle.value(moved)
        return values[level]

    current = at(point[i])
    at(1 - point[i])
    low, high, inner = 0.0, 1.0, _GOLDEN
    for _ in range(probes - 1):
        rival = low + (high - low) * (1 - _GOLDEN if inner > (low + high) / 2 else _GOLDEN)
        left, right = sorted((inner, rival))
        low, high, inner = (low, right, left) if at(left) > at(right) else (left, high, right)
    best = max(values, key=at)
    return best, 0.0 if values[best] == current else values[best] - current
