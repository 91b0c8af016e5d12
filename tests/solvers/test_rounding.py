import numpy as np
import pytest

import drmax
from drmax import InputError
from drmax.domains import Box, Budget, Groups, Polytope
from drmax.objectives import Coverage, Cut
from drmax.solvers.lattice import Lattice
from drmax.solvers.rounding import round_uphill

GROUP = [0, 0, 0, 1, 1, 1, 1, 2]
NESTED = [Box(8), Budget(8, 3), Budget(8, 5, exact=True), Groups(GROUP, [1, 2, 1], total=3)]


@pytest.mark.parametrize("K", [*NESTED, Budget(8, 11, upper=3, exact=True)], ids=repr)
def test_draws_keep_the_marginals(rng, K):
    action = K.project(K.upper * rng.random(8))
    draws = np.array([drmax.draw(K, action, rng) for _ in range(1500)])
    assert all(map(K.contains, np.unique(draws, axis=0)))
    assert np.array_equal(draws, np.rint(draws))
    assert np.abs(draws.mean(axis=0) - action).max() < 4 * 0.5 / np.sqrt(len(draws))


@pytest.mark.parametrize(
    "K",
    [
        Budget(5, 2.5),
        Budget(5, 7, costs=[2, 3, 4, 5, 1]),
        Budget(5, 7, costs=[2, 3, 4, 5, 1], exact=True),
        Polytope([[1, 1, 0, 0, 0], [0, 1, 1, 0, 0], [1, 0, 1, 0, 0], [0, -1, 0, -1, -1]], [1, 1, 1, -1.5]),
    ],
    ids=repr,
)
def test_other_draws_are_feasible(rng, K):
    for seed in range(15):
        x = drmax.draw(K, K.project(rng.random(5)), seed)
        assert K.contains(x)
        assert set(x) <= {0, 1}


def test_a_seed_fixes_the_draw_and_an_infeasible_action_is_refused():
    K = Budget(50, 10)
    assert np.array_equal(drmax.draw(K, np.full(50, 0.2), 3), drmax.draw(K, np.full(50, 0.2), 3))
    with pytest.raises(InputError, match="budget"):
        drmax.draw(K, np.full(50, 0.3))


@pytest.mark.parametrize("K", NESTED, ids=repr)
def test_rounding_uphill_loses_nothing(rng, K):
    for _ in range(20):
        for f in Coverage(rng.random((9, 8)) ** 4), Cut(rng.random((8, 8))):
            y = K.project(rng.random(8))
            x = round_uphill(Lattice(K), y, f.gradient)
            assert K.contains(x)
            assert f.value(x) >= f.value(y) - 1e-9
