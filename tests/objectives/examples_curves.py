import numpy as np

from drmax.objectives import Function, ResponseCurves


def examples(rng):
    curves, zeros, ones = ["log", "exponential", "power", "hill"], np.zeros(4), np.ones(4)
    scale, half = rng.uniform(0.5, 3, 4), rng.uniform(0.3, 2, 4)
    yield ResponseCurves(curves, scale, half), zeros, 3 * ones
    yield ResponseCurves(curves, scale, half, 0.4), zeros, 3 * ones
    yield ResponseCurves(curves, scale, half, 2.5), zeros, 3 * ones
    yield ResponseCurves("hill", scale * [0, 1, 1, 1], half, [1.1, 2, 4, 9]), 0.3 * ones, 4 * ones
    yield ResponseCurves("hill", scale, 1, 3), ones, 3 * ones  # past the bend
    declared = {"dim": 4, "monotone": True, "dr_submodular": True}
    yield (
        Function(lambda x: 1 - np.prod(1 - x / 2), lambda x: np.prod(1 - x / 2) / (2 - x), **declared),
        zeros,
        ones,
    )
    yield Function(lambda x: np.log1p(x @ scale), concave=True, **declared), zeros, ones
    yield Function(lambda x: (x @ x, 2 * x), True, dim=4), -ones, ones
