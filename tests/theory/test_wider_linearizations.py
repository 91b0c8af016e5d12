import itertools
import math

import numpy as np
import pytest

from drmax.theory.wider_linearizations import L4, L5, L6

DIM = 4
CORNERS = np.array(list(itertools.product([0.0, 1.0], repeat=DIM)))


def submodular(rng, monotone=False):
    """A DR-submodular cubic whose least value on the cube is 0."""
    H = -rng.exponential(size=(DIM, DIM)) * (rng.random((DIM, DIM)) < 0.6)
    H = H + H.T
    p = rng.random(DIM)
    h = -H.sum(axis=1) * (rng.uniform(1, 2, DIM) if monotone else rng.random(DIM))

    def raw(x):
        missed = 1 - p * x
        others = np.array([np.delete(missed, i).prod() for i in range(DIM)])
        return x @ H @ x / 2 + h @ x + 1 - missed.prod(), H @ x + h + p * others

    least = min(raw(corner)[0] for corner in CORNERS)  # f is concave along each axis
    return lambda x: (raw(x)[0] - least, raw(x)[1])


def concave(rng):
    """Concave and non-negative, but not DR-submodular."""
    A, peak = rng.normal(size=(DIM, DIM)), rng.random(DIM)
    depth = max(np.sum((A @ (corner - peak)) ** 2) for corner in CORNERS)
    return lambda x: (depth - np.sum((A @ (x - peak)) ** 2), -2 * A.T @ A @ (x - peak))


def point(rng):
    return rng.uniform(-0.3, 1.3, DIM).clip(0, 1)


def mean_estimate(linearization, evaluate, x, nodes=200):
    total = np.zeros(DIM)
    for u in (np.arange(nodes) + 0.5) / nodes:
        queries, memo = linearization.queries(x, u)
        assert ((queries >= 0) & (queries <= 1)).all()
        total += linearization.estimate(memo, evaluate(queries[0])[1][None])[0]
    return total / nodes


def worst_excess(linearization, evaluate, x, rng):
    field = mean_estimate(linearization, evaluate, x)
    earned = evaluate(linearization.action(x))[0]
    return max(
        linearization.ratio * evaluate(y)[0] - earned - linearization.factor * field @ (y - x)
        for y in [*CORNERS, x, point(rng)]
    )


@pytest.mark.parametrize("family", [submodular, concave])
def test_l4_bounds_the_shortfall(family, rng):
    assert max(worst_excess(L4(), family(rng), point(rng), rng) for _ in range(25)) < 1e-4


def test_l6_bounds_the_shortfall_at_the_true_curvature(rng):
    for _ in range(25):
        evaluate = submodular(rng, monotone=True)
        curvature = 1 - (evaluate(np.ones(DIM))[1] / evaluate(np.zeros(DIM))[1]).min()
        assert L6(curvature).ratio == pytest.approx(1 - curvature / math.e)
        assert worst_excess(L6(curvature), evaluate, point(rng), rng) < 1e-2


@pytest.mark.parametrize("reach", [0, 0.3, 1])
def test_l5_plane_lies_above_f(reach, rng):
    for _ in range(100):
        evaluate, x = submodular(rng), point(rng)
        x[0] *= rng.choice([1, 1e-4, 1e-12])
        plane = L5(DIM, reach).plane(evaluate, x)
        for y in [*CORNERS, x, point(rng)]:
            assert evaluate(y)[0] <= plane.offset + plane.slope @ y + 1e-9


def test_l5_single_query_is_unbiased(rng):
    for reach in (0, 1):
        evaluate, x = submodular(rng), np.array([0.0, 1.0, 0.3, 0.6])
        _, field = L5(DIM, reach).field(evaluate, x)
        assert mean_estimate(L5(DIM, reach), evaluate, x, 4000) == pytest.approx(field, abs=0.01)


@pytest.mark.parametrize(("reach", "ratio"), [(0, 4 / 9), (0.25, 0.48), (0.5, 0.5), (1, 0.5)])
def test_l5_ratio_and_actions_within_a_budget(reach, ratio, rng):
    linearization, total = L5(DIM, reach), max(reach * DIM, 0.1)
    assert linearization.ratio == pytest.approx(ratio)
    for x in np.minimum(total * rng.dirichlet(np.ones(DIM), 50), 1):
        assert linearization.action(x).sum() <= total + 1e-12


@pytest.mark.parametrize("linearization", [L4(), L5(DIM, 0.3), L6()])
def test_preimage_inverts_the_action(linearization, rng):
    x = point(rng)
    assert linearization.preimage(linearization.action(x)) == pytest.approx(x)
    assert linearization.preimage(np.ones(DIM)) == pytest.approx(1)
