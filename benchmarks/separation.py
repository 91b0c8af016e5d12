"""SO-OGA, which only separates, against projected OGA on a large sparse polytope: reward for the time spent."""

import time

import numpy as np
import scipy.sparse

import drmax
from benchmarks.harness import print_table
from drmax import domains, objectives
from drmax.online import OGA, OMBQ, SO_OGA
from drmax.theory.linearizations import L2

DIM, ROWS, ENTRIES_A_COLUMN = 10_000, 1_000, 5
SECONDS = (0.1, 0.3, 1.0, 3.0)
NOISE = 0.1  # of each partial derivative


def instance(rng):
    """Each row allows a tenth of what all ones would use."""
    A = scipy.sparse.random_array((ROWS, DIM), density=ENTRIES_A_COLUMN / ROWS, rng=rng, format="csr")
    f = objectives.ResponseCurves("log", scale=rng.uniform(0.5, 1.5, DIM), half=rng.uniform(0.2, 1, DIM))
    return f, domains.Polytope(A, A.sum(axis=1) / 10)


def race(learner, f, rng):
    """The action's value and the rounds played, each time the learner's own time passes a mark."""
    noises = 1 + NOISE * rng.standard_normal((64, DIM))
    spent, rounds, marks = 0.0, 0, []
    for mark in SECONDS:
        while spent < mark:
            began = time.perf_counter()
            action, queries, ticket = learner.ask()
            asked = time.perf_counter()
            answers = (f.evaluate(queries[0])[1] * noises[rounds % len(noises)])[None]
            answered = time.perf_counter()
            learner.tell(ticket, answers)
            spent += time.perf_counter() - answered + asked - began
            rounds += 1
        assert learner.region.contains(action)
        marks.append((f.value(action), rounds))
    return marks


def main():
    rng = np.random.default_rng(0)
    f, K = instance(rng)
    optimum = drmax.maximize(f, K).upper_bound
    began = time.perf_counter()
    radius = K.region.ball.radius
    print(f"The inner ball has radius {radius:.3g}, and took {time.perf_counter() - began:.1f} s to find.\n")

    rows = []
    for name, make in {
        "OGA": lambda: OGA(K),
        "SO-OGA": lambda: SO_OGA(K),
        "SO-OGA, pace 30": lambda: SO_OGA(K, pace=30),
        "SO-OGA, pace 1,000": lambda: SO_OGA(K, pace=1000),
    }.items():
        make().tell(None, f.gradient(np.zeros(DIM))[None])  # load the kernels
        base = make()
        marks = race(OMBQ(base, L2()), f, rng)
        rounds = marks[-1][1]
        calls = (
            f"{base.oracle_calls / rounds:.2f} separations" if isinstance(base, SO_OGA) else "1 projection"
        )
        shares = (f"{value / optimum:.3f} ({played:,})" for value, played in marks)
        rows.append([name, *shares, f"{1e3 * SECONDS[-1] / rounds:.2f} ms", calls])
    print("Share of the optimum (and rounds played) after so much of the learner's own time, under L2:\n")
    print_table(
        ["base learner", *(f"{mark:g} s" for mark in SECONDS), "a round", "oracle calls a round"], rows
    )


if __name__ == "__main__":
    main()
