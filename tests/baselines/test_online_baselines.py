import math

import numpy as np
import pytest

import drmax
from drmax import InputError, Properties, domains, objectives
from drmax.baselines import ONLINE_METHODS, MetaFrankWolfe, MultilinearLeader, SmoothingLeader
from drmax.baselines.barrier import Barrier
from drmax.baselines.chain import Chain
from drmax.experiments.scenarios import random_quadratics
from drmax.online import ProjectedAscent
from drmax.online.setting import Setting

FEEDBACKS = ["gradient", "semi-bandit", "exact-value", "value", "bandit"]
RECIPES = [
    *((name, kind) for name in ("gradient-ascent", "boosted-ascent", "frank-wolfe") for kind in FEEDBACKS),
    ("meta-frank-wolfe", "gradient"),
    ("bandit-mlsm", "bandit"),
    ("bandit-drsm", "bandit"),
]
COVERAGE = objectives.Coverage([[0.9, 0.1, 0.0, 0.2], [0.0, 0.8, 0.1, 0.1], [0.7, 0.0, 0.2, 0.0]], [3, 2, 1])


def answers(learner, round):
    answer = COVERAGE.gradient if learner.feedback in FEEDBACKS[:2] else COVERAGE.value
    return np.array([answer(query) for query in round.queries])


def play(learner, rounds):
    played = []
    for _ in range(rounds):
        played.append(learner.ask())
        learner.tell(played[-1].id, answers(learner, played[-1]))
    return played


@pytest.mark.parametrize("case", "ABCD")
def test_the_chain_takes_the_published_steps(case, rng):
    region = domains.Budget(4, 1.5, exact=case in "CD").region
    chain, targets = Chain(region, case, 9), np.array([region.project(y) for y in rng.random((9, 4))])
    rows, x = rng.permutation(9), region.anchor
    points, weights = chain.walk(chain.start, targets, rows)
    for v, row in zip(targets, rows, strict=True):
        moves = {"A": v, "B": v * (1 - x), "C": math.log(9) / 2 * (v - x), "D": math.log(2) * (v - x)}
        x = x + moves[case] / 9
        assert points[row] == pytest.approx(x)
        assert weights[row] == pytest.approx(1 - x if case == "B" else np.ones(4))
        assert region.contains(x)


@pytest.mark.parametrize(("method", "feedback"), RECIPES)
@pytest.mark.parametrize("monotone", [True, False])
def test_everything_is_feasible_with_late_and_dropped_answers(method, feedback, monotone, rng):
    sets = [domains.Budget(4, 2, lower=[0, 0, 0, 0.3], upper=[1, 0.5, 1, 0.3]), domains.Budget(4, 0)]
    if not method.startswith("bandit"):
        sets.append(domains.Budget(4, 1.5, exact=True))
    for domain in sets:
        learner = drmax.learner(domain, feedback, monotone=monotone, method=method, horizon=70)
        for _ in range(30):
            rounds = [learner.ask() for _ in range(3)]
            for round in rng.permutation(rounds):
                assert all(map(domain.contains, [round.action, *round.queries]))
                if feedback.endswith("bandit"):
                    assert np.array_equal(round.queries, [round.action])
                if rng.random() < 0.1:
                    learner.drop(round.id)
                else:
                    learner.tell(round.id, answers(learner, round))
        assert domain.contains(learner.recommend())


@pytest.mark.parametrize(("method", "feedback"), RECIPES)
def test_a_saved_learner_goes_on_identically(method, feedback, tmp_path):
    whole, parted = (
        drmax.learner(domains.Budget(4, 2), feedback, monotone=True, method=method, horizon=100, seed=3)
        for _ in range(2)
    )
    expected = play(whole, 40)[8:]
    play(parted, 7)
    open_round = parted.ask()
    parted.save(tmp_path / "state")
    parted = drmax.load(tmp_path / "state")
    parted.tell(open_round.id, answers(parted, open_round))
    for want, got in zip(expected, play(parted, 32), strict=True):
        assert np.array_equal(want.action, got.action)
        assert np.array_equal(want.queries, got.queries)


@pytest.mark.parametrize(
    ("feedback", "theta", "rate", "queries"),
    [
        ("gradient", None, 2 / 3, 1),
        ("gradient", 0.25, 7 / 12, 8),
        ("gradient", 0.5, 1 / 2, 64),
        ("value", None, 4 / 5, 1),
        ("value", 0.25, 3 / 4, 8),
        ("semi-bandit", None, 3 / 4, 1),
        ("bandit", None, 5 / 6, 1),
    ],
)
def test_frank_wolfe_has_the_published_rates(feedback, theta, rate, queries):
    for monotone, exact, ratio in [
        (True, False, 1 - 1 / math.e),
        (False, False, 1 / math.e),
        (True, True, 1 / 2),
        (False, True, (1 - 1 / 4) / 4),
    ]:
        domain = domains.Budget(4, 1, exact=exact)
        learner = drmax.learner(
            domain, feedback, monotone=monotone, method="frank-wolfe", horizon=4096, theta=theta
        )
        assert (learner.guarantee.ratio, learner.guarantee.exponent) == pytest.approx((ratio, rate))
        assert len(learner.ask().queries) == queries


def test_each_linear_learner_is_paid_once_a_block():
    region = domains.Budget(4, 2).region
    meta = MetaFrankWolfe([ProjectedAscent(region, mu=1) for _ in range(7)], "A", block=3)
    for _ in range(12):
        _, queries, ticket = meta.ask()
        meta.tell(ticket, np.ones_like(queries))
    assert [learner.steps for learner in meta.learners] == [4] * 7


