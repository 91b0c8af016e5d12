"""What must hold for every objective. Each family lists its instances in an `examples_*.py` beside this file."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest

import drmax
from drmax import domains, objectives

EXAMPLES = [
    example
    for path in sorted(Path(__file__).parent.glob("examples_*.py"))
    for example in runpy.run_path(str(path))["examples"](np.random.default_rng(1))
]
# These need an optional library or a cluster, and have tests of their own.
ELSEWHERE = {"TorchFunction", "JaxFunction", "Sharded"}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every = pytest.mark.parametrize(
    ("f", "lower", "upper"), EXAMPLES, ids=[f"{type(f).__name__}-{i}" for i, (f, _, _) in enumerate(EXAMPLES)]
)


def inside(rng, lower, upper, count):
    return lower + (upper - lower) * rng.uniform(0.02, 0.98, (count, len(lower)))


def anywhere(rng, lower, upper, count):
    """Interior points, corners, and points on faces."""
    shares = rng.choice([0.0, 1.0, np.nan], (count, len(lower)), p=[0.35, 0.25, 0.4])
    shares = np.where(np.isnan(shares), rng.random(shares.shape), shares)
    corners = np.array(list(itertools.product([0.0, 1.0], repeat=len(lower)))[:256])
    return np.minimum(lower + (upper - lower) * np.vstack([shares, corners]), upper)


def whole_points(lower, upper):
    ranges = [
        np.arange(np.ceil(low), min(np.floor(high), low + 3) + 1)
        for low, high in zip(lower, upper, strict=True)
    ]
    return np.array(list(itertools.product(*ranges))).reshape(-1, len(lower))


def size_of(f, points):
    values = np.array([f.value(x) for x in points])
    return values, np.abs(values[np.isfinite(values)]).max(initial=0) + 1e-300


def sets_on(rng, lower, upper):
    dim, bounds = len(lower), {"lower": lower, "upper": upper}
    costs, middle = rng.uniform(0.5, 2, dim), lower + 0.4 * (upper - lower)
    A, group = rng.uniform(-0.3, 1, (2, dim)), np.arange(dim) % 2
    yield domains.Box(dim, **bounds)
    yield domains.Budget(dim, costs @ middle, costs, **bounds)
    yield domains.Budget(dim, middle.sum(), exact=True, **bounds)
    yield domains.Groups(
        group, np.bincount(group, middle), total=0.9 * middle.sum() + 0.1 * lower.sum(), **bounds
    )
    yield domains.Polytope(A, A @ middle, **bounds)


def test_every_objective_has_examples():
    exported = {name for name in objectives.__all__ if name not in {"Objective", "Majorant", *ELSEWHERE}}
    assert exported <= {type(f).__name__ for f, _, _ in EXAMPLES}


@every
def test_gradient_matches_differences(f, lower, upper, rng):
    points = inside(rng, lower, upper, 4)
    size = size_of(f, points)[1]
    for x in points:
        steps = np.diag(1e-6 * (upper - lower))
        rises = [(f.value(x + step) - f.value(x - step)) / 2e-6 for step in steps]
        np.testing.assert_allclose(f.gradient(x) * (upper - lower), rises, rtol=1e-4, atol=1e-5 * size)
        assert f.evaluate(x)[0] == pytest.approx(f.value(x), rel=1e-9, abs=1e-12 * size)


@every
def test_boundary_gives_no_nan_and_changes_no_input(f, lower, upper, rng):
    for x in anywhere(rng, lower, upper, 20):
        before = x.copy()
        value, gradient = f.evaluate(x)
        assert not np.isnan([value, *gradient]).any()
        np.testing.assert_array_equal(x, before)
        if f.properties(lower, upper).bounded_gradients:
            assert np.isfinite(gradient[lower < upper]).all()


@every
def test_claimed_properties_hold(f, lower, upper, rng):
    known = f.properties(lower, upper)
    values, size = size_of(f, anywhere(rng, lower, upper, 60))
    slack, width = 1e-6 * size, upper - lower
    assert values.min() >= known.floor - 1e-10 * size
    for a, b in zip(inside(rng, lower, upper, 25), inside(rng, lower, upper, 25), strict=True):
        low, high = np.minimum(a, b), np.maximum(a, b)
        at_a, at_b, at_low, at_high = (f.gradient(x) for x in (a, b, low, high))
        rise = f.value(high) - f.value(low)
        if known.monotone:
            assert (at_a * width >= -slack).all()
            assert ((at_b - (1 - known.curvature) * at_a) * width >= -slack).all()
        if known.concave:
            assert f.value(b) <= f.value(a) + at_a @ (b - a) + slack
        if known.dr_submodular:
            assert ((at_low - at_high) * width >= -slack).all()
        if known.up_concave:
            assert (
                known.gamma * at_high @ (high - low) - slack
                <= rise
                <= at_low @ (high - low) / known.gamma + slack
            )
        if known.multilinear:
            moved = np.append(b[:1], a[1:])
            assert f.value(moved) == pytest.approx(f.value(a) + at_a @ (moved - a), abs=slack)


def assert_planes_above(majorant, f, points, lower, upper, rng):
    values, size = size_of(f, points)
    for _ in range(3):
        for x in [*inside(rng, lower, upper, 3), *points[rng.integers(len(points), size=3)]]:
            offset, slope = majorant.plane(x)
            if np.isfinite([offset, *slope]).all():
                assert (offset + points @ slope >= values - 1e-9 * size).all()
        majorant = majorant.sharpened(inside(rng, lower, upper, 1)[0]) or majorant


@every
def test_majorants_lie_above(f, lower, upper, rng):
    if majorant := f.majorant(lower, upper):
        assert_planes_above(majorant, f, anywhere(rng, lower, upper, 150), lower, upper, rng)
    points = whole_points(lower, upper)
    if len(points) > 1:
        total = np.sort(points.sum(axis=1))[len(points) // 2]
        K = domains.Budget(f.dim, total, exact=True, lower=lower, upper=upper)
        if majorant := f.whole_number_majorant(K):
            assert_planes_above(majorant, f, points[points.sum(axis=1) == total], lower, upper, rng)


@every
def test_tracker_follows_the_value(f, lower, upper, rng):
    points = whole_points(lower, upper)
    tracker = f.tracker(points[-1].copy()) if len(points) else None
    size = size_of(f, points[:50])[1]
    for _ in range(25 if tracker else 0):
        index, step = int(rng.integers(f.dim)), int(rng.choice([-1, 1]))
        if lower[index] <= tracker.x[index] + step <= upper[index]:
            before, gain = tracker.value, tracker.gains(step)[index]
            tracker.move(index, step)
            truth = f.value(tracker.x)
            if np.isfinite([before, truth]).all():
                assert [tracker.value, before + gain] == pytest.approx([truth, truth], abs=1e-7 * size)


@every
def test_no_bound_is_below_a_feasible_value(f, lower, upper, rng):
    for K in sets_on(rng, lower, upper):
        result = drmax.maximize(f, K)
        rivals = [K.project(y) for y in anywhere(rng, lower, upper, 60)]
        rivals += [K.maximize_linear(g) for g in rng.standard_normal((10, f.dim))]
        values, size = size_of(f, rivals)
        assert K.contains(result.x)
        if result.confidence < 1:
            continue
        assert result.value == pytest.approx(f.value(result.x), rel=1e-9, abs=1e-12 * size)
        assert result.upper_bound >= values.max() - 1e-9 * size
        if result.guarantee:
            assert result.value >= result.guarantee.ratio * values.max() - 1e-9 * size
        if f.properties(lower, upper).concave and np.isfinite(values.max()):
            assert result.status == "optimal"


@every
def test_whole_number_bound_is_true(f, lower, upper):
    points = whole_points(lower, upper)
    if len(points):
        K = domains.Budget(
            f.dim, np.median(points.sum(axis=1)), lower=lower, upper=np.maximum(points[-1], lower)
        )
        values, size = size_of(f, [x for x in points if K.contains(x)])
        result = drmax.maximize(f, K, integer=True)
        assert K.contains(result.x)
        np.testing.assert_array_equal(result.x, result.x.round())
        assert result.confidence < 1 or result.upper_bound >= values.max() - 1e-9 * size
