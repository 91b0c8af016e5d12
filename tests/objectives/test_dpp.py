import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import drmax
from benchmarks.published_models import cholesky_greedy
from drmax.domains import Box, Budget
from drmax.objectives import DPP


def softmax(L, x):
    matrix = x[:, None] * (L - np.eye(len(L))) + np.eye(len(L))
    return np.linalg.slogdet(matrix)[1], np.diag((L - np.eye(len(L))) @ np.linalg.inv(matrix))


@pytest.mark.parametrize("rank", [3, 12])
def test_kernel_and_features_follow_the_formula(rng, rank):
    features = rng.normal(size=(9, rank))
    L, x = features @ features.T, np.array([0, 1, 1e-12, 1e-6, 0.3, 0.6, 0.9, 0.99, 1])
    value, gradient = softmax(L, x)
    for f in (DPP(L), DPP(sparse.csr_array(L)), DPP.from_features(features)):
        assert f.value(x) == pytest.approx(value)
        assert f.gradient(x) == pytest.approx(gradient)
        assert f.gradient(np.zeros(9)) == pytest.approx(L.diagonal() - 1)


def test_a_tiny_determinant_does_not_underflow():
    assert DPP(0.001 * np.eye(200)).value(np.ones(200)) == pytest.approx(-1381.551, abs=1e-3)


@pytest.mark.parametrize("size", [6, 600])
def test_only_rounding_may_make_an_eigenvalue_negative(rng, size):
    basis = np.linalg.qr(rng.normal(size=(size, size)))[0]
    spectrum = np.linspace(0, 1, size)
    spectrum[0] = -1e-14
    assert DPP(basis * spectrum @ basis.T).value(np.zeros(size)) == 0
    spectrum[0] = -0.1
    with pytest.raises(drmax.InputError, match=r"eigenvalue -0\.1$"):
        DPP(basis * spectrum @ basis.T)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize(("size", "where"), [(2, (0, 1)), (21, (20, 3)), (100, (3, 99)), (100, (98, 97))])
def test_an_asymmetric_kernel_is_refused(form, size, where):
    L = np.eye(size)
    L[where] = 1e-3
    with pytest.raises(drmax.InputError, match="symmetric"):
        DPP(form(L))


def test_slight_asymmetry_in_every_entry_is_refused(rng):
    with pytest.raises(drmax.InputError, match="symmetric"):
        DPP(np.eye(400) + 1e-10 * rng.uniform(-4, 4, (400, 400)))


def test_a_kernel_computed_in_float32_is_accepted(rng):
    features = rng.normal(size=(60, 4)).astype(np.float32)
    result = drmax.maximize(DPP(features @ features.T), Budget(60, 3), integer=True)
    assert result.value == pytest.approx(
        drmax.maximize(DPP.from_features(features), Budget(60, 3), integer=True).value
    )


@pytest.mark.parametrize("entry", [0, 1])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("size", [10, 30])
def test_dependent_items_are_worth_minus_infinity(entry, form, size):
    f = DPP(form(np.full((size, size), entry)))
    assert np.isfinite(f.gradient(np.ones(size))).all()
    result = drmax.maximize(f, Budget(size, 8, exact=True), integer=True)
    assert (result.value, result.x.sum(), result.x.max()) == (-np.inf, 8, 1)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize("rank", [3, 9])
def test_every_stage_of_the_whole_number_bound_is_above_every_set(rng, scale, rank):
    features = scale**0.5 * rng.normal(size=(7, rank))
    sets = np.array(list(itertools.product([0.0, 1.0], repeat=7)))
    for f in (DPP(features @ features.T), DPP.from_features(features)):
        values = [f.value(x) for x in sets]
        majorant = f.whole_number_majorant(Box(7))
        for _ in range(6):
            x = rng.random(7) * (rng.random(7) < 0.8)
            offset, slope = majorant.plane(x)
            assert (offset + sets @ slope >= np.array(values) - 1e-9).all()
            majorant = majorant.sharpened(x)


def test_the_tracker_survives_a_long_walk_through_singular_sets(rng):
    f = DPP.from_features(rng.normal(size=(40, 20)))
    tracker, singular = f.tracker(np.arange(40.0) % 2), 0
    for index in rng.integers(40, size=500).tolist():
        tracker.move(index, -1 if tracker.x[index] else 1)
        singular += tracker.value == -np.inf
        assert tracker.value == pytest.approx(f.value(tracker.x))
    assert 0 < singular < 500


def test_selection_is_at_least_greedy(rng):
    features = rng.normal(size=(300, 30)) * rng.lognormal(0, 0.2, (300, 1))
    result = drmax.maximize(DPP.from_features(features), Budget(300, 15, exact=True), integer=True)
    assert result.value >= cholesky_greedy(features @ features.T, 15) - 1e-9


def test_a_large_sparse_kernel_is_never_made_dense(rng):
    diagonal, neighbours = rng.uniform(1, 3, 100_000), np.full(99_999, 0.4)
    f = DPP(sparse.diags_array([diagonal, neighbours, neighbours], offsets=[0, 1, -1]))
    result = drmax.maximize(f, Budget(100_000, 10), integer=True)
    assert result.value == pytest.approx(np.log(np.sort(diagonal)[-10:]).sum())


def test_entropy_sampling(data):
    f = DPP(io.loadmat(data / "entropy" / "data63.mat")["C"])
    result = drmax.maximize(f, Budget(63, 20, exact=True), integer=True)
    assert result.value == pytest.approx(-39.85028, abs=0.01)
    assert result.upper_bound == pytest.approx(-39.44729, abs=0.1)


def test_a_frame_of_float32_is_allowed_its_own_rounding(rng):
    features = rng.normal(size=(30, 4)).astype(np.float32)
    L, x = features @ features.T, np.full(30, 0.1)
    assert DPP(pd.DataFrame(L)).value(x) == DPP(L).value(x)
