import itertools
import math

import numpy as np
import pytest

import drmax
from drmax import InputError, domains, objectives
from drmax.baselines import METHODS, Expectation

DIM = 3
GRID = np.array(list(itertools.product(np.linspace(0, 1, 11), repeat=DIM)))
BOX, BUDGET, EXACT = domains.Box(DIM), domains.Budget(DIM, 1.2), domains.Budget(DIM, 1.2, exact=True)
E1 = 1 - 1 / math.e


def quadratic(rng, monotone):
    """A DR-submodular quadratic that is 0 at 0 and non-negative on the cube."""
    H = -rng.random((DIM, DIM)) * rng.random(DIM)
    H += H.T
    return objectives.Quadratic(H, -H.sum(axis=1) * (1.0 if monotone else 0.5))


def seen_through(f, feedback, rng, monotone):
    """f as the user's own function, and the list of points at which it was asked about."""
    asked, sd = [], 0.05 * (feedback in ("gradient", "value"))

    def value(x):
        asked.append(x)
        return f.value(x) + rng.normal(0, sd)

    gradient = None if feedback.endswith("value") else lambda x: f.gradient(x) + rng.normal(0, sd, DIM)
    declared = {"monotone": monotone, "dr_submodular": True, "nonnegative": True}
    return objectives.Function(value, gradient, dim=DIM, noisy=sd > 0, **declared), asked


CASES = [
    *(
        ("frank-wolfe", feedback, True, BUDGET, E1)
        for feedback in ("exact", "gradient", "exact-value", "value")
    ),
    ("frank-wolfe", "gradient", False, BUDGET, 1 / math.e),
    ("frank-wolfe", "exact-value", True, EXACT, 1 / 2),
    ("frank-wolfe", "value", False, EXACT, 0.6 / 4),
    *(("gradient-ascent", feedback, True, EXACT, 1 / 2) for feedback in ("exact", "gradient", "exact-value")),
    ("boosted-ascent", "gradient", True, BUDGET, E1),
    ("boosted-ascent", "exact", False, EXACT, 0.6 / 4),
    *(
        (method, feedback, True, BUDGET, E1)
        for method in ("continuous-greedy", "continuous-greedy++")
        for feedback in ("exact", "gradient")
    ),
    ("double-greedy", "exact-value", False, BOX, 1 / 2),
]


@pytest.mark.parametrize(("method", "feedback", "monotone", "domain", "ratio"), CASES)
def test_each_reaches_its_ratio_within_its_queries(method, feedback, monotone, domain, ratio, rng):
    f = quadratic(rng, monotone)
    best = max(map(f.value, filter(domain.contains, GRID)))
    function, asked = seen_through(f, feedback, rng, monotone)
    result = drmax.maximize(function, domain, method=method, max_queries=600)
    assert domain.contains(result.x)
    assert result.guarantee.ratio == pytest.approx(ratio)
    assert f.value(result.x) >= ratio * best
    assert len(asked) <= 600


@pytest.mark.parametrize("method", METHODS)
def test_nothing_is_promised_for_an_undeclared_function(method):
    f = objectives.Function(np.sum, np.ones_like, dim=DIM)
    assert drmax.maximize(f, BOX, method=method, max_queries=50).guarantee is None


@pytest.mark.parametrize("method", METHODS)
def test_a_run_cut_short_gives_a_true_value_and_no_promise(method, rng):
    f = quadratic(rng, True)
    result = drmax.maximize(f, BOX, method=method, time_limit=0)
    assert result.value == pytest.approx(f.value(result.x))
    assert result.guarantee is None


@pytest.mark.parametrize("method", ["frank-wolfe", "continuous-greedy"])
def test_an_infinite_slope_on_the_boundary(method):
    f = objectives.ResponseCurves("power", scale=[2, 1], half=1, shape=0.5)
    result = drmax.maximize(f, domains.Budget(2, 1), method=method)
    assert result.x == pytest.approx([0.8, 0.2], abs=0.02)
    assert result.guarantee is None


@pytest.mark.parametrize(
    ("feedback", "exponent"), [("exact", 1), ("gradient", 3), ("exact-value", 3), ("value", 5)]
)
def test_frank_wolfe_has_the_published_complexities(feedback, exponent, rng):
    function, _ = seen_through(quadratic(rng, True), feedback, rng, True)
    assert (
        drmax.maximize(function, BUDGET, method="frank-wolfe", max_queries=50).guarantee.exponent == exponent
    )


def test_double_greedy_solves_a_separable_function():
    f = objectives.Quadratic(-2 * np.eye(3), [0.6, 3, -1], constant=2)
    assert drmax.maximize(f, BOX, method="double-greedy").x == pytest.approx([0.3, 1, 0], abs=1e-6)


def test_double_greedy_cuts_half_of_the_best_cut(rng):
    for _ in range(10):
        f = objectives.Cut(rng.random((6, 6)) ** 4)
        best = max(map(f.value, itertools.product([0, 1], repeat=6)))
        result = drmax.maximize(f, domains.Box(6), method="double-greedy", max_queries=25)
        assert result.value >= result.guarantee.ratio * best == best / 2


def test_samples_are_matched_by_name():
    f = Expectation(lambda rng: objectives.Linear({"b": 1, "a": 0}), dim=2, names=["a", "b"])
    assert f.gradient([0, 0]).tolist() == [0, 1]


def test_shared_samples_give_the_faster_rate(rng):
    parts = [quadratic(rng, True) for _ in range(4)]
    mean = objectives.Sum(parts, 1 / 4)
    f = Expectation(
        lambda rng: parts[rng.integers(4)], dim=DIM, monotone=True, dr_submodular=True, nonnegative=True
    )
    result, again = (
        drmax.maximize(f, BUDGET, method="continuous-greedy++", max_queries=900) for _ in range(2)
    )
    assert result.guarantee.exponent == 2
    assert mean.value(result.x) >= 0.95 * max(map(mean.value, filter(BUDGET.contains, GRID)))
    assert np.array_equal(result.x, again.x)


@pytest.mark.parametrize(
    ("method", "feedback", "domain", "queries", "message"),
    [
        ("double-greedy", "exact", BUDGET, None, "needs a box"),
        ("double-greedy", "value", BOX, None, "exact values"),
        ("double-greedy", "exact", BOX, 10, "at least 25"),
        ("continuous-greedy", "exact", EXACT, None, "lower corner"),
        ("continuous-greedy++", "exact-value", BOX, None, "needs gradients"),
        ("frank-wolfe", "exact", BOX, 2, "at least"),
    ],
)
def test_what_a_baseline_lacks_is_refused(method, feedback, domain, queries, message, rng):
    function, _ = seen_through(quadratic(rng, True), feedback, rng, True)
    with pytest.raises(InputError, match=message):
        drmax.maximize(function, domain, method=method, max_queries=queries)
