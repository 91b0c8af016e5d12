"""`maximize` from noisy answers, and by the paper's method."""

import itertools
import math

import numpy as np
import pytest

import drmax
from drmax import domains
from drmax.objectives import Cut, Function, ResponseCurves

SCALE = np.array([3.0, 2.0, 1.0])
BUDGET = domains.Budget(3, total=3, upper=None)
OPTIMUM = 3 * math.log(3) + 2 * math.log(2)
DECLARED = {"monotone": True, "dr_submodular": True, "nonnegative": True}


def truth(x):
    return SCALE @ np.log1p(x)


def noisy(feedback, seed=0, sd=0.05, asked=None, **declared):
    rng = np.random.default_rng(seed)

    def value(x):
        if asked is not None:
            asked.append(x)
        return truth(x) + sd * rng.standard_normal()

    def gradient(x):
        return SCALE / (1 + x) + 10 * sd * rng.standard_normal(3)

    return Function(value, gradient if feedback == "gradient" else None, dim=3, noisy=True, **declared)


@pytest.mark.parametrize(("feedback", "share"), [("gradient", 0.999), ("value", 0.99)])
def test_the_answer_is_good_and_says_that_it_is_an_estimate(feedback, share):
    result = drmax.maximize(noisy(feedback, **DECLARED), BUDGET, max_queries=2000)
    assert BUDGET.contains(result.x)
    assert truth(result.x) >= share * OPTIMUM
    assert (result.upper_bound, result.certified_ratio, result.status) == (math.inf, None, "query limit")
    assert result.interval[0] < result.value < result.interval[1]
    assert "mean of 100 fresh answers" in str(result)
    assert result.guarantee.ratio >= 1 - 1 / math.e - 1e-12
    assert result.guarantee.regret == "offline"


@pytest.mark.parametrize("method", ["auto", "paper", "frank-wolfe"])
@pytest.mark.parametrize("feedback", ["gradient", "value"])
def test_the_budget_is_never_exceeded(feedback, method):
    for budget in (10, 57, 200) if method == "frank-wolfe" else (1, 2, 3, 10, 57, 200):
        asked = []
        f = noisy(feedback, asked=asked, **DECLARED)
        result = drmax.maximize(f, BUDGET, method=method, max_queries=budget, current=[1, 1, 1])
        assert 0 < len(asked) <= budget
        assert BUDGET.contains(result.x)
        assert (result.guarantee is None) == (budget < 3)


def test_the_interval_holds_the_true_value_as_often_as_it_claims():
    results = [
        drmax.maximize(noisy("gradient", seed), BUDGET, max_queries=60, seed=seed) for seed in range(150)
    ]
    hits = sum(result.interval[0] <= truth(result.x) <= result.interval[1] for result in results)
    assert 134 <= hits <= 149


def test_nothing_is_promised_of_an_undeclared_function():
    result = drmax.maximize(noisy("gradient"), BUDGET, max_queries=500)
    assert result.guarantee is None
    assert truth(result.x) >= 0.99 * OPTIMUM


def test_gradients_alone_give_a_plan_and_no_value():
    f = Function(None, lambda x: SCALE / (1 + x), dim=3, noisy=True)
    result = drmax.maximize(f, BUDGET, max_queries=500)
    np.testing.assert_allclose(result.x, [2, 1, 0], atol=0.02)
    assert math.isnan(result.value)
    assert result.interval is None


def test_an_infinite_slope_is_survived_but_voids_the_guarantee():
    scale = np.array([2.0, 1.0])
    f = Function(
        lambda x: scale @ np.sqrt(x), lambda x: scale / (2 * np.sqrt(x)), dim=2, noisy=True, **DECLARED
    )
    result = drmax.maximize(f, domains.Budget(2, total=1), max_queries=1000)
    assert result.value == pytest.approx(math.sqrt(5), rel=2e-3)
    assert result.guarantee is None


@pytest.mark.parametrize("method", ["auto", "paper", "frank-wolfe"])
def test_a_run_that_is_cut_short_promises_nothing(method):
    result = drmax.maximize(noisy("value", **DECLARED), BUDGET, method=method, time_limit=0)
    assert (result.status, result.guarantee) == ("time limit", None)
    assert BUDGET.contains(result.x)


def test_ctrl_c_returns_what_was_learnt():
    asked = []

    def gradient(x):
        asked.append(x)
        if len(asked) == 300:
            raise KeyboardInterrupt
        return SCALE / (1 + x)

    result = drmax.maximize(Function(truth, gradient, dim=3, noisy=True, **DECLARED), BUDGET)
    assert (result.status, result.guarantee) == ("interrupted", None)
    assert result.value >= 0.99 * OPTIMUM
    assert len(asked) <= 302


@pytest.mark.parametrize("budget", [1, 2, 5, 50])
def test_with_exact_values_the_papers_method_never_loses_to_the_current_plan(budget):
    f = ResponseCurves("log", scale=SCALE, half=1)
    result = drmax.maximize(f, BUDGET, method="paper", max_queries=budget, current=[2, 1, 0])
    assert result.value == pytest.approx(OPTIMUM)


def test_a_set_that_only_separates_is_enough():
    def separate(x):
        return np.ones(3) if x.sum() > 3 else None

    K = domains.Oracle(3, separate=separate, upper=3, center=[0.6] * 3, radius=0.6)
    result = drmax.maximize(noisy("gradient", **DECLARED), K, max_queries=4000)
    assert result.x.sum() <= 3 + 1e-9
    assert truth(result.x) >= 0.95 * OPTIMUM


def test_noisy_values_lead_off_the_saddle_of_a_cut(rng):
    W = rng.random((12, 12)) * (rng.random((12, 12)) < 0.3)
    cut = Cut(W + W.T)
    optimum = max(cut.value(corner) for corner in itertools.product((0, 1), repeat=12))
    f = Function(lambda x: cut.value(x) + 0.01 * optimum * rng.standard_normal(), dim=12, noisy=True)
    result = drmax.maximize(f, domains.Box(12), max_queries=2000)
    assert cut.value(np.full(12, 0.5)) < 0.75 * optimum
    assert cut.value(result.x) > 0.9 * optimum
