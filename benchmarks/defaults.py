"""What the default learners earn, beside plain gradient ascent, CMA-ES and the even split.

Run `python -m benchmarks.defaults`, with `--full` for the whole grid. The heuristics were tuned on other seeds.
"""

import argparse
import itertools
from collections import defaultdict
from functools import cache

import cma
import numpy as np

import drmax
from benchmarks.families import HELD_OUT, TUNED
from benchmarks.harness import print_table, verdict
from drmax.experiments import Relative, Switching, scenarios
from drmax.online import OGA, Learner, ModelSearch

FAMILIES = (*TUNED, *HELD_OUT)
PHASES = 4
FIRST_SEED = 100
# CMA-ES starts at the even split, with these steps as shares of a typical amount. The better one counts.
CMA_STEPS = (0.4, 0.8)


@cache
def instance(family, dim, seed):
    """The family's set, objectives for each phase, and their optima."""
    drawn = family(np.random.default_rng([seed, dim]), dim)
    phases = [drawn.draw() for _ in range(PHASES)]
    return drawn, phases, np.array([drmax.maximize(f, drawn.domain).value for f in phases])


def even_split(drawn):
    return ModelSearch(drawn.domain, monotone=drawn.monotone).recommend()


class Evolution(Learner):
    """CMA-ES, with its points projected on the set."""

    feedback = "bandit"

    def __init__(self, drawn, step, seed):
        self.region, start = drawn.domain.region, even_split(drawn)
        self.search = cma.CMAEvolutionStrategy(start, step * start.mean(), {"seed": seed, "verbose": -9})
        self.points, self.losses = [], []

    def ask(self):
        self.points = self.points or self.search.ask()
        x = self.region.project(self.points[len(self.losses)])
        return x, x[None], None

    def tell(self, ticket, answers):
        self.losses.append(-answers[0])
        if len(self.losses) == len(self.points):
            self.search.tell(self.points, self.losses)
            self.points, self.losses = [], []

    def recommend(self):
        return self.region.project(self.search.mean)


def rewards(learner, stream, rounds, noise, seed):
    return drmax.simulate(learner, stream, rounds, noise=noise, seed=seed, progress=False).rewards


def name(family):
    return family.__name__.replace("_", " ") + " (held out)" * (family in HELD_OUT)


def gradient_table(dims, seeds, rounds=1000):
    print(
        f"Reward over {rounds:,} rounds as a share of plain OGA's, the worst of all runs; gradients ± 30%\n"
    )
    kinds = [("gradient", "static", 0.98), ("gradient", "dynamic", 0.98), ("semi-bandit", "static", 0.95)]
    rows = []
    for family in FAMILIES:
        shares = []
        for dim, seed in itertools.product(dims, seeds):
            (domain, _, monotone), (f, *_), _ = instance(family, dim, seed)
            learners = [drmax.OnlineLearner(domain, OGA(domain))] + [
                drmax.learner(domain, feedback, monotone=monotone, regret=regret, seed=seed)
                for feedback, regret, _ in kinds
            ]
            plain, *ours = (rewards(learner, f, rounds, Relative(0.3), seed).sum() for learner in learners)
            shares.append(np.array(ours) / plain)
        worst = np.min(shares, axis=0)
        met = all(share >= target for share, (*_, target) in zip(worst, kinds, strict=True))
        rows.append([name(family), *(f"{share:.3f}" for share in worst), verdict(met)])
    print_table(
        ["family", *(f"{kind}, {regret} (≥ {least})" for kind, regret, least in kinds), "verdict"], rows
    )


