import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from drmax import InputError
from drmax.objectives.graphs import as_graph

EDGES = [(0, 1, 2.5), (1, 2, 1.0), (3, 1, 4.0), (0, 3, 0.5)]
COLUMNS = dict(zip("uvw", map(list, zip(*EDGES, strict=True)), strict=True))
NETWORK = nx.Graph()
NETWORK.add_weighted_edges_from(EDGES)
MATRIX = nx.to_numpy_array(NETWORK)


@pytest.mark.parametrize(
    "form",
    [
        EDGES,
        np.array(EDGES),
        pd.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS),
        NETWORK,
        MATRIX,
        MATRIX.tolist(),
        sparse.coo_matrix(MATRIX),
    ],
)
def test_every_form_gives_the_same_matrix(form):
    graph = as_graph(form)
    assert np.array_equal(graph.adjacency.toarray(), MATRIX)
    assert graph[1:] == (None, (), True)


def test_ids_stay_as_given():
    assert as_graph([("007", "b"), ("b", "7")]).names == ("007", "b", "7")
    assert as_graph([(10, 2), (2, 7)]).names == ("2", "7", "10")
    assert as_graph([("a", "b")], nodes=["b", "c", "a"]).adjacency.toarray()[0].tolist() == [0, 0, 1]


def test_loops_and_repeats_are_noted():
    graph = as_graph([(0, 1), (1, 0), (1, 1), (1, 2)])
    assert graph.adjacency.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert graph.notes == ("Self-loops left out: 1.", "Edges listed again: 1; each counts once.")


def test_clashing_weights_need_a_rule():
    edges = [("a", "b", 1), ("b", "a", 3)]
    with pytest.raises(InputError, match="'a' to 'b' is listed with the weights 1 and 3"):
        as_graph(edges)
    assert as_graph(edges, repeated="sum").adjacency[0, 1] == 4
    assert as_graph(edges, repeated="last").adjacency[0, 1] == 3
    assert as_graph(edges, directed=True).adjacency.toarray().tolist() == [[0, 1], [3, 0]]


def test_the_input_is_left_alone():
    matrix = sparse.csr_array(np.ones((3, 3)))
    assert as_graph(matrix).adjacency.nnz == 6
    assert np.array_equal(matrix.toarray(), np.ones((3, 3)))


@pytest.mark.parametrize(
    "bad",
    [np.ones((4, 3)), np.full((4, 3), 0.5), np.ones((3, 5)), [(0, 1, np.nan)], [(0, None)], [], "a.txt"],
)
def test_bad_graphs_are_refused(bad):
    with pytest.raises(InputError):
        as_graph(bad)


def test_a_graph_listed_in_both_directions(data):
    edges = np.loadtxt(data / "graphs" / "ca-GrQc.txt", dtype=int)
    assert as_graph(edges).adjacency.nnz == 2 * 14484
