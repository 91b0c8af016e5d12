import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad_vec

from drmax import InputError
from drmax.theory.linearizations import L1, L2, L3

seeds = st.integers(0, 2**32 - 1)
NODES, WEIGHTS = np.polynomial.legendre.leggauss(24)


def field(linearization, gradient, x):
    """The mean of the estimate over u, by quadrature."""
    total = 0
    for node, weight in zip(NODES, WEIGHTS, strict=True):
        queries, memo = linearization.queries(x, (node + 1) / 2)
        total += weight / 2 * linearization.estimate(memo, np.array([gradient(q) for q in queries]))[0]
    return total


def slack(linearization, value, gradient, x, y, mu=0.0):
    linear = field(linearization, gradient, x) @ (y - x) - mu / 2 * (y - x) @ (y - x)
    return linearization.factor * linear - (linearization.ratio * value(y) - value(linearization.action(x)))


def pairs(rng, dim):
    """Random points, many of them on faces, where the inequalities are tightest."""
    return rng.uniform(-0.5, 1.5, (8, 2, dim)).clip(0, 1)


def coverage(rng, dim):
    P = rng.random((4, dim)) ** 0.3 * (rng.random((4, dim)) < 0.6)

    def value(x):
        return (1 - (1 - P * x).prod(axis=1)).sum()

    return value, lambda x: (1 - P * x).prod(axis=1) @ (P / (1 - P * x))


def weakly_submodular(rng, dim):
    """A monotone quadratic with entries of both signs, a γ that holds for it, and its curvature."""
    H = rng.uniform(-1, 1, (dim, dim))
    H = H + H.T
    h = -H.clip(max=0).sum(axis=1) + rng.uniform(0.1, 2, dim)
    least, most = h + H.clip(max=0).sum(axis=1), h + H.clip(min=0).sum(axis=1)
    gamma = (least / (least + H.clip(min=0).sum(axis=1))).min()
    return lambda x: x @ H @ x / 2 + h @ x, lambda x: H @ x + h, gamma, 1 - (least / most).min()


@given(seeds, st.integers(1, 5))
def test_monotone_inequalities_hold_for_coverage(seed, dim):
    rng = np.random.default_rng(seed)
    value, gradient = coverage(rng, dim)
    for x, y in pairs(rng, dim):
        assert slack(L1(), value, gradient, x, y) >= -1e-9
        assert slack(L2(), value, gradient, x, y) >= -1e-9


@given(seeds, st.integers(1, 5))
def test_monotone_inequalities_hold_with_gamma_and_curvature(seed, dim):
    rng = np.random.default_rng(seed)
    value, gradient, gamma, curvature = weakly_submodular(rng, dim)
    for x, y in pairs(rng, dim):
        assert slack(L1(gamma, curvature), value, gradient, x, y) >= -1e-9
        assert slack(L2(gamma), value, gradient, x, y) >= -1e-9


@given(seeds, st.integers(1, 5))
def test_l1_keeps_strong_concavity(seed, dim):
    rng = np.random.default_rng(seed)
    value, gradient = coverage(rng, dim)
    mu = 3 * rng.random()
    for x, y in pairs(rng, dim):
        strong = (lambda z: value(z) + mu * (z - z * z / 2).sum()), (lambda z: gradient(z) + mu * (1 - z))
        assert slack(L1(), *strong, x, y, mu) >= -1e-9


@given(seeds, st.integers(1, 5), st.floats(0, 0.9))
def test_l3_holds_for_directed_cuts_plus_concave_terms(seed, dim, height):
    rng = np.random.default_rng(seed)
    W = rng.random((dim, dim)) * (rng.random((dim, dim)) < 0.5)  # its diagonal adds x(1 − x)
    linearization = L3(height * rng.random(dim))
    for x, y in pairs(rng, dim):
        assert slack(linearization, lambda z: z @ W @ (1 - z), lambda z: W @ (1 - z) - z @ W, x, y) >= -1e-9


@pytest.mark.parametrize("gamma", [1.0, 0.3, 1e-7])
def test_l2_draws_from_its_density(rng, gamma):
    _, gradient = coverage(rng, 3)
    x = rng.random(3)
    exact = quad_vec(lambda z: gamma * math.exp(gamma * z) / math.expm1(gamma) * gradient(z * x), 0, 1)[0]
    np.testing.assert_allclose(field(L2(gamma), gradient, x), exact, rtol=1e-9)


def test_l3_draws_from_its_density(rng):
    _, gradient = coverage(rng, 3)
    x, anchor = rng.random((2, 3))
    exact = quad_vec(lambda z: gradient(anchor + z / 2 * (x - anchor)) / (3 * (1 - z / 2) ** 3), 0, 1)[0]
    np.testing.assert_allclose(field(L3(anchor), gradient, x), exact, rtol=1e-9)


@pytest.mark.parametrize("make", [lambda: L2(0), lambda: L2(1.5), lambda: L1(1, -0.1), lambda: L3([np.nan])])
def test_impossible_parameters_are_refused(make):
    with pytest.raises(InputError):
        make()
