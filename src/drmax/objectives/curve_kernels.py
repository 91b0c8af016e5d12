"""The response curves' kernels: their values, their concave envelopes, and how they answer a price."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from drmax.arrays import Floats, Ints
from drmax.kernels import kernel

CURVES = ("log", "exponential", "power", "hill")
LOG, EXPONENTIAL, POWER, HILL = range(4)

Curves: TypeAlias = tuple[Ints, Floats, Floats, Floats]  # kinds, scale, half, shape


@kernel
def _curve(kind: int, u: float, shape: float) -> tuple[float, float, float]:
    """φ(u), φ'(u) and −φ''(u)."""
    if kind == LOG:
        slope = 1.0 / (1.0 + u)
        return math.log1p(u), slope, slope * slope
    if kind == EXPONENTIAL:
        slope = math.exp(-u)
        return 1.0 - slope if u > 1e-3 else -math.expm1(-u), slope, slope
    if u < 1e-200:
        slope = math.inf if shape < 1.0 else 1.0 if shape == 1.0 else 0.0
        return u**shape, slope, 2.0 * slope if kind == HILL or shape < 1.0 else 0.0
    power = u**shape
    if kind == POWER:
        slope = shape * power / u
        return power, slope, slope * (1.0 - shape) / u
    rest = 1.0 / (1.0 + power)
    value = power * rest if power < 1.0 else 1.0 - rest
    slope = shape * value * rest / u
    return value, slope, slope * (1.0 + shape * (value - rest)) / u


@kernel
def terms_at(x: Floats, curves: Curves) -> Floats:
    kinds, scale, half, shape = curves
    terms = np.zeros((3, len(x)))
    for i in range(len(x)):
        if scale[i] > 0.0:
            value, slope, bend = _curve(kinds[i], x[i] / half[i], shape[i])
            terms[0, i] = scale[i] * value
            terms[1, i] = scale[i] * slope / half[i]
            terms[2, i] = scale[i] * bend / half[i] / half[i]
    return terms


@kernel
def knees_of(lower: Floats, upper: Floats, convex: NDArray[np.bool_], curves: Curves) -> Floats:
    """Where the steepest chord from the lower bound touches each curve, by bisection."""
    kinds, _, half, shape = curves
    knees = lower.copy()
    for i in range(len(lower)):
        if not convex[i]:
            continue
        start = lower[i] / half[i]
        base = _curve(kinds[i], start, shape[i])[0]
        left, right = start, upper[i] / half[i]
        knees[i] = upper[i]
        middle = right
        while right - left > 1e-9 * right:  # the chord's slope errs by the square of this
            value, slope, _ = _curve(kinds[i], middle, shape[i])
            if slope * (middle - start) >= value - base and (value < 0.5 or slope > 0.0):
                left = middle
            else:
                right = middle
                knees[i] = middle * half[i]
            middle = (left + right) / 2
    return knees


@kernel
def _where_slope_falls_to(kind: int, slope: float, shape: float) -> float:
    """The u on φ's concave part with φ'(u) = slope; at most 0 if φ is flatter throughout."""
    if kind == LOG:
        return 1.0 / slope - 1.0
    if kind == EXPONENTIAL:
        return -math.log(slope)
    if shape == 1.0:
        return 1.0 / math.sqrt(slope) - 1.0 if kind == HILL else math.inf if slope < 1.0 else 0.0
    if kind == POWER:
        return (slope / shape) ** (1.0 / (shape - 1.0)) if shape < 1.0 else math.inf
    # ln φ' is concave in t = shape·ln u and below its two asymptotes, so Newton's method descends to the root.
    level, tilt = math.log(shape / slope), 1.0 - 1.0 / shape
    t = level / (2.0 - tilt) if tilt > 0.0 else min(level / (2.0 - tilt), -level / tilt)
    for _ in range(100):
        small = math.exp(-abs(t))
        steepness = tilt - 2.0 * (1.0 if t > 0.0 else small) / (1.0 + small)
        if steepness >= 0.0:
            return 0.0
        step = (level + tilt * t - 2.0 * (max(t, 0.0) + math.log1p(small))) / steepness
        t -= step
        if step < 1e-6:
            break
    return math.exp(t / shape)


@kernel
def _demand(
    kind: int, scale: float, half: float, shape: float, low: float, high: float, price: float
) -> float:
    """The amount in [low, high] with the most value net of its price."""
    if price == 0.0 or low == high:
        return high
    if scale == 0.0:
        return low
    slope = price * half / scale
    amount = min(max(half * _where_slope_falls_to(kind, slope, shape), low), high)
    if shape > 1.0 and amount > low:
        rise = _curve(kind, amount / half, shape)[0] - _curve(kind, low / half, shape)[0]
        return amount if rise * half > slope * (amount - low) else low
    return amount