def trap_table(seeds, rounds=2500):
    print(f"Share of the optimum in the trap, over the {rounds * 49 // 50:,} rounds after the lure\n")
    rows = []
    for size in (5, 10, 25):
        trap = scenarios.trap(size)

        def share(learner, trap=trap, size=size):
            earned = rewards(learner, trap.stream, rounds, None, 0)[rounds // 50 :]
            return earned.mean() / (size + 1 + 0.9 * (size - 1))

        plain = share(drmax.OnlineLearner(trap.domain, OGA(trap.domain)))
        full, semi = (
            min(share(drmax.learner(trap.domain, feedback, monotone=True, seed=seed)) for seed in seeds)
            for feedback in ("gradient", "semi-bandit")
        )
        rows.append(
            [size, f"{plain:.3f}", f"{full:.3f}", f"{semi:.3f}", verdict(full >= 0.9 and semi >= 0.8)]
        )
    print_table(["k", "plain OGA", "gradient (≥ 0.9)", "semi-bandit (≥ 0.8)", "verdict"], rows)


def bandit_shortfalls(family, dim, noise, seed, horizons):
    """For each (switches, T): the mean shortfall of the default, the even split, and CMA-ES with each step."""
    drawn, phases, optima = instance(family, dim, seed)
    domain = drawn.domain
    even = np.array([f.value(domain.from_unit(even_split(drawn))) for f in phases])

    def play(count, rounds):
        learners = [drmax.learner(domain, "bandit", monotone=drawn.monotone, seed=seed)]
        learners += [drmax.OnlineLearner(domain, Evolution(drawn, step, seed)) for step in CMA_STEPS]
        stream, phase = Switching(phases[:count]), np.arange(rounds) * count // rounds
        ours, *peers = (rewards(learner, stream, rounds, noise * optima[0], seed) for learner in learners)
        return 1 - np.array([ours, even[phase], *peers]) / optima[phase]

    fixed = play(1, max(horizons))  # no learner knows the horizon, so one run serves all
    for rounds in horizons:
        yield (False, rounds), fixed[:, :rounds].mean(axis=1)
        yield (True, rounds), play(PHASES, rounds).mean(axis=1)


def bandit_tables(cases, seeds, horizons):
    groups = defaultdict(list)
    for family, (dim, noise), seed in itertools.product(FAMILIES, cases, seeds):
        for (switches, rounds), shortfalls in bandit_shortfalls(family, dim, noise, seed, (52, *horizons)):
            labels = [f"T = {rounds:,}"]
            if rounds in horizons:
                labels += ["all", f"d = {dim}", f"noise {noise:.0%}", name(family)]
                labels += ["all held out"] * (family in HELD_OUT)
            for label in labels:
                groups[switches, label].append(shortfalls)
    order = ["all", "all held out", *map(name, FAMILIES), *(f"T = {rounds:,}" for rounds in (52, *horizons))]
    order += dict.fromkeys(f"d = {dim}" for dim, _ in cases)
    order += dict.fromkeys(f"noise {noise:.0%}" for _, noise in cases)
    for switches, title in ((False, "a fixed objective"), (True, f"{PHASES - 1} switches")):
        print(
            f"Mean shortfall from the optimum under bandit feedback, with {title}; T = 52 is in no other row\n"
        )
        rows = []
        for label in order:
            ours, even, *peers = np.mean(groups[switches, label], axis=0)
            against = [f"{peer:.2%} ({ours / peer:.2f})" for peer in peers]
            target = verdict(ours <= min(peers) / 2) if label == "all" else ""
            rows.append([label, f"{ours:.2%}", f"{even:.2%}", *against, target])
        peers = [f"CMA-ES, step {step} (default's share)" for step in CMA_STEPS]
        print_table(["runs", "default", "even split", *peers, "half of the better"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    full = parser.parse_args().full
    seeds = range(FIRST_SEED, FIRST_SEED + (3 if full else 1))
    gradient_table((5, 20, 50) if full else (20,), seeds)
    trap_table(seeds)
    if full:
        bandit_tables(list(itertools.product((5, 20, 50), (0.01, 0.05))), seeds[:1], (200, 1000, 5000))
    else:
        bandit_tables([(5, 0.05), (20, 0.01), (50, 0.03)], seeds, (200, 1000))


if __name__ == "__main__":
    main()