@pytest.mark.parametrize("method", ONLINE_METHODS)
def test_nothing_is_promised_outside_the_class(method):
    region = domains.Budget(4, 2).region
    feedback = "bandit" if method.startswith("bandit") else "gradient"
    fits = {"monotone": True, "dr_submodular": True, "floor": 0, "multilinear": True}

    def guarantee(**changes):
        setting = Setting(feedback, Properties(**fits | changes), horizon=100)
        return ONLINE_METHODS[method](region, setting).guarantee

    assert guarantee().ratio >= 0.5
    assert guarantee(floor=-1) is guarantee(dr_submodular=False) is guarantee(bounded_gradients=False) is None
    assert (guarantee(multilinear=False) is None) == (method == "bandit-mlsm")
    assert guarantee(monotone=False) is None or guarantee(monotone=False).ratio <= 1 / math.e


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "frank-wolfe", "horizon": None}, "needs a horizon"),
        ({"method": "frank-wolfe", "horizon": 10**15, "theta": 0.5}, "the limit is"),
        ({"method": "frank-wolfe", "theta": 0.6}, "at most 0.5"),
        ({"method": "frank-wolfe", "feedback": "bandit", "theta": 0.1}, "at most 0"),
        ({"method": "frank-wolfe", "regret": "dynamic"}, "no guarantee for dynamic"),
        ({"method": "boosted-ascent", "theta": 0.1}, "takes no theta"),
        ({"method": "gradient-ascent", "mu": 1}, "takes no mu"),
        ({"method": "bandit-drsm"}, "needs bandit feedback"),
        ({"method": "bandit-drsm", "feedback": "bandit"}, "lower corner"),
        ({"method": "bandit-mlsm", "feedback": "bandit"}, "down-closed"),
    ],
)
def test_what_a_baseline_lacks_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        drmax.learner(domains.Budget(3, 1, exact=True), **{"horizon": 100, "monotone": True} | options)


def test_the_barrier_finds_its_leader():
    # On [0, 1] the leader of r solves r = 1/(1−x) − 1/x.
    rewards = np.array([-50.0, 0.1, 3000.0])
    x = Barrier(domains.Box(3).region).leader(rewards, np.full(3, 0.5))
    assert 1 / (1 - x) - 1 / x == pytest.approx(rewards, rel=1e-4)


def test_the_multilinear_estimate_is_exactly_unbiased():
    leader = MultilinearLeader(domains.Budget(4, 1.5, costs=[1, 2, 1, 3]).region, 100)
    for z in (0.0, 0.3, 1.0):
        probes = {
            query.tobytes() + way.tobytes(): (query, way)
            for query, way in (leader.probe(z) for _ in range(99))
        }
        assert len(probes) == 8
        mean = np.mean([COVERAGE.value(query) * way for query, way in probes.values()], axis=0)
        assert mean == pytest.approx(COVERAGE.gradient(z * leader.x))


def test_the_smoothing_estimate_is_unbiased_for_a_quadratic(rng):
    # Averaging a quadratic over an ellipsoid leaves its gradient as it is.
    f = objectives.Quadratic(-np.ones((3, 3)), [4, 2, 3])
    region = domains.Budget(3, 1, costs=[1, 2, 1]).region
    leader = SmoothingLeader(region, 100, radius=0.5)
    leader.x = np.array([0.5, 0.05, 0.3])
    middle = 0.8 * leader.x
    probes = [leader.probe(0.8) for _ in range(4000)]
    assert all(region.contains(query) for query, _ in probes)
    estimates = np.array([(f.value(query) - f.value(middle)) * way for query, way in probes])
    ways = np.array([way for _, way in probes])
    assert (abs(ways.mean(axis=0)) < 4 * ways.std(axis=0) / 4000**0.5).all()
    assert (abs(estimates.mean(axis=0) - f.gradient(middle)) < 4 * estimates.std(axis=0) / 4000**0.5).all()


@pytest.mark.parametrize(("method", "feedback"), RECIPES)
def test_each_baseline_learns(method, feedback):
    f, domain = objectives.Linear([1, 0]), domains.Budget(2, 1)
    rounds = 20_000 if feedback == "bandit" else 2_000
    learner = drmax.learner(domain, feedback, monotone=True, method=method, horizon=rounds)
    before = f.value(learner.recommend())
    drmax.simulate(learner, f, rounds, history=False)
    assert f.value(learner.recommend()) > max(0.45, before + 0.2)


@pytest.mark.parametrize("method", ["bandit-mlsm", "bandit-drsm"])
def test_barrier_learners_on_sets_with_no_interior(method):
    sets = [domains.Polytope([[1, 1, 1, 1], [0, 0, 0, 1]], [1.5, 0])]
    if method == "bandit-drsm":
        sets.append(domains.Polytope([[1, 1, 1, 1]], [1.5], A_eq=[[1, -2, 0, 0]], b_eq=[0]))
    for domain in sets:
        learner = drmax.learner(domain, "bandit", monotone=True, method=method, horizon=30)
        actions = [round.action for round in play(learner, 300)]
        assert all(map(domain.contains, actions))
        assert not np.allclose(actions[0], learner.recommend())


@pytest.mark.parametrize(("feedback", "theta", "published"), [("semi-bandit", 0, 650), ("gradient", 0, 101)])
def test_a_published_regret_is_reproduced(feedback, theta, published, rng):
    scenario = random_quadratics(rng, dim=25, rows=15)
    learner = drmax.learner(scenario.domain, feedback, method="frank-wolfe", theta=theta, horizon=500)
    trace = drmax.simulate(learner, scenario.stream, 500, noise=drmax.experiments.Spherical(0.1))
    comparator = drmax.maximize(
        trace.total_objective(), scenario.domain, method="frank-wolfe", max_queries=51
    )
    assert comparator.value - trace.total_reward == pytest.approx(published, rel=0.15)
