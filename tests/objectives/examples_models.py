import numpy as np
from scipy import sparse

from drmax.objectives import (
    DPP,
    AOptimalDesign,
    Coverage,
    Cut,
    DOptimalDesign,
    Linear,
    MeanField,
    Quadratic,
    ResponseCurves,
    Revenue,
    SetFunction,
)


def cube(objective):
    return objective, np.zeros(objective.dim), np.ones(objective.dim)


def quadratics(rng):
    H, B = -rng.random((5, 5)), rng.normal(size=(2, 4))
    yield cube(Quadratic(H, -(H + H.T).sum(axis=0) / 2))
    yield cube(Quadratic(H, -0.4 * H.sum(axis=0), constant=4))
    yield (
        Quadratic(rng.normal(size=(4, 4)), rng.normal(size=4)),
        np.array([-2.0, 0, 1, 3]),
        np.array([1.0, 2, 1, 5]),
    )
    yield Quadratic(-B.T @ B, rng.normal(size=4)), np.full(4, -1.0), np.full(4, 2.0)
    yield cube(Quadratic(sparse.diags_array([[-1.0, 0, 2, 0], [3.0, 0, -1]], offsets=[0, 1]), 1))
    yield cube(Linear([1, -2, 0], 2))


def graphs(rng):
    W = rng.random((5, 5)) * (rng.random((5, 5)) < 0.7)
    yield cube(Cut(W))
    yield cube(Cut(W + W.T))
    yield cube(Cut(rng.integers(-1, 2, (5, 5))))
    yield cube(Cut([(0, 1), (1, 2)], names=range(6)))
    yield Revenue(W + W.T, 0.9), np.zeros(5), np.full(5, 2.0)
    yield Revenue(W, rng.uniform(0.2, 0.8, 5)), np.array([0.0, 1, 0, 0, 0]), np.array([3.0, 2, 1, 0, 2])


def determinants(rng):
    B, X = rng.normal(size=(5, 5)), rng.normal(size=(5, 2))
    yield cube(DPP(B @ B.T + 0.05 * np.eye(5)))
    yield cube(DPP(B @ B.T + np.eye(5)))
    yield cube(DPP(sparse.diags_array([0.5, 2.0, 3.0])))
    yield cube(DPP.from_features(2 * X))
    yield cube(DPP.from_features(rng.normal(size=(4, 7))))
    for design in (DOptimalDesign, AOptimalDesign):
        yield cube(design(X))
        yield design(X * [1, 30], prior=1), np.zeros(5), np.full(5, 2.0)


def composites(rng):
    coverage, W = Coverage(rng.random((6, 4))), rng.random((4, 4))
    yield cube(2 * coverage - Linear(rng.random(4)))
    yield cube(coverage - Linear(np.full(4, 1e-3)))
    yield cube(coverage + Cut(W) + 0.5 * Quadratic(-np.eye(4), 1))
    yield cube(ResponseCurves("log", [1, 2, 3, 4], 1, names=list("abcd")) + Cut(W, names=list("cadb")))
    yield cube(MeanField(Cut(3 * W)))
    yield cube(MeanField.flid(rng.normal(size=4), 3 * rng.random((4, 2))))
    declared = {"monotone": True, "submodular": True, "nonnegative": True}
    yield cube(SetFunction(lambda chosen: np.sqrt(sum(chosen)), dim=4, **declared))


def examples(rng):
    for family in (quadratics, graphs, determinants, composites):
        yield from family(rng)
