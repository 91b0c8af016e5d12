import csv
import json
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import drmax
from drmax import InputError, domains, objectives
from drmax.cli.main import main
from drmax.experiments import Adversary, Random, Scenario, run_experiment
from drmax.experiments.design import read_design

READY = sorted((Path(__file__).parents[2] / "experiments").glob("*.toml"))

CURVES = {"kind": "curves", "dim": 4, "phases": 2, "tracking": False, "noise": 0.1}
STILL = """
import numpy as np

class Still:
    feedback = "bandit"

    def __init__(self, domain, level):
        self.region, self.z = domain.region, np.full(domain.dim, level * SCALE)

    def ask(self):
        return self.z, self.z[None], None

    def tell(self, ticket, answers):
        pass
"""
OWN = """
horizons = [10]
seeds = 2
[[problems]]
kind = "linear"
[[learners]]
name = "=still $x^$"
factory = "mine:Still"
options = { level = 0.25 }
"""


def sweep(**changes):
    return {
        "horizons": [30, 60],
        "seeds": 2,
        "problems": [CURVES],
        "learners": [{"method": "frank-wolfe", "feedback": ["gradient", "bandit"]}, {"method": "paper"}],
    } | changes


def numbers(results):
    return [row | {"seconds": None} for row in results.rows]


def test_all_learners_meet_the_stream_that_simulate_gives():
    pool = [objectives.Linear(slope) for slope in np.eye(3)]
    scenario = Scenario.of(domains.Budget(3, 1), Random(pool), pool)
    learners = [{"method": "frank-wolfe"}, {"method": "paper", "feedback": "bandit"}]
    experiment = sweep(
        problems=[{"factory": lambda: scenario, "noise": 0.1, "tracking": True}], learners=learners
    )
    for row in run_experiment(experiment, jobs=1).rows:
        options = {"method": row["learner"], "horizon": row["horizon"], "seed": row["seed"]}
        learner = drmax.learner(scenario.domain, row["feedback"], properties=scenario.properties, **options)
        trace = drmax.simulate(learner, scenario.stream, row["horizon"], noise=0.1, seed=row["seed"])
        assert row["reward"] == pytest.approx(trace.total_reward)
        assert row["projection_calls"] == trace.oracle_calls["projection"]
        assert row["best"] == pytest.approx(trace.counts.max())
        assert row["alpha_regret"] == pytest.approx(trace.regret().found)
        assert row["dynamic_regret"] == pytest.approx(row["horizon"] - trace.total_reward)


def test_against_an_adversary_each_learner_has_its_own_hindsight():
    pool = [objectives.Linear(slope) for slope in np.eye(2)]
    scenario = Scenario.of(domains.Budget(2, 1), Adversary(pool), pool)
    experiment = sweep(problems=[{"factory": lambda: scenario}], learners=[{"method": "gradient-ascent"}])
    row = run_experiment(experiment, jobs=1).rows[0]
    learner = drmax.learner(scenario.domain, monotone=True, method="gradient-ascent")
    assert row["best"] == pytest.approx(drmax.simulate(learner, scenario.stream, 30).counts.max())


def test_a_stopped_sweep_resumes(tmp_path):
    def stop(done, total):
        if done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_experiment(sweep(), tmp_path, jobs=1, progress=stop)
    next((tmp_path / "runs").iterdir()).write_text('{"rew')
    calls = []
    resumed = run_experiment(sweep(), tmp_path, jobs=1, progress=lambda *counts: calls.append(counts))
    assert calls == [(done, 16) for done in range(7, 17)]
    assert numbers(resumed) == numbers(run_experiment(sweep(), jobs=1))


@pytest.mark.parametrize(
    ("changes", "reused"),
    [
        ({}, 12),
        ({"seeds": 3, "horizons": [30, 40]}, 6),
        ({"problems": [CURVES | {"name": "renamed"}]}, 12),
        ({"problems": [CURVES | {"noise": 0.2}]}, 0),
        ({"learners": [{"method": "frank-wolfe", "theta": 0.5}, {"method": "paper"}]}, 4),
    ],
)
def test_resuming_notices_a_changed_experiment(changes, reused, tmp_path):
    run_experiment(sweep(), tmp_path, jobs=1)
    again = run_experiment(sweep(**changes), tmp_path, jobs=1)
    assert again.reused == reused
    assert numbers(again) == numbers(run_experiment(sweep(**changes), jobs=1))


def test_resuming_notices_changed_code_also_in_a_module_that_was_imported(tmp_path, monkeypatch):
    (tmp_path / "own.toml").write_text(OWN)
    imported = ModuleType("mine")
    imported.__file__ = str(tmp_path / "mine.py")
    monkeypatch.setitem(sys.modules, "mine", imported)
    for scale, reused in [(1, 0), (1, 2), (2, 0)]:
        (tmp_path / "mine.py").write_text(f"{STILL}\nSCALE = {scale}")
        results = run_experiment(tmp_path / "own.toml", tmp_path / "out", jobs=1)
        assert (results.reused, results.rows[0]["reward"]) == (reused, 2.5 * scale)


@pytest.mark.parametrize(
    ("factory", "file", "helper"),
    [("mine:Still", "mine.py", "scales.py"), ("lab.mine.Still", "lab/mine.py", "lab/scales.py")],
)
def test_resuming_notices_a_changed_module_that_the_factory_imports(factory, file, helper, tmp_path):
    (tmp_path / "own.toml").write_text(OWN.replace("mine:Still", factory))
    (tmp_path / "lab").mkdir()
    (tmp_path / file).write_text(f"{STILL}\nfrom {helper[:-3].replace('/', '.')} import SCALE")
    for scale, reused in [(1, 0), (1, 2), (2, 0)]:
        (tmp_path / helper).write_text(f"SCALE = {scale}")
        results = run_experiment(tmp_path / "own.toml", tmp_path / "out", jobs=1)
        assert (results.reused, results.rows[0]["reward"]) == (reused, 2.5 * scale)


