"""Small inputs on which optimizers commonly fail. P: maximize 3 ln(1+a) + 2 ln(1+b) + ln(1+c), a + b + c ≤ 3."""

import itertools
import time
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numba.core import event
from scipy import optimize, sparse

import drmax
from drmax import InfeasibleError, InputError
from drmax.domains import Box, Budget, Groups, Polytope
from drmax.objectives import BudgetAllocation, Coverage, FacilityLocation, Function, Quadratic, ResponseCurves

SCALE = np.array([3.0, 2.0, 1.0])
BEST = 3 * np.log(3) + 2 * np.log(2)


def built_in(spend=1.0, worth=1.0):
    return ResponseCurves("log", SCALE * worth, spend)


def own(spend=1.0, worth=1.0):
    return Function(
        lambda x: worth * SCALE @ np.log1p(x / spend),
        lambda x: worth * SCALE / (spend + x),
        dim=3,
        concave=True,
    )


def as_budget(total, dim=3, **bounds):
    return Budget(dim, total, **{"upper": None, **bounds})


def as_polytope(total, dim=3, **bounds):
    return Polytope(np.ones((1, dim)), [total], **{"upper": None, **bounds})


either_objective = pytest.mark.parametrize("P", [built_in, own])
either_set = pytest.mark.parametrize("limited", [as_budget, as_polytope])


@either_objective
@either_set
@pytest.mark.parametrize(("spend", "worth"), [(1, 1), (1e-6, 1), (1e6, 1), (1, 1e-8), (1, 1e8), (1e6, 1e-8)])
def test_case_01_units_do_not_matter(P, limited, spend, worth):
    result = drmax.maximize(P(spend, worth), limited(3 * spend))
    assert result.x / spend == pytest.approx([2, 1, 0], abs=1e-5)
    assert result.value / worth == pytest.approx(BEST, rel=1e-8)
    assert result.status == "optimal"
    assert next(iter(result.prices.values())) == pytest.approx(worth / spend, rel=1e-4)


@either_objective
def test_case_02_never_worse_than_the_current_plan(P):
    result = drmax.maximize(P(), as_budget(3), current=[2, 1, 0], time_limit=1e-9)
    assert result.value >= result.current_value == pytest.approx(BEST)
    result = drmax.maximize(P(), as_budget(3), current=[3, 3, 3])
    assert result.current_value is None
    assert "not comparable" in result.notes[0]
    assert result.value == pytest.approx(BEST)


def test_case_03_linear_objectives_agree_with_an_lp(rng):
    for K in (
        Box(5),
        Budget(5, 2, [1, 2, 0, 1, 3]),
        Groups([0, 0, 1, 1, 1], [1, 2], 2.5),
        Polytope([[1, -1, 2, 0, 1]], [1]),
    ):
        for g in (rng.standard_normal(5), np.ones(5), np.zeros(5), -np.ones(5), 1e-8 * rng.random(5)):
            rows, size = K.constraints, np.abs(g).max() or 1
            best = -size * optimize.linprog(-g / size, rows.matrix.toarray(), rows.upper, bounds=(0, 1)).fun
            result = drmax.maximize(Quadratic(np.zeros((5, 5)), g), K)
            assert result.value == pytest.approx(best, abs=1e-7 * size)
            assert result.upper_bound >= best - 1e-12 * size


def test_case_04_a_run_cut_short(rng):
    f, K = Coverage(rng.random((300, 60)) < 0.1), Budget(60, 6)
    full, short = drmax.maximize(f, K), drmax.maximize(f, K, time_limit=0)
    assert short.status == "time limit"
    assert short.value == pytest.approx(f.value(short.x))
    assert full.value <= short.upper_bound < np.inf
    assert K.contains(short.x)


