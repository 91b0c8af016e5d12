import itertools
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import drmax
from benchmarks.published_models import read_quadratic, read_triangle
from drmax.domains import Box, Budget, Groups
from drmax.objectives import Cut, Quadratic, Revenue
from drmax.objectives.definite import is_definite


def corners(size):
    return np.array(list(itertools.product([0.0, 1.0], repeat=size)))


def on_cube(f):
    return f.properties(np.zeros(f.dim), np.ones(f.dim))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist])
@pytest.mark.parametrize("share", [0.2, 1])
def test_formula(rng, form, share):
    H = rng.normal(size=(40, 40)) * (rng.random((40, 40)) < 0.5)
    h, x = rng.normal(size=40), rng.normal(size=40) * (rng.random(40) < share)
    f = Quadratic(form(H), h, 3)
    assert f.value(x) == pytest.approx(x @ H @ x / 2 + h @ x + 3)
    assert f.gradient(x) == pytest.approx((H + H.T) @ x / 2 + h)


def test_graph_formulas(rng):
    W, x = rng.random((6, 6)), rng.random(6)
    apart = W * (1 - np.eye(6))
    assert Cut(W).value(x) == pytest.approx(x @ apart @ (1 - x))
    assert Revenue(W, 0.7).value(5 * x) == pytest.approx((1 - 0.7 ** (5 * x)) @ apart @ 0.7 ** (5 * x))
    karate = nx.karate_club_graph()
    assert Cut(karate).value(np.arange(34) < 10) == nx.cut_size(karate, range(10), weight="weight")


def test_later_changes_to_the_input_do_not_reach_it():
    H, h = -np.ones((2, 2)), np.ones(2)
    f = Quadratic(H, h)
    H[:], h[:] = 5, 5
    assert f.value([1, 1]) == 0


def test_names_come_from_frames():
    H = pd.DataFrame(-np.eye(2), index=["a", "b"], columns=["a", "b"])
    assert Quadratic(H, pd.Series({"b": 1, "a": 3})).value({"b": 0, "a": 1}) == 2.5
    with pytest.raises(drmax.InputError, match="same names"):
        Quadratic(H.iloc[::-1], 0)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Quadratic(np.ones((2, 3)), 0), "square"),
        (lambda: Quadratic(np.eye(2), [1, 2, 3]), "shape"),
        (lambda: Quadratic([[np.nan]], 0), "NaN"),
        (lambda: Revenue(np.ones((4, 4)), 1), "strictly between"),
        (lambda: drmax.maximize(Cut(np.ones((4, 4))), Box(4, upper=2)), "from 0 to 1"),
    ],
)
def test_bad_input(build, cause):
    with pytest.raises(drmax.InputError, match=cause):
        build()


def test_what_is_true_is_found(rng):
    H, B = -rng.random((30, 30)), rng.normal(size=(5, 30))
    H = H + H.T
    rising = on_cube(Quadratic(H, -H.sum(axis=1)))
    assert (rising.monotone, rising.dr_submodular, rising.nonnegative, rising.concave) == (
        True,
        True,
        True,
        False,
    )
    assert on_cube(Quadratic(H, -3 * H.sum(axis=1))).curvature == pytest.approx(1 / 3)
    assert on_cube(Quadratic(H, -0.1 * H.sum(axis=1), -H.sum() / 2)).nonnegative
    assert on_cube(Quadratic(-B.T @ B, 0)).concave
    assert not on_cube(Quadratic(1e-8 * np.eye(30) - B.T @ B, 0)).concave
    assert on_cube(Cut(rng.random((9, 9)))).floor == 0


def test_revenue_is_submodular_only_while_advocates_are_rare():
    f = Revenue(np.ones((4, 4)), 0.5)
    assert f.properties(np.zeros(4), np.full(4, 0.99)).dr_submodular
    assert not f.properties(np.zeros(4), np.full(4, 1.01)).dr_submodular


def test_definiteness_of_sparse_matrices_agrees_with_eigenvalues(rng):
    A = sparse.random_array((900, 900), density=0.002, rng=rng, format="csr")
    A = A + A.T
    least = np.linalg.eigvalsh(A.toarray())[0]
    for margin in (1e-6, -1e-6):
        assert is_definite(A + (margin - least) * sparse.eye_array(900, format="csr")) == (margin > 0)


