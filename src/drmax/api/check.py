"""A hunt for counterexamples to what was declared of a function."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from drmax.api.pairing import paired
from drmax.arrays import Floats, as_count, as_number
from drmax.domains.base import Domain, brief
from drmax.errors import InputError
from drmax.objectives.base import Objective
from drmax.theory.properties import Properties

_STEP = 1e-5  # of a difference quotient, as a share of each coordinate's range
_SLOPE_ERROR = 1e-4
_NOISE_MARGIN = 100


class Counterexample(NamedTuple):
    """Points, in the user's units, at which a claim fails; and the numbers that show it."""

    claim: str
    points: dict[str, Floats]
    reason: str
    excess: float  # by how much f misses the claim, in the units of f

    def __str__(self) -> str:
        where = "".join(f"\n  {name} = {brief(point)}" for name, point in self.points.items())
        return f"The claim {self.claim!r} is false: {self.reason}.{where}"


@dataclass(frozen=True)
class Check:
    """What `check` tested and found. It is true when nothing was found, which is evidence and not proof."""

    claims: tuple[str, ...]
    counterexamples: tuple[Counterexample, ...]
    trials: int

    def __bool__(self) -> bool:
        return not self.counterexamples

    def __str__(self) -> str:
        refuted = {found.claim for found in self.counterexamples}
        lines = [str(found) for found in self.counterexamples]
        if standing := [claim for claim in self.claims if claim not in refuted]:
            lines.append(f"No counterexample in {self.trials:,} trials: {', '.join(standing)}.")
        return "\n".join(lines) or "Nothing is declared, so there is nothing to check."


def check(f: Objective, K: Domain, *, trials: int = 300, seed: int = 0, tolerance: float = 1e-9) -> Check:
    """Test f's gradient and every property claimed of it at random points of K's box, where they must hold.

    The worst counterexample to each claim is kept.

    Args:
        f: The objective. Its answers must be exact, or for a set function exact at sets.
        K: The domain, of which only the bounds matter.
        trials: How many pairs of points to try; each takes about ten calls.
        seed: Fixes the points.
        tolerance: The share of a value that may be rounding error; about 1e-6 suits float32.

    >>> from drmax import domains, objectives
    >>> f = objectives.Function(lambda x: x[0] * x[1], dim=2, monotone=True, dr_submodular=True)
    >>> [found.claim for found in check(f, domains.Box(2)).counterexamples]
    ['dr_submodular']
    """
    trials = as_count(trials, "trials")
    rng = np.random.default_rng(as_count(seed, "seed", least=0))
    hunt = _Hunt(paired(f, K).prepared(K, rng), K, rng, as_number(tolerance, "tolerance", least=0, most=1))
    found: dict[str, Counterexample] = {}
    for _ in range(trials if hunt.claims and len(K.free) else 0):
        for new in hunt.trial():
            is_worst = new.claim not in found or new.excess > found[new.claim].excess
            if is_worst and new.excess > _NOISE_MARGIN * hunt.noise(new):
                found[new.claim] = new
    return Check(hunt.claims, tuple(found[claim] for claim in hunt.claims if claim in found), trials)


def _claims(known: Properties, has_gradient: bool) -> tuple[str, ...]:
    claimed = {
        "gradient": has_gradient,
        "nonnegative": known.nonnegative,
        "monotone": known.monotone,
        "curvature": known.monotone and known.curvature < 1,
        "dr_submodular": known.dr_submodular,
        "concave": known.concave,
        "up_concave": known.up_concave and not (known.concave or known.dr_submodular),
    }
    return tuple(claim for claim, is_claimed in claimed.items() if is_claimed)