@pytest.mark.parametrize("most", [1, 2, 5, 11])
@pytest.mark.parametrize("with_gradient", [False, True])
def test_case_04_a_query_limit(most, with_gradient):
    asked = []

    def value(x):
        asked.append(x)
        return SCALE @ np.log1p(x)

    f = Function(
        value,
        (lambda x: SCALE / (1 + x)) if with_gradient else None,
        dim=3,
        monotone=True,
        dr_submodular=True,
    )
    result = drmax.maximize(f, as_budget(3), max_queries=most)
    assert (len(asked), result.status) == (most, "query limit")
    assert result.value == pytest.approx(value(result.x))
    assert result.upper_bound >= BEST


def test_case_04_ctrl_c_returns_the_best_so_far():
    calls = itertools.count()

    def value(x):
        if next(calls) == 4:
            raise KeyboardInterrupt
        return SCALE @ np.log1p(x)

    result = drmax.maximize(Function(value, lambda x: SCALE / (1 + x), dim=3), as_budget(3))
    assert result.status == "interrupted"
    assert result.value == pytest.approx(SCALE @ np.log1p(result.x))
    assert result.value > SCALE.sum() * np.log(2)


def test_case_05_clashing_constraints_are_named():
    with pytest.raises(InfeasibleError, match=r"row 0.*row 1|row 1.*row 2"):
        Polytope([[1, 1], [-1, -1]], [1, -1.5])


def test_case_06_minimums_and_the_budget():
    with pytest.raises(InfeasibleError, match=r"\b4\b.*\b3\b"):
        as_budget(3, lower=[2, 1, 1])
    result = drmax.maximize(ResponseCurves("log", [1, 2], 1), as_budget(0.3, 2, lower=[0.1, 0.2]))
    assert result.x == pytest.approx([0.1, 0.2])
    assert result.status == "optimal"


@either_objective
def test_case_07_caps_leave_money_unspent(P):
    result = drmax.maximize(P(), as_budget(3, upper=0.5, names=["a", "b", "c"]))
    assert result.x.tolist() == [0.5, 0.5, 0.5]
    assert (result.unspent, result.budget_price) == (1.5, 0)
    assert result.binding == ("maximum of a", "maximum of b", "maximum of c")
    assert "unspent" in str(result)
    with pytest.raises(InfeasibleError):
        as_budget(3, upper=0.5, exact=True)


@either_objective
@either_set
def test_case_08_fixed_coordinates(P, limited):
    one_fixed = drmax.maximize(P(), limited(3, lower=[0, 0, 1], upper=[None, None, 1]))
    assert one_fixed.x == pytest.approx([1.4, 0.6, 1], abs=1e-5)
    all_fixed = drmax.maximize(P(), limited(3, lower=[1, 0, 1], upper=[1, 0, 1]))
    assert (all_fixed.x.tolist(), all_fixed.status, all_fixed.gap) == ([1, 0, 1], "optimal", 0)
    nothing = drmax.maximize(P(), limited(0))
    assert (nothing.x.tolist(), nothing.value, nothing.status) == ([0, 0, 0], 0, "optimal")


@pytest.mark.parametrize("order", list(itertools.permutations(["tv", "fb_ads", "fb"])))
def test_case_09_names_match_in_any_order(order):
    f = ResponseCurves("log", {"tv": 3, "fb_ads": 2, "fb": 1}, 1)
    result = drmax.maximize(f, as_budget(3, names=order, upper={"tv": 0.5, "fb": None, "fb_ads": None}))
    assert result.plan == pytest.approx({"tv": 0.5, "fb_ads": 2, "fb": 0.5}, abs=1e-6)
    assert list(result.to_series().index) == list(order)


def test_case_09_wrong_names_are_errors():
    f = ResponseCurves("log", {"007": 3, "fb_ads": 2, "fb": 1}, 1)
    assert "007" in drmax.maximize(f, as_budget(3)).plan
    with pytest.raises(InputError, match="fb_ad"):
        drmax.maximize(f, as_budget(3, names=["007", "fb_ad", "fb"]))
    with pytest.raises(InputError, match="repeated"):
        as_budget(3, names=["tv", "tv", "fb"])
    with pytest.raises(InputError, match="radio"):
        drmax.maximize(f, as_budget(3), current={"007": 1, "fb": 1, "radio": 1})


