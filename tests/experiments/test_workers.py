"""Sweeps and sharded objectives on other processes. Starting one is slow, so these share a cluster."""

import os
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy import sparse

import drmax
from benchmarks.sharding import bytes_a_gradient, local_client
from drmax import InputError, domains
from drmax.experiments import run_experiment
from drmax.objectives import Coverage, Function, Sharded

SWEEP = """
horizons = [30, 60]
seeds = 2
problems = [{{ kind = "coverage", dim = 4, noise = 0.1 }}]
learners = [
    {{ method = "frank-wolfe", feedback = ["gradient", "bandit"] }},
    {{ name = "killer", factory = "killer:make", options = {{ sweep = {pid}, folder = '{folder}' }} }},
]
"""
# In one run it kills its worker, once for each file in `folder` that is called "life...".
KILLER = """
import os, pathlib, drmax

def make(domain, horizon, seed, sweep, folder):
    if (horizon, seed) == (60, 1) and os.getpid() != sweep:
        for life in pathlib.Path(folder).glob("life*"):
            life.unlink()
            os._exit(1)
    return drmax.learner(domain, monotone=True, method="boosted-ascent", seed=seed)
"""


@pytest.fixture(scope="module")
def cluster():
    pytest.importorskip("distributed")
    with local_client() as client:
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=120)
    return cluster


def sweep_with_kills(folder, kills):
    for life in range(kills):
        (folder / f"life{life}").touch()
    (folder / "killer.py").write_text(KILLER)
    (folder / "sweep.toml").write_text(SWEEP.format(pid=os.getpid(), folder=folder))
    return folder / "sweep.toml"


def numbers(results):
    return [row | {"seconds": None} for row in results.rows]


def test_on_processes_a_deadly_run_fails_alone_and_the_others_give_the_serial_numbers(tmp_path):
    file = sweep_with_kills(tmp_path, 2)  # the run is retried once
    results = run_experiment(file, tmp_path, jobs=2)
    assert [(run.learner, run.horizon, run.seed) for run in results.failures] == [("killer", 60, 1)]
    resumed = run_experiment(file, tmp_path, jobs=2)
    assert resumed.reused == 11
    assert numbers(resumed) == numbers(run_experiment(file, jobs=1))


@pytest.mark.skipif(os.name != "posix", reason="elsewhere a process does not notice its parent's end")
def test_the_workers_of_a_killed_sweep_end(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\ndef make():\n    print('begun', flush=True)\n    time.sleep(600)"
    )
    text = (
        'horizons = [9]\nproblems = [{ kind = "linear" }]\nlearners = [{ name = "a", factory = "slow:make" }]'
    )
    (tmp_path / "slow.toml").write_text(text)
    command = [sys.executable, "-m", "drmax", "experiment", "slow.toml", "--jobs", "2", "--no-figures"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as sweep:
        assert sweep.stdout.readline().startswith(b"begun")
        sweep.kill()
        sweep.communicate(timeout=60)  # it returns when no process holds the pipe


def test_a_cluster_gives_the_serial_numbers_though_a_worker_is_killed(tmp_path, client):
    file = sweep_with_kills(tmp_path, 1)
    on_cluster = run_experiment(file, cluster=client.scheduler.address)
    assert not list(tmp_path.glob("life*"))
    assert not on_cluster.failures
    assert numbers(on_cluster) == numbers(run_experiment(file, jobs=1))


@pytest.fixture
def reach(rng):
    return sparse.random_array((90, 8), density=0.3, format="csr", rng=rng)


def test_shards_give_the_unsharded_answer_and_bound(client, reach, rng):
    whole = Coverage(reach)
    f = Sharded([Coverage(reach[:30]), partial(Coverage, reach[30:60]), lambda: Coverage(reach[60:])], client)
    x = rng.random(8)
    assert f.value(x) == pytest.approx(whole.value(x), rel=1e-13)
    assert f.gradient(x) == pytest.approx(whole.gradient(x), rel=1e-13)
    expected, result = (drmax.maximize(objective, domains.Budget(8, 2)) for objective in (whole, f))
    assert result.x == pytest.approx(expected.x, abs=1e-6)
    assert result.upper_bound == pytest.approx(expected.upper_bound, rel=0.01)
    assert result.guarantee.ratio >= 0.63


def test_the_bytes_moved_grow_with_the_coordinates_and_not_with_the_data(client):
    small, deep, wide = (
        bytes_a_gradient(client, *size) for size in [(200, 5000), (40_000, 5000), (200, 50_000)]
    )
    assert deep < 1.5 * small
    assert 5 * small < wide < 11 * small


@pytest.mark.parametrize(
    ("shards", "message"),
    [
        ([], "a list of objectives"),
        ([Coverage([[1, 0]]), Coverage([[1]])], "the same coordinates"),
        ([Coverage([[1, 0]], names=["a", "b"]), Coverage([[1, 0]], names=["b", "a"])], "the same order"),
        ([Function(sum, dim=2, noisy=True)], "exact gradients"),
        ([lambda: Coverage([[2.0]])], "at most 1"),
    ],
)
def test_bad_shards_are_refused(client, shards, message):
    with pytest.raises(InputError, match=message):
        Sharded(shards, client)


def test_shards_outlive_a_worker(client, reach):
    f = Sharded([partial(Coverage, reach[:45]), partial(Coverage, reach[45:])], client)
    os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
    assert f.value(np.ones(8)) == pytest.approx(Coverage(reach).value(np.ones(8)))


def test_a_cluster_must_be_given():
    with pytest.raises(InputError, match="Dask client or a scheduler's address"):
        Sharded([Coverage([[1.0]])], None)
