"""Random degenerate sets, large ones, threads and forks."""

import multiprocessing
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from drmax.domains import Budget, Groups, Polytope


def assert_nearest(region, y, z, tolerance=1e-8):
    """z is the projection of y if it is in the set and no point lies farther along y − z."""
    assert region.contains(z, 1e-11)
    assert region.support(y - z) - (y - z) @ z <= tolerance * max(1, np.abs(y - z).max())


def test_budgets_and_groups_with_ties_wide_costs_and_stale_warm_starts(rng):
    for trial in range(300):
        dim, exact, share = (
            rng.choice([1, 3, 7, 300]),
            bool(trial % 2),
            rng.choice([0, 1e-9, 0.4, 0.999999, 1]),
        )
        costs = [np.ones(dim), 10 ** rng.uniform(-7, 7, dim), 0.1 * rng.integers(0, 3, dim)][trial % 3]
        group = rng.integers(0, 3, dim)
        masses = np.bincount(group, costs, 3)
        limits = masses * rng.choice([0, 0.3, 1, 2], 3)
        grouped = Groups(group, limits, share * np.minimum(limits, masses).sum(), costs, exact)
        for region in (Budget(dim, share * costs.sum(), costs, exact).region, grouped.region):
            z, warm = region.anchor, region.new_warm()
            assert region.contains(region.ball.center)
            for length in rng.choice([1e-3, 1, 1e12, 1e17, 1e60], 4):
                y = z + length * rng.integers(-1, 3, dim)
                z = region.project(y, warm)
                assert region.contains(z, 1e-11)
                # A total that takes everything cannot tell whether a cost below its rounding error was paid.
                if not (exact and share == 1 and trial % 3 == 1):
                    assert_nearest(region, y, z, 1e-6)


def test_polytopes_with_many_rows_through_one_point(rng):
    for trial in range(60):
        dim, count = rng.choice([2, 5, 30], 2)
        A = [rng.random, rng.standard_normal, lambda shape: rng.integers(-1, 2, shape)][trial % 3](
            (count, dim)
        )
        A, x = np.vstack([A, -A[:1], 2 * A[:2]]), rng.choice([0, 0.5, 1], dim)
        b, units = A @ x + rng.choice([0, 0, 0.3], len(A)), 10 ** rng.uniform(-6, 9, dim)
        region = Polytope(A / units, b, upper=units).region
        z, warm = region.anchor, region.new_warm()
        for length in rng.choice([1e-3, 1, 1e3, 1e12], 4):
            g = rng.integers(-1, 3, dim).astype(float)
            y = z + length * g
            z = region.project(y, warm)
            assert_nearest(region, y, z)
        assert region.support(g) == pytest.approx(-linprog(-g, A, b, bounds=(0, 1)).fun, abs=1e-7)
        center, radius = region.ball
        assert region.along_hull(z - center) == pytest.approx(z - center, abs=1e-7)
        assert not region.hull_dim or radius > 1e-6


@pytest.mark.parametrize("dollars", [1e6, 1e10, 1e14])
@pytest.mark.parametrize(
    ("A", "b", "y", "nearest"),  # as shares of each range; solved in rational arithmetic
    [
        ([[-1, 2, 1, 0], [-1, 1, 0, 2]], [1, 1], [-0.5, 1, -0.75, 2], [0, 0.5, 0, 0.25]),
        ([[1, 1, 1, 1], [2, 1, -1, -1]], [1, 1], [0.5, 1, 1.75, 0.75], [2 / 13, 10 / 13, 1 / 13, 0]),
        ([[0, 2, -1, 2], [0, 2, 2, 0]], [2, 0], [2.25, 1, 1.5, 2.75], [1, 0, 0, 1]),
        ([[-1, 1, 1, 0], [0, 2, 0, 2], [2, -1, -1, 2]], [1, 0, 2], [-0.5, 2, 1.75, -0.5], [0, 0, 1, 0]),
    ],
)
def test_counts_beside_dollars_are_projected_as_exactly(A, b, y, nearest, dollars):
    ranges = np.array([dollars, dollars, 1, 1])
    assert Polytope(A / ranges, b, upper=ranges).project(y * ranges) / ranges == pytest.approx(
        nearest, abs=1e-7
    )


@pytest.fixture(scope="module")
def sparse_set():
    """Too many rows for a factorization or for the dense simplex."""
    A = sparse.random_array((450, 1500), density=0.01, format="csr", random_state=np.random.default_rng(0))
    return A, Polytope(A, np.ones(450))


def test_a_large_sparse_polytope(sparse_set, rng):
    A, K = sparse_set
    g = rng.random(K.dim)
    assert K.region.support(g) == pytest.approx(-linprog(-g, A, np.ones(450), bounds=(0, 1)).fun, rel=1e-8)
    warm = K.region.new_warm()
    for length in (1, 30, 1000):
        assert_nearest(K.region, length * g, K.region.project(length * g, warm))
    assert K.region.support_after(g, 1000, warm) == pytest.approx(K.region.support(g), rel=1e-3)


def _answers(K, seed):
    g = np.random.default_rng(seed).integers(0, 3, K.dim).astype(float)
    return np.r_[K.project(g), K.maximize_linear(g)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks_give_the_same_answers(sparse_set):
    K = sparse_set[1]
    expected = [_answers(K, seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(list(pool.map(_answers, [K] * 3, range(3))), expected)
    if hasattr(os, "fork"):
        child = multiprocessing.get_context("fork").Process(
            target=lambda: np.testing.assert_array_equal(_answers(K, 0), expected[0])
        )
        child.start()
        child.join(60)
        assert child.exitcode == 0


def test_large_sets_are_never_made_dense(rng):
    dim = 100_000
    A = sparse.random_array((dim, dim), density=5e-5, format="csr", random_state=rng)
    builders = (
        lambda: Polytope(A, np.ones(dim)),
        lambda: Budget(dim, 10, exact=True),
        lambda: Groups(np.arange(dim) % 1000, 1, 500, exact=True),
    )
    tracemalloc.start()
    for build in builders:
        region = build().region
        assert region.contains(region.project(0.6 * rng.random(dim)))
        center, radius = region.ball
        along = region.along_hull(rng.standard_normal(dim))
        assert region.separate(center + radius * along / np.linalg.norm(along)) is None
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


def test_the_diameter_of_a_tight_budget_does_not_grow_with_the_dimension():
    assert Budget(10_000, 8).region.diameter == pytest.approx(4)
    assert Budget(10_000, 9992, exact=True).region.diameter == pytest.approx(4)
    assert Polytope(np.ones((1, 10_000)), [8]).region.diameter == pytest.approx(4, rel=0.02)
