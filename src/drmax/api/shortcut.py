"""The usual round of gradient ascent, which is so cheap that each call around it shows.

On a budget, one kernel checks the gradient, takes its fingerprint, changes its units, and steps. It only strings
together the kernels of the long way.
"""

import math

import numpy as np

from drmax.api.answers import LARGEST_SQUARE, checked, fills_unit_cube, refusal, scan
from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.domains.budget import BudgetRegion
from drmax.domains.knapsack import step_each_on_budget, step_on_budget
from drmax.kernels import dot, kernel_calling
from drmax.online.base import Learner
from drmax.online.ensemble import STEP, StepEnsemble, mix, settle
from drmax.online.guard import Guard
from drmax.online.projected import Ascent, ProjectedAscent

_fused = kernel_calling(scan, dot, step_on_budget, settle)


@_fused
def _read(entries: Floats, widths: Floats | None) -> tuple[int, Floats, float]:
    """For kernels only: the fingerprint, the gradient in the unit cube, and its squared length (NaN if refused)."""
    fingerprint, square = scan(entries)
    if not square <= LARGEST_SQUARE:
        return fingerprint, entries, math.nan
    if widths is None:
        return fingerprint, entries, square
    gradient = np.empty(len(entries))
    for i in range(len(entries)):
        gradient[i] = entries[i] * widths[i]
    return fingerprint, gradient, dot(gradient, gradient)


@_fused
def _ascend(
    entries: Floats,
    widths: Floats | None,
    weights: Floats | None,
    terms: Floats,
    x: Floats,
    warm: Floats,
    squares: float,
    out: Floats,
) -> tuple[int, float]:
    fingerprint, gradient, square = _read(entries, widths)
    squares += square
    if squares > 0:
        capacity, exact, reach = terms[0], terms[1] > 0, terms[2]
        step_on_budget(x, gradient, reach / math.sqrt(squares), weights, None, capacity, exact, warm, out)
    return fingerprint, squares


@_fused
def _ascend_all(
    entries: Floats,
    widths: Floats | None,
    weights: Floats | None,
    terms: Floats,
    x: Floats,
    copies: Floats,
    warms: Floats,
    ledger: Floats,
    sizes: Floats,
    out: Floats,
) -> tuple[int, float]:
    fingerprint, gradient, square = _read(entries, widths)
    if not square >= 0:
        return fingerprint, square
    capacity, exact, horizon, diameter = terms[0], terms[1] > 0, terms[2], terms[3]
    if not settle(copies, x, gradient, square, ledger, sizes, horizon, diameter):
        return fingerprint, 0.0
    step_each_on_budget(copies, gradient, ledger[STEP], weights, capacity, exact, warms)
    mix(copies, ledger, out)
    return fingerprint, sizes[0]


class Shortcut:
    """Hands a gradient straight to the base learner that hears the rounds whose ticket is `None`."""

    def __init__(self, ascent: Ascent, domain: Domain) -> None:
        self.ascent, self.domain, self.dim = ascent, domain, domain.dim
        self.widths = None if fills_unit_cube(domain) else domain.width
        # Only SO-OGA's points may lie a rounding error outside the cube.
        self.shows_as_is = self.widths is None and isinstance(ascent, ProjectedAscent | StepEnsemble)

    def hear(self, entries: Floats) -> int:
        """Step along a gradient in the user's units, and return its fingerprint."""
        fingerprint, square = checked(entries)
        if self.widths is not None:
            entries = self.domain.gradient_to_unit(entries)
            square = dot(entries, entries)
        self.ascent.ascend(entries, square)
        return fingerprint


class _OnBudget(Shortcut):
    """It yields to the long way while the learner holds a stand-in for its set, such as one that counts calls."""

    def __init__(self, ascent: Ascent, domain: Domain, region: BudgetRegion, *terms: float) -> None:
        super().__init__(ascent, domain)
        self.region = region
        self.weights, capacity, exact = region.knapsack
        self.terms = np.array([capacity, exact, *terms])  # one array is passed quicker than its entries


class _AscentOnBudget(_OnBudget):
    ascent: ProjectedAscent

    def hear(self, entries: Floats) -> int:
        ascent = self.ascent
        if ascent.region is not self.region:
            return super().hear(entries)
        x = np.empty(self.dim)
        fingerprint, squares = _ascend(
            entries, self.widths, self.weights, self.terms, ascent.x, ascent.warm, ascent.squares, x
        )
        if squares > 0:
            ascent.x, ascent.squares = x, squares
        elif math.isnan(squares):
            raise refusal(entries)
        return fingerprint


class _EnsembleOnBudget(_OnBudget):
    ascent: StepEnsemble

    def hear(self, entries: Floats) -> int:
        ader = self.ascent
        if ader.region is not self.region:
            return super().hear(entries)
        x = np.empty(self.dim)
        fingerprint, squares = _ascend_all(
            entries,
            self.widths,
            self.weights,
            self.terms,
            ader.x,
            ader.copies,
            ader.warms,
            ader.ledger,
            ader.sizes,
            x,
        )
        if squares > 0:
            ader.x = x
        elif math.isnan(squares):
            raise refusal(entries)
        ader.count_step()
        return fingerprint


def shortcut_for(player: Learner, domain: Domain) -> Shortcut | None:
    """The quickest way to the base learner, if that plays and hears the usual rounds all by itself."""
    base = player.heuristic if type(player) is Guard else player
    kind, region = type(base), domain.region
    if not (isinstance(base, Ascent) and kind.ask is Ascent.ask and kind.tell is Ascent.tell):
        return None
    if isinstance(region, BudgetRegion) and region.dim == domain.dim:
        if isinstance(base, ProjectedAscent) and type(base).ascend is ProjectedAscent.ascend:
            if not base.mu and base.step is None:
                return _AscentOnBudget(base, domain, region, base.reach)
        elif type(base) is StepEnsemble:
            return _EnsembleOnBudget(base, domain, region, base.horizon, base.diameter)
    return Shortcut(base, domain)
