"""Online problems to compare learners on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from drmax.domains.base import Domain
from drmax.domains.budget import Budget
from drmax.domains.polytope import Polytope
from drmax.experiments.streams import Drifting, Fixed, Random, Stream, Switching
from drmax.objectives.algebra import Linear
from drmax.objectives.base import Objective
from drmax.objectives.coverage import Coverage
from drmax.objectives.graphs import Graph
from drmax.objectives.matched import matched
from drmax.objectives.quadratic import Quadratic
from drmax.objectives.response_curves import ResponseCurves
from drmax.objectives.revenue import Revenue
from drmax.objectives.summed import summed_properties
from drmax.theory.properties import Properties

_POOL = 50  # distinct objectives that a random stream draws from


@dataclass(frozen=True)
class Scenario:
    """A set, a stream of objectives on it, and what the learners are told holds for all of them."""

    domain: Domain
    stream: Stream
    properties: Properties

    @classmethod
    def of(cls, domain: Domain, stream: Stream, objectives: Sequence[Objective]) -> "Scenario":
        """The scenario whose stream is made of these objectives, with the properties that they share."""
        facts = [matched(f, domain.names).properties(domain.lower, domain.upper) for f in objectives]
        shared = summed_properties([(1.0, known) for known in facts])
        return cls(domain, stream, replace(shared, floor=min(known.floor for known in facts)))


def random_quadratics(rng: np.random.Generator, dim: int, rows: int) -> Scenario:
    """The experiment of Pedramfar, Nadew, Quinn and Aggarwal (ICLR 2024): non-monotone rewards, Ax ≤ 1.

    Each round has H = −5(U + Uᵀ) and f = ½xᵀHx − 0.1(H1)ᵀx − ½ΣH; U and A are uniform on [0, 1].
    """

    def draw(rng: np.random.Generator) -> Objective:
        uniform = rng.random((dim, dim))
        hessian = -5 * (uniform + uniform.T)
        return Quadratic(hessian, -0.1 * hessian.sum(axis=1), -hessian.sum() / 2)

    domain = Polytope(rng.random((rows, dim)), np.ones(rows))
    return Scenario(domain, Random(draw), Properties(dr_submodular=True, floor=0.0))


def linear(dim: int, total: float) -> Scenario:
    """One linear reward, whose slopes fall evenly to 0. Regret is positive here, so it shows a rate."""
    objective = Linear(np.linspace(1, 0, dim))
    known = Properties(monotone=True, dr_submodular=True, floor=0.0, multilinear=True)
    return Scenario(Budget(dim, total), Fixed(objective), known)


def random_coverage(rng: np.random.Generator, dim: int, total: float, targets: int) -> Scenario:
    """Coverage of the same targets, with weights that are drawn anew from round to round."""
    reach = rng.random((targets, dim)) * (rng.random((targets, dim)) < rng.uniform(0.02, 0.4, dim))
    pool = [Coverage(reach, rng.uniform(0.8, 1.2, targets) / targets) for _ in range(_POOL)]
    return Scenario.of(Budget(dim, total), Random(pool), pool)


def shifting_curves(rng: np.random.Generator, dim: int, total: float, phases: int | None) -> Scenario:
    """Response curves whose scales change: abruptly, in so many phases, or else gradually."""
    ends = [ResponseCurves("log", rng.dirichlet(np.ones(dim)), 0.5) for _ in range(phases or 2)]
    return Scenario.of(Budget(dim, total), Switching(ends) if phases else Drifting(ends[0], ends[1]), ends)


def trap(size: int) -> Scenario:
    """Choose k of 2k+1 sets. The first 2% of the rounds lure to sets 1..k, a local maximum of the later rounds.

    Sets 1..k cover an element each and a common one, set 2k+1 covers all of those, and the other k sets cover
    a further element each, of weight 0.9. So the lure is worth k+1, against k+1+0.9(k−1).
    """
    covers = np.eye(2 * size + 1)
    covers[:size, -1] = covers[-1, :size] = 1
    lure = Coverage(np.eye(2 * size + 1)[:size])
    later = Coverage(covers, np.repeat([1, 0.9, 1], [size, size, 1]))
    return Scenario.of(Budget(2 * size + 1, size), Switching([lure, *[later] * 49]), [lure, later])


def random_revenue(rng: np.random.Generator, graph: Graph, total: float, q: float, active: float) -> Scenario:
    """Revenue on a social network, of which a random share of the members is `active` in each round."""
    size = graph.adjacency.shape[0]
    masks = (sparse.diags_array((rng.random(size) < active) * 1.0) for _ in range(_POOL))
    pool = [Revenue(mask @ graph.adjacency @ mask, q) for mask in masks]
    return Scenario.of(Budget(size, total), Random(pool), pool)
