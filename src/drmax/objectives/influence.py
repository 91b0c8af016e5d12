"""How many people a campaign reaches through a network."""

import math
import time
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, as_count, as_names, as_number, require_within
from drmax.domains.base import Domain
from drmax.errors import InputError, unknown
from drmax.kernels import seconds_compiling
from drmax.matrices import Rows
from drmax.objectives.base import Assessment, Objective
from drmax.objectives.cascades import Cascades
from drmax.objectives.coverage import Coverage
from drmax.objectives.graphs import Graph, as_graph
from drmax.objectives.majorant import Majorant
from drmax.objectives.tracker import Tracker
from drmax.theory.properties import Properties

MAX_SAMPLES = 100_000_000
MAX_SAMPLE_STEPS = 400_000_000

_PILOT, _PILOT_STEPS = 10_000, 1e6
_WANTED_HITS = 200_000  # sets that a good plan meets: its reach is then known to about 0.2%
_HITS_A_NODE = 500  # a small graph has few plans to tell apart
_FEWEST_HITS = 40_000
_MOST_SETS = 3_000_000
_FEWEST_STEPS, _MOST_STEPS = 3e5, 3e7
_SAMPLING_TIME, _ASSESSING_TIME = 0.15, 0.04  # shares of a time limit
_SMALL_SET = 32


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

    _value_hooks = (*Objective._value_hooks, "prepared")  # a sample is solved in its place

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

    def prepared(self, domain: Domain, rng: np.random.Generator, seconds: float = math.inf) -> Objective:
        return _SampledInfluence(self, domain, rng, seconds)

    @cached_property
    def _own_sample(self) -> Coverage:
        return _SampledInfluence(self, None, np.random.default_rng(self._seed), math.inf)


class _SampledInfluence(Coverage):
    """One sample, which knows how far it can be trusted.

    Where cascades are huge, only few sets are affordable, and the large ones are nearly alike. The small ones, which
    tell plans apart, then come from a second and longer sample whose searches stop early.
    """

    def __init__(
        self, source: Influence, domain: Domain | None, rng: np.random.Generator, seconds: float
    ) -> None:
        self._source, cascades = source, source._cascades
        if source._samples:
            self._wanted = whole = small = source._samples
            self._fresh_steps = math.inf
        else:
            self._wanted, speed = _pilot(cascades, domain, rng)
            steps, self._fresh_steps = (
                min(max(share * seconds * speed, _FEWEST_STEPS), _MOST_STEPS)
                for share in (_SAMPLING_TIME, _ASSESSING_TIME)
            )
            whole = cascades.affordable(self._wanted, rng, steps)
            small = cascades.affordable(self._wanted, rng, steps, largest=_SMALL_SET)
        sets = _drawn(cascades, whole, rng)
        weights, self._count = np.full(whole, source.dim / whole), float(whole)
        if small > 3 * whole:
            large, others = sets[np.diff(sets.indptr) > _SMALL_SET], _drawn(cascades, small, rng, _SMALL_SET)
            others = others[np.diff(others.indptr) > 0]
            sets = sparse.vstack([large, others], format="csr")
            weights = source.dim / np.repeat([whole, small], [large.shape[0], others.shape[0]])
            self._count = 1 / (1 / whole + 1 / small)  # the errors of the two samples add up
        super().__init__(sets, weights, source.names)
        self._fresh_seed = int(rng.integers(2**63))

    def assess(self, x: Floats, value: float, upper_bound: float) -> Assessment:
        """x depends on the sample, so its reach is measured afresh. The best plan does not depend on it, so
        its reach is near its value on the sample, which is at most `upper_bound`."""
        cascades, confidence, size = self._source._cascades, self._source._confidence, self.dim
        rng = np.random.default_rng(self._fresh_seed)
        count = self._source._samples or cascades.affordable(self._wanted, rng, self._fresh_steps, x)
        share = cascades.hits(x, count, rng) / count
        margin = _margin(share, count, (1 - confidence) / 2)
        low, high = size * max(share - margin, 0.0), size * min(share + margin, 1.0)
        allowance = size * _margin(upper_bound / size, self._count, 1 - confidence)
        note = (
            f"The value is the reach on {count:,} fresh samples. The bound is statistical: it holds with "
            f"probability {confidence:g}."
        )
        reach = size * share
        bound, notes = max(min(upper_bound + allowance, size), reach), (*self._source._notes, note)
        return Assessment(reach, bound, confidence, (low, high), notes, allowance)


def _pilot(cascades: Cascades, domain: Domain | None, rng: np.random.Generator) -> tuple[int, float]:
    """How many sets the problem calls for, and about how many steps a second sampling makes."""
    began = time.perf_counter() - seconds_compiling()
    pilot = Coverage(cascades.sample(_PILOT, rng, _PILOT_STEPS))
    seconds = time.perf_counter() - seconds_compiling() - began
    drawn, share = len(pilot.worths), 0.2
    if domain is not None and domain.region.can_maximize_linear:
        plan = domain.maximize_linear(pilot.evaluate(np.zeros(cascades.size))[1])
        share = max(pilot.evaluate_value(plan), 1.0) / drawn
    hits = min(max(_HITS_A_NODE * cascades.size, _FEWEST_HITS), _WANTED_HITS)
    steps = _PILOT_STEPS if drawn < _PILOT else 2 * len(pilot.entries)
    return math.ceil(min(hits / share, _MOST_SETS)), steps / max(seconds, 1e-4)


def _drawn(cascades: Cascades, count: int, rng: np.random.Generator, largest: int | None = None) -> Rows:
    sets = cascades.sample(count, rng, MAX_SAMPLE_STEPS, largest)
    if sets.shape[0] < count:
        raise InputError(
            f"{count:,} samples visit more than {MAX_SAMPLE_STEPS:,} nodes and edges; ask for fewer samples"
        )
    return sets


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


def _margin(share: float, count: float, risk: float) -> float:
    """How far to one side the true chance may lie from the `share` seen in `count` draws. It grows with `share`.

    It is the smaller of Chernoff's and Hoeffding's bounds, which both follow from the same divergence.
    """
    doubt = -math.log(risk) / count
    return min(doubt + math.sqrt(doubt * (doubt + 2 * share)), math.sqrt(doubt / 2))
