"""Sparse kernels beside SciPy's products, and coverage with a million sources.

python -m benchmarks.scale
"""

import time
import tracemalloc

import numpy as np
from scipy import sparse

import drmax
from benchmarks.harness import best_time, print_table, verdict
from benchmarks.instances import reach_matrix
from drmax import domains, objectives


def kernel_rows(rng):
    for dim, heavy in ((1000, False), (100_000, False), (30_000, True)):
        P = reach_matrix(dim, rng, targets_a_source=1, heavy=heavy)
        W, x = P + P.T, rng.random(dim) / 10
        families = [
            *(
                (family(P), P)
                for family in (objectives.BudgetAllocation, objectives.Coverage, objectives.FacilityLocation)
            ),
            *((f, W) for f in (objectives.Quadratic(-W, 1), objectives.Cut(W), objectives.Revenue(W, 0.5))),
        ]
        for f, matrix in families:
            ours = best_time(lambda f=f, x=x: f.gradient(x), repeats=30)[0]
            floor = best_time(lambda matrix=matrix, x=x: (matrix @ x, x @ matrix), repeats=30)[0]
            size = f"{matrix.nnz:,}" + ", heavy tails" * heavy
            yield (
                type(f).__name__,
                size,
                f"{ours * 1e3:.2f}",
                f"{ours / floor:.2f}×",
                verdict(ours <= 1.5 * floor),
            )


def wide_matrix(dim, rng, entries_a_target=50):
    """Each target has one source in each of `entries_a_target` bands, so it is built with no sort."""
    band = dim // entries_a_target
    sources = rng.integers(band, size=(dim, entries_a_target), dtype=np.int32)
    sources += band * np.arange(entries_a_target, dtype=np.int32)
    starts = entries_a_target * np.arange(dim + 1, dtype=np.int32)
    return sparse.csr_array((rng.random(sources.size) / 5, sources.ravel(), starts), (dim, dim))


def scale_rows(rng):
    steps = []
    for dim in (10**5, 10**6):
        P = wide_matrix(dim, rng)
        size = P.data.nbytes + P.indices.nbytes + P.indptr.nbytes
        tracemalloc.start()
        began = time.perf_counter()
        result = drmax.maximize(f := objectives.Coverage(P), domains.Budget(dim, dim // 50))
        seconds, memory = time.perf_counter() - began, 1 + tracemalloc.get_traced_memory()[1] / size
        tracemalloc.stop()
        x = np.full(dim, 0.02)
        steps.append(best_time(lambda f=f, x=x: f.evaluate(x))[0])
        yield (
            *(f"{dim:,}", f"{P.nnz:,}", f"{seconds:.2f}", f"{result.certified_ratio:.3f}"),
            f"{memory:.2f}× {verdict(memory <= 3)}",
            f"{steps[-1] * 1e3:.1f}",
            f"{steps[-1] / steps[0]:.1f}× {verdict(steps[-1] <= 15 * steps[0])}",
        )


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print_table(
        ["value and gradient", "entries", "ms", "against two products", "target 1.5×"], kernel_rows(rng)
    )
    drmax.maximize(objectives.Coverage(wide_matrix(1000, rng)), domains.Budget(1000, 20))
    header = [
        "d",
        "entries",
        "seconds",
        "certified",
        "memory with the input (3×)",
        "ms an evaluation",
        "growth (15×)",
    ]
    print_table(header, scale_rows(rng))
