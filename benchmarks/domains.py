"""The oracles of each set beside NumPy, warm daqp and linprog. Run: python -m benchmarks.domains"""

import time

import daqp
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from benchmarks.harness import best_time, print_table, verdict
from drmax.domains import Budget, Groups, Polytope


def micros(seconds):
    return f"{seconds * 1e6:,.1f}"


def gradients(dim, count, rng):
    """Noisy copies of one positive gradient, of length about 1."""
    return (rng.random(dim) + 0.3 * rng.standard_normal((count, dim))) / np.sqrt(dim / 3)


def walk(step, slopes, length):
    """The time of one step of projected ascent from the origin, and the end point."""

    def run():
        z = np.zeros(slopes.shape[1])
        for g in slopes:
            z = step(z, g, length)
        return z

    seconds, end = best_time(run, seconds=1.0)
    return seconds / len(slopes), end


def our_step(region):
    warm = region.new_warm()
    return lambda z, g, length: region.step(z, g, length, warm)


def numpy_step(costs, total):
    """Newton's method on the budget's multiplier, warm-started and safeguarded by bisection."""
    squares, multiplier = costs**2, 0.0

    def step(z, g, length):
        nonlocal multiplier
        y, low, high = z + length * g, 0.0, np.inf
        for _ in range(100):
            moved = y - multiplier * costs
            x = moved.clip(0.0, 1.0)
            excess = costs @ x - total
            if abs(excess) <= 1e-12 * total or (excess < 0 and multiplier == 0):
                break
            low, high = (multiplier, high) if excess > 0 else (low, multiplier)
            multiplier = max(0.0, multiplier + excess / max(squares @ (x == moved), 1e-3))
            if multiplier and not low < multiplier < high:
                multiplier = (low + high) / 2
        return x

    return step


def numpy_vertex(g, costs, total):
    order = np.argsort(-g / costs)
    x = np.empty(len(g))
    x[order] = ((total - costs[order].cumsum()) / costs[order] + 1).clip(0.0, 1.0)
    return x * (g > 0)


def daqp_step(A, b):
    dim, model = A.shape[1], daqp.Model()
    upper, lower = np.r_[np.ones(dim), b], np.r_[np.zeros(dim), np.full(len(b), -1e30)]
    model.setup(np.eye(dim), np.zeros(dim), A, upper, lower, np.zeros(len(upper), np.intc))
    model.settings = {"primal_tol": 1e-10}

    def step(z, g, length):
        model.update(f=-(z + length * g))
        return model.solve()[0].clip(0.0, 1.0)

    return step


def each(call, slopes):
    return best_time(lambda: [call(g) for g in slopes], seconds=1.0)[0] / len(slopes)


def budgets(rng):
    rows = []
    for dim in (10, 100, 1500, 100_000, 1_000_000):
        for name, costs in (("equal", np.ones(dim)), ("random", rng.uniform(0.5, 1.5, dim))):
            total, slopes = dim / 10, gradients(dim, max(8, 200_000 // max(dim, 200)), rng)
            region = Budget(dim, total, costs).region
            ours, end = walk(our_step(region), slopes, 0.05 * np.sqrt(dim))
            theirs, their_end = walk(numpy_step(costs, total), slopes, 0.05 * np.sqrt(dim))
            assert np.allclose(end, their_end, atol=1e-7)
            vertex = each(region.maximize_linear, slopes[:50])
            sorting = each(lambda g: numpy_vertex(g, costs, total), slopes[:50])  # noqa: B023
            target = 8 if dim <= 1500 else 4
            steps = micros(ours), micros(theirs), f"{theirs / ours:.1f}×", f"{target}×"
            rows.append(
                [f"{dim:,}", name, *steps, verdict(theirs >= target * ours), micros(vertex), micros(sorting)]
            )
    header = [
        "budget, d",
        "costs",
        "step µs",
        "NumPy µs",
        "ratio",
        "target",
        "",
        "vertex µs",
        "NumPy sort µs",
    ]
    print_table(header, rows)


def groups(rng):
    rows = []
    for dim, count in ((10, 3), (1000, 20), (100_000, 1000)):
        K = Groups(np.arange(dim) % count, dim / count / 8, dim / 10, rng.uniform(0.5, 1.5, dim))
        slopes, (A, _, b) = gradients(dim, 40, rng), K.constraints
        step = walk(our_step(K.region), slopes, 0.05 * np.sqrt(dim))[0]
        general = each(lambda g: linprog(-g, A, b, bounds=(0, 1)), slopes[:1]) if dim <= 1000 else None  # noqa: B023
        vertex = each(K.region.maximize_linear, slopes)
        rows.append(
            [f"{dim:,}", count, micros(step), micros(vertex), micros(general) if general else "not run"]
        )
    print_table(["groups, d", "groups", "step µs", "vertex µs", "linprog µs"], rows)


def packing(dim, count, rng):
    if dim > 1000:
        return sparse.random_array((count, dim), density=0.005, format="csr", random_state=rng)
    return rng.random((count, dim))


def polytopes(rng):
    steps, others = [], []
    for dim, count in ((25, 15), (200, 100), (1000, 100), (10_000, 1000)):
        A, b = packing(dim, count, rng), np.ones(count)
        building, K = best_time(lambda: Polytope(A, b))  # noqa: B023
        slopes = gradients(dim, 200 if dim < 100 else 12, rng)
        for length in (0.1, 1.0, 30.0):
            ours, end = walk(our_step(K.region), slopes, length)
            compared = ["dense only", "", "", ""]
            if dim <= 1000:
                theirs, their_end = walk(daqp_step(A, b), slopes, length)
                assert np.allclose(end, their_end, atol=1e-6)
                compared = [micros(theirs), f"{theirs / ours:.1f}×", "2×", verdict(theirs >= 2 * ours)]
            steps.append([f"{dim:,} × {count:,}", length, micros(ours), *compared])
        slopes = slopes[: 2 if dim > 1000 else 6]
        calls = K.region.support, K.region.maximize_linear, lambda g: linprog(-g, A, b, bounds=(0, 1))  # noqa: B023
        times = [once(lambda: list(map(call, slopes))) / len(slopes) for call in calls]  # noqa: B023
        geometry = once(lambda: (K.region.ball, K.region.anchor, K.region.diameter))  # noqa: B023
        separate = each(K.region.separate, 0.3 * np.abs(slopes))
        others.append([steps[-1][0], *map(micros, (building, *times, separate, geometry))])
    print_table(
        ["polytope, d × rows", "step length", "step µs", "warm daqp µs", "ratio", "target", ""], steps
    )
    columns = "build", "support", "vertex", "linprog", "separate", "geometry"
    print_table(["polytope, d × rows", *(f"{column} µs" for column in columns)], others)


def once(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


if __name__ == "__main__":
    Polytope([[1, 1]], [1]).region.support(np.ones(2))  # loads the kernels of the calls that are timed once
    for table in (budgets, groups, polytopes):
        table(np.random.default_rng(0))
