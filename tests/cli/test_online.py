import csv
import json
import signal
import subprocess
import sys

import numpy as np
import pytest

import drmax

COMMAND = [sys.executable, "-c", "from drmax.cli.main import main; main()", "online"]
STATE = ("--state", "run.json")
WEIGHTS = {"tv": 3, "radio": 2, "007": 1}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{name},log,{weight},1\n" for name, weight in WEIGHTS.items())
    (tmp_path / "channels.csv").write_text("name,curve,scale,half\n" + rows)
    (tmp_path / "problem.toml").write_text(
        '[objective]\nkind = "response-curves"\ntable = "channels.csv"\n[constraints]\nbudget = 3\n'
    )
    (tmp_path / "names.toml").write_text('[constraints]\nnames = ["tv", "radio", "007"]\nbudget = 3\n')
    return tmp_path


@pytest.fixture
def run(command):
    def checked(*arguments, status=0):
        ended = command(*arguments)
        assert ended.status == status, ended.err
        return ended.refusal if status else ended.json if "--json" in arguments else ended.out

    return checked


@pytest.fixture
def online(run):
    return lambda *arguments, **options: run("online", *arguments, *STATE, **options)


def worth(plan):
    return sum(weight * np.log1p(plan[name]) for name, weight in WEIGHTS.items())


def slopes(plan):
    return {name: weight / (1 + plan[name]) for name, weight in reversed(WEIGHTS.items())}


@pytest.mark.parametrize("feedback", ["bandit", "semi-bandit", "value", "exact-value", "gradient"])
def test_case_19_commands_play_as_one_python_session_does(online, feedback):
    online("start", "problem.toml", "--feedback", feedback)
    twin = drmax.load("run.json")
    for _ in range(12):
        asked, round = online("ask", "--json"), twin.ask()
        assert (asked["id"], asked["action"]) == (round.id, round.plan)
        flag, answer = (
            ("--gradient", slopes) if feedback in ("gradient", "semi-bandit") else ("--value", worth)
        )
        answers = [answer(query) for query in asked["queries"]]
        online("tell", "--id", asked["id"], *(part for each in answers for part in (flag, json.dumps(each))))
        twin.tell(round.id, answers)
    status = online("status", "--json")
    assert (status["rounds"], status["open"]) == (12, [])
    assert list(status["recommended"].values()) == twin.recommend().tolist()


def test_start_never_overwrites(online, folder):
    online("start", "problem.toml")
    online("ask")
    before = (folder / "run.json").read_bytes()
    assert "already exists" in online("start", "problem.toml", status=2)
    assert (folder / "run.json").read_bytes() == before


def test_the_class_comes_from_the_objective_or_from_declarations(online, folder):
    def ratio(*arguments):
        promise = online("start", *arguments, "--json")["guarantee"]
        (folder / "run.json").unlink()
        return promise and promise["ratio"]

    assert ratio("problem.toml") >= 1 - 1 / np.e
    assert ratio("names.toml") == pytest.approx(1 / np.e)
    assert ratio("names.toml", "--monotone") == pytest.approx(1 - 1 / np.e)
    assert ratio("names.toml", "--monotone", "--gamma", 0.5) == pytest.approx(1 - np.exp(-0.5))
    (folder / "channels.csv").write_text("name,curve,scale,half,shape\na,hill,1,1,3\nb,hill,1,1,3\n")
    assert ratio("problem.toml") is None


def test_a_run_starts_from_the_current_plan_or_from_history(online, folder, rng):
    plans = [dict(zip(WEIGHTS, shares, strict=True)) for shares in 3 * rng.dirichlet(np.ones(4), 40)[:, :3]]
    rows = "".join(f"{worth(plan)},{plan['007']},{plan['tv']},{plan['radio']}\n" for plan in plans)
    (folder / "past.csv").write_text("value,007,tv,radio\n" + rows + "9,0,50,0\n")
    taught = online("start", "names.toml", "--monotone", "--history", "past.csv", "--json")
    assert worth(taught["recommended"]) > 0.95 * 4.68213
    assert "outside today's bounds: 1, from row 42" in taught["notes"][0]

    (folder / "run.json").unlink()
    (folder / "channels.csv").write_text("name,curve,scale,half,current\na,log,1,1,0.5\nb,log,1,1,2\n")
    assert online("start", "problem.toml", "--json")["recommended"] == pytest.approx({"a": 0.5, "b": 2})


def test_whole_number_problems_are_refused(online, folder):
    with (folder / "problem.toml").open("a") as problem:
        problem.write("integer = true\n")
    assert "fractional" in online("start", "problem.toml", status=2)
    assert not (folder / "run.json").exists()


