"""Names, units, rounding, and the refusal of sets that are empty, unbounded or misspelt."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from drmax import InfeasibleError, InputError
from drmax.domains import Box, Budget, Groups, Polytope
from drmax.domains.description import rebuild

NAMES = ["tv", "fb_ads", "007"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Budget(3, 3, lower=[2, 1, 1], upper=None), "minimums cost 4, but the budget is only 3"),
        (lambda: Budget(3, 3, exact=True, upper=0.5), "budget of 3 .* allow only 1.5"),
        (lambda: Budget(2, -1), "only -1"),
        (lambda: Box(3, lower={"tv": 2}, names=NAMES), "minimum of 'tv', 2, is above its maximum, 1"),
        (lambda: Groups(["n", "n"], {"n": 1}, lower=0.6), "cost 1.2, but the limit of group 'n' is only 1"),
        (lambda: Groups([0, 0, 1], [1, 5], total=2.5, exact=True), "limits allow only 2"),
        (
            lambda: Polytope([[1, 0], [1, 1], [-1, -1]], [1, 1, -1.5]),
            r": row 2 \(at most 1\) and row 3 \(.*\)$",
        ),
        (
            lambda: Polytope([[1e-9, 0], [-1e6, 0]], [1e-9, -1.5e6], upper=None),
            r": row 1 .* and row 2 \(.*\)$",
        ),
        (lambda: Polytope(None, None, [[1, 1]], [3]), r"equality 1 \(exactly 3\) and the bounds"),
        (lambda: Polytope([[0, 0]], [-1e-12]), "row 1"),
        (lambda: Polytope([[1, 1]], [1], lower=0.6, upper=0.6), "row 1"),
        (
            lambda: Budget(2, 1).with_rows([[1, 1]], lower=1.5, labels=["reach"]),
            r"budget .* reach \(at least 1.5",
        ),
    ],
)
def test_an_empty_set_is_refused_with_the_clash(build, message):
    with pytest.raises(InfeasibleError, match=message):
        build()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Box(0), "dim must be at least 1"),
        (lambda: Box(10**12), "dim must be at most"),
        (lambda: Box(2, upper=None), "unbounded"),
        (lambda: Box(2, lower=-np.inf), "lower is -inf"),
        (lambda: Box(2, upper=[1, np.nan]), "NaN"),
        (lambda: Box(2, lower=-1e308, upper=1e308), "too large"),
        (lambda: Box(2, names=["a", "a"]), "repeated"),
        (lambda: Box(3, upper={"tvv": 1}, names=NAMES), "did you mean 'tv'"),
        (lambda: Budget(3, 1, costs=[1, 0, 1], upper=None, names=NAMES), "nothing limits 'fb_ads'"),
        (lambda: Budget(2, 1, costs=[1, -1]), "cannot be negative"),
        (lambda: Budget(2, 1, costs=[1, 1, 1]), "2 values are needed"),
        (lambda: Budget(3, 1, costs={"tv": 1}, names=NAMES), "no value for 'fb_ads'"),
        (lambda: Budget(2, None), "needs a total"),
        (lambda: Budget(2, 1, exact="no"), "True or False"),
        (lambda: Budget(2, 1, exact=np.ones(2)), "True or False"),
        (lambda: Groups(["north", "south"], {"north": 1}), "no limit for group 'south'"),
        (lambda: Groups(["north"], {"north": 1, "nort": 2}), "did you mean 'north'"),
        (lambda: Groups(["a", "b"], [1, 2, 3]), "3 entries, but there are 2 groups"),
        (lambda: Groups(["b", "a"], [1, 2]), "give limits by name"),
        (lambda: Groups([[0], [1]], 1), "one label"),
        (lambda: Groups([0, 1], [1, 1], exact=True), "no total"),
        (lambda: Polytope([[1, -1]], [0], upper=None), "unbounded"),
        (lambda: Polytope([[1, 1]], [1, 2]), "b has shape"),
        (lambda: Polytope([[1, 1]], [1], [[1, 1, 1]], [1]), "A_eq has 3 columns"),
        (lambda: Polytope([[1, 1]], [1], A_eq=[[1, 1]]), "A_eq with b_eq"),
        (lambda: Box(2).with_total(1), "no overall budget"),
        (lambda: rebuild({"kind": "budget", "tightened": False, "dim": 2}), "damaged"),
    ],
)
def test_bad_input_is_refused_with_its_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e9])
def test_limits_that_differ_by_rounding_alone_agree(unit):
    ends, total = np.array([0.1, 0.2]) * unit, 0.3 * unit
    for K in (
        Budget(2, total, lower=ends, upper=unit),
        Budget(2, total, exact=True, upper=ends),
        Groups([0, 0], [total], lower=ends, upper=None),
        Polytope([[1, 1]], [total], lower=ends, upper=None),
        Polytope(None, None, [[1, 1]], [total], upper=ends),
    ):
        assert K.maximize_linear([1, -1]) == pytest.approx(ends, rel=1e-12)
        assert K.contains(ends)
        assert not K.contains(ends * 1.00001)
        assert K.region.hull_dim == 0


@pytest.mark.parametrize("cap", [None, 1e9])
@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e9])
def test_units_and_idle_caps_change_nothing(unit, cap):
    upper = cap and cap * unit
    for K in (
        Budget(3, 3 * unit, upper=upper),
        Groups([0, 0, 0], [3 * unit], upper=upper),
        Polytope([[1 / unit] * 3], [3], upper=upper),
    ):
        assert K.project(np.array([4, 3, 0]) * unit) / unit == pytest.approx([2, 1, 0], abs=1e-9)
        assert K.maximize_linear([1, 2, 1]) / unit == pytest.approx([0, 3, 0], abs=1e-9)
        assert not K.contains(np.array([2, 1.000001, 0]) * unit)
        assert not K.contains(np.array([2, 1, -0.000001]) * unit)
        assert K.region.hull_dim == 3
        assert K.upper == pytest.approx(upper or 3 * unit)
        assert K.tightened().upper == pytest.approx(3 * unit)


def test_amounts_go_by_name_in_any_order():
    costs = pd.Series({"007": 1.0, "tv": 2.0, "fb_ads": 1.0})
    K = Budget(3, 3, costs, upper={"tv": 0.5, "007": None}, names=NAMES)
    assert K.upper.tolist() == [0.5, 1, 3]
    assert K.maximize_linear({"007": 1, "fb_ads": 2, "tv": 9}) == pytest.approx([0.5, 1, 1])
    assert K.violations(np.array([1.0, 1, 1])) == [
        "'tv' is 1, above its limit of 0.5",
        "the use of budget is 4, above its limit of 3",
    ]
    assert Budget(3, 3, costs).names == ("007", "tv", "fb_ads")
    assert (
        repr(K)
        == "Budget(dim=3, total=3, costs=[2, 1, 1], upper=[0.5, 1, inf], names=['tv', 'fb_ads', '007'])"
    )


def test_a_frame_of_rows_is_matched_by_name():
    A = pd.DataFrame({"007": [1, 0], "tv": [2, 1]}, index=["staff", "air"])
    K = Polytope(A, {"air": 0.25, "staff": 1}, names=NAMES)
    assert K.labels == ("staff", "air")
    assert K.maximize_linear([9, 1, 1]) == pytest.approx([0.25, 1, 0.5])


@pytest.mark.parametrize(
    ("group", "limits"),
    [
        (["s", "n", "s", None], {"n": 0.25, "s": 0.5}),
        (["n", "s", "n", ""], [0.5, 0.25]),
        ([1, 0, 1, np.nan], [0.25, 0.5]),
        ([1, 0, 1, -1], [0.25, 0.5]),
        ([10, 9, 10, 11], {9: 0.25, 10: 0.5, 11: None}),
        ([1, 2, 1, None], [0.5, 0.25]),
        (pd.Series(["s", "n", "s", None], dtype="string"), pd.Series({"s": 0.5, "n": 0.25})),
        ({"c": "s", "a": "s", "b": "n"}, {"n": 0.25, "s": 0.5}),
    ],
)
def test_ways_of_writing_the_same_groups(group, limits):
    K = Groups(group, limits, names=list("abcd"))
    assert K.maximize_linear([2, 1, 1, 1]).tolist() == [0.5, 0.25, 0, 1]


def test_absent_caps_follow_the_total_and_do_not_take_its_price():
    budget = Budget(2, 1, costs=[1, 2], upper=None)
    for K in (
        budget,
        budget.tightened(),
        Groups([0, 1], [9, 9], 1, [1, 2], upper=None),
        budget.with_rows([[0, 1]], upper=9),
    ):
        assert (K.total, K.labels[0], K.costs.tolist()) == (1, "budget", [1, 2])
        assert K.prices(np.array([1.0, 6.0]))[0] == pytest.approx(3)
        assert K.with_total(4).maximize_linear([1, 6]) == pytest.approx([0, 2])
    assert budget.with_total(0).prices(np.array([1.0, 6.0])) == pytest.approx([3])


def test_a_set_owns_its_data():
    costs, upper, A, b = np.ones(2), np.ones(2), sparse.csr_array(np.ones((1, 2))), np.ones(1)
    sets = Budget(2, 1, costs, upper=upper), Groups([0, 0], b, costs=costs), Polytope(A, b, upper=upper)
    costs[:] = upper[:] = A.data[:] = b[:] = 7
    for K in sets:
        assert rebuild(K.describe()).project([3, 3]) == pytest.approx([0.5, 0.5])
        assert K.contains([1, 0])


def test_any_layout_of_a_point_gives_the_same_answer_and_stays_unchanged():
    K, frozen = Budget(3, 1.5), np.array([2.0, 1.0, 0.0])
    frozen.flags.writeable = False
    for y in ([2, 1, 0], frozen, np.float32(frozen), np.arange(3.0)[::-1], pd.Series(frozen)):
        assert K.project(y) == pytest.approx([1, 0.5, 0])
        assert list(y) == [2, 1, 0]


def test_empty_lists_stand_for_absent_rows():
    assert Polytope([], [], [[1, 1]], [1]).project([0, 0]) == pytest.approx([0.5, 0.5])
    assert Polytope([[1, 1]], [1], [], []).labels == ("row 1",)


def test_an_absent_minimum_is_named():
    with pytest.raises(InputError, match="finite minimum"):
        Box(2, lower=None)
