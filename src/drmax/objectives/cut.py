"""The cut of a graph."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from drmax.arrays import Floats
from drmax.objectives.base import Assessment
from drmax.objectives.graphs import as_graph
from drmax.objectives.quadratic import Quadratic
from drmax.objectives.symmetric import Symmetric
from drmax.theory.properties import Properties


class Cut(Quadratic):
    """f(x) = Σ_{i≠j} W_ij x_i (1 − x_j): the expected weight of the edges that leave a random set.

    A symmetric W gives the undirected cut. It is DR-submodular and non-negative when W ≥ 0.

    Args:
        W: A square matrix, a table of edges or a networkx graph.
        names: The nodes in order; for a matrix, their names.
        directed: Whether the rows of a table of edges point one way.
    """

    defined_on = (0.0, 1.0)

    def __init__(self, W: Any, names: Iterable[Any] | None = None, *, directed: bool | None = None) -> None:
        graph = as_graph(W, directed=directed, nodes=names)
        weights = graph.adjacency
        self.names, self._notes = graph.names, graph.notes
        self._negative_weight = float(weights.data[weights.data < 0].sum())
        self._assign(Symmetric.of_sum(weights, -1.0), np.asarray(weights @ np.ones(weights.shape[0])), 0.0)

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        known = super().properties(lower, upper)
        return replace(known, floor=max(known.floor, self._negative_weight))

    def assess(self, x: Floats, value: float, upper_bound: float) -> Assessment:
        return Assessment(value, upper_bound, notes=self._notes)
