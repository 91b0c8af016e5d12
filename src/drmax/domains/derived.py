"""One oracle of a convex set from another. Every point returned is an answer of the given oracle, or a mix."""

from collections.abc import Callable

import numpy as np

from drmax.arrays import Floats

PointOracle = Callable[[Floats], Floats]

_MOST_CALLS = 2000


def project_in_metric(project: PointOracle, own: Floats, wanted: Floats, y: Floats) -> Floats:
    """Minimize Σ wanted·(z−y)² with the projection that minimizes Σ own·(z−y)², by accelerated descent."""
    rates = wanted / own
    rates /= rates.max()
    z = ahead = project(y)
    if rates.min() >= 1 - 1e-12:
        return z
    run = 0
    for _ in range(_MOST_CALLS):
        earlier, z = z, project(ahead - rates * (ahead - y))
        if np.abs(z - ahead).max() <= max(1e-11 * rates.min(), 1e-15):
            break
        run = 0 if (own * (ahead - z)) @ (z - earlier) > 0 else run + 1
        ahead = z + run / (run + 3) * (z - earlier)
    return z


def maximize_by_projection(
    project: PointOracle, own: Floats, start: Floats, g: Floats
) -> tuple[Floats, float]:
    """A point of a set in the unit cube with the largest ⟨g, z⟩, and a bound on that, by long projected steps.

    If p is the projection of z + t·g/own, then ⟨g, u − p⟩ ≤ ⟨own·(p − z), u − p⟩/t for every u of the set.
    """
    size = np.abs(g).max()
    length = 1e5 / np.abs(g / own).max()
    z, bound = start, np.inf
    for _ in range(50):
        earlier, z = z, project(z + length * g / own)
        drift = own * (z - earlier) / length
        gap = np.maximum(drift, 0.0).sum() - drift @ z
        bound = min(bound, g @ z + gap + 1e-10 * size)  # the long step rounds the answer
        if gap <= 1e-11 * size:
            break
    return z, float(bound)


def project_by_vertices(
    maximize: PointOracle, wanted: Floats, start: Floats, y: Floats
) -> tuple[Floats, float]:
    """Minimize Σ wanted·(z−y)² over mixes of the linear oracle's answers (Wolfe's minimum-norm point).

    Also returns by how much ⟨wanted·(y − z), ·⟩ is larger at y than anywhere in the set: a positive margin
    proves that y is outside.
    """
    from scipy.optimize import nnls

    root = np.sqrt(wanted)
    corners, z, margin = start[None], start, 0.0
    for _ in range(_MOST_CALLS):
        normal = wanted * (y - z)
        if np.abs(y - z).max() <= 1e-13:
            return z, 0.0
        corner = maximize(normal)
        margin = float(normal @ (y - corner))
        if normal @ (corner - z) <= 1e-14 * np.abs(normal).max():
            break
        # Up to their sum, the shares of the nearest mix solve a non-negative least-squares problem.
        corners = np.vstack([corners, corner])
        offsets = (corners - y) * root
        system = np.vstack([offsets.T / np.abs(offsets).max(), np.ones(len(corners))])
        shares = nnls(system, np.append(np.zeros(len(y)), 1.0), maxiter=30 * len(corners))[0]
        corners, shares = corners[shares > 0], shares[shares > 0]
        nearer = shares @ corners / shares.sum()
        if (wanted * (nearer - z)) @ (2 * y - nearer - z) <= 0:
            break
        z = nearer
    return z, margin


def farthest_share(inside: Callable[[Floats], bool], start: Floats, end: Floats, precision: float) -> float:
    """How much of the way from `start` to `end` is in the set, rounded down by at most `precision` of itself."""
    if inside(end):
        return 1.0
    low, high = 0.0, 1.0
    while high - low > precision * high and high > 1e-8:
        middle = (low + high) / 2
        low, high = (middle, high) if inside(start + middle * (end - start)) else (low, middle)
    return low
