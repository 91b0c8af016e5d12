import itertools

import networkx as nx
import numpy as np
import pytest

import drmax
from drmax import InputError
from drmax.domains import Budget
from drmax.objectives import Influence

EDGES = [
    (0, 1, 0.9),
    (0, 2, 0.2),
    (1, 2, 0.5),
    (2, 3, 1.0),
    (3, 0, 0.1),
    (4, 3, 0.3),
    (4, 5, 0.6),
    (1, 3, 0.05),
]


def exact_reach(seeds, edges=EDGES):
    total = 0.0
    for live in itertools.product([False, True], repeat=len(edges)):
        reached = set(seeds)
        for _ in edges:
            reached |= {
                head for (tail, head, _), on in zip(edges, live, strict=True) if on and tail in reached
            }
        total += len(reached) * np.prod([p if on else 1 - p for (*_, p), on in zip(edges, live, strict=True)])
    return total


def test_value_and_gradient_match_the_exact_reach():
    f, x = Influence(EDGES, directed=True), np.array([0, 1, 0, 0, 0.5, 0])
    alone, both = exact_reach({1}), exact_reach({1, 4})
    assert f.value(x) == pytest.approx((alone + both) / 2, abs=0.03)
    assert f.gradient(x)[4] == pytest.approx(both - alone, abs=0.03)


def test_probabilities_from_degrees():
    star = [(0, 1), (0, 2), (0, 3)]
    exact = exact_reach({1}, [(0, leaf, 1) for leaf in (1, 2, 3)] + [(leaf, 0, 1 / 3) for leaf in (1, 2, 3)])
    assert Influence(star).value([0, 1, 0, 0]) == pytest.approx(exact, abs=0.03)


def test_the_interval_and_the_bound_hold_on_tiny_samples():
    reach = {pair: exact_reach(pair) for pair in itertools.combinations(range(6), 2)}
    f = Influence(EDGES, directed=True, samples=60, confidence=0.9)
    results = [drmax.maximize(f, Budget(6, 2, exact=True), integer=True, seed=seed) for seed in range(40)]
    truths = [reach[tuple(np.flatnonzero(result.x))] for result in results]
    assert (
        np.mean([r.interval[0] <= truth <= r.interval[1] for r, truth in zip(results, truths, strict=True)])
        >= 0.9
    )
    assert np.mean([result.upper_bound >= max(reach.values()) for result in results]) >= 0.9
    assert np.mean([result.value for result in results]) == pytest.approx(np.mean(truths), abs=0.15)


def test_huge_cascades_leave_room_for_the_small_ones(rng):
    """Every seed in the clique reaches all of it; the paths beside it differ by one node in 400."""
    graph = nx.disjoint_union_all([nx.complete_graph(300), *map(nx.path_graph, range(1, 15))])
    f, K = Influence(graph, 1), Budget(len(graph), 4)
    sample = f.prepared(K, rng, 0.0)
    for node, reach in (0, 300), (300, 1), (len(graph) - 1, 14):
        assert sample.value(np.eye(len(graph))[node]) == pytest.approx(reach, rel=0.7)
    result = drmax.maximize(f, K, integer=True)
    best = 300 + 14 + 13 + 12
    assert (
        len(set().union(*(nx.node_connected_component(graph, i) for i in np.flatnonzero(result.x)))) == best
    )
    assert result.interval[0] <= best <= min(result.interval[1], result.upper_bound)


def test_less_time_draws_fewer_samples(rng):
    f, K = Influence(nx.barabasi_albert_graph(500, 3, seed=0), 0.1), Budget(500, 20)
    assert f.prepared(K, rng, 0.0).links.nnz < f.prepared(K, rng).links.nnz / 4


def test_nodes_without_edges_count_and_keep_their_names():
    graph = nx.Graph([("a", "b")])
    graph.add_node("alone")
    result = drmax.maximize(Influence(graph, 1), Budget(3, 2), integer=True)
    assert result.plan["alone"] == 1
    assert result.value == 3


@pytest.mark.parametrize("integer", [False, True])
def test_the_result_says_that_it_is_statistical(integer):
    f = Influence(nx.karate_club_graph(), 0.1, samples=20_000)
    result = drmax.maximize(f, Budget(34, 2), integer=integer)
    assert np.flatnonzero(result.x > 0.5).tolist() == [0, 33]
    assert result.confidence == 0.99
    assert result.interval[0] < result.value < result.interval[1]
    assert any("statistical" in note for note in result.notes)


@pytest.mark.parametrize(
    "options",
    [{"probability": 1.5}, {"probability": "degre"}, {"samples": 0}, {"confidence": 1}, {"names": ["a"]}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        Influence(EDGES, **options)


def test_weights_above_one_are_not_probabilities():
    with pytest.raises(InputError, match="probability must be at most 1"):
        Influence(nx.karate_club_graph())
