"""The guaranteed method, run only until the certificate proves the ratio of the function's class.

Averaged along a linearization's query path, cuts give a plane above f that is at most f(h(x))/α at x. So
gradient ascent on these planes (OMBQ over OGA, with the exact field) drives their mean down to the best
f(h(x))/α, at the rate of its regret.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import dot
from drmax.solvers.ascent import all_finite
from drmax.solvers.certificate import bound_by_mixing
from drmax.solvers.problem import Problem
from drmax.solvers.run import Run
from drmax.theory import cuts
from drmax.theory.cuts import Cut, Plane
from drmax.theory.guarantee import Guarantee
from drmax.theory.linearizations import L1, L2, L3, Linearization
from drmax.theory.properties import Properties
from drmax.theory.wider_linearizations import L4, L5, L6

Rule: TypeAlias = Callable[[Properties, Floats, float, Floats], Cut]

SLACK = 0.001  # how far below α a certificate may stop
_MAX_ROUNDS = 512
_MAX_WORK = 2e10
_L5_WORK = 1e8  # a plane of L5 takes 2d evaluations
_RULES: dict[str, Rule] = {
    "L1": cuts.curvature_cut,
    "L2": cuts.monotone_cut,
    "L3": cuts.stationary_cut,
    "L4": cuts.union_cut,
}
# Gauss-Legendre on [0, 1]. Its error can only loosen a plane: each cut is true by itself.
_NODES: tuple[float, ...] = (0.0469100770, 0.2307653449, 0.5, 0.7692346551, 0.9530899230)
_WEIGHTS: tuple[float, ...] = (0.1184634425, 0.2393143352, 0.2844444444, 0.2393143352, 0.1184634425)


def best_linearization(problem: Problem) -> Linearization | None:
    """The one with the best ratio that f's class and the set allow; `None` if no ratio can be promised."""
    known, region = problem.properties, problem.region
    if not (known.up_concave and known.nonnegative):
        return None
    exact = known.dr_submodular and problem.objective.feedback == "exact"
    options: list[Linearization] = []
    if known.monotone:
        options = [
            L1(known.gamma, known.curvature),
            L2(known.gamma),
            *([L6(known.curvature)] if exact else []),
        ]
    elif known.gamma == 1 and not region.down_closed:
        options = [L3(region.anchor)]
    elif known.gamma == 1:
        affordable = exact and region.dim * (problem.objective.cost or 1e5) <= _L5_WORK
        options = [L4(), *([L5(region.dim, region.diagonal_reach)] if affordable else [])]
    usable = [option for option in options if option.lacks(region) is None]
    return max(usable, key=lambda option: option.ratio, default=None)


def proved_guarantee(problem: Problem, certified_ratio: float | None, confidence: float) -> Guarantee | None:
    """The ratio of f's class, as far as the certificate proves it."""
    known = problem.properties
    if certified_ratio is None or not (known.up_concave and known.nonnegative):
        return None
    if known.concave or problem.region.dim == 0:
        ratio, kind = 1.0, "concave"
    elif linearization := best_linearization(problem):
        ratio = linearization.ratio
        kind = "monotone and " * known.monotone + ("DR-submodular" if known.dr_submodular else "up-concave")
    else:
        return None
    assumptions = [f"f is {kind}, and non-negative on the whole box"]
    if confidence < 1:
        assumptions.append(f"the sample is not among the unluckiest {1 - confidence:.2g}")
    return Guarantee(min(ratio, certified_ratio), None, "offline", tuple(assumptions))


def prove_ratio(run: Run, planes: list[Plane], polish: Callable[[Floats], object]) -> None:
    """Run the guaranteed method while the certificate is short of α, up to a cap on work.

    `polish` climbs from the best point played so far. New planes are added to `planes`.
    """
    problem = run.problem
    if run.x is None or run.value >= (1 - problem.properties.curvature / math.e) * run.upper_bound:
        return
    linearization = best_linearization(problem)
    if linearization is None or not problem.region.can_maximize_linear:
        return
    region, warm = problem.region, problem.region.new_warm()
    x = region.project(linearization.preimage(problem.domain.to_unit(run.x)))
    squares, played = 0.0, (-math.inf, x)
    rounds = int(min(_MAX_ROUNDS, max(8, _MAX_WORK / (6 * problem.objective.cost + 1))))
    for done in range(1, rounds + 1):
        if run.value >= (linearization.ratio - SLACK) * run.upper_bound:
            return
        plane = _path_plane(problem, linearization, x)
        if plane is None:
            return
        run.tighten(plane)
        planes.append(plane)
        action = linearization.action(x)
        played = max(played, (problem.value(action), action), key=lambda pair: pair[0])
        squares += dot(plane.slope, plane.slope)
        x = region.step(x, plane.slope, region.diameter / math.sqrt(2 * squares or 1.0), warm)
        if done & (done - 1) == 0:
            polish(played[1])
            bound_by_mixing(run, planes, x)
        run.check_time()


def _path_plane(problem: Problem, linearization: Linearization, x: Floats) -> Plane | None:
    known = problem.properties
    if isinstance(linearization, L5):
        plane = linearization.plane(problem.evaluate, x)
        return plane if all_finite(*plane) else None
    top = problem.top_gradient if isinstance(linearization, L6) else None
    path = L2() if isinstance(linearization, L6) else linearization
    nodes, weights = ((0.5,), (1.0,)) if isinstance(path, L1) else (_NODES, _WEIGHTS)
    points = [path.queries(x, node)[0][0] for node in nodes]
    if top is not None:  # L6 also leans on f(y) ≤ f(0) + ⟨∇f(0), y⟩, the more so the straighter f is
        points.append(np.zeros_like(x))
        weights = (*weights, (1 - known.curvature) / (math.e - 1))
    tangents = [tangent for point in points if (tangent := problem.tangent(point)) is not None]
    if len(tangents) < len(points):
        return None
    if top is not None:
        return cuts.plane_of([cuts.submodular_cut(*tangent, top) for tangent in tangents], weights)
    return cuts.plane_of([_RULES[path.name](known, *tangent) for tangent in tangents], weights)
