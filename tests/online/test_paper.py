"""Every result of the paper, through `drmax.learner` and `drmax.maximize`."""

import math
from fractions import Fraction

import numpy as np
import pytest

import drmax
from drmax import InputError, domains
from drmax.objectives import Function
from drmax.online import Limits, guarantee_table
from tests.online.rewards import Quadratic, answers_of, play, sets_with_origin, sets_without_origin

GAMMA, CURVATURE = 0.8, 0.6
CLASSES = {
    "monotone-origin": ("L2", "1-exp(-gamma)"),
    "monotone-general": ("L1", "gamma^2/(1+c*gamma^2)"),
    "non-monotone": ("L3", "(1-h)/4"),
}
FREE_QUERIES = {
    "gradient": ("{}", "1/2"),
    "exact-value": ("FOTZO-2P({})", "1/2"),
    "value": ("FOTZO({})", "3/4"),
}
PLAYED_UNDER_L1 = {"semi-bandit": ("{}", "1/2"), "bandit": ("STB({})", "3/4")}
PLAYED_IN_BLOCKS = {"semi-bandit": ("SFTT({})", "2/3"), "bandit": ("SFTT(FOTZO({}))", "4/5")}


def results():
    for name, (linearization, ratio) in CLASSES.items():
        for regret in ("static", "adaptive", "dynamic"):
            core = f"OMBQ[{linearization}]({'Ader' if regret == 'dynamic' else 'SO-OGA'})"
            played = (
                PLAYED_UNDER_L1 if linearization == "L1" else {} if regret == "dynamic" else PLAYED_IN_BLOCKS
            )
            for feedback, (form, exponent) in (FREE_QUERIES | played).items():
                yield name, feedback, regret, ratio, Fraction(exponent), form.format(core)
        for feedback, (form, _) in FREE_QUERIES.items():
            core = form.format(f"OMBQ[{linearization}](SO-OGA)")
            yield name, feedback, "offline", ratio, 4 if feedback == "value" else 2, f"OTB({core})"


RESULTS = list(results())
ONLINE = [row for row in RESULTS if row[2] != "offline"]
OFFLINE = [row for row in RESULTS if row[2] == "offline"]


def row_id(row):
    return "-".join(row[:3])


def cases(function_class):
    """Sets of the class, what is declared of the rewards, and the ratio on each set."""
    monotone = {"monotone": True, "gamma": GAMMA, "curvature": CURVATURE}
    if function_class == "monotone-origin":
        return [(K, monotone, 1 - math.exp(-GAMMA)) for K in sets_with_origin()]
    if function_class == "monotone-general":
        return [(K, monotone, GAMMA**2 / (1 + CURVATURE * GAMMA**2)) for K in sets_without_origin()]
    heights = [0, 0, 0, 1 / 3, 1 / 2]
    sets = sets_with_origin() + sets_without_origin()
    return [(K, {"monotone": False}, (1 - h) / 4) for K, h in zip(sets, heights, strict=True)]


def reward_on(domain):
    return Quadratic(-np.eye(domain.dim) / 10, np.linspace(0.5, 1, domain.dim))


def test_the_table_holds_every_result_and_no_other():
    table = guarantee_table()
    assert (len(ONLINE), len(OFFLINE), len(table)) == (41, 9, 50)
    assert set(table) == set(RESULTS)


@pytest.mark.parametrize("row", ONLINE, ids=row_id)
def test_an_online_result_runs_feasibly_with_its_guarantee(row, rng):
    function_class, feedback, regret, _, exponent, composition = row
    for domain, declared, ratio in cases(function_class):
        learner = drmax.learner(domain, feedback, regret=regret, horizon=20, method="paper", **declared)
        assert f"({composition}," in repr(learner)
        assert learner.guarantee.ratio == pytest.approx(ratio)
        assert learner.guarantee.exponent == pytest.approx(exponent)
        assert learner.guarantee.regret == regret
        for _ in range(30):  # past the horizon
            asked = learner.ask()
            assert all(domain.contains(point) for point in (asked.action, *asked.queries))
            if feedback in PLAYED_IN_BLOCKS:
                np.testing.assert_array_equal(asked.queries, [asked.action])
            answers = answers_of(reward_on(domain), feedback, asked.queries)
            learner.tell(asked.id, answers + (feedback != "exact-value") * rng.uniform(-1, 1, answers.shape))


