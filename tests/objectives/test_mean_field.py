import numpy as np
import pytest
from scipy.special import expit, logsumexp

import drmax
from benchmarks.published_models import MEAN_FIELDS, read_flid
from drmax.domains import Box
from drmax.objectives import Function, Linear, MeanField, Quadratic


def test_independent_items_are_inferred_exactly():
    utilities = np.array([-40, -8, -1, 0, 2, 9, 50.0])
    result = drmax.maximize(MeanField(Linear(utilities)), Box(7))
    assert result.x == pytest.approx(expit(utilities), abs=1e-6)
    assert result.value == pytest.approx(np.logaddexp(0, utilities).sum())
    assert result.status == "optimal"


def test_flid_follows_its_formula_and_stays_below_log_z(rng):
    utility, weights = rng.normal(size=6), 2 * rng.random((6, 3))
    f, sets = MeanField.flid(utility, weights), np.array(list(np.ndindex(*[2] * 6)))
    scores = sets @ (utility - weights.sum(axis=1)) + (sets[:, :, None] * weights).max(axis=1).sum(axis=1)
    assert [f.value(x) for x in sets] == pytest.approx(scores)
    assert scores.max() < drmax.maximize(f, Box(6)).value < logsumexp(scores)


def test_the_slope_is_infinite_on_the_boundary():
    assert MeanField(Linear([1, 1, 1])).gradient([0, 0.5, 1]).tolist() == [np.inf, 1, -np.inf]


def test_the_model_must_be_multilinear():
    with pytest.raises(drmax.InputError, match="multilinear"):
        MeanField(Quadratic(-np.eye(2), 0))


@pytest.mark.parametrize("name", MEAN_FIELDS)
def test_published_elbo(data, name):
    f = read_flid(data / "mean-field" / f"{name}.csv")
    assert drmax.maximize(f, Box(f.dim)).value == pytest.approx(MEAN_FIELDS[name][0], abs=1e-4)


def test_the_users_own_function_may_be_the_model():
    own = Function(lambda x: 2 * x[0] - x[1], dim=2, concave=True)
    result = drmax.maximize(MeanField(own), Box(2))
    assert result.value == pytest.approx(np.log1p(np.exp([2, -1])).sum())
