"""Faults that users of other online tools report, ruled out for every default and paper composition."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import drmax
from drmax import InputError, domains
from drmax.api.plain import to_json
from tests.api.compositions import COMPOSITIONS, Composition, finish, observe, play

every_composition = pytest.mark.parametrize("composition", COMPOSITIONS, ids=str)


def snapshot(learner):
    return json.dumps(to_json(learner.state()))


@every_composition
@pytest.mark.parametrize(("unit", "worth"), [(1, 1e-8), (1, 1e8), (1e6, 1)])
def test_case_17_units_do_not_change_the_actions(composition, unit, worth):
    plain = play(composition.learner(), 30)
    scaled = play(composition.learner(composition.domain(unit)), 30, unit=unit, worth=worth)
    assert np.ptp(plain, axis=0).max() > 1e-3
    np.testing.assert_allclose(scaled / unit, plain, atol=1e-5)


THIN_SETS = {
    "fixed coordinate": lambda: domains.Budget(4, total=3, lower=[0, 0, 1, 0], upper=[2, 2, 1, 2]),
    "exact budget": lambda: domains.Budget(4, total=3, costs=[1, 2, 1, 3], upper=None, exact=True),
    "both": lambda: domains.Budget(4, total=3, lower=[0, 0, 1, 0], upper=[2, 2, 1, 2], exact=True),
    "equalities": lambda: domains.Polytope([[1, 1, 1, 1]], [2], A_eq=[[1, -1, 0, 0]], b_eq=[0]),
    "one point": lambda: domains.Budget(4, total=4, exact=True),
    "no budget": lambda: domains.Budget(4, total=0),
    "all fixed": lambda: domains.Box(4, lower=0.5, upper=0.5),
}


@pytest.mark.parametrize("shape", THIN_SETS)
@pytest.mark.parametrize(
    "composition",
    [
        c
        for c in COMPOSITIONS
        if c.kind != "monotone-general" and c.regret != "adaptive" and c.queries == "set"
    ],
    ids=str,
)
def test_case_18_sets_without_interior(composition, shape):
    domain = THIN_SETS[shape]()
    learner = composition.learner(domain)
    for _ in range(20):
        round = learner.ask()
        assert all(map(domain.contains, [round.action, *round.queries]))
        if composition.feedback in ("semi-bandit", "bandit"):
            np.testing.assert_array_equal(round.queries, [round.action])
        learner.tell(round.id, observe(learner, round))
    assert domain.contains(learner.recommend())


def test_case_19_a_new_process_goes_on_identically(tmp_path):
    expected = {}
    for composition in COMPOSITIONS:
        actions = play(composition.learner(), 20)
        learner = composition.learner()
        play(learner, 7)
        learner.save(tmp_path / f"{composition}_closed.json")
        learner.ask()
        learner.save(tmp_path / f"{composition}_open.json")
        expected |= {
            f"{composition}_closed": actions[7:].tolist(),
            f"{composition}_open": actions[8:].tolist(),
        }
    script = (
        "import sys, json, pathlib, drmax; from tests.api.compositions import finish\n"
        "learners = {path.stem: drmax.load(path) for path in pathlib.Path(sys.argv[1]).glob('[a-z]*.json')}\n"
        "print(json.dumps({name: finish(L, 20 - L.rounds).tolist() for name, L in learners.items()}))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[2])
    resumed = json.loads(output)
    assert [name for name in expected if resumed[name] != expected[name]] == []


@every_composition
def test_case_19_saving_at_any_point_of_a_block_with_rounds_open(composition, tmp_path):
    def run(reloading):
        learner, actions = composition.learner(horizon=60, current=[1, 0.5, 1, 0.5]), []
        for step in range(45):
            actions.append(learner.ask().action)
            if reloading and step % 4 == 0:
                learner.save(tmp_path / "state.json")
                learner = drmax.load(tmp_path / "state.json")
            if step >= 2:
                oldest = learner.open_rounds[0]
                learner.tell(oldest.id, observe(learner, oldest))
        return [*actions, learner.recommend()]

    np.testing.assert_array_equal(run(reloading=True), run(reloading=False))


def test_case_20_a_failed_write_leaves_the_old_state(tmp_path, monkeypatch):
    path = tmp_path / "state.json"
    learner = Composition("auto", "bandit", "monotone-origin").learner()
    learner.save(path)
    before = path.read_bytes()
    play(learner, 3)

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(InputError, match="No space left"):
        learner.save(path)
    assert path.read_bytes() == before


@every_composition
def test_case_21_each_answer_reaches_the_ticket_of_its_own_round(composition, monkeypatch):
    learner = composition.learner()
    play(learner, 5)
    learner._take(None)  # the shortcut serves only rounds without a ticket, and would pass by the spies
    inner, issued, received = learner._player, [], []
    ask, tell = inner.ask, inner.tell
    monkeypatch.setattr(inner, "ask", lambda: issued.append(ask()) or issued[-1])
    monkeypatch.setattr(inner, "tell", lambda *answer: received.append(answer) or tell(*answer))
    rounds = [learner.ask() for _ in range(4)]
    learner.drop(rounds[3].id)
    for position in (2, 0, 1):
        answers = observe(learner, rounds[position])
        learner.tell(rounds[position].id, answers)
        assert received[-1][0] is issued[position][2]
        scale = learner.domain.width if answers.ndim == 2 else 1
        np.testing.assert_allclose(received[-1][1], answers * scale)
    assert not learner.open_rounds
    assert all(map(learner.domain.contains, play(learner, 20)))


@pytest.mark.parametrize("feedback", ["gradient", "semi-bandit", "exact-value", "value", "bandit"])
@pytest.mark.parametrize("kind", ["monotone-origin", "monotone-general", "non-monotone"])
def test_case_21_shuffled_and_dropped_answers_still_teach(feedback, kind):
    learner = Composition("auto", feedback, kind).learner()
    for _ in range(150):
        first, second, third, lost = (learner.ask() for _ in range(4))
        learner.drop(lost.id)
        for round in (third, first, second):
            learner.tell(round.id, observe(learner, round))
    weights = np.array([3, 2, 1, 1.5])
    best = np.log(weights / weights.sum() * 7).clip(0) @ weights  # just above the optimum
    assert np.log1p(learner.recommend()) @ weights > 0.96 * best


@every_composition
def test_case_22_a_bad_tell_changes_nothing(composition):
    learner, twin = composition.learner(), composition.learner()
    play(learner, 3), play(twin, 3)
    round = learner.ask()
    good, before = observe(learner, round), snapshot(learner)
    for id, observations, cause in [
        (round.id, good * np.nan, "NaN"),
        (round.id, good * np.inf, "inf"),
        (round.id, good * 1e160, "too large"),
        (round.id, np.ones((len(good) + 1, 7)), "shape"),
        (round.id, np.concatenate([good, good]), "shape"),
        (round.id, "many", "real numbers"),
        (round.id, None, "NaN"),
        (round.id + 1, good, "unknown round"),
        ("4", good, "whole number"),
    ]:
        with pytest.raises(InputError, match=cause):
            learner.tell(id, observations)
    assert snapshot(learner) == before
    np.testing.assert_array_equal(finish(learner, 5), play(twin, 6)[1:])


@every_composition
def test_case_23_a_repeated_tell_changes_nothing_and_a_different_one_is_refused(composition):
    learner = composition.learner()
    round = learner.ask()
    answers = observe(learner, round)
    learner.tell(round.id, answers)
    play(learner, 2)
    before = snapshot(learner)
    learner.tell(round.id, answers)
    learner.tell(round.id, answers.tolist())
    with pytest.raises(InputError, match="already told"):
        learner.tell(round.id, np.nextafter(answers, np.inf))
    assert snapshot(learner) == before


@every_composition
def test_case_24_play_goes_on_past_the_horizon_and_the_state_stays_small(composition):
    learner = composition.learner(horizon=10)
    sizes = []
    for rounds in (150, 600):
        actions = play(learner, rounds)
        sizes.append(len(json.dumps(to_json(learner.state()["composition"]))))
    assert all(map(learner.domain.contains, actions[-5:]))
    assert sizes[1] < 1.5 * sizes[0] + 10_000  # batches of random numbers come and go


def test_case_24_a_million_rounds_take_no_more_memory():
    learner = drmax.learner(domains.Budget(4, total=2, exact=True), "semi-bandit", monotone=True)
    gradient, blocks = np.array([1.0, 2, 3, 4]), []
    for rounds in (2_000, 1_000_000):
        for _ in range(rounds):
            learner.tell(learner.ask().id, gradient)
        blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 1000
    np.testing.assert_allclose(learner.recommend(), [0, 0, 1, 1], atol=1e-9)
