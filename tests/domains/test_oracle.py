"""Sets known through the user's functions: a curved one, and claims that are false."""

import numpy as np
import pytest

from drmax import InputError, maximize
from drmax.domains import Budget, Oracle
from drmax.objectives import Linear, ResponseCurves

DISC = {
    "project": lambda y: y / max(1, np.linalg.norm(y)),
    "maximize_linear": lambda g: g / np.linalg.norm(g),
    "separate": lambda y: y if y @ y > 1 else None,
}


def disc(*given, **others):
    return Oracle(2, **{"lower": -1} | {name: DISC[name] for name in given} | others)


@pytest.mark.parametrize("given", ["project", "maximize_linear"])
def test_one_oracle_of_a_disc_yields_the_others(given):
    K = disc(given, upper=[1, 2])
    assert K.project([3, 4]) == pytest.approx([0.6, 0.8], abs=1e-6)
    assert K.maximize_linear([3, 4]) == pytest.approx([0.6, 0.8], abs=1e-6)
    assert 5 - 1e-12 <= K.region.support(K.gradient_to_unit(np.array([3.0, 4.0]))) - 7 <= 5 + 1e-6
    assert K.contains([0.6, 0.8])
    assert K.violations(np.array([0.6, 0.801])) == ["the point is outside the set"]
    center, radius = K.region.ball
    assert K.from_unit(center) == pytest.approx([0, 0], abs=1e-6)
    assert 0.25 < radius <= 1 / 3


def test_separation_alone_yields_the_others_by_cuts_but_learners_do_not_use_them():
    K = disc("separate", center=[0.5, -0.2])
    assert (K.region.can_separate, K.region.can_project, K.region.can_maximize_linear) == (True, False, False)
    assert K.region.support(np.ones(2)) == np.inf
    assert K.contains([0.6, 0.8])
    assert K.project([3, 4]) == pytest.approx([0.6, 0.8], abs=1e-4)
    assert K.maximize_linear([3, 4]) == pytest.approx([0.6, 0.8], abs=1e-3)


def test_a_curved_set_that_only_separates_gets_a_certificate(rng):
    slope = rng.random(10)
    K = Oracle(10, separate=lambda y: y if y @ y > 1 else None, center=np.full(10, 0.1))
    result = maximize(Linear(slope), K)
    assert result.x @ result.x <= 1
    assert result.value <= np.linalg.norm(slope) <= result.upper_bound
    assert result.status == "optimal"


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("flat", [False, True])
def test_a_budget_that_only_separates_is_solved_by_default(flat, integer):
    def separate(y):
        excess = y.sum() - 3
        return np.full(3, excess) if (abs(excess) if flat else excess) > 1e-12 else None

    around = {"center": [1, 1, 1], "A_eq": [[1, 1, 1]]} if flat else {"center": [0.5] * 3}
    K = Oracle(3, separate=separate, upper=[3, 4, 2], **around)
    result = maximize(ResponseCurves("log", [3, 2, 1], 1), K, integer=integer)
    assert result.x == pytest.approx([2, 1, 0], abs=1e-3)
    assert 4.682131 <= result.upper_bound < 4.69


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: disc(contains=lambda x: True), "needs project"),
        (lambda: disc("separate"), "with a center"),
        (lambda: disc(project=3), "must be a function"),
        (lambda: disc(project=lambda y: [np.nan, 0]), "answer of project is NaN"),
        (lambda: disc(project=lambda y: [0, 0, 0]), "answer of project has shape"),
        (lambda: disc(separate=lambda y: bool(y @ y > 1), center=[0, 0]), "answer of separate has shape"),
        (lambda: disc("project", lower=-0.5, upper=0.5), "must enclose the set"),
        (lambda: disc("project", center=[0.9, 0.9]), "center is not in the set"),
        (lambda: disc("separate", center=[0, 0], radius=1.1), "leaves the set"),
        (lambda: disc("project", center=[0, 0], A_eq=[[1, 1]]), "differs between points"),
        (lambda: disc("project", down_closed=True), "declared down_closed"),
        (lambda: disc("project", maximize_linear=lambda g: -g / np.linalg.norm(g)), "must maximize"),
        (lambda: disc(maximize_linear=lambda g: -g / np.linalg.norm(g)), "must maximize"),
        (lambda: disc("project", separate=lambda y: y if y @ y > 0.25 else None, center=[0, 0]), "disagree"),
        (lambda: Oracle(2, project=lambda y: [y.mean().clip(0, 1)] * 2, center=[0.5, 0.5]), "give A_eq"),
    ],
)
def test_false_or_missing_claims_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build().region.ball  # noqa: B018


@pytest.mark.parametrize("dollars", [1e3, 1e5])
def test_a_projection_serves_dollars_beside_counts(dollars):
    ranges, calls = np.array([dollars, dollars, 1, 1, 1]), []
    budget = Budget(5, 1.5, 1 / ranges, upper=ranges)
    K = Oracle(5, project=lambda y: calls.append(1) or budget.project(y), upper=ranges)
    f = ResponseCurves("log", [3, 2, 1, 4, 2], ranges / 3)
    result, best = maximize(f, K), maximize(f, budget).value
    assert best - 1e-6 <= result.value <= best + 1e-9 <= result.upper_bound + 1e-9
    assert result.status == "optimal"
    assert len(calls) < 2000
    slope = np.array([3, 5, 1, 4, 2]) / ranges
    assert K.maximize_linear(slope) / ranges == pytest.approx([0, 1, 0, 0.5, 0], abs=1e-6)