def test_sharpened_shifts_reach_the_semidefinite_bound():
    majorant, middle = Cut(nx.cycle_graph(5)).majorant(np.zeros(5), np.ones(5)), np.full(5, 0.5)
    while sharper := majorant.sharpened(middle):
        majorant = sharper
    assert majorant.evaluate(middle)[0] == pytest.approx(2.5 * (1 + np.cos(np.pi / 5)), abs=1e-4)


@pytest.mark.parametrize(
    "domain", [Box(14), Budget(14, 6, exact=True), Groups(np.arange(14) % 3, 2, total=5)]
)
def test_annealing_stays_feasible_and_finds_the_best_corner(rng, domain):
    H, h = rng.normal(size=(14, 14)) * (rng.random((14, 14)) < 0.5), rng.normal(size=14)
    matrix, least, most = domain.constraints
    usage = corners(14) @ matrix.T
    allowed = corners(14)[((least <= usage) & (usage <= most)).all(axis=1)]
    best = (((allowed @ H) * allowed).sum(axis=1) / 2 + allowed @ h).max()
    for f in (Quadratic(H, h), Quadratic(sparse.csr_array(H), h)):
        found = list(itertools.islice(f.search(allowed[0], domain, rng, integer=True), 6))
        assert all(map(domain.contains, found))
        assert f.value(found[-1]) == pytest.approx(best)


def test_a_large_sparse_matrix_is_never_made_dense(rng):
    size = 100_000
    W = sparse.csr_array((rng.random(500_000), rng.integers(size, size=(2, 500_000))), shape=(size, size))
    tracemalloc.start()
    for f in (Quadratic(-W, 1), Cut(W), Revenue(W, 0.5)):
        result = drmax.maximize(f, Budget(size, 100))
        assert 0 < result.value <= result.upper_bound < np.inf
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6


def test_published_instances(data):
    cut = drmax.maximize(Cut(read_triangle(data / "cut" / "g05_60.0")), Box(60))
    assert 0.995 * 536 <= cut.value <= 536 <= cut.upper_bound <= cut.value / 0.87
    assert drmax.maximize(Cut(read_triangle(data / "cut" / "G11.txt")), Box(800)).guarantee is None
    for name, optimum in [("gka4b.sparse", 129), ("spar020-100-1.in", 706.5)]:
        f = read_quadratic(data / "quadratic" / name)
        result = drmax.maximize(f, Box(f.dim))
        assert result.value == pytest.approx(optimum)
        assert result.upper_bound >= optimum
        assert result.guarantee is None


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_an_entry_that_is_not_finite_is_located(bad):
    H = -np.ones((50, 50))
    H[41, 3] = bad
    with pytest.raises(drmax.InputError, match="position 41, 3"):
        Quadratic(H, 1)


@pytest.mark.parametrize("flaw", ["none", "value", "missing", "last row"])
def test_a_nearly_symmetric_sparse_matrix_counts_by_its_symmetric_part(flaw, rng):
    H = np.triu(rng.random((60, 60)) * (rng.random((60, 60)) < 0.05))
    H += H.T
    H[5, 9] = H[9, 5] = 1
    if flaw != "none":
        H[(59, 0) if flaw == "last row" else (9, 5)] = 0 if flaw == "missing" else 7
    x = rng.random(60)
    np.testing.assert_allclose(Quadratic(sparse.csr_array(H), 0).gradient(x), (H + H.T) @ x / 2)


@pytest.mark.parametrize("corner", [-1.0, 3.0])
def test_a_large_dense_matrix_counts_by_its_symmetric_part_and_is_left_alone(corner, rng):
    H = -np.ones((503, 503))
    H[502, 501] = corner
    f, x = Quadratic(H, 0), rng.random(503)
    np.testing.assert_allclose(f.gradient(x), (H + H.T) @ x / 2)
    assert f.properties(np.zeros(503), np.ones(503)).dr_submodular == (corner < 0)
    assert (H[502, 501], H[501, 502]) == (corner, -1)