def test_gradients_in_order_by_name_and_from_a_file_are_the_same_observation(online, folder):
    online("start", "problem.toml", "--feedback", "semi-bandit")
    assert "--gradient" in online("ask")
    (folder / "answer.json").write_text("[[-3, 0.5, 1]]")
    online("tell", "--id", 1, "--gradient", "-3, .5,1")
    online("tell", "--id", 1, "--gradient", '{"007": 1, "tv": -3, "radio": 0.5}')
    online("tell", "--id", 1, "--file", "answer.json")
    assert "takes --gradient" in online("tell", "--id", 1, "--value", 1, status=2)
    assert "not JSON" in online("tell", "--id", 1, "--gradient", "{tv: 1}", status=2)


def test_case_20_eight_tells_at_once_each_apply_once(online):
    online("start", "problem.toml")
    ids = [online("ask", "--json")["id"] for _ in range(7)]
    tells = [[*COMMAND, "tell", *STATE, "--id", str(id), "--value", str(id / 2)] for id in [*ids, ids[0]]]
    processes = [subprocess.Popen(tell, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) for tell in tells]
    complaints = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, complaints
    assert sorted(drmax.load("run.json").state()["closed"][:, 0]) == ids


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_case_20_a_kill_during_a_write_leaves_the_old_state_and_no_stale_lock(online, folder):
    online("start", "problem.toml")
    online("ask")
    before = (folder / "run.json").read_bytes()
    dying = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9); " + COMMAND[2]
    killed = subprocess.run(
        [sys.executable, "-c", dying, "online", "tell", *STATE, "--id", "1", "--value", "2"]
    )
    assert killed.returncode == -signal.SIGKILL
    assert (folder / "run.json").read_bytes() == before
    online("tell", "--id", 1, "--value", 3)


def test_case_20_a_truncated_or_missing_file_is_refused(online, folder):
    assert "no such file" in online("ask", status=2)
    online("start", "problem.toml")
    half = (folder / "run.json").read_bytes()[:500]
    (folder / "run.json").write_bytes(half)
    for command in ("ask", "status"):
        assert "run.json: it is truncated" in online(command, status=2)
    assert (folder / "run.json").read_bytes() == half


def test_case_21_rounds_close_in_any_order(online):
    online("start", "problem.toml")
    asked = [online("ask", "--json") for _ in range(3)]
    online("tell", "--id", 3, "--value", 1)
    online("drop", "--id", 1)
    assert online("status", "--json")["open"] == [asked[1]]
    assert "Open: 2." in online("status")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--id", 1, "--value", "nan"], "NaN"),
        (["--id", 1, "--value", 1, "--value", 2], "needs 1 value"),
        (["--id", 1], "needs 1 value"),
        (["--id", 1, "--gradient", "1,2,3"], "takes --value"),
        (["--id", 1, "--value", 1, "--file", "x"], "only one of"),
        (["--id", 2, "--value", 1], "unknown round 2"),
    ],
)
def test_case_22_a_bad_tell_leaves_the_file_as_it_was(online, folder, arguments, cause):
    online("start", "problem.toml")
    online("ask")
    before = (folder / "run.json").read_bytes()
    assert cause in online("tell", *arguments, status=2)
    assert (folder / "run.json").read_bytes() == before


def test_case_23_python_and_the_command_line_agree_on_a_repeat(online, folder):
    online("start", "problem.toml")
    online("ask")
    online("tell", "--id", 1, "--value", -0.1)
    before = (folder / "run.json").read_bytes()
    online("tell", "--id", 1, "--value", -0.1)
    assert "already told" in online("tell", "--id", 1, "--value", 0.1, status=2)
    assert (folder / "run.json").read_bytes() == before
    drmax.load("run.json").tell(1, -0.1)


def test_case_24_play_goes_on_past_the_horizon(online):
    online("start", "problem.toml", "--method", "paper", "--horizon", 3)
    for _ in range(8):
        asked = online("ask", "--json")
        online("tell", "--id", asked["id"], "--value", worth(asked["action"]))
    assert online("status", "--json")["rounds"] == 8


def test_guarantees_prints_the_papers_table(run):
    assert "SFTT(FOTZO(OMBQ[L2](SO-OGA)))" in run("guarantees")
    assert len(run("guarantees", "--json")) == 50


def test_guarantees_match_the_published_table(run, data):
    with (data.parent / "guarantees.csv").open() as published:
        assert sorted(map(str, run("guarantees", "--json"))) == sorted(map(str, csv.DictReader(published)))
