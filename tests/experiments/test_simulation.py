import gc
import sys
from itertools import product

import numpy as np
import pytest

import drmax
from drmax import InputError, domains, objectives, online
from drmax.experiments import (
    Adversary,
    Drifting,
    Gaussian,
    Random,
    RatingReplay,
    Relative,
    Replay,
    Spherical,
    Switching,
    Uniform,
)
from drmax.objectives import Linear

SIMPLEX = domains.Budget(3, total=2, upper=2)
VERTICES = np.vstack([np.zeros(3), 2 * np.eye(3)])
SLOPES = np.array([[3, 1, 0], [0, 2, 1], [1, 0, 2.5]])
LINEARS = [Linear(slope) for slope in SLOPES]
CURVES = objectives.ResponseCurves("log", [3, 2, 1], 1)


def ascent():
    return drmax.OnlineLearner(SIMPLEX, online.OGA(SIMPLEX))


@pytest.mark.parametrize("feedback", ["gradient", "semi-bandit", "exact-value", "value", "bandit"])
def test_a_simulation_is_the_plain_loop(feedback):
    learner, twin = (drmax.learner(SIMPLEX, feedback, monotone=True) for _ in range(2))
    trace = drmax.simulate(learner, CURVES, 60, keep_actions=True)
    oracle = "gradient" if feedback in ("gradient", "semi-bandit") else "value"
    calls = {"gradient": 0, "value": 0}
    for action, reward in zip(trace.actions, trace.rewards, strict=True):
        round = twin.ask()
        twin.tell(round.id, [getattr(CURVES, oracle)(query) for query in round.queries])
        calls[oracle] += len(round.queries)
        np.testing.assert_allclose(action, round.action, atol=1e-9)
        assert reward == pytest.approx(CURVES.value(round.action))
    assert calls.items() <= trace.oracle_calls.items()
    assert trace.total_reward == pytest.approx(trace.rewards.sum())


@pytest.mark.parametrize("ratio", [1, 0.8])
@pytest.mark.parametrize("stream", [Switching(LINEARS), Switching(LINEARS, every=7), Random(LINEARS)])
def test_regrets_agree_with_brute_force(stream, ratio):
    trace = drmax.simulate(ascent(), stream, 40)
    earnings = np.array([trace.objectives[position].linear for position in trace.schedule]) @ VERTICES.T
    excess = ratio * earnings - trace.rewards[:, None]
    static, adaptive, dynamic = (trace.regret(kind, ratio) for kind in ("static", "adaptive", "dynamic"))

    assert [static.found, static.bound] == pytest.approx([excess.sum(axis=0).max()] * 2, abs=1e-6)
    assert trace.regret_curve(ratio)[-1] == pytest.approx(static.found)
    np.testing.assert_allclose(
        trace.regret_curve(ratio, against=VERTICES[2]), excess[:, 2].cumsum(), atol=1e-9
    )

    assert [dynamic.found, dynamic.bound] == pytest.approx([excess.max(axis=1).sum()] * 2, abs=1e-6)
    moves = np.linalg.norm(np.diff(VERTICES[earnings.argmax(axis=1)], axis=0), axis=1)
    assert dynamic.path_length == pytest.approx(moves.sum())

    worst = max(excess[a:b].sum(axis=0).max() for a, b in product(range(41), repeat=2) if a < b)
    assert adaptive.found == pytest.approx(worst)
    assert adaptive.bound >= worst
    assert adaptive.found == pytest.approx(ratio * adaptive.best - adaptive.reward)


def test_regret_takes_the_learners_ratio_and_brackets_a_curved_optimum():
    domain = domains.Budget(3, total=3, upper=None)
    trace = drmax.simulate(drmax.learner(domain, monotone=True), CURVES, 100)
    regret = trace.regret()
    assert regret.ratio == pytest.approx(1 - 1 / np.e)
    assert regret.best == pytest.approx(468.213, abs=1e-3)
    assert regret.found <= regret.bound < 0 < trace.regret(ratio=1).found
    assert trace.path_length == 0
    assert "Static 0.6321-regret" in str(regret)


def test_streams_follow_their_schedules():
    def schedule(stream, rounds):
        trace = drmax.simulate(ascent(), stream, rounds)
        return np.array([trace.objectives[position].gradient(np.zeros(3))[0] for position in trace.schedule])

    assert schedule(Switching(LINEARS), 6).tolist() == [3, 3, 0, 0, 1, 1]
    assert schedule(Switching(LINEARS[:2], every=2), 7).tolist() == [3, 3, 0, 0, 3, 3, 0]
    assert schedule(LINEARS[::-1], 3).tolist() == schedule(Replay(reversed(LINEARS)), 3).tolist() == [1, 0, 3]
    np.testing.assert_allclose(schedule(Drifting(*LINEARS[:2], steps=3), 8), [3, 3, 2, 2, 1, 1, 0, 0])


