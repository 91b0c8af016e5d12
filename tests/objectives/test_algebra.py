import time

import networkx as nx
import numpy as np
import pytest

import drmax
from drmax.domains import Box, Budget, Groups, Oracle, Polytope
from drmax.objectives import (
    Coverage,
    Cut,
    Function,
    Influence,
    Linear,
    Quadratic,
    ResponseCurves,
    SetFunction,
    Sum,
)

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
    assert (sum([f, f, costs]) - 3).value(x) == pytest.approx(2 * f.value(x) + costs.value(x) - 3)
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
        (lambda f: Sum([f, 3]), "only objectives"),
        (lambda f: f + len, "what is added"),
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


def domains_in_order(order):
    own = {"upper": np.array([3, 2, 4, 1])[order], "names": np.array(list("abcd"))[order]}
    costs, A = np.array([1, 2, 1, 3])[order], np.array([[1, 2, 0, 1], [0, 1, 3, -1]])[:, order]
    rows = Polytope(A, [3, 4], **own)
    return [
        Budget(4, 4, costs, **own),
        Groups(np.array([1, 0, 0, 1])[order], [3, 2], 4, costs, **own),
        rows,
        Oracle(4, maximize_linear=rows.maximize_linear, **own),
    ]


@pytest.mark.parametrize("factor", [None, 2.0])
def test_the_order_of_names_costs_no_solver(factor):
    curves = ResponseCurves("hill", [5, 9, 4, 3], [1, 1.5, 2, 0.5], shape=3, names=list("abcd"))
    for K, shuffled in zip(domains_in_order([0, 1, 2, 3]), domains_in_order([2, 0, 3, 1]), strict=True):
        expected = drmax.maximize(curves, K)
        result = drmax.maximize(factor * curves if factor else curves, shuffled)
        assert result.plan == pytest.approx(expected.plan, abs=1e-3)
        assert result.upper_bound >= (factor or 1) * expected.value * (1 - 1e-9)
        assert result.status == "optimal" or not isinstance(K, Budget | Groups)


WRAPPINGS = [
    lambda f: f,
    lambda f: 2 * f - Linear(dict.fromkeys("fedcba", 0.1)),
    lambda f: Cut(np.eye(6)) + f,
]


def own_objectives(on_call):
    def worth(amount):
        on_call()
        return float(np.sqrt(amount + 1))

    declared = {"names": list("abcdef"), "dim": 6, "monotone": True}
    yield Function(lambda x: worth(x @ np.arange(6)), dr_submodular=True, **declared)
    yield SetFunction(lambda chosen: worth(len(chosen)), submodular=True, **declared)


@pytest.mark.parametrize("wrap", WRAPPINGS)
@pytest.mark.parametrize("integer", [False, True])
def test_max_queries_reaches_the_users_code_inside_sums_and_other_orders(wrap, integer):
    calls = []
    for f in own_objectives(lambda: calls.append(1)):
        calls.clear()
        K = Budget(6, 2, names=list("cabfed"))
        result = drmax.maximize(wrap(f), K, integer=integer, current=[1, 0, 0, 0, 0, 0], max_queries=5)
        assert (len(calls), result.status) == (5, "query limit")


@pytest.mark.parametrize("wrap", WRAPPINGS)
def test_a_time_limit_stops_the_users_code_between_calls(wrap):
    calls = []
    for f in own_objectives(lambda: (calls.append(1), time.sleep(0.01))):
        calls.clear()
        K = Budget(6, 2, names=list("cabfed"))
        result = drmax.maximize(wrap(f), K, current=[1, 0, 0, 0, 0, 0], time_limit=0.015)
        assert result.status == "time limit"
        assert len(calls) <= 3


def test_max_queries_is_refused_where_nothing_would_count_them():
    with pytest.raises(drmax.InputError, match="max_queries"):
        drmax.maximize(2 * Coverage(np.eye(2), names=["a", "b"]), Box(2, names=["b", "a"]), max_queries=5)


def test_a_multiple_of_noisy_gradients_has_no_values_either(rng):
    f = Function(None, lambda x: 0.5 - x + rng.normal(0, 0.01, 2), dim=2, noisy=True, concave=True)
    result = drmax.maximize(2 * f, Box(2), max_queries=500)
    assert result.x == pytest.approx([0.5, 0.5], abs=0.05)
    assert result.interval is None