class _Hunt:
    """Slopes only point the way: values confirm a counterexample, so that a kink raises no false alarm."""

    def __init__(self, f: Objective, domain: Domain, rng: np.random.Generator, tolerance: float) -> None:
        self.on_sets = f.feedback in ("gradient", "value")
        if self.on_sets and not f.exact_at_whole_numbers:
            raise InputError("noisy answers cannot refute a claim; check a version of f without the noise")
        self.f, self.domain, self.rng, self.tolerance = f, domain, rng, tolerance
        self.lower, self.upper = domain.lower, domain.upper
        if self.on_sets:
            self.lower, self.upper = np.floor(self.lower), np.ceil(self.upper)
        self.width = self.upper - self.lower
        self.known = f.properties(self.lower, self.upper)
        self.claims = _claims(self.known, f.feedback == "exact")
        # Rounding errors are judged against f's usual size, or the largest value of the trial at hand.
        sizes = [abs(value) for _ in range(11) if math.isfinite(value := f.evaluate_value(self.point()))]
        self.largest = self.usual = float(np.quantile(sizes or [0.0], 0.75))

    def value(self, x: Floats) -> float:
        value = self.f.evaluate_value(x.clip(self.lower, self.upper))
        self.largest = max(self.largest, abs(value) if math.isfinite(value) else 0.0)
        return value

    def matters(self, excess: float) -> bool:
        return self.tolerance * self.largest < excess < math.inf

    def noise(self, found: Counterexample) -> float:
        """How far f moves with the last digits of the points: near a singularity, far more than the tolerance."""
        changes = [0.0]
        for x in found.points.values():
            inside, value = (self.lower < x) & (x < self.upper), self.value(x)
            for shares in self.rng.uniform(-1e-14, 1e-14, (3, len(x))):
                changes.append(abs(self.value(x * (1 + shares * inside)) - value))
        return float(np.nanmax(changes))

    def point(self) -> Floats:
        """Corners, faces and the neighbourhood of the least corner all get their turn."""
        rng, size = self.rng, len(self.width)
        shares = rng.random(size) ** np.exp(rng.uniform(-2, 2)) * rng.choice([1, 1, 0.1, 0.001])
        snapped = self.on_sets | (rng.random(size) < rng.choice([0, 0.3, 1]))
        return self.lower + self.width * np.where(snapped, rng.random(size) < rng.random() ** 2, shares)

    def trial(self) -> Iterator[Counterexample]:
        x, size, self.largest = self.point(), len(self.width), self.usual
        moved = self.rng.random(size) < size ** -self.rng.random()
        y = np.where(moved, self.point(), x)
        low, high = np.minimum(x, y), np.maximum(x, y)
        for point in (low, high):
            if self.matters(-(value := self.value(point))) or value == -math.inf:
                yield Counterexample("nonnegative", {"x": point}, f"f(x) = {value:.6g}", -value)
        yield from self._marginals(low, high)
        if not self.on_sets:
            yield from self._chord("concave", x, y)
            inner_low, inner_high = (
                self.lower + 0.998 * (end - self.lower) + self.width / 1000 for end in (low, high)
            )
            if self.known.gamma == 1:
                yield from self._chord("up_concave", low, high)
            else:
                yield from self._weak_tangents(inner_low, inner_high)
            if "gradient" in self.claims:
                yield from self._gradient(self.lower + self.width * self.rng.uniform(0.01, 0.99, size))

    def _marginals(self, x: Floats, y: Floats) -> Iterator[Counterexample]:
        """The gain of one step in one coordinate, from x and from y ≥ x."""
        for i in self._suspects(x, y):
            step = self.width[i] * (1 if self.on_sets else 10 ** self.rng.uniform(-3, 0))
            starts = [x.copy(), y.copy()]
            gains = []
            for start in starts:
                start[i] = min(start[i], self.upper[i] - step)
                gains.append(self.value(start + step * (np.arange(len(x)) == i)) - self.value(start))
            action = f"raising {self.domain.name_of(i)} by {step:.6g}"
            both = f"{action} adds {gains[0]:.6g} at x and {gains[1]:.6g} at y ≥ x"
            excesses = {
                "monotone": -min(gains),
                "dr_submodular": gains[1] - gains[0],
                "curvature": (1 - self.known.curvature) * max(gains) - min(gains),
            }
            for claim, excess in excesses.items():
                if self.matters(excess):
                    yield Counterexample(claim, {"x": starts[0], "y": starts[1]}, both, excess)

    def _suspects(self, x: Floats, y: Floats) -> set[int]:
        free = self.domain.free
        suspects = {int(self.rng.choice(free))}
        if self.f.feedback != "exact-value":
            before, after = (
                np.nan_to_num(self.f.evaluate(end)[1][free], posinf=0, neginf=0) for end in (x, y)
            )
            suspects |= {int(free[after.argmin()]), int(free[((after - before) * self.width[free]).argmax()])}
        return suspects

    def _chord(self, claim: str, x: Floats, y: Floats) -> Iterator[Counterexample]:
        if claim in self.claims:
            middle, mean = self.value((x + y) / 2), (self.value(x) + self.value(y)) / 2
            if self.matters(mean - middle):
                reason = f"halfway from x to y, f is {middle:.6g}, below their mean {mean:.6g}"
                yield Counterexample(claim, {"x": x, "y": y}, reason, mean - middle)

    def _weak_tangents(self, x: Floats, y: Floats) -> Iterator[Counterexample]:
        """γ⟨∇f(y), y − x⟩ ≤ f(y) − f(x) ≤ ⟨∇f(x), y − x⟩/γ, with the slopes from values just outside the segment."""
        step, gamma = _STEP * (y - x), self.known.gamma
        start, end = self.value(x), self.value(y)
        most, least = (start - self.value(x - step)) / gamma, (self.value(y + step) - end) * gamma
        rise, slack = _STEP * (end - start), _SLOPE_ERROR * _STEP * abs(end - start)
        if self.matters(excess := max(rise - most, least - rise) - slack):
            reason = (
                f"f rises by {end - start:.6g} from x to y, but with gamma = {gamma:g} its slopes there allow "
                f"only {least / _STEP:.6g} to {most / _STEP:.6g}"
            )
            yield Counterexample("up_concave", {"x": x, "y": y}, reason, excess / _STEP)

    def _gradient(self, x: Floats) -> Iterator[Counterexample]:
        """Test a random direction, and halve it down to one coordinate if it fails."""
        value, gradient = self.f.evaluate(x)
        gradient = np.where(self.width > 0, gradient, 0.0)  # a fixed coordinate may have an infinite slope
        step = max(_STEP, self.tolerance**0.5 / 4) * self.width * self.rng.choice([-1, 1], len(x))

        def quotients(part: Floats) -> tuple[float, float] | None:
            """The changes in f behind and ahead, if the gradient's is not between them."""
            behind, ahead = value - self.value(x - part), self.value(x + part) - value
            claimed, slack = float(gradient @ part), _SLOPE_ERROR * float(np.abs(gradient) @ np.abs(part))
            excess = max(claimed - max(behind, ahead), min(behind, ahead) - claimed) - slack
            return (behind, ahead) if self.matters(excess) else None

        while (changes := quotients(step)) and len(moving := np.flatnonzero(step)) > 1:
            half = np.where(np.arange(len(x)) < moving[len(moving) // 2], step, 0)
            step = half if quotients(half) else step - half
        if changes:
            i = int(np.flatnonzero(step)[0])
            name, slope = self.domain.name_of(i), sum(changes) / (2 * step[i])
            reason = f"the slope in {name} is given as {gradient[i]:.6g}, but the values give {slope:.6g}"
            yield Counterexample("gradient", {"x": x}, reason, abs(slope - gradient[i]) * self.width[i])
