"""The cost of one checked `ask` + `tell`, beside a bare NumPy loop and CMA-ES.

Run with `python -m benchmarks.rounds`. Times are CPU time, the least of several interleaved runs.
"""

import math
import time
import warnings
from functools import partial
from itertools import product

import numpy as np

import drmax
from benchmarks.harness import print_table, verdict
from drmax import domains, online

FEEDBACKS = ("gradient", "semi-bandit", "exact-value", "value", "bandit")


def microseconds(loops, rounds, repeats=5):
    """For each function that sets up a run and returns it, the least time a round."""
    least = [math.inf] * len(loops)
    for _ in range(repeats):
        for position, prepare in enumerate(loops):
            run = prepare()
            began = time.process_time()
            run()
            least[position] = min(least[position], (time.process_time() - began) / rounds * 1e6)
    return least


def budget(dim, upper=1):
    return domains.Budget(dim, total=upper * dim / 5, upper=upper)


def noisy_gradients(dim, rounds):
    """One gradient a round, from a bank that is small enough to be made in advance."""
    rng = np.random.default_rng(dim)
    bank = rng.random(dim) + 0.5 * rng.standard_normal((min(rounds, 10**6 // dim), dim))
    return [bank[t % len(bank)] for t in range(rounds)]


def numpy_ascent(domain, gradients):
    """OGA's steps with no checks, and a projection by warm-started, safeguarded Newton steps."""
    total, reach = domain.total, domain.region.diameter / math.sqrt(2)
    x, squares, multiplier = np.zeros(domain.dim), 0.0, 0.0
    for gradient in gradients:
        squares += gradient @ gradient
        y = x + reach / math.sqrt(squares) * gradient
        low, high = 0.0, math.inf
        while True:
            x = np.clip(y - multiplier, 0.0, 1.0)
            excess = x.sum() - total
            if abs(excess) <= 1e-12 * total or (excess < 0 and multiplier == 0):
                break
            low, high = (multiplier, high) if excess > 0 else (low, multiplier)
            moving = np.count_nonzero((x > 0) & (x < 1))
            multiplier = max(multiplier + excess / moving, 0.0) if moving else math.inf
            if not (low < multiplier < high or multiplier == low == 0):
                multiplier = (low + min(high, y.max())) / 2
    return x


def fed_gradients(make, gradients, reads_queries=False):
    def prepare():
        learner = make()

        def run():
            for gradient in gradients:
                round = learner.ask()
                round.queries if reads_queries else round.action  # noqa: B018
                learner.tell(round.id, gradient)
            return learner.recommend()

        return run

    return prepare


def wrapping(domain, base):
    return lambda: drmax.OnlineLearner(domain, base(domain))


def gradient_ascent():
    rows = []
    for dim in (10, 100, 1_000, 1_500, 10_000, 100_000):
        domain, rounds = budget(dim), max(200, min(4000, 4_000_000 // dim))
        gradients = noisy_gradients(dim, rounds)
        ours = fed_gradients(wrapping(domain, online.OGA), gradients)
        np.testing.assert_allclose(ours()(), numpy_ascent(domain, gradients), atol=1e-7)
        in_units = fed_gradients(wrapping(budget(dim, upper=250), online.OGA), gradients)
        bare, checked, scaled = microseconds(
            [lambda K=domain, bank=gradients: lambda: numpy_ascent(K, bank), ours, in_units], rounds
        )
        target = 8 if dim <= 1_500 else 4
        times = [f"{cost:.1f}" for cost in (bare, checked, scaled)]
        rows.append(
            [f"{dim:,}", *times, f"{bare / checked:.1f}×", f"{target}×", verdict(bare >= target * checked)]
        )
    print("OGA on a budget, µs a round\n")
    print_table(["d", "bare NumPy", "drmax", "drmax, in other units", "faster", "target", "verdict"], rows)


def default_ascent():
    rows, dims = [], (10, 100, 1_000, 10_000)
    for feedback, upper in product(FEEDBACKS[:2], (1, 250)):
        times = []
        for dim in dims:
            rounds = min(4000, 4_000_000 // dim)
            make = partial(drmax.learner, budget(dim, upper), feedback, monotone=True)
            times += microseconds(
                [fed_gradients(make, noisy_gradients(dim, rounds), True)], rounds, repeats=3
            )
        rows.append([feedback, upper, *(f"{cost:.1f}" for cost in times)])
    print("The default monotone learner on the same gradients, µs a round with reading its queries\n")
    print_table(["feedback", "upper", *(f"d = {dim:,}" for dim in dims)], rows)


def ensemble():
    rows, rounds = [], 4000
    for dim in (10, 30, 100):
        domain, gradients = budget(dim), noisy_gradients(dim, rounds)
        bases = (online.OGA, lambda K: online.StepEnsemble(K, rounds))
        plain, ader = microseconds(
            [fed_gradients(wrapping(domain, base), gradients) for base in bases], rounds
        )
        rows.append(
            [dim, f"{plain:.1f}", f"{ader:.1f}", f"{ader / plain:.1f}×", "2×", verdict(ader <= 2 * plain)]
        )
    print(f"Ader beside OGA, µs a round over {rounds:,} rounds\n")
    print_table(["d", "OGA", "Ader", "cost", "at most", "verdict"], rows)


def playing(domain, rounds, **options):
    """A default learner on Σ w·x(2−x), whose answers cost next to nothing. Values carry 1% noise."""
    weights = np.random.default_rng(0).random(domain.dim)
    noise = (1 + 0.01 * np.random.default_rng(1).standard_normal(rounds)).tolist()
    feedback = options["feedback"]

    def prepare():
        learner = drmax.learner(domain, **options)

        def run():
            for factor in noise:
                round = learner.ask()
                if feedback == "bandit":
                    learner.tell(round.id, factor * (round.action * (2 - round.action) @ weights))
                elif feedback in ("gradient", "semi-bandit"):
                    learner.tell(round.id, (1 - round.queries) * (2 * weights))
                else:
                    values = round.queries * (2 - round.queries) @ weights
                    learner.tell(round.id, values * factor if feedback == "value" else values)

        return run

    return prepare


def evolving(domain, rounds):
    """CMA-ES on the same rewards. Its points are projected by our kernel, and a round is one of its points."""
    with warnings.catch_warnings(action="ignore"):
        import cma
    weights = np.random.default_rng(0).random(domain.dim)
    noise = (1 + 0.01 * np.random.default_rng(1).standard_normal(2 * rounds)).tolist()

    def prepare():
        strategy = cma.CMAEvolutionStrategy(np.full(domain.dim, 0.2), 0.2, {"verbose": -9, "seed": 1})

        def run():
            factors = iter(noise)
            for _ in range(rounds // strategy.popsize):
                points = strategy.ask()
                actions = map(domain.region.project, points)
                strategy.tell(points, [-next(factors) * (x * (2 - x) @ weights) for x in actions])

        return run

    return prepare


def bandit():
    rows, rounds = [], 1500
    for dim in (5, 20, 50, 100):
        domain = budget(dim)
        ours = playing(domain, rounds, feedback="bandit", monotone=True)
        theirs, default = microseconds([evolving(domain, rounds), ours], rounds, repeats=3)
        rows.append(
            [
                dim,
                f"{theirs:.1f}",
                f"{default:.1f}",
                f"{theirs / default:.1f}×",
                "1×",
                verdict(default <= theirs),
            ]
        )
    print("The default bandit learner beside CMA-ES, µs a round with the reward's own cost\n")
    print_table(["d", "cma", "drmax", "faster", "target", "verdict"], rows)


def defaults():
    rows, rounds, dims = [], 500, (10, 100, 1_000)
    for feedback in FEEDBACKS:
        for monotone in (True, False):
            loops = [playing(budget(dim), rounds, feedback=feedback, monotone=monotone) for dim in dims]
            times = microseconds(loops, rounds, repeats=2)
            rows.append([feedback, "yes" if monotone else "no", *(f"{cost:.1f}" for cost in times)])
    print("The default learners, µs a round with the reward's own cost\n")
    print_table(["feedback", "monotone", *(f"d = {dim:,}" for dim in dims)], rows)


if __name__ == "__main__":
    gradient_ascent()
    default_ascent()
    ensemble()
    bandit()
    defaults()
