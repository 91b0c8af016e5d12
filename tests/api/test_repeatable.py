"""A run repeats to the last digit, wherever its arrays lie and whether its kernels are fresh or cached."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import drmax
from drmax import domains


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


def test_fresh_and_cached_kernels_agree(tmp_path):
    script = "from tests.api.test_repeatable import last_action; print(last_action(35, 'bandit'))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=environment
        )
        for _ in range(2)
    )
    assert fresh == cached
