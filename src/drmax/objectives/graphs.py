"""Graphs as users have them, turned into one weighted adjacency matrix."""

import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints, Names, as_floats, as_names, column_names, row_names
from drmax.errors import InputError, unknown
from drmax.matrices import Rows, as_rows

REPEAT_RULES = ("once", "sum", "last")


class Graph(NamedTuple):
    """A graph without self-loops. `adjacency[i, j]` weighs the edge from i to j, and shares no user's memory."""

    adjacency: Rows
    names: Names | None  # None where the nodes are 0, 1, 2, ...
    notes: tuple[str, ...]  # what was dropped or merged
    weighted: bool  # whether weights were given; otherwise each is 1


class Edges(NamedTuple):
    nodes: list[Any]
    tails: Ints
    heads: Ints
    weights: Floats | None


def as_graph(
    graph: Any, *, directed: bool | None = None, nodes: Iterable[Any] | None = None, repeated: str = "once"
) -> Graph:
    """Read a square matrix, an edge table or a networkx graph.

    An edge table has the columns (from, to) or (from, to, weight): a list of tuples, a data frame, or an array
    that is not square. Nodes that are whole numbers are sorted, and others keep their order of appearance.

    Args:
        graph: The graph. A `Graph` passes through.
        directed: Whether the rows of an edge table point one way; by default they do not. A matrix and a
            networkx graph say so themselves.
        nodes: All the nodes in order, those without edges too; for a matrix, their names.
        repeated: An edge listed several times counts `"once"` (its weights must agree), as their `"sum"`, or
            with the `"last"` weight. The parallel edges of a networkx multigraph add up by default.
    """
    if repeated not in REPEAT_RULES:
        raise unknown("rule for repeated edges", repeated, REPEAT_RULES)
    if isinstance(graph, Graph):
        return (
            graph
            if nodes is None
            else graph._replace(names=as_names(nodes, "names", len(graph.adjacency.indptr) - 1))
        )
    if hasattr(graph, "is_multigraph"):
        if directed not in (None, graph.is_directed()):
            raise InputError(f"directed={directed} contradicts the graph, which is a {type(graph).__name__}")
        rows = list(graph.edges(data="weight", default=1.0))
        weighted = any("weight" in data for *_, data in graph.edges(data=True))
        columns = [[row[k] for row in rows] for k in range(2 + weighted)]
        edges = _numbered(columns, graph.nodes if nodes is None else nodes)
        adds_up = graph.is_multigraph() and repeated == "once"
        return from_edges(edges, graph.is_directed(), "sum" if adds_up else repeated)
    table = _edge_columns(graph)
    if table is None:
        return _from_matrix(graph, directed, nodes)
    return from_edges(_numbered(table, nodes), bool(directed), repeated)


def _edge_columns(graph: Any) -> list[list[Any]] | None:
    """The columns of an edge table, or None for a matrix."""
    if sparse.issparse(graph):
        return None
    if hasattr(graph, "columns"):
        is_square = graph.shape[0] == graph.shape[1]
        if graph.shape[1] not in (2, 3) or (is_square and column_names(graph) == row_names(graph)):
            return None
        return [graph[column].to_list() for column in graph.columns]
    table = graph if isinstance(graph, np.ndarray) else np.array(graph, dtype=object)
    if table.ndim != 2 or table.shape[1] not in (2, 3):
        return None
    is_tuples = isinstance(graph, list) and isinstance(graph[0], tuple)
    if table.shape[0] == table.shape[1] and not is_tuples and not isinstance(table[0, 0], str):
        return None
    columns: list[list[Any]] = table.T.tolist()
    return columns


def _node(label: Any) -> Any:
    """Beside a column of weights, ids often arrive as floats."""
    if label is None or (isinstance(label, float) and not label.is_integer()):
        raise InputError(
            f"the graph must be a square matrix or a table of edges (from, to, weight), but {label} names no node"
        )
    return int(label) if isinstance(label, float) else label


