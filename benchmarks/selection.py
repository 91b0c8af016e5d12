"""Choosing k of n: facility location beside apricot-select and submodlib-py, and influence beside greedy.

Run `python -m benchmarks.selection`, with apricot-select and submodlib-py installed (the `bench` extra).
`--full` judges influence on ten times as many cascades.
"""

import heapq
import sys
import time
from functools import partial

import numba
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

import drmax
from benchmarks.harness import DATA, best_time, print_table, verdict
from drmax.domains import Budget
from drmax.objectives import FacilityLocation, Influence

POINTS = 100
SEEDS = 50


def similarities(kind, size, rng):
    if kind == "cosine, 50 features":
        points = rng.random((size, 50))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        return points @ points.T
    points = rng.normal(size=(size, 10)) + 2 * rng.normal(size=(30, 10))[rng.integers(30, size=size)]
    squares = cdist(points, points, "sqeuclidean")
    return np.exp(np.divide(squares, -squares.mean() / 2, out=squares), out=squares)


def by_drmax(S):
    return drmax.maximize(FacilityLocation(S), Budget(len(S), POINTS), integer=True)


def by_apricot(S):
    from apricot import FacilityLocationSelection

    return FacilityLocationSelection(POINTS, metric="precomputed", optimizer="lazy").fit(S).ranking


def by_submodlib(S):
    from submodlib import FacilityLocationFunction

    function = FacilityLocationFunction(len(S), mode="dense", sijs=S, separate_rep=False)
    return [index for index, _ in function.maximize(POINTS, optimizer="LazyGreedy", show_progress=False)]


def timed(call, *arguments):
    """The seconds and the outcome of one call, for those too slow to repeat."""
    began = time.perf_counter()
    outcome = call(*arguments)
    return time.perf_counter() - began, outcome


def facility_rows():
    for size in 2000, 10_000:
        for kind in "Gaussian, 30 clusters", "cosine, 50 features":
            S = similarities(kind, size, np.random.default_rng(0))
            seconds, result = best_time(partial(by_drmax, S), seconds=1)
            runs = [
                best_time(partial(peer, S), seconds=1) if size < 10_000 else timed(peer, S)
                for peer in (by_apricot, by_submodlib)
            ]
            times, picks = zip(*runs, strict=True)
            rival = max(S[:, chosen].max(axis=1).sum() for chosen in picks)
            share = S[:, result.x == 1].max(axis=1).sum() / rival
            speed = min(times) / seconds
            yield (
                f"{size:,}",
                kind,
                *(f"{t:.3f}" for t in (seconds, *times)),
                f"{speed:.1f}×",
                f"{share:.5f}",
                f"{result.certified_ratio:.4f}",
                verdict(speed >= 2 and share >= 1 - 1e-12),
            )


@numba.njit
def spread(starts, heads, chances, seeds, first_world, reached, keep):
    """How many more nodes the seeds reach, forwards, in each world: a row of `reached`, marked if `keep`.

    An edge's coin is a hash of the edge and the world, so that every plan meets the same worlds.
    """
    counts, queue = np.zeros(len(reached), np.int64), np.empty(len(starts), np.int64)
    for world, seen in enumerate(reached):
        found = done = 0
        for node in seeds:
            if not seen[node]:
                seen[node], queue[found] = True, node
                found += 1
        while done < found:
            for edge in range(starts[queue[done]], starts[queue[done] + 1]):
                bits = np.uint64((first_world + world) * len(heads) + edge)
                for factor in (
                    np.uint64(0xFF51AFD7ED558CCD),
                    np.uint64(0xC4CEB9FE1A85EC53),
                    np.uint64(0xFF51AFD7ED558CCD),
                ):
                    bits = (bits ^ (bits >> np.uint64(33))) * factor
                if np.int64(bits >> np.uint64(11)) < chances[edge] * 2.0**53 and not seen[heads[edge]]:
                    seen[heads[edge]], queue[found] = True, heads[edge]
                    found += 1
            done += 1
        counts[world] = found
        seen[queue[:found]] = keep
    return counts


def greedy_seeds(graph, worlds):
    """Lazy greedy on the reach in simulated worlds (Leskovec and others 2007)."""
    size = len(graph[0]) - 1
    reached = np.zeros((worlds, size), bool)
    queue, seeds = [(-np.inf, node) for node in range(size)], []
    while len(seeds) < SEEDS:
        node = heapq.heappop(queue)[1]
        gain = spread(*graph, np.array([node]), 0, reached, False).sum()
        if -gain <= queue[0][0]:
            spread(*graph, np.array([node]), 0, reached, True)
            seeds.append(node)
        else:
            heapq.heappush(queue, (-gain, node))
    return np.array(seeds)


def influence_rows(greedy_worlds, cascades):
    edges = np.loadtxt(DATA / "graphs" / "facebook_combined.txt", dtype=int)
    adjacency = sparse.csr_array((np.ones(2 * len(edges)), (edges.ravel(), edges[:, ::-1].ravel())))
    size = adjacency.shape[0]
    by_degree = 1 / adjacency.sum(axis=0)[adjacency.indices]

    def chosen_seeds(probability, samples=None):
        f = Influence(edges, probability, samples=samples)
        return drmax.maximize(f, Budget(size, SEEDS), integer=True)

    chosen_seeds("degree", 10_000)  # compiles
    for probability, chances in ("degree", by_degree), (0.01, 0.01 * adjacency.data):
        graph = adjacency.indptr, adjacency.indices, chances
        seconds, result = timed(chosen_seeds, probability)
        rival_seconds, rival = timed(greedy_seeds, graph, greedy_worlds)
        unseen = np.zeros((cascades, size), bool)
        ours, theirs = (
            spread(*graph, plan, greedy_worlds, unseen, False) for plan in (np.flatnonzero(result.x), rival)
        )
        lead, error = (ours - theirs).mean(), (ours - theirs).std() / np.sqrt(cascades)
        yield (
            probability,
            f"{seconds:.1f}",
            f"{rival_seconds:.1f}",
            f"{result.value:.1f}",
            f"{result.upper_bound:.1f}",
            f"{ours.mean():.1f}",
            f"{theirs.mean():.1f}",
            f"{lead:+.1f} ± {error:.1f}",
            verdict(lead >= 0),
        )


def main():
    print(f"Facility location, {POINTS} points. Target: 2× the faster peer, at no lower value.\n")
    header = [
        "n",
        "similarity",
        "drmax s",
        "apricot s",
        "submodlib s",
        "speed",
        "value / peers'",
        "certified",
        "verdict",
    ]
    print_table(header, facility_rows())
    greedy_worlds, cascades = (10_000, 100_000) if "--full" in sys.argv else (1000, 10_000)
    print(
        f"Influence on the Facebook graph, {SEEDS} seeds. Target: at least the reach of greedy over "
        f"{greedy_worlds:,} worlds, in {cascades:,} independent cascades.\n"
    )
    header = [
        "probability",
        "drmax s",
        "greedy s",
        "reported",
        "bound",
        "simulated",
        "greedy",
        "lead",
        "verdict",
    ]
    print_table(header, influence_rows(greedy_worlds, cascades))


if __name__ == "__main__":
    main()
