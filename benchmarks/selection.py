"""Choosing k of n: facility location beside apricot-select and submodlib-py, and influence beside greedy.

Run `python -m benchmarks.selection`, after `pip install apricot-select submodlib-py`.
"""

import heapq
import sys
import time

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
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


def facility_rows():
    for size in 2000, 10_000:
        for kind in "Gaussian, 30 clusters", "cosine, 50 features":
            S = similarities(kind, size, np.random.default_rng(0))
            seconds, result = best_time(lambda S=S: by_drmax(S), seconds=1)
            times, picks = zip(
                *(
                    best_time(lambda S=S, peer=peer: peer(S), seconds=1)
                    for peer in (by_apricot, by_submodlib)
                ),
                strict=True,
            )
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


def worlds(chances, count, rng):
    """Graphs of the edges whose try succeeds. They share no code with drmax's sampler."""
    edges = chances.tocoo()
    for _ in range(count):
        live = rng.random(edges.nnz) < edges.data
        yield sparse.csr_array((edges.data[live], (edges.row[live], edges.col[live])), edges.shape)


def simulate(chances, plans, count, rng):
    """The reach of each plan in the same `count` cascades, run forwards."""
    reach = np.zeros((count, len(plans)))
    for row, world in zip(reach, worlds(chances, count, rng), strict=True):
        size = world.shape[0]
        for column, plan in enumerate(plans):
            starts = np.append(world.indptr, world.nnz + len(plan))
            rooted = (np.ones(starts[-1]), np.append(world.indices, plan), starts)
            graph = sparse.csr_array(rooted, (size + 1, size + 1))
            row[column] = len(breadth_first_order(graph, size, return_predecessors=False)) - 1
    return reach


def greedy_seeds(chances, count, rng):
    """Lazy greedy on the exact reach in `count` sampled worlds (Leskovec and others 2007)."""
    size = chances.shape[0]
    live = sparse.block_diag([world.astype(bool) for world in worlds(chances, count, rng)], format="csr")
    reached = np.zeros(size * count, bool)

    def spread(node):
        found, frontier = [], node + size * np.arange(count)
        while len(frontier := np.unique(frontier[~reached[frontier]])):
            reached[frontier] = True
            found.append(frontier)
            frontier = live[frontier].indices
        return np.concatenate([*found, frontier])

    queue, seeds = [(-np.inf, node) for node in range(size)], []
    while len(seeds) < SEEDS:
        node = heapq.heappop(queue)[1]
        found = spread(node)
        if -len(found) <= queue[0][0]:
            seeds.append(node)
        else:
            reached[found] = False
            heapq.heappush(queue, (-len(found), node))
    return seeds


def influence_rows(greedy_worlds, cascades):
    edges = np.loadtxt(DATA / "graphs" / "facebook_combined.txt", dtype=int)
    adjacency = sparse.csr_array((np.ones(2 * len(edges)), (edges.ravel(), edges[:, ::-1].ravel())))
    size, rng = adjacency.shape[0], np.random.default_rng(0)
    for probability, chances in ("degree", adjacency / adjacency.sum(axis=0)), (0.01, adjacency * 0.01):
        seconds, result = best_time(
            lambda p=probability: drmax.maximize(Influence(edges, p), Budget(size, SEEDS), integer=True),
            repeats=1,
        )
        began = time.perf_counter()
        rival = greedy_seeds(chances, greedy_worlds, rng)
        rival_seconds = time.perf_counter() - began
        ours, theirs = simulate(chances, [np.flatnonzero(result.x), rival], cascades, rng).T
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
    greedy_worlds, cascades = (5000, 50_000) if "--full" in sys.argv else (1000, 5000)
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
