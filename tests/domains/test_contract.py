"""What every domain promises, checked against linprog and daqp."""

import pickle
from functools import cache

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import linprog

from drmax import InputError, domains
from drmax.domains.description import rebuild
from tests.domains.examples import EXAMPLES


@cache
def built(name):
    return EXAMPLES[name][0]()


def having(capability):
    lacking = {"projection": "oracle, separation", "rows": "oracle"}.get(capability, "nothing")
    return pytest.mark.parametrize("name", [name for name in EXAMPLES if not name.startswith(lacking)])


def directions(dim, rng):
    yield from (np.zeros(dim), np.ones(dim), -np.ones(dim), -rng.random(dim), rng.random(dim))
    yield from rng.integers(-1, 3, (2, dim)).astype(float)
    yield from rng.normal(size=(3, dim))


@cache
def corners(name):
    K, written = built(name)
    return np.array([K.to_unit(written.best(g)) for g in directions(K.dim, np.random.default_rng(2))])


def test_every_exported_domain_has_examples():
    exported = {getattr(domains, name) for name in domains.__all__} - {domains.Domain, domains.Region}
    assert exported == {type(built(name)[0]) for name in EXAMPLES}


@having("projection")
def test_linear_oracle_and_support_agree_with_linprog(name, rng):
    K, written = built(name)
    for g in directions(K.dim, rng):
        best = g @ written.best(g)
        for size in (1.0, 1e-9, 1e9):
            x = K.maximize_linear(size * g)
            assert written.breach(x) <= 1e-9
            assert g @ x == pytest.approx(best, abs=1e-7)
            bound = K.region.support(K.gradient_to_unit(size * g)) / size + g @ K.lower
            assert best - 1e-12 <= bound <= best + 1e-7


@having("projection")
def test_projection_agrees_with_daqp(name, rng):
    K, written = built(name)
    for g in directions(K.dim, rng):
        for y in (0.4 * g, 3 * g, 500 * g):
            x = K.project(y)
            assert K.contains(x)
            assert x == pytest.approx(written.nearest(y), abs=1e-7)


@having("projection")
def test_warm_scaled_projection_is_the_same_point(name, rng):
    K, written = built(name)
    region, warm = K.region, K.region.new_warm()
    for g in directions(region.dim, rng):
        scale, weights, y = rng.uniform(0.2, 5, region.dim), np.ones(K.dim), K.lower.copy()
        weights[K.free], y[K.free] = 1 / (scale * K.width**2), y[K.free] + g * K.width
        before = warm.copy()
        z = region.project(g, warm, scale)
        assert K.from_unit(z) == pytest.approx(written.nearest(y, weights), abs=1e-7)
        assert np.array_equal(z, region.project(g, before, scale))


@having("rows")
def test_steps_of_any_length_are_feasible_and_long_ones_optimal(name, rng):
    K, written = built(name)
    region, warm = K.region, K.region.new_warm()
    z = region.anchor
    for g in directions(region.dim, rng):
        for length in (1e-9, 1e12, 0.1, 1e7, 1e60):
            z = region.step(z, g, length, warm)
            assert written.breach(K.from_unit(z)) <= 1e-11
            bound = region.support_after(g, length, warm)
            assert bound >= region.support(g) - 1e-10
            if length > 1e6:
                assert g @ z == pytest.approx(region.support(g), abs=1e-5)


@having("rows")
def test_step_each_is_a_step_for_each(name, rng):
    region = built(name)[0].region
    points, g, lengths = corners(name)[:3].copy(), rng.normal(size=region.dim), np.array([0.1, 1.0, 10.0])
    expected = [region.project(point + length * g) for point, length in zip(points, lengths, strict=True)]
    region.step_each(points, g, lengths, np.tile(region.new_warm(), (3, 1)))
    assert points == pytest.approx(np.array(expected), abs=1e-10)


@having("projection")
def test_infinite_slopes_give_points_of_the_set_and_true_bounds(name, rng):
    K, written = built(name)
    for steep in (np.inf, -np.inf):
        g = rng.normal(size=K.dim)
        g[0] = steep
        x = K.maximize_linear(g)
        assert written.breach(x) <= 1e-9
        assert x[0] == pytest.approx(written.best(np.eye(K.dim)[0] * np.sign(steep))[0], abs=1e-4)
        slopes, z = K.gradient_to_unit(g), K.to_unit(x)
        assert K.region.support(slopes) >= slopes[z > 1e-9] @ z[z > 1e-9] - 1e-9


@having("separation")
def test_membership_and_separation(name, rng):
    K, written = built(name)
    region, points = K.region, corners(name)
    assert region.separate(points.mean(0)) is None
    assert all(region.contains(z) and K.contains(K.from_unit(z)) for z in points)
    for y in rng.uniform(-0.1, 1.1, (12, region.dim)):
        x = K.lower.copy()
        x[K.free] += y * K.width
        inside = written.breach(x) == 0
        normal = region.separate(y)
        assert (normal is None) == region.contains(y) == K.contains(x) == (not K.violations(x)) == inside
        if not inside:
            g = np.zeros(K.dim)
            g[K.free] = normal / K.width / np.abs(normal).max()
            assert g @ x > g @ written.best(g)


