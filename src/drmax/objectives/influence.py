"""How many people a campaign reaches through a network."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from drmax.arrays import Floats, as_count, as_names, as_number, require_within
from drmax.domains.base import Domain
from drmax.errors import InputError, unknown
from drmax.matrices import Rows
from drmax.objectives.base import Assessment, Objective
from drmax.objectives.cascades import Cascades
from drmax.objectives.coverage import Coverage
from drmax.objectives.graphs import Graph, as_graph
from drmax.objectives.majorant import Majorant
from drmax.objectives.tracker import Tracker
from drmax.theory.properties import Properties

MAX_SAMPLES = 100_000_000
MAX_SAMPLE_ENTRIES = 200_000_000

_PILOT = 10_000
_WANTED_HITS = 200_000  # sets that a good plan meets: its reach is then known to about 0.2%
_HITS_A_NODE = 500  # a small graph has few plans to tell apart
_FEWEST_HITS = 40_000
_MOST_SETS = 3_000_000
_MOST_ENTRIES = 12_000_000


class Influence(Objective):
    """The expected number of nodes reached under the independent cascade (Kempe, Kleinberg and Tardos 2003).

    Node i is a seed with probability x_i. A node that is reached gets one try at each edge out of it. f is
    estimated as the coverage of reverse-reachable samples. `maximize` draws as many as the problem needs, reports
    the reach on fresh ones with an interval, and gives a bound that holds with probability `confidence`.

    Args:
        graph: A square matrix, an edge table or a networkx graph.
        probability: The chance of each try: a number, `"weights"` for the edges' weights, or `"degree"` for one
            over the number of edges into the receiver. By default the weights if there are any, else the degree.
        directed: Whether the rows of an edge table point one way.
        samples: The number of samples, if it should not be chosen automatically.
        confidence: The probability with which the interval holds, and likewise the bound.
        names: The nodes' names; the graph's own by default.
        seed: Fixes the sample behind `value` and `gradient`.

    >>> round(Influence([(0, 1), (1, 2)], probability=1).value([1, 0, 0]), 6)
    3.0
    """

    defined_on = (0.0, 1.0)

    def __init__(
        self,
        graph: Any,
        probability: float | str | None = None,
        *,
        directed: bool | None = None,
        samples: int | None = None,
        confidence: float = 0.99,
        names: Any = None,
        seed: int = 0,
    ) -> None:
        self._samples = None if samples is None else as_count(samples, "samples", most=MAX_SAMPLES)
        self._confidence = as_number(confidence, "confidence", least=0.5, most=1 - 1e-12)
        self._seed = as_count(seed, "seed", least=0)
        network = as_graph(graph, directed=directed)
        self.dim = network.adjacency.shape[0]
        self.names = network.names if names is None else as_names(names, size=self.dim)
        chances, note = _chances(network, probability)
        self._cascades, self._notes = Cascades(chances), (*network.notes, *note)
        self.cost = 1e6

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        return self._own_sample.evaluate(x)

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return Properties(monotone=True, dr_submodular=True, floor=0.0, multilinear=True)

    def majorant(self, lower: Floats, upper: Floats) -> Majorant | None:
        return self._own_sample.majorant(lower, upper)

    def tracker(self, x: Floats) -> Tracker | None:
        return self._own_sample.tracker(x)

    def prepared(self, domain: Domain, rng: np.random.Generator) -> Objective:
        return self._sampled(rng, domain)

    @cached_property
    def _own_sample(self) -> Coverage:
        return self._sampled(np.random.default_rng(self._seed), None)

    def _sampled(self, rng: np.random.Generator, domain: Domain | None) -> "_SampledInfluence":
        # The bound needs a size that is fixed before the sample is drawn, so a pilot is thrown away.
        count = self._samples or self._needed(rng, domain)
        sets = self._cascades.sample(count, rng, MAX_SAMPLE_ENTRIES)
        if sets.shape[0] < count:
            raise InputError(
                f"{count:,} samples hold more than {MAX_SAMPLE_ENTRIES:,} nodes; ask for fewer samples"
            )
        fresh = int(rng.integers(2**63))
        return _SampledInfluence(sets, self.names, self._cascades, fresh, self._confidence, self._notes)

    def _needed(self, rng: np.random.Generator, domain: Domain | None) -> int:
        pilot = Coverage(self._cascades.sample(_PILOT, rng, _MOST_ENTRIES // 20))
        drawn = pilot.P.shape[0]
        share = 0.2
        if domain is not None and domain.region.can_maximize_linear:
            plan = domain.maximize_linear(pilot.evaluate(np.zeros(self.dim))[1])
            share = max(pilot.evaluate_value(plan), 1.0) / drawn
        hits = min(max(_HITS_A_NODE * self.dim, _FEWEST_HITS), _WANTED_HITS)
        return math.ceil(min(hits / share, _MOST_SETS, _MOST_ENTRIES * drawn / pilot.P.nnz))


class _SampledInfluence(Coverage):
    """One sample, which knows how far it can be trusted."""

    def __init__(
        self, sets: Rows, names: Any, cascades: Cascades, seed: int, confidence: float, notes: tuple[str, ...]
    ) -> None:
        super().__init__(sets, cascades.size / sets.shape[0], names)
        self._cascades, self._seed, self._confidence, self._notes = cascades, seed, confidence, notes

    def assess(self, x: Floats, value: float, upper_bound: float) -> Assessment:
        """The best plan does not depend on the sample, and meets at most `upper_bound` of it."""
        count, risk, size = len(self.weights), 1 - self._confidence, self.dim
        share = self._cascades.hits(x, count, np.random.default_rng(self._seed)) / count
        margin = _margin(share, count, risk / 2)
        low, high = size * max(share - margin, 0.0), size * min(share + margin, 1.0)
        allowance = size * _margin(upper_bound / size, count, risk)
        note = (
            f"The value is the reach on {count:,} fresh samples. The bound is statistical: it holds with "
            f"probability {self._confidence:g}."
        )
        reach = size * share
        bound, notes = max(min(upper_bound + allowance, size), reach), (*self._notes, note)
        return Assessment(reach, bound, self._confidence, (low, high), notes, allowance)


def _chances(graph: Graph, probability: float | str | None) -> tuple[Rows, tuple[str, ...]]:
    """Each edge's chance, and a note if it was not the user's choice."""
    chances = graph.adjacency.copy()
    require_within(chances.data, "an edge weight", 0)
    rule = ("weights" if graph.weighted else "degree") if probability is None else probability
    if not isinstance(rule, str):
        chances.data[:] = as_number(rule, "probability", least=0, most=1)
    elif rule == "degree":
        chances.data[:] = 1 / np.bincount(chances.indices)[chances.indices]
    elif rule == "weights":
        require_within(chances.data, "an edge weight that is read as a probability", 0, 1)
    else:
        raise unknown("probability", rule, ["weights", "degree"])
    chances.eliminate_zeros()
    source = "its weight" if graph.weighted else "one over the number of edges into its end"
    return chances, (f"An edge's probability is {source}.",) if probability is None else ()


def _margin(share: float, count: int, risk: float) -> float:
    """How far to one side the true chance may lie from the `share` seen in `count` draws. It grows with `share`.

    It is the smaller of Chernoff's and Hoeffding's bounds, which both follow from the same divergence.
    """
    doubt = -math.log(risk) / count
    return min(doubt + math.sqrt(doubt * (doubt + 2 * share)), math.sqrt(doubt / 2))
