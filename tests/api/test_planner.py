import math

import numpy as np
import pytest

import drmax
from drmax import InputError, domains, objectives
from drmax.baselines import ONLINE_METHODS
from tests.api.compositions import COMPOSITIONS, WEIGHTS, Composition

BUDGET = domains.Budget(3, total=6, upper=[2, 4, 5], names=["tv", "radio", "web"])


@pytest.mark.parametrize("paper", [c for c in COMPOSITIONS if c.method == "paper"], ids=str)
def test_the_default_never_promises_less_than_the_paper(paper):
    theirs, ours = paper.learner().guarantee, paper._replace(method="auto").learner().guarantee
    assert ours.regret == theirs.regret == paper.regret
    assert (round(ours.ratio, 12), -round(ours.exponent, 12)) >= (
        round(theirs.ratio, 12),
        -round(theirs.exponent, 12),
    )


def test_gamma_and_curvature_reach_the_guarantee():
    weak = drmax.learner(BUDGET, monotone=True, gamma=0.5, method="paper", horizon=100)
    assert weak.guarantee.ratio == pytest.approx(1 - math.exp(-0.5))
    exact = domains.Budget(3, total=1, exact=True)
    curved = drmax.learner(exact, monotone=True, curvature=0.25, method="paper", horizon=100)
    assert curved.guarantee.ratio == pytest.approx(0.8)
    assert "OMBQ[L1](SO-OGA)" in repr(curved)


@pytest.mark.parametrize("options", [{"dr": False, "queries": "box"}, {"dr": True, "queries": "set"}])
def test_wider_linearizations_need_both_dr_and_leave_to_query_the_box(options):
    assert drmax.learner(BUDGET, **options).guarantee.ratio == pytest.approx(1 / math.e)
    assert drmax.learner(BUDGET, queries="box").guarantee.ratio >= 4 / 9


def test_bounds_and_mu_are_mapped_safely_to_the_cube():
    _, setting = drmax.learner(BUDGET, monotone=True, gradient_bound=3, value_bound=7, mu=0.5).recipe
    assert (setting.gradient_bound, setting.value_bound, setting.mu) == (3 * 5, 7, 0.5 * 2**2)


@pytest.mark.parametrize("method", ["auto", "paper"])
@pytest.mark.parametrize(
    ("f", "promised"),
    [
        (objectives.ResponseCurves("log", [3, 2, 1], 1), True),
        (objectives.ResponseCurves("hill", [3, 2, 1], 1, shape=3), False),
        (objectives.ResponseCurves("power", [3, 2, 1], 1, shape=0.5), False),
        (objectives.Quadratic(-np.ones((3, 3)), np.ones(3)), False),
    ],
    ids=["concave", "s-shaped", "infinite slope", "negative"],
)
def test_a_model_gets_a_guarantee_only_if_its_properties_support_one(f, promised, method):
    known = f.properties(BUDGET.lower, BUDGET.upper)
    learner = drmax.learner(BUDGET, "bandit", properties=known, method=method, horizon=100)
    assert (learner.guarantee is not None) == promised
    assert BUDGET.contains(learner.ask().action)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"feedback": "bandits"}, "did you mean 'bandit'"),
        ({"feedback": None}, "unknown feedback"),
        ({"regret": "offline"}, "unknown regret"),
        ({"method": "papre"}, "did you mean 'paper'"),
        ({"method": "paper"}, "needs a horizon"),
        ({"queries": "anywhere"}, "unknown queries"),
        ({"monotone": "no"}, "True or False"),
        ({"dr": None}, "True or False"),
        ({"monotone": True, "gamma": 0}, "above 0"),
        ({"monotone": True, "gamma": 1.5}, "at most 1"),
        ({"monotone": True, "curvature": -1}, "at least 0"),
        ({"gamma": 0.5}, "monotone rewards only"),
        ({"horizon": 0}, "at least 1"),
        ({"horizon": 2.5}, "whole number"),
        ({"seed": -1}, "at least 0"),
        ({"gradient_bound": 0}, "above 0"),
        ({"value_bound": math.nan}, "NaN"),
        ({"mu": -1}, "at least 0"),
        ({"theta": 0.25}, "Meta-Frank-Wolfe"),
        ({"properties": drmax.Properties(), "monotone": True}, "not both"),
        ({"properties": {"monotone": True}}, "must be a drmax.Properties"),
        ({"current": [1, 2]}, "3 values"),
        ({"current": {"tv": 1, "radio": 1, "wb": 1}}, "did you mean 'web'"),
        ({"history": [1, 2]}, "pairs"),
        ({"history": [([1, 1, 1], 2.0)]}, "pair 1: .* gradient"),
        ({"feedback": "bandit", "history": [([1, 1, 1], 2), ([1, 9, 1], 2)]}, "pair 2: 'radio' is 9"),
        ({"feedback": "bandit", "history": [([1, 1, 1], math.nan)]}, "NaN"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        drmax.learner(BUDGET, **options)


@pytest.mark.parametrize("feedback", ["gradient", "bandit"])
def test_the_current_plan_is_the_first_recommendation(feedback):
    learner = drmax.learner(BUDGET, feedback, monotone=True, current={"web": 3, "tv": 1, "radio": 2})
    np.testing.assert_allclose(learner.recommend(), [1, 2, 3])
    beyond = drmax.learner(BUDGET, feedback, monotone=True, current=[2, 3, 4])
    np.testing.assert_allclose(beyond.recommend(), [1, 2, 3])


@pytest.mark.parametrize("feedback", ["semi-bandit", "bandit"])
def test_past_observations_give_a_head_start(feedback, rng):
    composition = Composition("auto", feedback, "monotone-origin")
    plans = [composition.domain().project(y) for y in 1.5 * rng.random((60, 4))]
    seen = [np.log1p(x) @ WEIGHTS if feedback == "bandit" else WEIGHTS / (1 + x) for x in plans]
    taught = composition.learner(history=zip(plans, seen, strict=True))
    assert np.log1p(taught.recommend()) @ WEIGHTS > np.mean(np.log1p(plans) @ WEIGHTS)


def test_a_history_that_would_be_ignored_is_refused():
    with pytest.raises(InputError, match="cannot learn from this history"):
        drmax.learner(BUDGET, method="frank-wolfe", horizon=100, history=[([1, 1, 1], [1, 2, 3])])


def test_misspelt_baselines_are_suggested():
    for method in ONLINE_METHODS:
        with pytest.raises(InputError, match=f"did you mean '{method}'"):
            drmax.learner(BUDGET, method=f"{method}_")
