"""Cuts, quadratics, entropy sampling, mean field and design on public instances, and DPP selection."""

import time

import numpy as np
from scipy import io, sparse

import drmax
from benchmarks.harness import DATA, best_time
from drmax import domains, objectives

TIME_LIMIT = 1.5
MOST_SECONDS = 2.0
CUTS = {
    "G1.txt": 11624, "G14.txt": 3064, "G55.txt": 10299, "G11.txt": 564,
    "g05_60.0": 536, "g05_100.0": 1430, "pw05_100.0": 8190,
}  # fmt: skip
QUADRATICS = {
    "gka1b.sparse": 133, "gka4b.sparse": 129, "gka7b.sparse": 160, "gka10b.sparse": 154,
    "spar020-100-1.in": 706.5, "spar050-050-1.in": 1198.40909,
}  # fmt: skip
ENTROPY = [(63, 20, -39.85028, -39.44729), (124, 20, 77.82647, 78.33419), (124, 40, 131.05550, 133.29649)]
MEAN_FIELDS = {"furniture": (3.7173, 4.5602), "bath": (3.9126, 4.2838)}


def read_triangle(path):
    """A symmetric matrix from `n count` and then the lines `i j value` of one triangle."""
    size = int(path.read_text().split(maxsplit=1)[0])
    i, j, values = np.loadtxt(path, skiprows=1, unpack=True)
    half = sparse.csr_array((values, (i.astype(int) - 1, j.astype(int) - 1)), shape=(size, size))
    return half + half.T - sparse.diags_array(half.diagonal())


def read_quadratic(path):
    if path.suffix == ".sparse":
        Q = read_triangle(path).toarray()
        return objectives.Quadratic(-2 * (Q - np.diag(Q.diagonal())), -Q.diagonal())
    size, *numbers = np.array(path.read_text().split(), dtype=float)
    linear, *Q = np.reshape(numbers, (-1, int(size)))
    return objectives.Quadratic(Q, linear)


def read_flid(path):
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return objectives.MeanField.flid(table[:, 0], table[:, 1:])


def quadratic_surface():
    """The full quadratic model on {−1, 0, 1}², and its D-optimal weights."""
    points = [(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)]
    weights = [(0.09619, 0.08016, 0.14579)[abs(a) + abs(b)] for a, b in points]
    return np.array([(1, a, b, a * b, a * a, b * b) for a, b in points]), np.array(weights)


def solve(f, K, **options):
    drmax.maximize(f, K, **options)  # compiles what is not in the cache yet
    began = time.perf_counter()
    result = drmax.maximize(f, K, time_limit=TIME_LIMIT, **options)
    return result, time.perf_counter() - began


def cut_rows():
    for name, best in CUTS.items():
        W = read_triangle(DATA / "cut" / name)
        r, seconds = solve(objectives.Cut(W), domains.Box(W.shape[0]), integer=True)
        signed = W.min() < 0
        met = r.value >= 0.995 * best and r.upper_bound >= best
        met &= r.guarantee is None if signed else r.certified_ratio >= 0.87
        value = f"{r.value:.0f} ({r.value / best:.2%} of {best})"
        bound = f"{r.upper_bound:.1f} (certified {r.certified_ratio:.3f})"
        target = "≥ 99.5%; " + ("no ratio promised" if signed else "certified ≥ 0.87")
        yield "cut", name.removesuffix(".txt"), value, bound, seconds, target, met


def quadratic_rows():
    for name, best in QUADRATICS.items():
        f = read_quadratic(DATA / "quadratic" / name)
        r, seconds = solve(f, domains.Box(f.dim))
        met = abs(r.value - best) < 1e-4 and r.upper_bound >= best - 1e-5 and r.guarantee is None
        value, target = f"{r.value:.5f} (optimum {best})", "the optimum; no ratio promised"
        yield "quadratic", name.split(".")[0], value, f"{r.upper_bound:.1f}", seconds, target, met


def entropy_rows():
    for size, count, best, published in ENTROPY:
        f = objectives.DPP(io.loadmat(DATA / "entropy" / f"data{size}.mat")["C"])
        r, seconds = solve(f, domains.Budget(size, count, exact=True), integer=True)
        met = r.value >= best - 0.01 and best <= r.upper_bound <= published + 2
        value, bound = f"{r.value:.5f} (best found {best})", f"{r.upper_bound:.3f} (published {published})"
        yield "entropy", f"n = {size}, s = {count}", value, bound, seconds, "within 0.01; within 2", met


def mean_field_rows():
    for name, (ascent, log_z) in MEAN_FIELDS.items():
        f = read_flid(DATA / "mean-field" / f"{name}.csv")
        r, seconds = solve(f, domains.Box(f.dim))
        met = ascent - 5e-5 <= r.value <= min(log_z, r.upper_bound)
        value = f"{r.value:.4f} (coordinate ascent {ascent})"
        yield "mean field", name, value, f"{r.upper_bound:.3f}", seconds, "the coordinate-ascent ELBO", met


def design_rows():
    X, weights = quadratic_surface()
    r, seconds = solve(objectives.DOptimalDesign(X), domains.Budget(len(X), 1, exact=True))
    error = np.abs(r.x - weights).max()
    value, target = f"{r.value:.7f} (weights within {error:.0e})", "the known weights; gap < 1e-6"
    met = error < 1e-5 and r.gap < 1e-6
    yield "D-optimal design", "quadratic on 3²", value, f"gap {r.gap:.0e}", seconds, target, met


def cholesky_greedy(L, count):
    """Fast greedy MAP inference (Chen, Zhang and Zhou 2018): the log-determinant that it reaches."""
    factor, variances, total = np.zeros((count, len(L))), L.diagonal().copy(), 0.0
    for k in range(count):
        item = variances.argmax()
        total += np.log(variances[item])
        factor[k] = (L[item] - factor[:k, item] @ factor[:k]) / np.sqrt(variances[item])
        variances -= factor[k] ** 2
    return total


def selection_rows():
    rng = np.random.default_rng(0)
    for size, rank, count, from_features in [
        (500, 500, 20, False),
        (2000, 2000, 50, False),
        (10000, 100, 50, True),
    ]:
        features = rng.standard_normal((size, rank)) / np.arange(1, rank + 1) ** 0.5
        features *= rng.lognormal(0, 0.2, (size, 1))
        L = features @ features.T
        K = domains.Budget(size, count, exact=True)
        build, data = (objectives.DPP.from_features, features) if from_features else (objectives.DPP, L)
        greedy_seconds, greedy = best_time(lambda L=L, count=count: cholesky_greedy(L, count), 1)
        seconds, r = best_time(lambda f=build, data=data, K=K: drmax.maximize(f(data), K, integer=True), 1)
        instance = f"{count} of {size:,}" + (f", {rank} features" if from_features else "")
        value = f"{r.value:.3f} (greedy {greedy:.3f} in {greedy_seconds:.4f} s, without checks or a bound)"
        met = r.value >= greedy - 1e-9
        yield "DPP", instance, value, f"{r.upper_bound:.2f}", seconds, "at least greedy", met


FAMILIES = (cut_rows, quadratic_rows, entropy_rows, mean_field_rows, design_rows, selection_rows)


def rows():
    """(family, instance, value, bound, seconds, target, met) for each instance."""
    for family in FAMILIES:
        for *texts, seconds, target, met in family():
            yield *texts, seconds, target, bool(met and seconds <= MOST_SECONDS)
