import networkx as nx
import numpy as np
import pytest

import drmax
from drmax.domains import Box, Budget
from drmax.objectives import Coverage, Cut, Function, Influence, Linear, Quadratic, ResponseCurves, Sum

CUBE = np.zeros(4), np.ones(4)


def test_a_sum_is_the_sum_of_its_terms(rng):
    terms = [Quadratic(rng.normal(size=(4, 4)), rng.normal(size=4), 1) for _ in range(50)]
    terms += [Coverage(rng.random((3, 4))), Cut(rng.random((4, 4))), Linear(rng.random(4), 2), terms[0]]
    factors, x = rng.random(len(terms)), rng.random(4)
    total = Sum(terms, factors)
    assert total.value(x) == pytest.approx(factors @ [f.value(x) for f in terms])
    assert total.gradient(x) == pytest.approx(factors @ [f.gradient(x) for f in terms])


def test_operators(rng):
    f, costs, x = Coverage(rng.random((3, 4))), Linear([1, 2, 3, 4], 1), rng.random(4)
    combined = np.float64(3) * (f - 2 * costs) + f * 0.5
    assert combined.value(x) == pytest.approx(3.5 * f.value(x) - 6 * costs.value(x))
    assert (f - (costs + costs)).value(x) == pytest.approx(f.value(x) - 2 * costs.value(x))
    assert (0 * f).value(x) == 0


def test_terms_are_matched_by_name():
    curves = ResponseCurves("log", [3, 2, 1], 1, names=["tv", "fb_ads", "fb"])
    f = curves - Linear({"fb": 2, "tv": 1, "fb_ads": 0.5})
    result = drmax.maximize(f, Box(3, upper=10, names=["fb_ads", "fb", "tv"]))
    assert result.plan == pytest.approx({"tv": 2, "fb_ads": 3, "fb": 0}, abs=1e-4)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda f: Linear([1, 2]) - f, "only Linear"),
        (lambda f: f + Linear([1, 2, 3]), "dimensions differ"),
        (lambda f: f + Linear({"a": 1, "c": 1}), "unknown name"),
        (lambda f: f + 3, "only objectives"),
        (lambda f: Sum([]), "at least one"),
        (lambda f: np.nan * f, "NaN"),
    ],
)
def test_bad_input(build, cause):
    with pytest.raises(drmax.InputError, match=cause):
        build(Coverage(np.eye(2), names=["a", "b"]))


def test_properties_are_carried_along(rng):
    coverage, concave = Coverage(0.5 * rng.random((6, 4))), Quadratic(np.ones((4, 4)) - 4 * np.eye(4), 0)
    mixed = (coverage + concave).properties(*CUBE)
    assert (mixed.up_concave, mixed.concave, mixed.dr_submodular) == (True, False, False)
    slopes = coverage.gradient(np.ones(4))
    assert (coverage - Linear(0.99 * slopes)).properties(*CUBE).monotone
    dear = (coverage - Linear(1.01 * slopes)).properties(*CUBE)
    assert (dear.dr_submodular, dear.monotone) == (True, False)
    weak = Function(np.sum, dim=4, monotone=True, up_concave=True, gamma=0.5)
    assert (weak + coverage).properties(*CUBE).gamma == 0.5
    assert not (weak + concave).properties(*CUBE).up_concave


def test_an_infinite_slope_at_a_fixed_coordinate_leaves_a_bound():
    f = ResponseCurves("power", [1, 1, 1], 1, 0.5) + Coverage([[0.5, 0.5, 0.5]])
    result = drmax.maximize(f, Box(3, upper=[0, 1, 1]))
    assert result.value == pytest.approx(2.75)
    assert result.upper_bound == pytest.approx(2.75, rel=0.02)


def test_a_sampled_term_keeps_its_statistical_bound():
    # With sure edges the best plan seeds the three components of more than two nodes.
    graph = nx.disjoint_union_all(map(nx.path_graph, [9, 5, 4, 1]))
    f = Influence(graph, probability=1, samples=2000) - Linear(np.full(19, 2.0))
    result = drmax.maximize(f, Budget(19, 4), integer=True)
    assert result.x.sum() == 3
    assert result.confidence == pytest.approx(0.99)
    assert result.interval[0] <= 12 <= result.interval[1]
    assert 12 <= result.upper_bound < 13.5