def test_an_adversary_reacts_to_past_actions():
    trace = drmax.simulate(ascent(), Adversary(LINEARS), 30, keep_actions=True)
    for previous, position in zip(trace.actions, trace.schedule[1:], strict=False):
        assert trace.objectives[position].value(previous) == pytest.approx((SLOPES @ previous).min())

    seen = []
    spy = Adversary(lambda past, rng: seen.append(np.array(past)) or LINEARS[len(seen) % 3], memory=2)
    trace = drmax.simulate(ascent(), spy, 5, keep_actions=True)
    assert [len(past) for past in seen] == [0, 1, 2, 2, 2]
    np.testing.assert_array_equal(seen[-1], trace.actions[2:4])


def test_the_stream_depends_on_the_seed_and_not_on_the_learner_or_the_noise():
    def drawn(learner, **options):
        trace = drmax.simulate(learner, Random(lambda rng: Linear(rng.random(3))), 20, **options)
        return [objective.linear.tolist() for objective in trace.objectives]

    assert drawn(ascent()) == drawn(drmax.learner(SIMPLEX, "exact-value", seed=5), noise=0.1)
    assert drawn(ascent()) != drawn(ascent(), seed=1)


@pytest.mark.parametrize("shape", [(40_000,), (10_000, 4)])
def test_noise_is_unbiased_and_has_its_stated_size(shape, rng):
    answers = np.full(shape, 3.0)
    entries = answers.size / len(answers)
    sizes = [
        (Gaussian(0.5), 0.5),
        (Relative(0.1), 0.3),
        (Uniform(0.6), 0.6 / 3**0.5),
        (Spherical(0.4), 0.4 / entries**0.5),
    ]
    for noise, sd in sizes:
        errors = noise(answers, rng) - answers
        assert abs(errors.mean()) < 0.02 * sd
        assert errors.std() == pytest.approx(sd, rel=0.02)


def test_noise_blurs_the_answers_and_not_the_rewards():
    clean, noisy = (
        drmax.simulate(ascent(), CURVES, 20, noise=noise, keep_actions=True) for noise in (None, 1.0)
    )
    assert not np.allclose(clean.actions, noisy.actions)
    np.testing.assert_allclose(noisy.rewards, np.log1p(noisy.actions) @ [3, 2, 1])


def test_delayed_answers_come_late_and_all_arrive():
    learner = ascent()
    trace = drmax.simulate(learner, CURVES, 10, delay=3)
    assert (trace.rewards > 0).tolist() == [False] * 4 + [True] * 6
    assert not learner.open_rounds


def test_objectives_are_matched_to_the_set_by_name():
    domain = domains.Budget(3, total=1, names=["a", "b", "c"])
    learner = drmax.OnlineLearner(domain, online.OGA(domain))
    trace = drmax.simulate(learner, Linear({"c": 5, "a": 1, "b": 2}), 50)
    np.testing.assert_allclose([learner.recommend(), trace.best_fixed.x], [[0, 0, 1]] * 2, atol=1e-9)


def test_on_a_set_without_names_objectives_are_matched_to_each_other():
    domain, same = domains.Budget(2, 1), [Linear({"a": 1, "b": 0}), Linear({"b": 0, "a": 1})]
    trace = drmax.simulate(drmax.learner(domain, monotone=True), Switching(same, every=1), 100)
    assert trace.best_fixed.upper_bound == pytest.approx(100)
    assert 95 < trace.total_reward <= 100


def test_an_adversary_reads_actions_by_name():
    domain = domains.Budget(2, 1, names=["a", "b"])
    learner = drmax.OnlineLearner(domain, Own(domain, lambda region: [1, 0]))
    trace = drmax.simulate(learner, Adversary([Linear({"b": 0, "a": 1}), Linear({"b": 1, "a": 0})]), 4)
    assert trace.rewards.tolist() == [1, 0, 0, 0]


def test_regret_on_a_sampled_objective_is_about_the_sample_that_paid():
    domain = domains.Budget(12, 1)
    f = objectives.Influence([(i, (i + 1) % 12) for i in range(12)], probability=0.3, samples=30)
    regret = drmax.simulate(drmax.learner(domain, monotone=True), f, 10).regret(ratio=1)
    best = 10 * max(map(f.value, np.eye(12)))
    assert regret.best == pytest.approx(10 * f.value(regret.point))
    assert regret.found - 1e-9 <= best - regret.reward <= regret.bound + 1e-9


class Own:
    feedback = "bandit"

    def __init__(self, domain, choose):
        self.domain, self.choose = domain, choose

    def ask(self):
        z = self.choose(self.domain.region)
        return z, [z], None

    def tell(self, ticket, answers):
        pass


def test_a_learner_that_leaves_the_set_is_stopped():
    learner = drmax.OnlineLearner(SIMPLEX, Own(SIMPLEX, lambda region: [1, 1, 0]))
    with pytest.raises(InputError, match="Own played a point outside the set"):
        drmax.simulate(learner, CURVES, 5)