@either_set
@pytest.mark.parametrize(
    "f",
    [
        ResponseCurves("power", [2, 1], 1, 0.5),
        Function(lambda x: np.sqrt(x) @ [2, 1], lambda x: [1, 0.5] / np.sqrt(x), dim=2, concave=True),
        Function(lambda x: np.sqrt(x) @ [2, 1], dim=2, concave=True),
    ],
)
@pytest.mark.parametrize("current", [None, [0, 0], [0, 1]])
def test_case_10_infinite_slope(f, limited, current):
    result = drmax.maximize(f, limited(1, 2), current=current)
    assert result.x == pytest.approx([0.8, 0.2], abs=1e-5)
    assert result.value == pytest.approx(np.sqrt(5))
    assert result.upper_bound >= np.sqrt(5)
    assert result.status == "optimal"


@either_set
def test_case_11_s_shaped_curves(limited):
    result = drmax.maximize(ResponseCurves("hill", [1, 1], 1, 3), limited(1, 2))
    assert sorted(result.x) == pytest.approx([0, 1])
    assert result.upper_bound >= result.value == pytest.approx(0.5)
    assert result.guarantee is None


def test_case_12_sure_coverage_at_one():
    f = Coverage([[1, 0, 0.5], [1, 1, 0], [0, 1, 1], [0, 0.5, 0.5]], weights=[1, 2, 4, 8])
    assert f.value([1, 1, 1]) == 13
    assert f.gradient([1, 1, 1]).tolist() == [0.5, 2, 2]
    assert f.gradient([1, 0, 0]).tolist() == [3, 8, 8]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "family", [Coverage, BudgetAllocation, FacilityLocation, lambda P, w: Quadratic(P, w)]
)
def test_case_15_any_array_gives_the_same_answer(family, rng):
    P, weights = rng.integers(0, 4, (6, 6)) / 4, rng.integers(1, 5, 6).astype(float)
    expected = drmax.maximize(family(P, weights), Budget(6, 2, weights))
    forms = [
        np.ndarray.tolist,
        read_only,
        np.asfortranarray,
        lambda a: a.astype(np.float32),
        lambda a: a.astype(int) if a.ndim == 1 else a,
        lambda a: a.repeat(2, axis=-1)[..., ::2],
        lambda a: pd.DataFrame(a) if a.ndim == 2 else pd.Series(a),
        lambda a: pl.DataFrame(a, orient="row") if a.ndim == 2 else pl.Series(a),
    ]
    with event.install_recorder("numba:compile") as compilations:
        for form in forms:
            given = form(P.copy()), form(weights.copy())
            f = family(*given)
            assert drmax.maximize(f, Budget(6, 2, given[1])).x == pytest.approx(expected.x)
            assert f.value(form(np.ones(6))) == family(P, weights).value(np.ones(6))
            np.testing.assert_array_equal(given[0], P)
            np.testing.assert_array_equal(given[1], weights)
    assert not compilations.buffer


@pytest.mark.parametrize("family", [Coverage, BudgetAllocation, FacilityLocation, lambda P: Quadratic(-P, 1)])
def test_case_16_sparse_stays_sparse(family, rng):
    size = 100_000
    P = sparse.coo_array((rng.random(5 * size) / 2, rng.integers(size, size=(2, 5 * size))), (size, size))
    drmax.maximize(family(P.tocsr()[:9, :9]), Budget(9, 2))
    tracemalloc.start()
    result = drmax.maximize(family(P), Budget(size, 1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert 0 < result.value <= result.upper_bound < np.inf


def test_a_time_limit_stops_a_slow_function_between_queries():
    asked = []

    def value(x):
        asked.append(time.sleep(0.01))
        return np.log1p(x).sum()

    assert drmax.maximize(Function(value, dim=500), Budget(500, 3), time_limit=0.02).status == "time limit"
    assert len(asked) <= 4
