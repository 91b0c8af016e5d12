import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import drmax
from drmax import InputError, OnlineLearner, domains, online
from drmax.api import front, shortcut
from drmax.api.answers import scan
from drmax.api.plain import to_json
from drmax.online.base import GRADIENTS
from tests.api.compositions import COMPOSITIONS, FEEDBACKS, Composition, observe, play

NAMES = ["tv", "radio", "web"]


def ascent(upper=1):
    domain = domains.Budget(3, total=upper, upper=upper, names=NAMES)
    return OnlineLearner(domain, online.OGA(domain))


def after(observation, upper=1):
    learner = ascent(upper)
    learner.tell(learner.ask().id, observation)
    return learner.ask().action


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("upper", [1, 50])
@pytest.mark.parametrize(
    "gradient",
    [
        [3, 2, -1],
        [[3, 2, -1]],
        np.array([[3.0, 2, -1]]),
        np.array([3, 2, -1], np.float32),
        pickle.loads(pickle.dumps(np.array([3.0, 2, -1]))),
        np.array([3, 2, -1], ">f8"),
        np.array([3.0, 9, 2, 9, -1])[::2],
        read_only(np.array([3.0, 2, -1])),
        {"web": -1, "tv": 3, "radio": 2},
        [{"web": -1, "tv": 3, "radio": 2}],
        pd.Series({"web": -1, "tv": 3, "radio": 2}),
        pd.DataFrame([{"web": -1, "tv": 3, "radio": 2}]),
    ],
)
def test_every_form_of_a_gradient_takes_the_same_step(gradient, upper):
    np.testing.assert_array_equal(after(gradient, upper), after(np.array([3.0, 2, -1]), upper))
    assert len({signature[0] for signature in scan.signatures + shortcut._ascend.signatures}) == 1


def test_an_unknown_name_in_a_gradient_is_refused():
    with pytest.raises(InputError, match="did you mean 'radio'"):
        after({"tv": 1, "radoi": 2, "web": 3})


@pytest.mark.parametrize("composition", [c for c in COMPOSITIONS if c.feedback in GRADIENTS], ids=str)
def test_the_shortcut_on_the_unit_cube_plays_as_the_bare_composition_does(composition, rng):
    domain = domains.Budget(4, total=2, exact=composition.kind == "monotone-general")
    learner, bare = composition.learner(domain), composition.learner(domain).composition
    for _ in range(60):
        (action, queries, ticket), round = bare.ask(), learner.ask()
        np.testing.assert_allclose(round.action, action, atol=1e-9)
        if composition.feedback == "semi-bandit":
            np.testing.assert_array_equal(round.queries, [round.action])
        gradients = rng.standard_normal(queries.shape)
        bare.tell(ticket, gradients.copy())
        learner.tell(round.id, gradients)
        gradients[:] = np.nan


def test_gradients_are_mapped_by_the_chain_rule_and_fixed_coordinates_stay():
    domain = domains.Box(3, lower=[10, 5, 0], upper=[12, 5, 400])
    learner = OnlineLearner(domain, online.OGA(domain, step=1e-3))
    learner.tell(learner.ask().id, [1, 99, 0.5])
    np.testing.assert_allclose(learner.ask().action, [10 + 1e-3 * 2**2, 5, 1e-3 * 0.5 * 400**2])


@pytest.mark.parametrize("upper", [1, 2])
@pytest.mark.parametrize("feedback", FEEDBACKS)
@pytest.mark.parametrize("kind", ["monotone-origin", "monotone-general"])
def test_changing_arrays_afterwards_does_no_harm(feedback, kind, upper):
    domain = domains.Budget(4, total=2, upper=upper, exact=kind == "monotone-general")
    learner, twin = (Composition("auto", feedback, kind).learner(domain) for _ in range(2))
    for expected in play(twin, 25):
        round = learner.ask()
        np.testing.assert_array_equal(round.action, expected)
        round.action[:] = np.nan
        answers = observe(learner, round)
        round.queries[:] = np.nan
        learner.tell(round.id, answers[0] if len(answers) == 1 else answers)
        answers[:] = learner.recommend()[:] = np.nan


def test_fingerprints_tell_apart_small_whole_numbers_and_their_orders():
    vectors = np.array(list(product([-2.0, -1, 0, 0.5, 1, 2, 3], repeat=5)))
    assert len({scan(vector)[0] for vector in vectors}) == len(vectors)


def test_a_repeat_is_recognized_for_1024_closed_rounds():
    learner = ascent()
    for _ in range(1025):
        learner.tell(learner.ask().id, [1, 2, 3])
    learner.tell(np.int64(2), [1, 2, 3])
    with pytest.raises(InputError, match="only the last 1,024"):
        learner.tell(1, [1, 2, 3])


def test_a_round_is_either_told_or_dropped():
    learner = ascent()
    told, dropped = learner.ask(), learner.ask()
    learner.tell(told.id, [1, 2, 3])
    learner.drop(dropped.id)
    learner.drop(dropped.id)
    with pytest.raises(InputError, match="already told"):
        learner.drop(told.id)
    with pytest.raises(InputError, match="was dropped"):
        learner.tell(dropped.id, [1, 2, 3])
    with pytest.raises(InputError, match="unknown round 3"):
        learner.drop(3)


def test_open_rounds_have_a_cap():
    learner = ascent()
    for _ in range(front.MAX_OPEN_ROUNDS):
        learner.ask()
    with pytest.raises(InputError, match="10,000 rounds are open"):
        learner.ask()
    learner.drop(1)
    assert learner.ask().id == front.MAX_OPEN_ROUNDS + 1