@having("geometry")
def test_hull_ball_and_diameter(name, rng):
    K, written = built(name)
    region, points = K.region, corners(name)
    center, radius = region.ball
    projector = np.array([region.along_hull(axis) for axis in np.eye(region.dim)]).reshape(
        region.dim, region.dim
    )
    assert region.hull_dim == EXAMPLES[name][1] == round(np.trace(projector))
    assert projector @ projector.T == pytest.approx(projector, abs=1e-9)
    assert (points - center) @ projector == pytest.approx(points - center, abs=1e-8)
    assert (radius > 0) == (region.hull_dim > 0)
    normals = np.vstack([K.gradient_to_unit(written.A), np.eye(region.dim)]) @ projector
    for normal in [*normals, *-normals, np.zeros(region.dim)]:
        z = center + radius * normal / max(np.linalg.norm(normal), 1e-6)
        assert (np.abs(z - 0.5) <= 0.5 + 1e-9).all()
        assert written.breach(K.from_unit(z)) <= 1e-8
    widest = np.linalg.norm(points[:, None] - points, axis=2).max()
    assert widest - 1e-9 <= region.diameter <= np.sqrt(region.dim) + 1e-12


def unit_sides(K, written):
    """The set as S z ≤ b, bounds included."""
    A, paid, eye = K.gradient_to_unit(written.A), written.A @ K.lower, np.eye(K.region.dim)
    limits = np.r_[written.most - paid, paid - written.least, eye.sum(0), 0 * eye.sum(0)]
    return np.vstack([A, -A, eye, -eye])[limits < np.inf], limits[limits < np.inf]


@having("rows")
def test_the_ball_is_the_largest_and_the_anchor_the_lowest(name):
    K, written = built(name)
    region = K.region
    S, b = unit_sides(K, written)
    last = np.eye(region.dim + 1)[-1]
    if region.hull_dim:
        flat = [row for row, limit in zip(S, b, strict=True) if linprog(row, S, b).fun > limit - 1e-9]
        reach = np.linalg.norm(S @ null_space(np.array([*flat, 0 * S[0]])), axis=1)
        assert region.ball.radius == pytest.approx(-linprog(-last, np.c_[S, reach], b).fun, rel=1e-6)
    below = np.c_[np.eye(region.dim), -np.ones(region.dim)]
    lowest = linprog(last, np.vstack([np.c_[S, 0 * b], below]), np.r_[b, np.zeros(region.dim)]).fun
    assert region.anchor.max(initial=0) == pytest.approx(lowest, abs=1e-8)


@having("geometry")
def test_anchor_origin_and_down_closure(name, rng):
    K, written = built(name)
    region = K.region
    assert written.breach(K.from_unit(region.anchor)) <= 1e-9
    assert region.contains_origin == (written.breach(K.lower) <= 1e-12)
    if region.down_closed:
        lowered = corners(name) * (rng.random(corners(name).shape) < 0.5)
        assert max(map(written.breach, K.from_unit(lowered))) <= 1e-9
        diagonal = np.full(region.dim, region.diagonal_reach)
        assert region.contains(diagonal)
        assert not region.dim or not region.contains(diagonal + 1e-5)


@having("rows")
def test_prices_are_multipliers_of_the_linear_program(name, rng):
    K, written = built(name)
    g = rng.random(K.dim) + 0.1
    prices = K.prices(g)
    assert len(prices) == len(K.labels)
    if K.total is not None and written.least[0] == -np.inf:
        more = written._replace(most=written.most + 1e-4 * np.eye(len(written.most))[0])
        assert prices[0] == pytest.approx(g @ (more.best(g) - written.best(g)) / 1e-4, abs=1e-5)
    for k in np.flatnonzero(written.least[: len(prices)] == -np.inf):
        step = 1e-4 * np.eye(len(written.most))[k]
        gain = g @ (written._replace(most=written.most + step).best(g) - written.best(g)) / 1e-4
        assert gain - 1e-5 <= prices[k]
        assert prices[k] == 0 or written.A[k] @ K.maximize_linear(g) == pytest.approx(written.most[k])


@having("rows")
def test_rows_describe_the_same_set(name, rng):
    K, written = built(name)
    for x in (*rng.uniform(K.lower, K.upper, (10, K.dim)), *K.from_unit(corners(name))):
        for (matrix, least, most), point in ((K.constraints, x), (K.region.rows, K.to_unit(x))):
            assert len(most) == len(K.labels)
            used = matrix @ point
            assert ((least - 1e-9 <= used) & (used <= most + 1e-9)).all() == (written.breach(x) <= 1e-9)


@having("rows")
def test_copies_and_the_tightened_set_behave_the_same(name, rng):
    K = built(name)[0]
    y = rng.normal(size=K.dim)
    K.maximize_linear(y)
    tight = K.tightened()
    assert (tight.upper <= K.upper).all()
    assert tight.project(y) == pytest.approx(K.project(y), abs=1e-9)
    for original in (K, tight):
        for twin in (rebuild(original.describe()), pickle.loads(pickle.dumps(original))):
            assert repr(twin) == repr(original)
            assert np.array_equal(twin.upper, original.upper)
            assert np.array_equal(twin.project(y), original.project(y))
            assert np.array_equal(twin.maximize_linear(np.sign(y)), original.maximize_linear(np.sign(y)))


@having("maps")
def test_the_map_from_the_cube_is_exact_at_the_bounds_and_input_is_checked(name):
    K = built(name)[0]
    ends = K.from_unit(np.array([[0.0], [-1e-3], [1.0], [1.1]]) * np.ones(K.region.dim))
    assert np.array_equal(ends, [K.lower, K.lower, K.upper, K.upper])
    for method in (K.contains, K.project, K.maximize_linear):
        for bad in (np.zeros(K.dim + 1), np.full(K.dim, np.nan), "text"):
            with pytest.raises(InputError):
                method(bad)
