"""The experiment of Pedramfar, Nadew, Quinn and Aggarwal (ICLR 2024), and the cost of a round of their learner.

Run with `python -m benchmarks.reference`.
"""

import time
from pathlib import Path

import numpy as np

import drmax
from benchmarks.harness import print_table, verdict
from drmax.experiments import run_experiment
from drmax.experiments.scenarios import random_quadratics

EXPERIMENT = Path(__file__).parents[1] / "experiments" / "reference.toml"
HORIZON = 500
LEARNERS = [
    ("Frank-Wolfe, θ = 0", "semi-bandit"),
    ("Frank-Wolfe, θ = 0", "gradient"),
    ("Frank-Wolfe, θ = ¼", "gradient"),
    ("Frank-Wolfe, θ = ½", "gradient"),
]
PUBLISHED = {
    25: (650, 101, 40, 34),
    40: (1430, 181, 83, 91),
    50: (1970, 284, 142, 133),
}  # read off their plots


def regrets():
    summary = run_experiment(EXPERIMENT).summary()
    found = {(row["problem"], row["learner"], row["feedback"]): row for row in summary}
    reproduced, defaults = [], []
    for dim, published in PUBLISHED.items():
        problem = f"Quadratics, d = {dim}"
        theirs = [found[problem, *learner] for learner in LEARNERS]
        for row, target in zip(theirs, published, strict=True):
            off = row["regret"] / target - 1
            cells = [row["learner"], row["feedback"], target, with_error(row), f"{off:+.1%}"]
            reproduced.append([dim, *cells, verdict(abs(off) <= 0.15)])
        best = min(*published, *(row["regret"] for row in theirs))
        ours = [found[problem, "default", feedback] for feedback in ("gradient", "semi-bandit")]
        defaults.append([dim, f"{best:.0f}", *map(with_error, ours), verdict(ours[0]["regret"] < best)])
    print_table(
        ["d", "learner", "feedback", "published regret", "here, 10 seeds", "off by", "within 15%"], reproduced
    )
    print_table(
        ["d", "the best of those", "default, gradients", "default, semi-bandit", "default is lower"], defaults
    )


def with_error(row):
    return f"{row['regret']:.0f} ± {row['standard_error']:.1f}"


def round_cost(dim, rows, theta):
    """Microseconds a round: through `drmax.learner`, without its checks, and for the same projections and
    gradients in a loop: by the public calls, and by the unchecked, warm-started ones that the learner uses.
    """
    scenario = random_quadratics(np.random.default_rng(0), dim, rows)
    stream = scenario.stream.objectives(HORIZON, np.random.default_rng(1), ())
    objectives = [next(stream) for _ in range(HORIZON)]
    region = scenario.domain.region

    def fresh():
        return drmax.learner(scenario.domain, method="frank-wolfe", theta=theta, horizon=HORIZON)

    def gradients(f, points):
        if len(points) == 1:
            return f.evaluate(points[0])[1][None]
        return np.array([f.evaluate(points[row])[1] for row in range(len(points))])

    def checked():
        learner = fresh()
        began = time.process_time()
        for f in objectives:
            round = learner.ask()
            learner.tell(round.id, gradients(f, round.queries))
        return time.process_time() - began

    def unchecked():
        learner = fresh().composition
        began = time.process_time()
        for f in objectives:
            _, queries, ticket = learner.ask()
            learner.tell(ticket, gradients(f, queries))
        return time.process_time() - began

    def public():
        calls = [(f, z, z + length * g) for f, z, g, length, _ in recorded]
        began = time.process_time()
        for f, z, y in calls:
            f.gradient(z)
            scenario.domain.project(y)
        return time.process_time() - began

    def bare():
        calls = [(f, z, g, length, warm.copy()) for f, z, g, length, warm in recorded]
        began = time.process_time()
        for f, z, g, length, warm in calls:
            f.evaluate(z)
            region.step(z, g, length, warm)
        return time.process_time() - began

    steps, step = [], region.step
    region.step = lambda z, g, length, warm: (
        steps.append((z, g, length, warm.copy())) or step(z, g, length, warm)
    )
    checked()
    del region.step
    recorded = [(objectives[i * HORIZON // len(steps)], *call) for i, call in enumerate(steps)]
    return 1e6 / HORIZON * np.min([(checked(), unchecked(), public(), bare()) for _ in range(5)], axis=0)


def costs():
    table = []
    for dim, rows, theta in [(25, 15, 0), (25, 15, 0.25), (25, 15, 0.5), (50, 50, 0), (50, 50, 0.5)]:
        *rounds, public, alone = round_cost(dim, rows, theta)
        cells = [f"{cost:.0f} ({cost / alone:.2f}×, {verdict(cost <= 1.5 * alone)})" for cost in rounds]
        table.append([dim, theta, f"{alone:.0f}", *cells, f"{public:.0f}"])
    print("Microseconds a round; the target is 1.5× the projections and gradients alone\n")
    timed = ["projections and gradients", "through drmax.learner", "the composition"]
    print_table(["d", "θ", *timed, "the first by K.project and f.gradient"], table)


if __name__ == "__main__":
    costs()
    regrets()
