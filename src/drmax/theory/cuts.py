"""Planes that lie above a function on the whole unit cube, made from its value and gradient at one point u.

Any average of them lies above it too, so maximizing one over the set bounds the optimum.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import dot
from drmax.theory.properties import Properties


class Plane(NamedTuple):
    """The affine function y ↦ offset + ⟨slope, y⟩."""

    offset: float
    slope: Floats


class Cut(NamedTuple):
    """share·f(y) ≤ offset + ⟨slope, y⟩."""

    share: float
    offset: float
    slope: Floats


def concave_cut(known: Properties, u: Floats, value: float, gradient: Floats) -> Cut:
    """The tangent."""
    return Cut(1.0, value - dot(gradient, u), gradient)


def monotone_cut(known: Properties, u: Floats, value: float, gradient: Floats) -> Cut:
    """f(y) is at most f at u + y*(1−u), which is reached from u along a non-negative direction."""
    return Cut(1.0, value, gradient * (1 - u) / known.gamma)


def curvature_cut(known: Properties, u: Floats, value: float, gradient: Floats) -> Cut:
    """L1 at u, for monotone f."""
    factor = known.gamma / (1 + known.curvature * known.gamma**2)
    return _lifted(known, known.gamma * factor, 1.0, value, factor * gradient, factor * dot(gradient, u))


def union_cut(known: Properties, u: Floats, value: float, gradient: Floats) -> Cut:
    """For non-monotone f: u + y*(1−u) keeps 1 − ‖u‖∞ of f(y)."""
    return _lifted(known, 1 - float(u.max()), 1.0, value, gradient * (1 - u), 0.0)


def stationary_cut(known: Properties, u: Floats, value: float, gradient: Floats) -> Cut:
    """For non-monotone f: the one that is tight where u is stationary."""
    return _lifted(known, 1 - float(u.max()), 2.0, value, gradient, dot(gradient, u))


def submodular_cut(u: Floats, value: float, gradient: Floats, top_gradient: Floats) -> Cut:
    """For DR-submodular f of any sign, given also the gradient at the cube's upper corner."""
    kept = top_gradient * u
    return Cut(1.0, value - float(kept.sum()), gradient * (1 - u) + kept)


def _lifted(known: Properties, share: float, times: float, value: float, slope: Floats, at_u: float) -> Cut:
    """Apply share·f(y) ≤ times·f(u) + ⟨slope, y⟩ − at_u, which needs f ≥ 0, to f − floor."""
    return Cut(share, times * (value - known.floor) + share * known.floor - at_u, slope)


def cuts_at(
    known: Properties, u: Floats, value: float, gradient: Floats, top_gradient: Floats | None = None
) -> list[Cut]:
    """Every cut that what is `known` allows, less those that another one always beats."""
    if known.concave:
        return [concave_cut(known, u, value, gradient)]
    cuts = []
    has_floor = math.isfinite(known.floor)
    if known.dr_submodular and top_gradient is not None:
        cuts.append(submodular_cut(u, value, gradient, top_gradient))
    elif known.up_concave and known.monotone:
        cuts.append(monotone_cut(known, u, value, gradient))
    if known.up_concave and has_floor and known.monotone:
        cuts.append(curvature_cut(known, u, value, gradient))
    elif known.up_concave and has_floor and known.gamma == 1:
        cuts += [rule(known, u, value, gradient) for rule in (union_cut, stationary_cut)]
    return cuts if u.any() else cuts[:1]  # at 0 the first is the tangent


def plane_of(cuts: Sequence[Cut], weights: Sequence[float] = (1.0,)) -> Plane | None:
    """The plane from a non-negative mix of cuts; `None` if it says nothing."""
    share = sum(weight * cut.share for weight, cut in zip(weights, cuts, strict=True))
    if share < 1e-3:
        return None
    if len(cuts) == 1 and cuts[0].share == 1:
        return Plane(cuts[0].offset, cuts[0].slope)
    offset = sum(weight * cut.offset for weight, cut in zip(weights, cuts, strict=True))
    return Plane(offset / share, np.einsum("k,ki", weights, [cut.slope for cut in cuts]) / share)
