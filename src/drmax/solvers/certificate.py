"""Upper bounds on the optimum: from the objective's majorant, and from cuts that its class allows."""

import math
from collections.abc import Iterator

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import dot
from drmax.objectives.majorant import Majorant
from drmax.solvers.ascent import Ascent, all_finite, ascend
from drmax.solvers.run import Run
from drmax.theory.cuts import Plane, cuts_at, plane_of

_MOST_PLANES = 60


def bound_by_cuts(run: Run, z: Floats, evaluated: Ascent | None = None) -> list[Plane]:
    """Tighten the bound with each cut at z, and return their planes. `evaluated` spares an evaluation at z."""
    problem = run.problem
    if not problem.properties.up_concave:
        return []
    reusable = evaluated is not None and problem.objective.feedback == "exact"
    finite = evaluated is not None and all_finite(evaluated.value, evaluated.gradient)
    tangent = evaluated if reusable and finite else problem.tangent(z)
    if tangent is None:
        return []
    top_gradient = problem.top_gradient if tangent[0].any() else tangent[2]  # at 0 it is multiplied by 0
    cuts = cuts_at(problem.properties, tangent[0], tangent[1], tangent[2], top_gradient)
    planes = [plane for cut in cuts if (plane := plane_of([cut])) is not None]
    for plane in planes:
        run.tighten(plane)
    return planes


def cutting_rounds(run: Run, planes: list[Plane]) -> Iterator[None]:
    """Kelley's method: cut on the way to where the planes so far are highest, and mix them again."""
    problem = run.problem
    assert run.x is not None
    z = problem.domain.to_unit(run.x)
    while planes and not run.closed and run.upper_bound < math.inf:
        z = bound_by_mixing(run, planes, z)
        yield None
        share = run.rng.uniform(0.1, 0.9)
        point = share * z + (1 - share) * problem.domain.to_unit(run.x) * problem.properties.concave
        if problem.properties.concave:  # at a kink the ascent stalls, and these points do better
            run.offer(problem.point(point), problem.value(point))
        planes += bound_by_cuts(run, point)
        del planes[4:-_MOST_PLANES]


def climb_majorant(run: Run, majorant: Majorant, z: Floats, precision: float, max_steps: int = 300) -> Ascent:
    """Climb a majorant to within `precision` of its gain, and take the bound from its plane there."""
    problem = run.problem
    evaluate, stiffness = problem.surface(majorant)
    top = ascend(
        evaluate,
        problem.region,
        z,
        lambda value: precision * run.gain(value),
        stiffness=stiffness,
        max_steps=max_steps,
        on_step=lambda z, value: run.check_time(),
    )
    if type(majorant).plane is Majorant.plane and all_finite(top.value, top.gradient):
        run.tighten(Plane(top.value - dot(top.gradient, top.z), top.gradient))  # the same, without evaluating
    else:
        run.tighten(problem.unit_plane(majorant.plane(problem.point(top.z))))
    return top


def sharpen(run: Run, majorant: Majorant | None, z: Floats) -> Iterator[tuple[Majorant, Floats]]:
    """Climb a majorant from z, then each sharper one, and give each with its maximizer until the gap is closed."""
    while majorant is not None and not run.closed:
        # A bound that is far from the value is not worth many digits.
        open_share = min((run.upper_bound - run.value) / (run.gain(run.upper_bound) or 1.0), 0.4)
        precision = max(open_share / 15, run.tolerance / 4) if open_share >= 0 else 0.02
        z = climb_majorant(run, majorant, z, precision).z
        yield majorant, z
        majorant = majorant.sharpened(run.problem.point(z))


def bound_by_mixing(run: Run, planes: list[Plane], z: Floats) -> Floats:
    """Tighten the bound with the best average of the planes, and return where their minimum is highest.

    This LP is solved by the exponential method of multipliers, which needs only the set's own oracles.
    """
    offsets = np.array([plane.offset for plane in planes])
    slopes = np.array([plane.slope for plane in planes])
    size = run.upper_bound - run.value
    if not 0 < size < math.inf:
        return z
    logits = np.zeros(len(planes))

    def weights_at(point: Floats) -> tuple[float, Floats]:
        exponents = logits - (offsets + np.einsum("ki,i", slopes, point)) / softness
        weights = np.exp(exponents - exponents.max())
        return -softness * float(exponents.max() + np.log(weights.sum())), weights / weights.sum()

    def soft_minimum(point: Floats) -> tuple[float, Floats]:
        value, weights = weights_at(point)
        return value, np.einsum("k,ki", weights, slopes)

    if len(planes) == 1:
        return run.problem.region.maximize_linear(planes[0].slope)
    for share in (0.1, 0.02):
        softness = share * size
        z = ascend(soft_minimum, run.problem.region, z, lambda value: 0.005 * size, max_steps=30).z
        weights = weights_at(z)[1]
        run.tighten(Plane(float(weights @ offsets), np.einsum("k,ki", weights, slopes)))
        logits = np.log(weights + 1e-3 / len(planes))
        run.check_time()
    return z
