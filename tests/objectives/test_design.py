import itertools

import numpy as np
import pytest

import drmax
from benchmarks.published_models import quadratic_surface
from drmax.domains import Budget
from drmax.objectives import AOptimalDesign, DOptimalDesign

DESIGNS = [DOptimalDesign, AOptimalDesign]


@pytest.mark.parametrize("prior", [None, 2, [0, 1, 3], np.ones((3, 3))])
def test_formulas(rng, prior):
    X, x = rng.normal(size=(7, 3)), rng.random(7)
    known = 0 if prior is None else prior if np.ndim(prior) == 2 else np.eye(3) * prior
    M = known + X.T * x @ X
    assert DOptimalDesign(X, prior).value(x) == pytest.approx(np.linalg.slogdet(M)[1])
    assert AOptimalDesign(X, prior).value(x) == pytest.approx(-np.trace(np.linalg.inv(M)))


def test_the_known_weights_of_the_quadratic_model():
    X, weights = quadratic_surface()
    result = drmax.maximize(DOptimalDesign(X), Budget(9, 1, exact=True))
    assert result.x == pytest.approx(weights, abs=1e-5)
    assert result.value == pytest.approx(-4.4717764, abs=1e-7)
    assert result.gap < 1e-6


def test_a_parabola_in_awkward_units():
    """The optimal weights at the ends and the middle: thirds for D, and ¼, ½, ¼ for A on [−1, 1]."""
    t = np.linspace(-1, 1, 21)
    years = drmax.maximize(DOptimalDesign(np.vander(2000 + 10 * t, 3)), Budget(21, 1))
    assert years.x[::10] == pytest.approx(1 / 3, abs=1e-3)
    average = drmax.maximize(AOptimalDesign(np.vander(t, 3)), Budget(21, 1))
    assert average.x[::10] == pytest.approx([0.25, 0.5, 0.25], abs=1e-3)


def test_an_exact_design_reaches_the_hadamard_bound():
    corners = np.array([(1, *np.where(bits, 1, -1)) for bits in np.ndindex(*[2] * 7)])
    result = drmax.maximize(DOptimalDesign(corners), Budget(128, 8, upper=None), integer=True)
    assert result.value == pytest.approx(8 * np.log(8))


@pytest.mark.parametrize("design", DESIGNS)
def test_exchanges_find_the_best_exact_design(rng, design):
    f, domain = design(rng.normal(size=(8, 3))), Budget(8, 4, upper=2, exact=True)
    plans = [np.bincount(runs, minlength=8) for runs in itertools.combinations_with_replacement(range(8), 4)]
    found = list(itertools.islice(f.search(np.repeat([2.0, 0], [2, 6]), domain, rng, integer=True), 20))
    assert all(map(domain.contains, found))
    assert f.value(found[-1]) == pytest.approx(max(f.value(x) for x in plans if x.max() <= 2))


@pytest.mark.parametrize("design", DESIGNS)
def test_singular_designs_are_worth_minus_infinity(rng, design):
    X = rng.normal(size=(30, 6))
    for count in range(6):
        x = rng.permutation(np.arange(30) < count)
        assert design(X).value(x) == -np.inf
        assert np.isfinite(design(X).gradient(x)).all()
    collinear = design(np.column_stack([X, X[:, 0] - 0.3 * X[:, 1]]))
    assert collinear.value(np.ones(30)) == -np.inf
    with pytest.raises(drmax.InputError, match="linearly dependent"):
        drmax.maximize(collinear, Budget(30, 10))


@pytest.mark.parametrize("design", DESIGNS)
def test_the_tracker_survives_a_long_walk(rng, design):
    f = design(rng.normal(size=(8, 4)))
    tracker = f.tracker(np.zeros(8))
    for index in rng.integers(8, size=400).tolist():
        tracker.move(index, -1 if tracker.x[index] > rng.random() * 1.5 else 1)
        assert tracker.value == pytest.approx(f.value(tracker.x))


@pytest.mark.parametrize(
    ("prior", "cause"), [(-1, "at least 0"), ([[1, 2], [2, 1]], "eigenvalue -1"), (np.eye(3), "2 columns")]
)
def test_bad_priors(prior, cause):
    with pytest.raises(drmax.InputError, match=cause):
        DOptimalDesign(np.eye(2), prior)


def test_a_weak_prior_does_not_loosen_what_counts_as_optimal():
    f = AOptimalDesign(np.vander(np.linspace(-1, 1, 21), 3), prior=1e-10)
    result = drmax.maximize(f, Budget(21, 1))
    assert (result.value, result.upper_bound) == pytest.approx((-8, -8), abs=1e-3)
