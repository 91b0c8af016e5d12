"""Random instances, each written twice: as our objective, and as the vectorized NumPy that a peer needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from drmax import domains, objectives


@dataclass
class Family:
    objective: Callable  # builds ours from the raw data
    evaluate: Callable  # x -> (value, gradient), in NumPy and SciPy
    expression: Callable | None = None  # x -> a cvxpy expression, for concave f


@dataclass
class Limits:
    """0 ≤ x ≤ upper and A x ≤ b."""

    domain: Callable  # builds ours from the raw data
    upper: np.ndarray
    A: np.ndarray
    b: np.ndarray
    group: np.ndarray | None = None  # for disjoint rows: the row of each coordinate


def reach_matrix(dim, rng, *, targets_a_source=5, entries_a_source=50, most=0.2, heavy=False):
    targets = targets_a_source * dim
    degrees = np.full(dim, min(entries_a_source, targets // 2))
    if heavy:
        degrees = np.minimum(1 + rng.pareto(2, dim) * entries_a_source, targets // 2).astype(int)
    sources = np.repeat(np.arange(dim, dtype=np.int32), degrees)
    reached = rng.integers(targets, size=len(sources), dtype=np.int32)
    P = sparse.csr_array((np.ones(len(sources)), (reached, sources)), (targets, dim))
    P.data = rng.uniform(0, most, P.nnz)
    return P


def budget_allocation(dim, rng, **shape):
    P = reach_matrix(dim, rng, **shape)
    weights = rng.uniform(0.5, 1.5, P.shape[0])
    rates = sparse.csr_array((-np.log1p(-P.data), P.indices, P.indptr), P.shape)
    rates_by_source = rates.T.tocsr()

    def evaluate(x):
        missed = weights * np.exp(-(rates @ x))
        return weights.sum() - missed.sum(), rates_by_source @ missed

    def expression(x):
        import cvxpy

        return weights.sum() - weights @ cvxpy.exp(-(rates @ x))

    return Family(lambda: objectives.BudgetAllocation(P, weights), evaluate, expression)


def coverage(dim, rng, **shape):
    P = reach_matrix(dim, rng, **shape)
    weights = rng.uniform(0.5, 1.5, P.shape[0])
    work, ones = P.copy(), np.ones(dim)

    def evaluate(x):
        kept = 1 - P.data * x[P.indices]
        work.data = np.log(kept)
        missed = weights * np.exp(work @ ones)
        work.data = P.data / kept
        return weights.sum() - missed.sum(), work.T @ missed

    return Family(lambda: objectives.Coverage(P, weights), evaluate)


def response_curves(dim, rng):
    scale, half = rng.lognormal(0, 0.7, dim), rng.lognormal(-1, 0.7, dim)

    def expression(x):
        import cvxpy

        return scale @ cvxpy.log1p(cvxpy.multiply(1 / half, x))

    return Family(
        lambda: objectives.ResponseCurves("log", scale, half),
        lambda x: (scale @ np.log1p(x / half), scale / (half + x)),
        expression,
    )


def facility_location(dim, rng):
    near = min(20, dim)
    sites = (rng.integers(dim, size=(2 * dim, 1)) + np.arange(near) * (1 + dim // 97)) % dim
    sites = sites if dim > 2 * near else np.argsort(rng.random((2 * dim, dim)))[:, :near]
    ranked = -np.sort(-rng.random(sites.shape))
    S = sparse.csr_array(
        (ranked.ravel(), (np.repeat(np.arange(2 * dim), near), sites.ravel())), (2 * dim, dim)
    )

    def evaluate(x):
        opened = x[sites].T.copy()
        before = np.cumprod(np.vstack([np.ones(2 * dim), 1 - opened[:-1]]), axis=0)
        later, slopes = np.zeros(2 * dim), np.empty_like(opened)
        for rank in reversed(range(near)):
            slopes[rank] = ranked[:, rank] - later
            later = later + opened[rank] * slopes[rank]
        return later.sum(), np.bincount(sites.T.ravel(), (before * slopes).ravel(), dim)

    return Family(lambda: objectives.FacilityLocation(S), evaluate)


def quadratic(dim, rng, *, entries_a_row=None, tilt=0.3):
    """Non-monotone and DR-submodular."""
    H = -rng.random((dim, dim))
    if entries_a_row:
        H = -sparse.random_array((dim, dim), density=min(1, entries_a_row / dim / 2), rng=rng, format="csr")
    H = H + H.T
    h = -tilt * (H @ np.ones(dim))

    def evaluate(x):
        bent = H @ x
        return x @ (bent / 2 + h), bent + h

    return Family(lambda: objectives.Quadratic(H, h), evaluate)


def revenue(dim, rng, q=0.5):
    W = sparse.random_array((dim, dim), density=min(1, 10 / dim), rng=rng, format="csr")
    W = sparse.triu(W, 1, format="csr")
    W = W + W.T

    def evaluate(x):
        stays = q**x
        heard = W @ stays
        return (1 - stays) @ heard, np.log(q) * stays * (degrees - 2 * heard)

    degrees = W @ np.ones(dim)
    return Family(lambda: objectives.Revenue(W, q), evaluate)


def design(dim, rng):
    X = rng.standard_normal((dim, min(20, dim // 2)))

    def evaluate(x):
        root = np.linalg.cholesky(np.eye(X.shape[1]) + (X.T * x) @ X)
        whitened = X @ np.linalg.inv(root).T
        return 2 * np.log(root.diagonal()).sum(), np.einsum("ij,ij->i", whitened, whitened)

    return Family(lambda: objectives.DOptimalDesign(X, np.eye(X.shape[1])), evaluate)


def dpp(dim, rng):
    features = rng.standard_normal((dim, dim)) * np.sqrt(rng.uniform(0.5, 4, (dim, 1)) / dim)
    L = features @ features.T + 0.1 * np.eye(dim)
    shifted = L - np.eye(dim)

    def evaluate(x):
        M = x[:, None] * shifted + np.eye(dim)
        return np.linalg.slogdet(M)[1], np.einsum("ij,ji->i", shifted, np.linalg.inv(M))

    return Family(lambda: objectives.DPP(L), evaluate)


def box(dim, rng):
    return Limits(lambda: domains.Box(dim), np.ones(dim), np.zeros((0, dim)), np.zeros(0))


def budget(dim, rng, share=0.05):
    total = max(2.0, share * dim)
    return Limits(
        lambda: domains.Budget(dim, total),
        np.ones(dim),
        np.ones((1, dim)),
        np.array([total]),
        np.zeros(dim, int),
    )


def groups(dim, rng, count=5, share=0.1):
    group = np.arange(dim) % count
    limits = np.ceil(rng.uniform(0.5, 1.5, count) * share * dim / count)
    A = (group == np.arange(count)[:, None]) * 1.0
    return Limits(lambda: domains.Groups(group, limits), np.ones(dim), A, limits, group)


def polytope(dim, rng, rows=100, share=0.05):
    A, b = rng.random((rows, dim)), np.full(rows, share * dim / 2)
    return Limits(lambda: domains.Polytope(A, b), np.ones(dim), A, b)
