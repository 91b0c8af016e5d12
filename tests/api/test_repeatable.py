"""A run repeats to the last digit, whatever the addresses of its arrays, its threads and its kernel cache."""

import os
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import drmax
from drmax import domains, objectives


def last_action(dim, feedback, regret="static", between_rounds=lambda: None):
    domain = domains.Budget(dim, dim / 2, upper=np.linspace(1, 3, dim))
    learner = drmax.learner(domain, feedback=feedback, monotone=True, regret=regret)
    for _ in range(25):
        between_rounds()
        round = learner.ask()
        weights = np.arange(1, dim + 1) * (1 + 0.2 * np.sin(round.id + np.arange(dim)))
        values = (weights * np.log1p(round.queries)).sum(axis=1)
        learner.tell(round.id, weights / (1 + round.queries) if feedback == "gradient" else values)
    return round.action.tolist()


@pytest.mark.parametrize("regret", ["static", "dynamic"])
@pytest.mark.parametrize("feedback", ["gradient", "exact-value", "bandit"])
@pytest.mark.parametrize("dim", [4, 13, 20, 300])
def test_addresses_do_not_matter(dim, feedback, regret):
    rng, litter = np.random.default_rng(0), []

    def stir_the_heap():
        litter[:] = [np.empty(size) for size in rng.integers(1, 3 * dim, 10)] + litter[::2]

    first, *others = (last_action(dim, feedback, regret, stir_the_heap) for _ in range(8))
    assert others == [first] * 7


def printed(call, **environment):
    """What a function of this file returns in a new process."""
    script = f"from tests.api.test_repeatable import *; print({call})"
    root = Path(__file__).parents[2]
    return subprocess.check_output([sys.executable, "-c", script], cwd=root, env=os.environ | environment)


def test_fresh_and_cached_kernels_agree(tmp_path):
    fresh, cached = (printed("last_action(35, 'bandit')", NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert fresh == cached


def large_solves():
    rng, dim = np.random.default_rng(0), 30_000
    P = sparse.random_array((dim, dim), density=8 / dim, rng=rng, format="csr") / 2
    domain = domains.Budget(dim, dim / 50, costs=rng.uniform(0.5, 1.5, dim))
    families = [
        *(objectives.Coverage(P), objectives.BudgetAllocation(P), objectives.FacilityLocation(P)),
        *(objectives.Revenue(P, 0.5), objectives.ResponseCurves("log", rng.random(dim), 1)),
    ]
    results = [drmax.maximize(f, domain) for f in families]
    return [(zlib.crc32(each.x), each.value, each.upper_bound, each.unspent) for each in results]


def test_the_number_of_threads_does_not_matter():
    one, several = (
        printed("large_solves()", NUMBA_NUM_THREADS=count, OPENBLAS_NUM_THREADS=count) for count in "13"
    )
    assert one == several
