"""The passes over blocks of targets, against NumPy's functions and the objectives' formulas."""

import numpy as np
import pytest
from scipy import sparse

from drmax.objectives import BudgetAllocation, Coverage
from drmax.objectives.blockwise import decay, fill_rates


def test_decay_keeps_its_digits_at_every_size():
    exposures = np.concatenate([[0, 1e30], np.geomspace(1e-300, 700, 3000), np.linspace(0, 3, 3000)])
    missed, reached = np.empty((2, len(exposures)))
    decay(exposures, missed, reached)
    np.testing.assert_allclose(missed, np.exp(-exposures), rtol=1e-13)
    np.testing.assert_allclose(reached, -np.expm1(-exposures), rtol=2e-15)


def test_rates_keep_their_digits_at_every_size():
    p = np.concatenate([[0], np.geomspace(1e-300, 0.5, 3000), 1 - np.geomspace(1e-16, 0.5, 300), [1]])
    rates = np.empty(len(p))
    fill_rates(p, 40.0, rates)
    np.testing.assert_allclose(rates, [*-np.log1p(-p[:-1]), 40], rtol=2e-15)


def ragged(rng, targets, sources, typical):
    """Empty rows, short ones, and some that are longer than a block."""
    lengths = np.minimum(rng.pareto(1.5, targets) * typical, sources)
    return (rng.random((targets, sources)) * sources < lengths[:, None]) * rng.random((targets, sources))


@pytest.mark.parametrize(("targets", "typical"), [(1, 500), (700, 0.1), (5000, 2), (4500, 30)])
@pytest.mark.parametrize("amount", [1e-12, 0.02, 1])
def test_targets_of_any_length_keep_their_weights(rng, targets, typical, amount):
    P, weights, x = ragged(rng, targets, 700, typical), rng.random(targets), amount * rng.random(700)
    for family, logs, slopes in (
        (Coverage, np.log1p(-P * x), P / (1 - P * x)),
        (BudgetAllocation, np.log1p(-P) * x, -np.log1p(-P)),
    ):
        value, gradient = family(sparse.csr_array(P), weights).evaluate(x)
        assert value == pytest.approx(-weights @ np.expm1(logs.sum(axis=1)), rel=1e-10, abs=0)
        np.testing.assert_allclose(gradient, weights * np.exp(logs.sum(axis=1)) @ slopes, 1e-10, 1e-300)


@pytest.mark.parametrize(("targets", "typical"), [(5000, 2), (4500, 30)])
def test_the_planes_of_many_targets_are_the_sum_of_their_groups(rng, targets, typical):
    P, weights, x = ragged(rng, targets, 700, typical), rng.random(targets), rng.random(700) ** 9

    def sharper(rows):
        majorant = Coverage(P[rows], weights[rows]).majorant(np.zeros(700), np.ones(700)).sharpened(x / 2)
        return np.hstack([*majorant.plane(x), majorant.evaluate(x)[0]])

    groups = sum(sharper(slice(first, first + 50)) for first in range(0, targets, 50))
    np.testing.assert_allclose(sharper(slice(None)), groups, rtol=1e-10)
