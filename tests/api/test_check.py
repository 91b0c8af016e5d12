import numpy as np
import pytest

import drmax
from drmax.domains import Box
from drmax.objectives import DOptimalDesign, Function, SetFunction
from tests.objectives.examples_models import examples


def refuted(f, domain):
    return [found.claim for found in drmax.check(f, domain).counterexamples]


@pytest.mark.parametrize(
    ("value", "declared"),
    [
        (lambda x: x.sum() - 0.6 * x[2] ** 2, {"monotone": True}),
        (lambda x: 2.5 - x.sum() ** 2 / 3, {"nonnegative": True}),
        (lambda x: np.sqrt(x).sum() + 1e-3 * x[0] * x[1], {"dr_submodular": True}),
        (lambda x: x.sum() - x[0] * x[1], {"concave": True}),
        (lambda x: x.sum() + x[0] ** 2, {"up_concave": True}),
        (lambda x: x.sum() + x[0] ** 2, {"up_concave": True, "gamma": 0.6}),
        (lambda x: np.log1p(x).sum(), {"curvature": 0.4, "monotone": True}),
    ],
)
def test_a_false_claim_is_refuted_at_any_scale(value, declared):
    for scale in (1e-8, 1e8):
        f = Function(lambda x, scale=scale: scale * value(x / 1e3), dim=3, **declared)
        assert refuted(f, Box(3, upper=1e3)) == [next(iter(declared))]


@pytest.mark.parametrize(
    "f",
    [
        Function(
            np.min, lambda x: np.eye(3)[x.argmin()], dim=3, monotone=True, concave=True, nonnegative=True
        ),
        Function(lambda x: np.sqrt(x).sum(), lambda x: 0.5 / np.sqrt(x), dim=3, dr_submodular=True),
        Function(lambda x: x.sum() + x[0] ** 2, dim=3, monotone=True, up_concave=True, gamma=0.49),
        Function(lambda x: np.log1p(x).sum(), dim=3, monotone=True, curvature=0.5),
        SetFunction(lambda chosen: len(chosen) ** 0.5, dim=20, monotone=True, submodular=True),
    ],
)
def test_true_claims_stand(f):
    report = drmax.check(f, Box(f.dim))
    assert report
    assert str(report).startswith("No counterexample in 300 trials")


def test_the_built_in_objectives_pass(rng):
    for f, lower, upper in examples(rng):
        if f.value(lower) > -np.inf:  # a nearly singular design has few correct digits
            report = drmax.check(f, Box(f.dim, lower, upper), trials=25)
            assert report, (f, str(report))


def test_one_wrong_slope_among_many_is_named():
    slopes, names = np.where(np.arange(200) == 77, 1.5, 1), [f"c{i}" for i in range(200)]
    f = Function(lambda x: np.log1p(x).sum(), lambda x: slopes / (1 + x), dim=200)
    assert "the slope in 'c77'" in str(drmax.check(f, Box(200, names=names)))


def test_the_counterexample_can_be_replayed():
    f = Function(lambda x: x[0] * x[1], dim=2, concave=True)
    x, y = drmax.check(f, Box(2)).counterexamples[0].points.values()
    assert f.value((x + y) / 2) < (f.value(x) + f.value(y)) / 2


def test_a_set_function_is_checked_on_sets():
    f = SetFunction(lambda chosen: len(chosen) + ({3, 11} <= chosen), dim=20, monotone=True, submodular=True)
    assert refuted(f, Box(20)) == ["dr_submodular"]


def test_noise_is_refused():
    with pytest.raises(drmax.InputError, match="noisy"):
        drmax.check(Function(np.sum, dim=2, noisy=True), Box(2))


def test_rounding_near_a_singularity_is_no_counterexample():
    for seed in range(3):
        assert drmax.check(DOptimalDesign(np.random.default_rng(seed).random((5, 5))), Box(5))


def test_an_infinite_slope_at_a_fixed_coordinate_does_not_hide_a_wrong_gradient():
    f = Function(lambda x: np.sqrt(x).sum(), lambda x: 1 / np.sqrt(x), dim=2)
    assert [found.claim for found in drmax.check(f, Box(2, upper=[0, 1])).counterexamples] == ["gradient"]