def test_threads_lose_no_round():
    domain = domains.Box(2000)
    learner = OnlineLearner(domain, online.OGA(domain, step=2**-12))

    def work(_):
        round = learner.ask()
        learner.tell(round.id, np.ones(domain.dim))
        return round.id

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(work, range(2048))) == list(range(1, 2049))
    assert (learner.recommend() == 0.5).all()


def test_past_observations_come_before_the_first_round():
    learner = ascent()
    assert learner.observe([([0.2, 0.2, 0.2], [1, 2, 3])]) == 1
    learner.ask()
    with pytest.raises(InputError, match="before the first round"):
        learner.observe([([0.2, 0.2, 0.2], [1, 2, 3])])


def test_a_copy_goes_its_own_way():
    learner = Composition("auto", "bandit", "monotone-origin").learner()
    play(learner, 5)
    twin = copy.deepcopy(learner)
    np.testing.assert_array_equal(play(learner, 10), play(twin, 10))


def test_rounds_and_learners_describe_themselves():
    learner = ascent(upper=10)
    assert learner.ask().plan == dict.fromkeys(NAMES, 0.0)
    assert repr(learner) == "OnlineLearner(OGA, feedback='semi-bandit', dim=3)"


def test_a_composition_must_belong_to_the_domain():
    with pytest.raises(InputError, match="another domain"):
        OnlineLearner(domains.Box(3), online.OGA(domains.Budget(3, total=1)))
    with pytest.raises(InputError, match="not a learner"):
        OnlineLearner(domains.Box(3), "OGA")
    with pytest.raises(InputError, match="must be one of"):
        drmax.learner(3)


@pytest.mark.parametrize("base", [online.OGA, online.Ader])
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("upper", [1, [1, 30, 2, 0.5]])
def test_the_fused_round_steps_as_the_learner_itself_does(base, exact, upper, rng):
    domain = domains.Budget(4, total=2, costs=[1, 0.2, 3, 1], exact=exact, upper=upper)
    learner, bare = OnlineLearner(domain, base(domain)), base(domain)
    for gradient in [np.zeros(4), *rng.standard_normal((40, 4))]:
        round = learner.ask()
        np.testing.assert_allclose(round.action, domain.from_unit(bare.x), atol=1e-9)
        np.testing.assert_array_equal(round.queries, [round.action])
        before = to_json(learner.state())
        for wrong, cause in [(np.nan, "NaN"), (np.inf, "small `lower`"), (1e150, "too large")]:
            with pytest.raises(InputError, match=cause):
                learner.tell(round.id, np.full(4, wrong))
        assert to_json(learner.state()) == before
        learner.tell(round.id, gradient)
        bare.tell(None, domain.gradient_to_unit(gradient)[None])


@pytest.mark.parametrize(
    ("action", "query", "cause"),
    [
        ([30, 0], [30, 0], "outside the set"),
        ([0.9, 0.9], [0.9, 0.9], "outside the set"),
        ([np.nan, 0], [0, 0], "outside the set"),
        ([0, 0], [2, 0], "outside the bounds"),
        ([0, 0], [1, 0], "not its action"),
        ([0], [0], "shape"),
    ],
)
def test_a_plain_learner_that_breaks_the_rules_is_stopped(action, query, cause):
    domain = domains.Budget(2, total=100, upper=100)
    own = SimpleNamespace(domain=domain, feedback="bandit", ask=lambda: (action, [query], None), tell=None)
    with pytest.raises(InputError, match=cause):
        OnlineLearner(domain, own).ask()


def separating_set():
    return domains.Oracle(
        4, separate=lambda x: np.ones(4) if x.sum() > 2 else None, center=[0.25] * 4, radius=0.25
    )


@pytest.mark.parametrize("composition", [c for c in COMPOSITIONS if c.feedback in GRADIENTS], ids=str)
def test_a_flat_past_outside_the_set_leads_to_no_infeasible_plan(composition):
    sets = [domains.Budget(4, total=2, exact=composition.kind == "monotone-general")]
    for domain in sets + [separating_set()] * (composition.regret != "dynamic"):
        learner = composition.learner(domain)
        learner.observe([(np.ones(4), np.zeros(4))])
        assert domain.contains(learner.ask().action)


@pytest.mark.parametrize("feedback", ["exact-value", "value", "bandit"])
def test_a_learner_without_a_model_starts_near_the_best_feasible_past_plan(feedback):
    history = [([0.1, 0.1, 0.1, 0.1], 1.0), ([0.9, 0.1, 0.1, 0.1], 2.0), ([1, 1, 1, 1], 3.0)]
    learner = drmax.learner(separating_set(), feedback, monotone=True, history=history)
    np.testing.assert_allclose(learner.recommend(), history[1][0])


def test_the_paper_promises_nothing_of_runs_shorter_than_its_horizon():
    learner = Composition("paper", "bandit", "monotone-origin").learner(horizon=5000)
    assert "T is at least the horizon, 5,000" in str(learner.guarantee)


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_a_point_of_another_type_is_read_by_its_value(dtype, rng):
    K, gradients = domains.Budget(4, 2), rng.standard_normal((6, 4))
    learners = [drmax.OnlineLearner(K, online.OGA(K)) for _ in range(2)]
    for learner, point in zip(
        learners, (np.array([1, 0, 0, 1], dtype), np.array([1.0, 0, 0, 1])), strict=True
    ):
        learner.tell(learner.ask().id, gradients[0])
        learner.composition.start_at(point)
        learner.tell(learner.ask().id, gradients[1])
        state = learner.state()
        state["composition"]["x"] = point
        learner.resume(state)
        for gradient in gradients:
            learner.tell(learner.ask().id, gradient.astype(np.float32))
    np.testing.assert_allclose(learners[0].recommend(), learners[1].recommend(), atol=1e-12)
