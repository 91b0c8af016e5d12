"""From a point of the domain to a whole-number point near it.

Pipage rounding (Ageev and Sviridenko 2004) trades two fractional coordinates of one budget against each other
until one is whole. With equal costs and whole-number limits that are nested, it stays feasible. A multilinear
submodular f is convex along each trade, so following its slope loses nothing; a fair coin keeps the marginals.
"""

from collections.abc import Callable

import numpy as np

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel
from drmax.solvers.lattice import Lattice
from drmax.solvers.repair import SECONDS, NoPointFound, nearest_by_milp

_WHOLE = 1e-8  # a coordinate this near a whole number is that number


def round_randomly(lattice: Lattice, y: Floats, rng: np.random.Generator, seconds: float = SECONDS) -> Floats:
    """A feasible point whose mean is y, where pipage rounding stays feasible."""
    floors, shares = _split(lattice, y)
    rounded = shares.copy()
    _pipage(rounded, rng.random(len(y)), True, len(y), *_budgets(lattice))
    return _made_feasible(lattice, floors, shares, rounded, seconds)


def round_uphill(
    lattice: Lattice, y: Floats, gradient: Callable[[Floats], Floats], seconds: float = SECONDS
) -> Floats:
    """Pipage rounding along the slope, at the cost of one gradient for each fractional coordinate."""
    floors, shares = _split(lattice, y)
    rounded, budgets = shares.copy(), _budgets(lattice)
    while np.any(rounded % 1):
        _pipage(rounded, gradient(floors + rounded), False, 1, *budgets)
    return _made_feasible(lattice, floors, shares, rounded, seconds)


def round_nearest(lattice: Lattice, y: Floats, seconds: float = SECONDS) -> Floats:
    """A feasible point, with the largest remainders rounded up."""
    floors, shares = _split(lattice, y)
    return _made_feasible(lattice, floors, shares, np.rint(shares), seconds)


def _split(lattice: Lattice, y: Floats) -> tuple[Floats, Floats]:
    inside = y.clip(lattice.lower, lattice.upper)
    floors = np.floor(inside + _WHOLE)
    shares = inside - floors
    return floors, np.where(shares > _WHOLE, shares, 0.0)


def _budgets(lattice: Lattice) -> tuple[Ints, Ints, Ints, Floats]:
    """The rows, inner ones first."""
    matrix = lattice.matrix
    return np.argsort(np.diff(matrix.indptr), kind="stable"), matrix.indptr, matrix.indices, matrix.data


def _made_feasible(
    lattice: Lattice, floors: Floats, shares: Floats, rounded: Floats, seconds: float
) -> Floats:
    """floors + rounded; else with only the units that fit; else what an integer program finds in `seconds`."""
    if lattice.admits(x := floors + rounded):
        return x
    by_share = np.flatnonzero(shares)
    by_share = by_share[np.argsort(-(shares + rounded)[by_share], kind="stable")]
    for raised in by_share[rounded[by_share] > 0], by_share:
        if lattice.admits(x := lattice.filled(floors, raised)):
            return x
    if not lattice.is_opaque:
        return nearest_by_milp(lattice, floors, shares, seconds)
    return _by_oracles(lattice, floors, shares)


def _by_oracles(lattice: Lattice, floors: Floats, shares: Floats) -> Floats:
    domain = lattice.domain
    if domain.region.can_maximize_linear:
        corner = np.rint(domain.maximize_linear(floors + shares - (lattice.lower + lattice.upper) / 2)) + 0.0
        if lattice.admits(corner):
            return corner
    for x in floors, floors + np.ceil(shares), lattice.lower:
        if lattice.admits(x):
            return x.copy()
    raise NoPointFound("the set's oracles led to no whole-number point; state the set as a Polytope")


@kernel
def _pipage(
    shares: Floats,
    guide: Floats,
    at_random: bool,
    steps: int,
    order: Ints,
    starts: Ints,
    members: Ints,
    costs: Floats,
) -> None:
    """Make up to `steps` coordinates whole. `guide` holds a uniform number for each step, or the gradient."""
    done = 0
    for row in order:
        i, cost_i = -1, 0.0
        for entry in range(starts[row], starts[row + 1]):
            j, cost_j = members[entry], costs[entry]
            if cost_j <= 0.0 or not 0.0 < shares[j] < 1.0:
                continue
            if i >= 0:
                if done == steps:
                    return
                up = min((1.0 - shares[i]) * cost_i, shares[j] * cost_j)
                down = min(shares[i] * cost_i, (1.0 - shares[j]) * cost_j)
                rises = (
                    guide[done] * (up + down) < down if at_random else guide[i] * cost_j >= guide[j] * cost_i
                )
                shares[i] = _snapped(shares[i] + (up if rises else -down) / cost_i)
                shares[j] = _snapped(shares[j] - (up if rises else -down) / cost_j)
                done += 1
            if i < 0 or not 0.0 < shares[i] < 1.0:
                i, cost_i = (j, cost_j) if 0.0 < shares[j] < 1.0 else (-1, 0.0)
    for i in range(len(shares)):
        if 0.0 < shares[i] < 1.0 and done < steps:
            shares[i] = guide[done] < shares[i] if at_random else guide[i] > 0.0
            done += 1


@kernel
def _snapped(share: float) -> float:
    return 0.0 if share < _WHOLE else 1.0 if share > 1.0 - _WHOLE else share
