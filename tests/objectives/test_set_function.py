import numpy as np
import pytest

import drmax
from drmax.domains import Budget
from drmax.objectives import Coverage, SetFunction

DECLARED = {"monotone": True, "submodular": True, "nonnegative": True}


def coverage_pair(rng, size, **options):
    covers = rng.random((40, size)) < 0.15
    as_sets = SetFunction(lambda chosen: covers[:, list(chosen)].any(axis=1).sum(), dim=size, **options)
    return as_sets, Coverage(covers)


@pytest.mark.parametrize(("size", "error"), [(8, 1e-12), (14, 0.25)])
def test_it_is_the_multilinear_extension(rng, size, error):
    f, exact = coverage_pair(rng, size, samples=800)
    x = rng.random(size)
    assert f.value(x) == pytest.approx(exact.value(x), abs=2 * error)
    assert f.gradient(x) == pytest.approx(exact.gradient(x), abs=error)
    assert f.gradient(x.round()) == pytest.approx(exact.gradient(x.round()))


def test_whole_numbers_need_no_sampling_and_are_certified(rng):
    f, exact = coverage_pair(rng, 30, **DECLARED)
    result = drmax.maximize(f, Budget(30, 4), integer=True)
    best = drmax.maximize(exact, Budget(30, 4), integer=True).value
    assert result.value == exact.value(result.x) >= best - 1
    assert best <= result.upper_bound <= 2 * best
    assert result.confidence == 1


def test_a_fractional_solve_reports_an_interval(rng):
    f, exact = coverage_pair(rng, 16, **DECLARED)
    result = drmax.maximize(f, Budget(16, 3), max_queries=600)
    assert exact.value(result.x) >= 0.9 * drmax.maximize(exact, Budget(16, 3)).value
    assert result.interval[0] - 0.5 <= exact.value(result.x) <= result.interval[1] + 0.5


def test_the_function_sees_the_names_as_given():
    f = SetFunction(lambda chosen: len(set("".join(chosen))), names=["ab", "bc", "abd"], **DECLARED)
    assert set(drmax.maximize(f, Budget(3, 2), integer=True).chosen) == {"bc", "abd"}


def test_an_answer_that_is_no_number_is_refused():
    with pytest.raises(drmax.InputError, match=r"value at \{1\} is NaN"):
        SetFunction(lambda chosen: np.nan if chosen == {1} else 0, dim=2).value([0, 1])