@kernel
def _clear_market(
    members: Ints, budget: float, box: Floats, costs: Floats, curves: Curves, x: Floats, prices: Floats
) -> float:
    """Find the price at which `members` spend `budget`, and return it; −1 if their minimums cost more.

    On entry x holds the most that each may take, which it does up to its entry of `prices`; both are updated.
    """
    kinds, scale, half, shape = curves
    plenty, scarce, trial = np.empty(len(members)), np.empty(len(members)), np.empty(len(members))
    over, under, guess = -budget, -budget, 0.0
    for k, i in enumerate(members):
        plenty[k], scarce[k] = x[i], box[0, i] if costs[i] > 0.0 else x[i]
        over += costs[i] * plenty[k]
        under += costs[i] * scarce[k]
        guess += scale[i]
    if over <= 1e-13 * budget:
        return 0.0
    if under >= -1e-13 * budget:  # the minimums take it all
        for k, i in enumerate(members):
            x[i] = box[1, i] = scarce[k]
        return 0.0 if under <= 1e-9 * budget else -1.0
    # False position on the log of the price, with the Illinois rule; the bracket first grows from a guess.
    cheap, dear = -math.inf, math.inf
    level = min(max(math.log(guess / -under), -600.0), 600.0)
    stride, pull_cheap, pull_dear, last_side = 1.0, over, under, 0
    for _ in range(200):
        price, excess = math.exp(level), -budget
        for k, i in enumerate(members):
            trial[k] = plenty[k]
            if price > prices[i] and scarce[k] < plenty[k]:
                wanted = _demand(
                    kinds[i], scale[i], half[i], shape[i], box[0, i], box[1, i], price * costs[i]
                )
                trial[k] = min(max(wanted, scarce[k]), plenty[k])
            excess += costs[i] * trial[k]
        if excess > 0.0:
            cheap, over, pull_cheap, plenty, trial = level, excess, excess, trial, plenty
            pull_dear, last_side = pull_dear / (2.0 if last_side > 0 else 1.0), 1
        else:
            dear, under, pull_dear, scarce, trial = level, excess, excess, trial, scarce
            pull_cheap, last_side = pull_cheap / (2.0 if last_side < 0 else 1.0), -1
        if min(over, -under) <= 1e-13 * budget or dear - cheap < 1e-11 or abs(level) >= 690.0:
            break
        if dear - cheap == math.inf:
            level, stride = min(max(level + last_side * stride, -690.0), 690.0), 2.0 * stride
        else:
            level = cheap + (dear - cheap) * min(max(pull_cheap / (pull_cheap - pull_dear), 1e-3), 1.0 - 1e-3)
    price = math.exp(dear if dear < math.inf and (-under <= over or cheap == -math.inf) else cheap)
    # What is left goes to those who are indifferent: the concave in proportion, the others one at a time.
    left = max(-under, 0.0)
    for k, i in enumerate(members):
        extra = costs[i] * (plenty[k] - scarce[k])
        if extra > 0.0 and shape[i] > 1.0:
            over -= extra
            share = min(left / extra, 1.0)
            left, under = left - share * extra, under + share * extra
            plenty[k] = scarce[k] = plenty[k] if share == 1.0 else scarce[k] + share * (plenty[k] - scarce[k])
            over += share * extra
    share = min(left / (over - under), 1.0) if left > 0.0 and over > under else 0.0
    for k, i in enumerate(members):
        x[i] = min(scarce[k] + share * (plenty[k] - scarce[k]), plenty[k])
        prices[i] = max(prices[i], price)
    return price


@kernel
def allocate(
    box: Floats, costs: Floats, members: Ints, starts: Ints, limits: Floats, curves: Curves, x: Floats
) -> tuple[float, float, int]:
    """Maximize the curves' concave envelopes on `box` (two rows) under nested budgets.

    Budget g covers `members[starts[g]:starts[g + 1]]`, and the last one covers everything. Fills the plan x, and
    returns its value, the Lagrangian bound (true for any prices), and the curve that is furthest below its envelope.
    """
    kinds, scale, half, shape = curves
    for i in range(len(x)):
        x[i] = box[1, i]
    prices, group_prices = np.zeros(box.shape[1]), np.empty(len(limits))
    for g in range(len(limits)):
        group_prices[g] = _clear_market(
            members[starts[g] : starts[g + 1]], limits[g], box, costs, curves, x, prices
        )
        if group_prices[g] < 0.0:
            return -math.inf, -math.inf, 0
    value, bound, worst, worst_loss = 0.0, 0.0, 0, 0.0
    for g in range(len(limits)):
        premium = group_prices[g] - (group_prices[-1] if g < len(limits) - 1 else 0.0)
        bound += premium * limits[g] if premium > 0.0 else 0.0
    for i in range(len(x)):
        if scale[i] == 0.0:
            bound -= prices[i] * costs[i] * box[0, i]
            continue
        price = prices[i] * costs[i]
        wanted = _demand(kinds[i], scale[i], half[i], shape[i], box[0, i], box[1, i], price)
        net = scale[i] * _curve(kinds[i], wanted / half[i], shape[i])[0] - price * wanted
        earned = scale[i] * _curve(kinds[i], x[i] / half[i], shape[i])[0]
        value, bound = value + earned, bound + net + 1e-13 * price * wanted
        if net + price * x[i] - earned > worst_loss:
            worst, worst_loss = i, net + price * x[i] - earned
    return value, bound, worst
