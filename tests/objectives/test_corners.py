import itertools

import numpy as np
import pytest

import drmax
from drmax.domains import Budget, Groups
from drmax.objectives import Coverage, FacilityLocation, Influence

MODELS = [Coverage, FacilityLocation, FacilityLocation.from_distances]


def model(kind, rng, dim=7):
    return kind(rng.random((11, dim)).round(1) * (rng.random((11, dim)) < 0.6), rng.random(11))


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("size", [1, 2, 3, 6, 7, 9])
@pytest.mark.parametrize("cost", [1, 0.1])
def test_few_sets_are_solved_exactly(kind, size, cost, rng):
    f, K = model(kind, rng), Budget(7, size * cost, costs=cost, exact=size == 3)
    result = drmax.maximize(f, K)
    sets = itertools.combinations(range(7), min(size, 7))
    assert result.value == pytest.approx(max(f.value(np.isin(range(7), chosen)) for chosen in sets))
    assert result.value == pytest.approx(f.value(result.x))
    assert K.contains(result.x)
    assert result.upper_bound - result.value < 1e-10
    assert all(f.value(K.project(y)) <= result.upper_bound for y in rng.normal(0.5, 0.5, (100, 7)))


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(
    "K",
    [
        Budget(7, 2.5),
        Budget(7, 2, costs=[1, 1, 1, 1, 1, 1, 0.5]),
        Budget(7, 2, costs=0),
        Budget(7, 2, lower=0.1),
        Budget(7, 2, upper=0.6),
        Budget(7, 0),
        Groups([0, 0, 0, 1, 1, 1, 1], [1, 1], total=2),
    ],
)
def test_other_limits_get_a_feasible_plan_and_a_true_bound(kind, K, rng):
    f = model(kind, rng)
    result = drmax.maximize(f, K)
    assert K.contains(result.x)
    corners = (K.maximize_linear(g) for g in rng.random((200, 7)))
    assert max(map(f.value, corners)) <= result.upper_bound + 1e-12


@pytest.mark.parametrize("kind", [Coverage, FacilityLocation])
def test_a_source_that_adds_nothing_is_bought_only_if_it_must_be(kind):
    f = kind([[0, 0, 0, 0.5], [1, 1, 0, 0], [0, 0, 1, 0]], [1, 1, 0])
    result = drmax.maximize(f, Budget(4, 3))
    assert (result.value, result.x.sum()) == (1.5, 2)
    assert drmax.maximize(f, Budget(4, 3, exact=True)).x.sum() == 3


@pytest.mark.parametrize("kind", [Coverage, FacilityLocation])
def test_a_subclass_with_other_values_is_not_solved_from_the_table(kind):
    class Bonus(kind):
        def evaluate(self, x):
            value, gradient = super().evaluate(x)
            return value + 2 * x[2], gradient + np.array([0, 0, 2])

    for integer in (False, True):
        result = drmax.maximize(Bonus([[0.5, 0.1, 0.2]]), Budget(3, 1), integer=integer)
        assert (result.value, result.upper_bound) == pytest.approx((2.2, 2.2))


def test_a_long_reach_leaves_the_answer_optimal():
    f = FacilityLocation.from_distances([[0, 4, 7], [4, 0, 3], [7, 3, 0]], reach=1e9)
    result = drmax.maximize(f, Budget(3, 2))
    assert (result.value, result.status) == (-3, "optimal")


class BonusMixin:
    def evaluate(self, x):
        value, gradient = super().evaluate(x)
        return value + 20 * x[2], gradient + np.array([0, 0, 20])


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize(
    ("kind", "data"),
    [
        (Coverage, [[[0.5, 0.1, 0.2]]]),
        (FacilityLocation, [[[0.5, 0.1, 0.2]]]),
        (Influence, [[(0, 1), (1, 2)], 0.5]),
    ],
)
def test_a_mixin_with_other_values_is_solved_on_those(kind, data, integer):
    f = type("Bonus", (BonusMixin, kind), {})(*data)
    best = f.evaluate(np.array([0.0, 0, 1]))[0]
    result = drmax.maximize(f, Budget(3, 1), integer=integer)
    assert best > 20
    assert (result.value, result.upper_bound) == pytest.approx((best, best))
