import itertools
import math

import numpy as np
import pytest

from drmax import InputError, Properties, domains
from drmax.online import OGA, InformedAscent, Setting, TrackingAscent, default_learner, paper_learner

FEEDBACKS = ["gradient", "semi-bandit", "exact-value", "value", "bandit"]
BUDGET, EXACT, BOX = domains.Budget(4, 1), domains.Budget(4, 1, exact=True), domains.Box(4)
DR = {"dr_submodular": True, "floor": 0}
UP_CONCAVE = {"up_concave": True, "floor": 0}


def default(domain, feedback, queries="set", regret="static", mu=0.0, **known):
    return default_learner(
        domain.region, Setting(feedback, Properties(**known), regret, queries=queries, mu=mu)
    )


@pytest.mark.parametrize("domain", [BUDGET, EXACT, BOX])
@pytest.mark.parametrize(
    "known",
    [
        DR,
        UP_CONCAVE,
        {"monotone": True, **DR},
        {"monotone": True, "curvature": 0.3, **DR},
        {"monotone": True, "gamma": 0.4, "curvature": 0.2, **UP_CONCAVE},
    ],
)
def test_no_guarantee_is_weaker_than_the_papers(domain, known):
    for feedback, regret, queries in itertools.product(
        FEEDBACKS, ["static", "adaptive", "dynamic"], ["set", "box"]
    ):
        setting = Setting(feedback, Properties(**known), regret, horizon=100, queries=queries)
        learner = default_learner(domain.region, setting)
        assert (learner.feedback, learner.guarantee.regret) == (feedback, regret)
        assert learner.stays_in_set or (queries == "box" and feedback not in ("semi-bandit", "bandit"))
        try:
            paper = paper_learner(domain.region, setting).guarantee
        except InputError:
            assert regret == "dynamic"
            continue
        assert (learner.guarantee.ratio, -learner.guarantee.exponent) >= (
            paper.ratio,
            -paper.exponent - 1e-12,
        )


@pytest.mark.parametrize(
    ("domain", "feedback", "queries", "known", "ratio", "exponent"),
    [
        (BUDGET, "gradient", "set", DR, 1 / math.e, 1 / 2),
        (BUDGET, "gradient", "box", DR, 0.48, 1 / 2),
        (BUDGET, "gradient", "box", UP_CONCAVE, 1 / math.e, 1 / 2),
        (BUDGET, "semi-bandit", "box", DR, 1 / math.e, 2 / 3),
        (BUDGET, "bandit", "box", DR, 1 / math.e, 4 / 5),
        (BOX, "value", "set", DR, 1 / 2, 3 / 4),
        (EXACT, "exact-value", "box", DR, 3 / 16, 1 / 2),
        (BUDGET, "gradient", "box", {"monotone": True, "curvature": 0.5, **DR}, 1 - 0.5 / math.e, 1 / 2),
        (BUDGET, "gradient", "box", {"monotone": True, "curvature": 0.5, **UP_CONCAVE}, 2 / 3, 1 / 2),
        (BUDGET, "bandit", "box", {"monotone": True, "curvature": 0.5, **DR}, 2 / 3, 3 / 4),
        (BUDGET, "bandit", "set", {"monotone": True, **DR}, 1 - 1 / math.e, 4 / 5),
        (EXACT, "bandit", "set", {"monotone": True, **DR}, 1 / 2, 3 / 4),
        (EXACT, "semi-bandit", "set", {"monotone": True, "mu": 1.0, **DR}, 1 / 2, 0),
        (BUDGET, "semi-bandit", "set", {"concave": True}, 1, 1 / 2),
    ],
)
def test_the_best_ratio_on_offer_is_taken(domain, feedback, queries, known, ratio, exponent):
    guarantee = default(domain, feedback, queries, **known).guarantee
    assert (guarantee.ratio, guarantee.exponent) == pytest.approx((ratio, exponent))


@pytest.mark.parametrize("feedback", FEEDBACKS)
@pytest.mark.parametrize("monotone", [True, False])
@pytest.mark.parametrize(
    "domain",
    [
        domains.Box(2, lower=1),
        domains.Box(1),
        domains.Budget(2, 2, exact=True),
        domains.Polytope([[1, 1, 0], [0, 1, 1]], [1, 0]),
        domains.Oracle(
            2, separate=lambda y: np.ones(2) if y.sum() > 1 else None, center=[0.25, 0.25], radius=0.2
        ),
    ],
    ids=["no coordinates", "one coordinate", "one point", "flat", "separation only"],
)
def test_awkward_sets_and_constant_rewards(domain, monotone, feedback):
    region = domain.region
    learner = default(domain, feedback, "box", monotone=monotone, **DR)
    for step in range(60):
        action, queries, ticket = learner.ask()
        assert region.contains(action)
        assert len(queries) == (2 if feedback == "exact-value" else 1)
        assert ((queries >= 0) & (queries <= 1)).all()
        if feedback in ("gradient", "semi-bandit"):
            learner.tell(ticket, (step > 30) / (1 + queries))
        else:
            learner.tell(ticket, 5 + (step > 30) * np.log1p(queries).sum(axis=1))
    assert region.contains(learner.recommend())


def test_past_gradients_lead_to_the_best_point(rng):
    peak, learner = np.array([0.2, 0.9, 1.3, 0.5]), InformedAscent(BOX)
    for z in rng.random((10, 4)):
        learner.observe(z, 7 * (peak - z))
    assert learner.recommend() == pytest.approx([0.2, 0.9, 1, 0.5])


def test_tracking_follows_a_moving_peak_better_than_oga(rng):
    """The slope across the budget, which no move can use, keeps OGA's steps small."""

    def squared_lag(learner):
        total = 0.0
        for step in range(3000):
            peak = 0.25 + 0.2 * np.sin(step / 10 + np.arange(4) * np.pi / 2)
            x, _, ticket = learner.ask()
            learner.tell(ticket, (1 + peak - x + 0.02 * rng.normal(size=4))[None])
            total += np.sum((x - peak) ** 2)
        return total

    assert squared_lag(TrackingAscent(EXACT)) < squared_lag(OGA(EXACT)) / 5
