"""Offline Frank-Wolfe methods. They climb a `Chain`, and differ in how they track the gradient along it."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from drmax.arrays import Floats
from drmax.baselines.chain import Case, Chain, case_of
from drmax.baselines.oracle import Oracle, Plan
from drmax.errors import InputError
from drmax.online.draws import Directions
from drmax.online.smoothing import estimate_gain
from drmax.theory.guarantee import Guarantee

Estimator = Callable[[Floats], Floats]

_EXACT_SHARE = 1e-5  # δ/r for exact values: nearer probes differ by little more than rounding error


def continuous_greedy(oracle: Oracle) -> Plan:
    """SCG: case A with d ← (1−ρ)d + ρ·gradient, ρ = 4/(n+8)^⅔ (Mokhtari, Hassani and Karbasi 2020)."""
    _require_case_a(oracle, "continuous greedy")
    return _plan(oracle, "A", oracle.budget, _with_momentum(oracle.gradient, 4, 8), 3)


def continuous_greedy_plus(oracle: Oracle) -> Plan:
    """SCG++: case A with d ← d + the mean change of the gradient since the last step (Hassani et al. 2020).

    Each change is taken from one sample at both points if f is an `Expectation`. Other noise does not cancel,
    so it takes fewer steps with larger batches, and 1/ε⁴ queries instead of 1/ε². Exact changes add up to the
    gradient itself.
    """
    _require_case_a(oracle, "SCG++")
    if oracle.is_exact:
        return _plan(oracle, "A", oracle.budget, oracle.gradient, 1)
    exponent = 2 if oracle.shares_samples else 4
    steps = max(1, int(math.pow(oracle.budget / 4, 1 / exponent)))
    batch = oracle.budget // (4 * steps)
    previous: Floats | None = None
    direction: Floats = np.zeros(oracle.region.dim)

    def estimate(x: Floats) -> Floats:
        nonlocal previous, direction
        if previous is None:
            first = oracle.budget - 2 * batch * (steps - 1)
            direction = sum((oracle.gradient(x) for _ in range(first)), direction) / first
        else:
            direction = direction + sum(oracle.gradient_change(previous, x) for _ in range(batch)) / batch
        previous = x
        return direction

    return _plan(oracle, "A", steps, estimate, exponent)


def unified_frank_wolfe(oracle: Oracle) -> Plan:
    """The case that fits f and the set, with momentum ρ = 2/(n+3)^⅔ (Pedramfar, Quinn and Aggarwal 2023).

    Exact gradients need no momentum. Values give two-point estimates: one a step if they are exact, and
    otherwise, out of Q pairs, Q^⅖ a step with δ/r = Q^−⅕.
    """
    case = case_of(oracle.region, oracle.properties)
    if oracle.has_gradients and oracle.is_exact:
        return _plan(oracle, case, oracle.budget, oracle.gradient, 1)
    if oracle.has_gradients:
        return _plan(oracle, case, oracle.budget, _with_momentum(oracle.gradient, 2, 3), 3)
    pairs = oracle.budget // 2
    batch, share = (1, _EXACT_SHARE) if oracle.is_exact else (int(pairs**0.4), min(0.5, pairs**-0.2))
    estimate = _with_momentum(_from_values(oracle, batch, share), 2, 3)
    return _plan(oracle, case, pairs // batch, estimate, 3 if oracle.is_exact else 5)


def _require_case_a(oracle: Oracle, name: str) -> None:
    if not oracle.has_gradients:
        raise InputError(f"{name} needs gradients; method 'frank-wolfe' works from values")
    if not oracle.region.contains_origin:
        raise InputError(f"{name} needs a set that contains its lower corner; method 'frank-wolfe' does not")


def _with_momentum(estimate: Estimator, weight: float, offset: int) -> Estimator:
    """d ← (1−ρ)d + ρ·estimate, with ρ = weight/(n + offset)^⅔ in step n."""
    steps = 0
    direction: Floats = np.zeros(())

    def averaged(x: Floats) -> Floats:
        nonlocal steps, direction
        steps += 1
        direction = direction + weight / math.pow(steps + offset, 2 / 3) * (estimate(x) - direction)
        return direction

    return averaged


def _from_values(oracle: Oracle, batch: int, share: float) -> Estimator:
    """The mean of (k/2δ)·(f(s + δv) − f(s − δv))·v, where s is x pulled `share` of the way to the set's middle."""
    region = oracle.region
    center, radius = region.ball
    directions = Directions(region, oracle.seed, "Frank-Wolfe")
    gain = estimate_gain(region.hull_dim, radius, share) / (2 * batch)

    def estimate(x: Floats) -> Floats:
        pulled, drawn = x + share * (center - x), directions.draw(batch)
        rises = [
            oracle.finite_value(pulled + v) - oracle.finite_value(pulled - v) for v in share * radius * drawn
        ]
        gradient: Floats = gain * (np.array(rises) @ drawn)
        return gradient

    return estimate


def _plan(oracle: Oracle, case: Case, steps: int, estimate: Estimator, exponent: float) -> Plan:
    region, known = oracle.region, oracle.properties
    if not region.can_maximize_linear:
        raise InputError("Frank-Wolfe methods need to maximize linear functions, which this set cannot")
    chain = Chain(region, case, steps)

    def iterates() -> Iterator[Floats]:
        x, weights, row = chain.start, np.ones(region.dim), np.zeros(1, np.intp)
        for _ in range(steps):
            [x], [weights] = chain.walk(x, region.maximize_linear(weights * estimate(x))[None], row)
            yield x

    ratio = chain.ratio(known)
    assumptions = chain.assumptions(known) + ("noise is bounded and unbiased",) * (not oracle.is_exact)
    return Plan(iterates(), None if ratio is None else Guarantee(ratio, exponent, "offline", assumptions))