@pytest.mark.parametrize(
    ("oracle", "options"),
    [
        ("projection", {}),
        ("projection", {"feedback": "semi-bandit"}),
        ("projection", {"method": "frank-wolfe", "theta": 0.5}),
        ("projection", {"method": "paper", "regret": "dynamic"}),
        ("separation", {"method": "paper"}),
    ],
)
def test_the_calls_of_the_sets_oracles_are_those_that_its_owner_sees(oracle, options):
    seen = []
    budget = domains.Budget(3, 1)
    oracles = {
        "projection": {"project": lambda y: seen.append(y) or budget.project(y)},
        "separation": {"separate": lambda y: seen.append(y) or (None if y.sum() <= 1 else np.ones(3))},
    }
    domain = domains.Oracle(3, center=np.full(3, 0.2), radius=0.2, **oracles[oracle])
    learner = drmax.learner(domain, monotone=True, horizon=40, **options)
    drmax.simulate(learner, CURVES, 20)  # the set's geometry takes calls too, once
    seen.clear()
    trace = drmax.simulate(learner, CURVES, 20)
    assert trace.oracle_calls[oracle] == len(seen) > 0
    assert learner.composition.region is domain.region


def test_the_calls_of_a_users_learner_are_counted():
    own = Own(SIMPLEX, lambda region: region.maximize_linear(np.ones(3)))
    trace = drmax.simulate(drmax.OnlineLearner(SIMPLEX, own), CURVES, 7)
    assert trace.oracle_calls == {"gradient": 0, "value": 7, "projection": 0, "separation": 0, "linear": 7}
    assert own.domain is SIMPLEX


def test_regret_on_a_set_that_can_only_separate():
    domain = domains.Oracle(
        3, separate=lambda y: None if y.sum() <= 1 else np.ones(3), center=np.full(3, 0.2), radius=0.2
    )
    regret = drmax.simulate(drmax.learner(domain, monotone=True), LINEARS[0], 10).regret(ratio=1)
    assert 25 < regret.best <= 30 <= regret.bound + regret.reward


def test_without_history_static_regret_remains():
    full, flat = (drmax.simulate(ascent(), Random(LINEARS), 300, history=kept) for kept in (True, False))
    assert flat.regret().found == pytest.approx(full.regret().found)
    assert flat.rewards is None
    for kind in ("adaptive", "dynamic"):
        with pytest.raises(InputError, match="history=True"):
            flat.regret(kind)


def test_without_history_memory_stays_flat_on_ever_new_objectives():
    blocks = []

    def fresh():
        for t in range(3001):
            if t in (1500, 3000):
                gc.collect()
                blocks.append(sys.getallocatedblocks())
            yield Linear([1, 2, t])

    trace = drmax.simulate(ascent(), fresh(), 3001, history=False)
    assert blocks[1] - blocks[0] < 500
    with pytest.raises(InputError, match="1,024 distinct"):
        trace.regret()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    drmax.simulate(ascent(), CURVES, 1000)
    assert ("Simulating" in capsys.readouterr().err) == terminal


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"learner": online.OGA(SIMPLEX)}, "OnlineLearner"),
        ({"stream": len}, "holds objectives"),
        ({"stream": []}, "at least one"),
        ({"stream": LINEARS}, "only 3 rounds"),
        ({"stream": iter(LINEARS)}, "no objective for round 4"),
        ({"stream": Linear([1, 2])}, "does not fit"),
        ({"stream": objectives.Coverage(np.eye(3))}, "defined for amounts from 0 to 1"),
        ({"stream": objectives.Function(sum, dim=3, noisy=True)}, "only noisy values"),
        ({"stream": objectives.Function(None, np.ones_like, dim=3, noisy=True)}, "only gradients"),
        ({"rounds": 0}, "at least 1"),
        ({"rounds": 10**12}, "history=False"),
        ({"noise": -1}, "at least 0"),
        ({"delay": 0.5}, "whole number"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        drmax.simulate(**{"learner": ascent(), "stream": CURVES, "rounds": 5} | arguments)


def test_ratings_are_replayed_as_visits_in_time_order(tmp_path):
    rows = ["1,07,4,200000", "2,07,3,50", "2,9,5,60", "1,9,1,10", "3,07,2,300000", "3,5,5,5", "2,07,1,40"]
    (tmp_path / "ratings.csv").write_text("\n".join(["userId,movieId,rating,timestamp", *rows]))
    stream = RatingReplay(tmp_path / "ratings.csv", items=2, visits=2)
    assert stream.names == ("07", "9")
    plans = ([1, 0], [0, 1], [1, 1])
    assert [[f.value(plan) for plan in plans] for f in stream.recorded] == [[1.5, 3, 3], [3, 0, 3]]


def test_on_movielens_the_default_comes_close_to_the_best_choice_in_hindsight(data):
    stream = RatingReplay(data / "movielens" / "ratings.csv", items=40, visits=10)
    shelf = domains.Budget(40, total=5, names=stream.names)
    trace = drmax.simulate(drmax.learner(shelf, monotone=True), stream, stream.length)
    even = trace.total_objective().value(np.full(40, 5 / 40))
    assert trace.total_reward > max(even, 0.85 * trace.best_fixed.value)
    assert trace.regret().bound < 0