def test_resuming_notices_a_change_anywhere_in_an_installed_package(tmp_path, monkeypatch):
    (package := tmp_path / "site" / "installed_lab").mkdir(parents=True)
    (package / "__init__.py").write_text(f"{STILL}\nSCALE = 1")
    monkeypatch.syspath_prepend(package.parent)
    (tmp_path / "own.toml").write_text(OWN.replace("mine:", "installed_lab:"))
    for text, reused in [("", 0), ("", 2), ("changed = True", 0)]:
        (package / "other.py").write_text(text)
        assert run_experiment(tmp_path / "own.toml", tmp_path / "out", jobs=1).reused == reused


def test_a_scenario_reads_its_objectives_on_their_own_bounds():
    f = objectives.Quadratic([[-1, 0], [0, 0]], [1, 1], names=["b", "a"])  # it falls where b > 1
    assert not Scenario.of(domains.Box(2, upper=[1, 3], names=["a", "b"]), f, [f]).properties.monotone


def test_resuming_notices_a_changed_closure(tmp_path):
    def scaled(slope):
        f = objectives.Linear([slope])
        return sweep(problems=[{"factory": lambda: Scenario.of(domains.Box(1), f, [f])}])

    for slope in (1, 2):
        assert run_experiment(scaled(slope), tmp_path, jobs=1).rows[0]["best"] == 30 * slope


def test_resuming_notices_changed_data(tmp_path):
    problem = tmp_path / "problem.toml"
    problem.write_text('[objective]\nkind = "response-curves"\ntable = "a.csv"\n[constraints]\nbudget = 1')
    for scale in (1, 3):
        (tmp_path / "a.csv").write_text(f"name,curve,scale,half\ntv,log,{scale},1\n")
        results = run_experiment(sweep(problems=[{"kind": "file", "path": str(problem)}]), tmp_path, jobs=1)
        assert results.rows[0]["best"] == pytest.approx(30 * scale * np.log(2))


def test_the_command_writes_tables_and_figures_and_reports_failures(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(f"{STILL}\nSCALE = 1")
    text = OWN.replace("[10]", "[10, 100]").replace('"linear"', '"linear"\ntracking = true')
    (tmp_path / "own.toml").write_text(f'{text}\n[[learners]]\nmethod = "bandit-drsm"')
    command = ["experiment", str(tmp_path / "own.toml"), "--out", str(tmp_path / "out"), "--jobs", "1"]
    with pytest.raises(SystemExit, match="1"):
        main([*command, "--json"])
    report = json.loads(capsys.readouterr().out)
    assert [(row["regret"], row["slope"]) for row in report["summary"]] == [(75, pytest.approx(1))]
    assert [Path(path).name for path in report["figures"] if Path(path).stat().st_size] == [
        f"1-linear-{kind}.png" for kind in ("regret", "reward", "tracking")
    ]
    with (tmp_path / "out" / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["learner"], row["regret"]) for row in rows[:2]] == [
        ("'=still $x^$", "7.5"),
        ("bandit-drsm", ""),
    ]
    assert "Traceback" in (tmp_path / "out" / "failures.txt").read_text()
    with pytest.raises(SystemExit, match="1"):
        main([*command, "--no-figures"])
    assert "4 × bandit-drsm on linear: InputError: BanditDRSM needs bandit" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 3}, "unknown key 'seed'; did you mean 'seeds'"),
        ({"horizons": [0]}, "horizons.* but is 0"),
        ({"seeds": 10**9}, "the limit is"),
        ({"learners": []}, "learners"),
        ({"learners": [{}, {"method": "frank-wolf"}]}, "learner 2: unknown method .* 'frank-wolfe'"),
        ({"learners": [{"feedback": "bandits"}]}, "learner 1: feedback"),
        ({"learners": [{}, {"regret": "dynamic"}]}, "2 learners are called 'auto'"),
        ({"learners": [{"name": "a", "factory": "nowhere:make"}]}, "cannot be imported"),
        ({"learners": [{"name": "a", "factory": lambda domain: 0, "options": {"b": 1}}]}, "argument 'b'"),
        ({"problems": [{"kind": "trapp"}]}, "problem 1: unknown kind 'trapp'; did you mean 'trap'"),
        ({"problems": [{"kind": "quadratics", "dim": 10_000, "rows": 1}]}, "the limit is 8 GiB"),
        ({"problems": [{"kind": "trap", "dim": 3}]}, "unknown key 'dim'"),
        ({"problems": [{"kind": "trap"}, {"kind": "trap"}]}, "2 problems are called"),
        ({"problems": [{"kind": "ratings", "table": "absent.csv"}]}, r"absent\.csv"),
        ({"problems": [{"factory": lambda: 3}]}, "must return a"),
    ],
)
def test_a_faulty_experiment_is_refused_before_any_work(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_experiment(sweep(**changes), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("path", READY, ids=lambda path: path.stem)
def test_every_learner_of_a_ready_experiment_fits_its_problems(path, request):
    design = read_design(path, request.getfixturevalue("data") if "--data" in path.read_text() else None)
    for arena in design.arenas:
        scenario = arena.scenario(0)
        for contender in design.contenders:
            assert contender.build(scenario, 100, 0).guarantee is not None
