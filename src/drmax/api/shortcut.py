"""The usual round of gradient ascent, which is so cheap that each call around it shows.

On a budget, one kernel checks the gradient, takes its fingerprint, changes its units, and steps. It only strings
together the kernels of the long way.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from drmax.api.answers import LARGEST_SQUARE, GradientReader, checked, refusal, scan
from drmax.arrays import Floats, is_ready
from drmax.domains.base import Domain, fills_unit_cube
from drmax.domains.budget import BudgetRegion
from drmax.domains.knapsack import step_each_on_budget, step_on_budget
from drmax.kernels import dot, kernel_calling, unchecked
from drmax.online.base import Learner
from drmax.online.ensemble import STEP, StepEnsemble, mix, settle
from drmax.online.guard import Guard
from drmax.online.projected import Ascent, ProjectedAscent

_fused = kernel_calling(scan, dot, step_on_budget, settle, brief=True)
_empty = np.empty
_LONGEST = 200_000  # coordinates; a longer step would keep other threads waiting


@_fused
def _read(entries: Floats, units: Floats | None) -> tuple[int, Floats, float]:
    """For kernels only: the fingerprint, the gradient in the unit cube, and its squared length (NaN if refused)."""
    fingerprint, square = scan(entries)
    if not square <= LARGEST_SQUARE:
        return fingerprint, entries, math.nan
    if units is None:
        return fingerprint, entries, square
    widths, gradient = units[0], units[1]
    for i in range(len(entries)):
        gradient[i] = entries[i] * widths[i]
    return fingerprint, gradient, dot(gradient, gradient)


@_fused
def _ascend(
    entries: Floats,
    units: Floats | None,
    weights: Floats | None,
    terms: Floats,
    x: Floats,
    warm: Floats,
    squares: float,
    out: Floats,
) -> tuple[int, float]:
    fingerprint, gradient, square = _read(entries, units)
    squares += square
    if squares > 0:
        capacity, exact, reach = terms[0], terms[1] > 0, terms[2]
        step_on_budget(x, gradient, reach / math.sqrt(squares), weights, None, capacity, exact, warm, out)
    return fingerprint, squares


@_fused
def _ascend_all(
    entries: Floats,
    units: Floats | None,
    weights: Floats | None,
    terms: Floats,
    x: Floats,
    copies: Floats,
    warms: Floats,
    ledger: Floats,
    sizes: Floats,
    out: Floats,
) -> tuple[int, float]:
    fingerprint, gradient, square = _read(entries, units)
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
        self.reader, self.shape = GradientReader(domain), (domain.dim,)
        self.widths = None if fills_unit_cube(domain) else domain.width
        # Only SO-OGA's points may lie a rounding error outside the cube.
        self.shows_as_is = self.widths is None and isinstance(ascent, ProjectedAscent | StepEnsemble)

    def hear(self, observed: Any) -> int:
        """Step along a gradient as the user gave it, and return its fingerprint."""
        entries = self.reader.entries(observed, 1)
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
        # The widths, and room for a gradient in the unit cube.
        self.units = None if self.widths is None else np.array([self.widths, self.widths])
        self.step: Callable[..., tuple[int, float]] = self._first_step

    def _first_step(self, *arguments: Any) -> tuple[int, float]:
        """Once all arrays are ready they stay so: the reader hands on no others, and the rest are the steps' own."""
        compiled: Callable[..., tuple[int, float]] = (
            _ascend_all if isinstance(self.ascent, StepEnsemble) else _ascend
        )
        if all(part is None or type(part) is float or is_ready(part) for part in arguments):
            self.step = unchecked(compiled, *arguments)
        return compiled(*arguments)


class _AscentOnBudget(_OnBudget):
    ascent: ProjectedAscent

    def hear(self, observed: Any) -> int:
        ascent = self.ascent
        if ascent.region is not self.region:
            return Shortcut.hear(self, observed)
        # The reader makes this test too, but calling it adds a twentieth to the round.
        is_flat = is_ready(observed) and observed.shape == self.shape
        entries = observed if is_flat else self.reader.entries(observed, 1)
        x = _empty(self.dim)
        fingerprint, squares = self.step(
            entries, self.units, self.weights, self.terms, ascent.x, ascent.warm, ascent.squares, x
        )
        if squares > 0:
            ascent.x, ascent.squares = x, squares
        elif math.isnan(squares):
            raise refusal(entries)
        return fingerprint


class _EnsembleOnBudget(_OnBudget):
    ascent: StepEnsemble

    def hear(self, observed: Any) -> int:
        ader = self.ascent
        if ader.region is not self.region:
            return super().hear(observed)
        entries = self.reader.entries(observed, 1)
        x, state = _empty(self.dim), (ader.x, ader.copies, ader.warms, ader.ledger, ader.sizes)
        fingerprint, squares = self.step(entries, self.units, self.weights, self.terms, *state, x)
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
    if isinstance(region, BudgetRegion) and region.dim == domain.dim <= _LONGEST:
        if isinstance(base, ProjectedAscent) and type(base).ascend is ProjectedAscent.ascend:
            if not base.mu and base.step is None:
                return _AscentOnBudget(base, domain, region, base.reach)
        elif type(base) is StepEnsemble:
            return _EnsembleOnBudget(base, domain, region, base.horizon, base.diameter)
    return Shortcut(base, domain)
