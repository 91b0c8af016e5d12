"""Random online problems. Each family gives a set, and a function that draws objectives over it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drmax import domains, objectives


class Family(NamedTuple):
    domain: domains.Domain
    draw: Callable
    monotone: bool = True


def _quadratic(rng, d, slope):
    """DR-submodular and non-negative on the cube; monotone if `slope`, the range of h / −H·1, is above 1."""
    H = -rng.random((d, d)) * (rng.random((d, d)) < 0.5)
    H = H + H.T - np.diag(rng.uniform(0.1, 0.5, d) * d)
    return objectives.Quadratic(H, -H.sum(axis=1) * rng.uniform(*slope, d))


def _reach(rng, d, most):
    links = rng.random((4 * d, d)) < 3 / d * rng.uniform(0.2, 1.5, d)
    return links * rng.uniform(0.1, most, links.shape)


def log_curves(rng, d):
    return Family(
        domains.Budget(d, d / 4),
        lambda: objectives.ResponseCurves("log", rng.uniform(0.5, 2, d), rng.uniform(0.1, 0.6, d)),
    )


def uncapped_curves(rng, d):
    return Family(
        domains.Budget(d, d, upper=None),
        lambda: objectives.ResponseCurves("exponential", rng.lognormal(0, 0.6, d), rng.uniform(0.5, 2, d)),
    )


def coverage(rng, d):
    return Family(
        domains.Budget(d, d / 5), lambda: objectives.Coverage(_reach(rng, d, 0.9), rng.uniform(0.5, 2, 4 * d))
    )


def exact_quadratic(rng, d):
    return Family(domains.Budget(d, 0.4 * d, exact=True), lambda: _quadratic(rng, d, (1, 1.5)))


def boxed_quadratic(rng, d):
    return Family(domains.Box(d), lambda: _quadratic(rng, d, (0.5, 0.9)), monotone=False)


def cut(rng, d):
    """All of its curvature lies between coordinates, and none along one."""

    def draw():
        edges = np.triu(rng.random((d, d)) * (rng.random((d, d)) < max(0.3, 3 / d)), 1)
        return objectives.Cut(edges + edges.T)

    return Family(domains.Box(d), draw, monotone=False)


def costly_hills(rng, d):
    return Family(
        domains.Budget(d, 20 * d, costs=rng.uniform(0.5, 2, d), lower=1, upper=rng.uniform(30, 120, d)),
        lambda: objectives.ResponseCurves("hill", rng.uniform(1, 10, d), rng.uniform(5, 40, d)),
    )


def grouped_allocation(rng, d):
    group = np.arange(d) % 2
    return Family(
        domains.Groups(group, np.bincount(group) * [0.6, 1.0], upper=3),
        lambda: objectives.BudgetAllocation(_reach(rng, d, 0.5)),
    )


def polytope_quadratic(rng, d):
    rows = max(2, d // 4)
    return Family(
        domains.Polytope(rng.random((rows, d)), np.full(rows, d / 8)),
        lambda: _quadratic(rng, d, (0.5, 0.9)),
        monotone=False,
    )


TUNED = (log_curves, uncapped_curves, coverage, exact_quadratic, boxed_quadratic, cut)
HELD_OUT = (costly_hills, grouped_allocation, polytope_quadratic)