def _numbered(columns: list[list[Any]], nodes: Iterable[Any] | None) -> Edges:
    ends = [label for pair in zip(columns[0], columns[1], strict=True) for label in pair]
    if nodes is None:
        listed = [_node(label) for label in dict.fromkeys(ends)]
        if all(isinstance(label, numbers.Integral) for label in listed):
            listed.sort()
    else:
        listed = list(nodes)
    position = {label: i for i, label in enumerate(listed)}
    try:
        numbered = np.array([position[label] for label in ends], dtype=np.int64)
    except KeyError as error:
        raise unknown("node", error.args[0], map(str, listed)) from None
    weights = as_floats(columns[2], "an edge weight") if len(columns) == 3 else None
    return Edges(listed, numbered[0::2], numbered[1::2], weights)


def from_edges(edges: Edges, directed: bool, repeated: str) -> Graph:
    size = len(edges.nodes)
    names = None if edges.nodes == list(range(size)) else as_names(edges.nodes, "the nodes")
    proper = edges.tails != edges.heads
    if size == 0 or (size == 1 and len(proper)):
        raise InputError("the graph must be a square matrix or a table of edges between different nodes")
    tails, heads = edges.tails[proper], edges.heads[proper]
    weights = np.ones(len(tails)) if edges.weights is None else edges.weights[proper]
    if not directed:
        tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)

    # Read backwards, the first of each edge is the last one listed.
    keys, last, edge_of = np.unique((tails * size + heads)[::-1], return_index=True, return_inverse=True)
    weights = weights[::-1]
    merged = np.bincount(edge_of, weights, len(keys)) if repeated == "sum" else weights[last]
    if repeated == "once" and (clashes := np.flatnonzero(merged[edge_of] != weights)).size:
        edge = edge_of[clashes[0]]
        tail, head = (edges.nodes[end] for end in divmod(keys[edge], size))
        raise InputError(
            f"the edge from {tail!r} to {head!r} is listed with the weights {weights[clashes[0]]:g} and "
            f"{merged[edge]:g}; say whether the graph is directed, or set repeated to 'sum' or 'last'"
        )
    adjacency = sparse.csr_array((merged, np.divmod(keys, size)), shape=(size, size))
    adjacency.eliminate_zeros()
    notes = _loop_notes(len(proper) - len(tails))
    if len(keys) < len(tails):
        rule = {"once": "each counts once", "sum": "their weights add up", "last": "the last weight counts"}
        notes += (f"Edges listed again: {len(tails) - len(keys):,}; {rule[repeated]}.",)
    both_ways = adjacency if directed else adjacency + adjacency.T
    return Graph(as_rows(both_ways, "the graph"), names, notes, edges.weights is not None)


def _from_matrix(matrix: Any, directed: bool | None, nodes: Iterable[Any] | None) -> Graph:
    adjacency = as_rows(matrix, "the graph").copy()
    size = adjacency.shape[0]
    if adjacency.shape[1] != size:
        raise InputError(
            f"the graph must be a square matrix or a table of edges, but has shape {adjacency.shape}"
        )
    if directed is False and (adjacency - adjacency.T).count_nonzero():
        raise InputError("directed=False needs a symmetric matrix")
    names = column_names(matrix)
    if names and row_names(matrix) not in (None, names):
        raise InputError("the rows and the columns of the graph must name the same nodes in the same order")
    loops = adjacency.indices == np.repeat(np.arange(size, dtype=np.int32), np.diff(adjacency.indptr))
    notes = _loop_notes(int(np.count_nonzero(adjacency.data[loops])))
    adjacency.data[loops] = 0
    adjacency.eliminate_zeros()
    names = names if nodes is None else as_names(nodes, "names", size)
    return Graph(adjacency, names, notes, bool((adjacency.data != 1).any()))


def _loop_notes(count: int) -> tuple[str, ...]:
    return (f"Self-loops left out: {count:,}.",) if count else ()