@pytest.mark.parametrize("row", OFFLINE, ids=row_id)
def test_an_offline_result_runs_feasibly_with_its_guarantee(row):
    function_class, feedback, _, _, exponent, _ = row
    for domain, declared, ratio in cases(function_class):
        reward, asked = reward_on(domain), []
        f = Function(
            lambda x, reward=reward, asked=asked: asked.append(x) or reward.value(x),
            reward.gradient if feedback == "gradient" else None,
            dim=domain.dim, up_concave=True, nonnegative=True, noisy=feedback != "exact-value", **declared,
        )  # fmt: skip
        result = drmax.maximize(f, domain, method="paper", max_queries=60)
        assert 50 <= len(asked) <= 60
        assert all(domain.contains(point) for point in (result.x, *asked))
        assert result.value == pytest.approx(reward.value(result.x))
        assert (result.guarantee.ratio, result.guarantee.exponent) == pytest.approx((ratio, exponent))
        assert result.guarantee.regret == "offline"


@pytest.mark.parametrize("row", [row for row in ONLINE if row[2] != "adaptive"], ids=row_id)
def test_a_saved_run_goes_on_identically(row, tmp_path):
    function_class, feedback, regret, *_ = row
    domain, declared, _ = cases(function_class)[-1]

    def actions(saved_at):
        learner = drmax.learner(domain, feedback, regret=regret, horizon=100, method="paper", **declared)
        rounds = []
        for t in range(24):
            rounds.append(learner.ask())
            if t in saved_at:
                learner.save(tmp_path / "state")
                learner = drmax.load(tmp_path / "state")
            if t % 3 == 2:
                for asked in (rounds[t], rounds[t - 2]):
                    learner.tell(asked.id, answers_of(reward_on(domain), feedback, asked.queries))
                learner.drop(rounds[t - 1].id)
        return [asked.action for asked in rounds]

    np.testing.assert_array_equal(actions(saved_at=(7, 14)), actions(saved_at=()))


@pytest.mark.parametrize("feedback", [*FREE_QUERIES, *PLAYED_IN_BLOCKS])
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("bounds", [{}, {"gradient_bound": 1.1, "value_bound": 1}])
def test_regret_on_a_linear_reward_is_below_the_composed_bound(feedback, exact, bounds):
    reward, rounds = Quadratic(np.zeros((2, 2)), [1, 0.2]), 1500
    domain = domains.Budget(2, total=1, exact=exact)
    learner = drmax.learner(
        domain, feedback, monotone=True, horizon=rounds, method="paper", **bounds
    ).composition
    regret = rounds - reward.value(play(learner, reward, rounds)).sum()
    assert 0 < regret < learner.regret_bound(rounds, Limits(1.1, 1)) / learner.guarantee.ratio < np.inf
    if feedback in ("gradient", "exact-value"):
        assert regret < rounds * (1 - reward.value(domain.region.ball.center)) / 4  # of never moving


@pytest.mark.parametrize("row", [row for row in ONLINE if row[2] != "adaptive"], ids=row_id)
def test_units_of_rewards_and_amounts_do_not_matter(row):
    function_class, feedback, regret, *_ = row
    reward = reward_on(domains.Box(3))

    def actions(money, amount):
        domain = domains.Budget(3, 1.5 * amount, exact=function_class == "monotone-general", upper=amount)
        monotone = function_class != "non-monotone"
        learner = drmax.learner(
            domain, feedback, monotone=monotone, regret=regret, horizon=50, method="paper"
        )
        for _ in range(50):
            asked = learner.ask()
            answers = money * answers_of(reward, feedback, asked.queries / amount)
            learner.tell(asked.id, answers / amount if answers.ndim == 2 else answers)
        return learner.ask().action / amount

    for money, amount in ((1e-8, 1), (1e8, 1e6)):
        np.testing.assert_allclose(actions(money, amount), actions(1, 1), atol=1e-7)


def test_mu_gives_the_logarithmic_rate():
    learner = drmax.learner(domains.Box(2), monotone=True, mu=0.5, horizon=10, method="paper")
    assert "OMBQ[L1](OGA)" in repr(learner)
    assert "O(log T)" in str(learner.guarantee)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"feedback": "bandit", "regret": "dynamic", "horizon": 9},
            "no result .* dynamic regret under value",
        ),
        ({"feedback": "semi-bandit", "regret": "dynamic", "horizon": 9}, "on offer are static and adaptive"),
        ({"feedback": "value", "mu": 1, "horizon": 9}, "leave mu out"),
        ({}, "needs a horizon"),
    ],
)
def test_a_missing_result_says_what_is_on_offer(options, message):
    with pytest.raises(InputError, match=message):
        drmax.learner(domains.Box(2), monotone=True, method="paper", **options)
