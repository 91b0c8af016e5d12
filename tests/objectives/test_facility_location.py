import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from drmax import InputError
from drmax.objectives import FacilityLocation
from drmax.objectives.ranking import rank_dense


def served(S, w, x):
    return w @ S[:, np.asarray(x) > 0].max(axis=1, initial=0)


def expected(S, w, x):
    corners = np.array(list(itertools.product([0, 1], repeat=len(x))))
    return np.where(corners, x, 1 - x).prod(axis=1) @ [served(S, w, corner) for corner in corners]


@pytest.mark.parametrize("x", [[0.2, 0.9, 0.5, 0.1, 0.7], [1, 0, 1, 1, 0], [0, 1, 0.5, 0, 0], [0] * 5])
def test_value_and_gradient_are_those_of_the_expectation(rng, x):
    S, w, x = rng.integers(0, 4, (9, 5)), rng.random(9), np.array(x, float)
    f = FacilityLocation(S, w)
    slopes = [expected(S, w, np.where(e, 1, x)) - expected(S, w, np.where(e, 0, x)) for e in np.eye(5)]
    assert f.value(x) == pytest.approx(expected(S, w, x))
    assert f.gradient(x) == pytest.approx(slopes)


def test_rows_are_sorted_whatever_their_spread(rng):
    rows = np.array(
        [rng.random(500), rng.random(500) ** 40, rng.integers(0, 3, 500), np.r_[1e-300, 1 + rng.random(499)]]
    )
    ranking = rank_dense(rows, np.array([0.5, 0, 0, 0]))
    for row, start, end, floor in zip(rows, ranking.starts, ranking.ends, ranking.floors, strict=True):
        assert np.array_equal(ranking.values[start:end], np.sort(row[row > floor])[::-1])
        assert np.array_equal(row[ranking.sites[start:end]], ranking.values[start:end])


@pytest.mark.parametrize("opened", [0, 1, 12])
@pytest.mark.parametrize("levels", [4, 10**6])
def test_a_large_dense_matrix_agrees_with_its_sparse_form_unsorted(rng, opened, levels):
    S, w = rng.integers(0, levels, (700, 600)) / levels, rng.random(700)
    dense, listed = FacilityLocation(np.asfortranarray(S), w), FacilityLocation(sparse.csr_array(S), w)
    x = np.zeros(600)
    x[:opened] = 1
    tracker = dense.tracker(x)
    for site in [*rng.integers(0, 20, 25), 3, 3, 3]:
        tracker.move(site, -1 if tracker.x[site] else 1)
        x = tracker.x
        gradient = listed.gradient(x)
        assert tracker.value == pytest.approx(served(S, w, x)) == dense.value(x)
        assert np.allclose(np.where(x, -tracker.gains(-1), tracker.gains(1)), gradient)
        assert np.allclose(dense.gradient(x), gradient)
    plane = dense.majorant(0 * x, 0 * x + 1).plane(x)
    for y in rng.random((20, 600)) < rng.random((20, 1)) ** 4:
        assert plane.offset + plane.slope @ y >= served(S, w, y) - 1e-9
    assert "ranking" not in vars(dense.similarities)
    assert np.allclose(dense.gradient(x / 2 + 0.01), listed.gradient(x / 2 + 0.01))


@pytest.mark.parametrize("size", [5, 400])
def test_bad_entries_are_refused_and_good_ones_copied(rng, size):
    S = rng.random((size, size))
    f, value = FacilityLocation(S), S.max(axis=1).sum()
    for entry, message in [(-1, "at least 0"), (np.nan, "NaN at position 4, 2"), (np.inf, "finite")]:
        S[4, 2] = entry
        with pytest.raises(InputError, match=message):
            FacilityLocation(S)
    assert f.value(np.ones(size)) == pytest.approx(value)


def test_distances_read_as_total_distance():
    D = pd.DataFrame([[1, 4], [5, 2]], index=["a", "b"], columns=["north", "south"])
    f = FacilityLocation.from_distances(D, {"b": 10, "a": 1})
    assert f.value({"north": 0, "south": 1}) == -24
    assert D.to_numpy().tolist() == [[1, 4], [5, 2]]


def test_a_huge_stand_in_distance_is_refused_rather_than_rounding_the_others_away():
    D = [[1, 1e20], [3, 2]]
    with pytest.raises(InputError, match="smaller `reach`"):
        FacilityLocation.from_distances(D)
    assert FacilityLocation.from_distances(D, reach=100).value([1, 0]) == -4


def test_pairs_out_of_reach_need_a_distance():
    for D in [[0, np.inf], [np.inf, 2]], sparse.csr_array(([0, 2], ([0, 1], [0, 1]))):
        with pytest.raises(InputError, match="reach"):
            FacilityLocation.from_distances(D)
        assert FacilityLocation.from_distances(D, reach=9).value([1, 0]) == -9


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
@pytest.mark.parametrize("features", [3, 20])
@pytest.mark.parametrize("neighbours", [None, 5])
def test_features(rng, metric, features, neighbours):
    X, x = rng.normal(size=(40, features)), rng.random(40) < 0.2
    D = cdist(X, X, metric)
    kept = np.sort(D)[:, [(neighbours or 40) - 1]] >= D
    S = kept * np.maximum((1 if metric == "cosine" else D[kept].max()) - D, 0)
    f = FacilityLocation.from_features(X, metric=metric, neighbours=neighbours)
    assert f.value(x) == pytest.approx(served(S, np.ones(40), x))
    assert bool(f.assess(x, 0, 0).notes) == bool(neighbours)
