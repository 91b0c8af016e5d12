"""The offline baselines: their ratios on brute-forced instances, and value against queries beside the paper's OTB.

Run with `python -m benchmarks.offline_baselines [FIGURE.png]`.
"""

import itertools
import sys

import numpy as np

import drmax
from benchmarks.harness import print_table, verdict
from drmax import domains, objectives
from drmax.baselines import Expectation
from drmax.experiments.results import mean_and_error

GRADIENT_NOISE, VALUE_NOISE = 1.0, 0.01
INSTANCES, SEEDS = 8, 5
BUDGETS = [100, 300, 1000, 3000]
BY_VALUES = ["paper", "frank-wolfe", "gradient-ascent", "boosted-ascent"]
BY_GRADIENTS = [*BY_VALUES, "continuous-greedy", "continuous-greedy++"]
FEEDBACKS = {"gradient": "noisy gradients", "exact-value": "exact values", "value": "noisy values"}


def quadratic(rng, dim, monotone):
    """DR-submodular, 0 at 0, and non-negative on the cube."""
    hessian = -rng.random((dim, dim)) * rng.random(dim) ** 2
    hessian = (hessian + hessian.T) * 3 / dim
    return objectives.Quadratic(
        hessian, -hessian.sum(axis=1) * (1 if monotone else rng.uniform(0.5, 0.8, dim))
    )


def hidden(f, feedback, monotone, seed):
    """f as an oracle of that kind."""
    facts = {"dim": f.dim, "monotone": monotone, "dr_submodular": True, "nonnegative": True}
    if feedback == "gradient":
        return Expectation(lambda rng: Tilted(f, rng.normal(0, GRADIENT_NOISE, f.dim)), **facts)
    rng, noisy = np.random.default_rng(seed), feedback == "value"
    return objectives.Function(
        lambda x: f.evaluate_value(x) + noisy * rng.normal(0, VALUE_NOISE), noisy=noisy, **facts
    )


class Tilted(objectives.Objective):
    """f plus a linear term: a sample of f that is cheap to make."""

    def __init__(self, f, slope):
        self.f, self.slope, self.dim = f, slope, f.dim

    def evaluate(self, x):
        value, gradient = self.f.evaluate(x)
        return value + self.slope @ x, gradient + self.slope

    def properties(self, lower, upper):
        return drmax.Properties()


def methods_for(feedback, monotone, domain):
    methods = (
        BY_GRADIENTS if feedback == "gradient" and monotone and domain.region.contains_origin else BY_VALUES
    )
    methods = [method for method in methods if monotone or method != "gradient-ascent"]
    return methods + ["double-greedy"] * (feedback == "exact-value" and isinstance(domain, domains.Box))


def ratios():
    grid = np.array(list(itertools.product(np.linspace(0, 1, 21), repeat=3)))
    budget, exact = domains.Budget(3, 1.2), domains.Budget(3, 1.2, exact=True)
    classes = {
        "monotone, budget": (True, budget),
        "monotone, exact budget": (True, exact),
        "non-monotone, box": (False, domains.Box(3)),
        "non-monotone, exact budget": (False, exact),
    }
    rows = []
    for name, (monotone, domain) in classes.items():
        feasible = list(filter(domain.contains, grid))
        instances = [quadratic(np.random.default_rng(seed), 3, monotone) for seed in range(INSTANCES)]
        optima = [max(map(f.evaluate_value, feasible)) for f in instances]
        shares = {}
        for feedback in FEEDBACKS:
            for method in methods_for(feedback, monotone, domain)[1:]:
                results = [
                    drmax.maximize(
                        hidden(f, feedback, monotone, seed),
                        domain,
                        method=method,
                        max_queries=1000,
                        seed=seed,
                    )
                    for seed, f in enumerate(instances)
                ]
                reached = [f.value(r.x) / best for f, r, best in zip(instances, results, optima, strict=True)]
                # With noise the promise is about the mean.
                shares.setdefault((method, results[0].guarantee.ratio), {})[feedback] = (
                    min(reached) if feedback == "exact-value" else np.mean(reached)
                )
        for (method, ratio), reached in shares.items():
            cells = [f"{reached[feedback]:.3f}" if feedback in reached else "" for feedback in FEEDBACKS]
            rows.append([name, method, f"{ratio:.3f}", *cells, verdict(min(reached.values()) >= ratio)])
    print(
        f"Share of a grid's optimum after 1,000 queries: the worst of {INSTANCES} instances; with noise, the mean\n"
    )
    print_table(["class", "method", "ratio", *FEEDBACKS.values(), "reached"], rows)


def figure(path):
    from matplotlib.figure import Figure

    sheet = Figure(figsize=(12, 6.6), layout="constrained")
    colours = {method: f"C{i}" for i, method in enumerate(["auto", *BY_GRADIENTS, "double-greedy"])}
    panels = sheet.subplots(2, 3, sharex=True, sharey="row")
    for row, monotone in zip(panels, (True, False), strict=True):
        f = quadratic(np.random.default_rng(0), 10, monotone)
        domain = domains.Budget(10, 3) if monotone else domains.Box(10)
        best = drmax.maximize(f, domain).value
        for axes, feedback in zip(row, FEEDBACKS, strict=True):
            for method in ["auto", *methods_for(feedback, monotone, domain)]:

                def share(
                    budget, seed, f=f, domain=domain, oracle=(feedback, monotone), method=method, best=best
                ):
                    found = drmax.maximize(
                        hidden(f, *oracle, seed), domain, method=method, max_queries=budget, seed=seed
                    )
                    return f.value(found.x) / best

                mean, error = mean_and_error(
                    [[share(budget, seed) for budget in BUDGETS] for seed in range(SEEDS)]
                )
                label = {"auto": "default", "paper": "paper (OTB)"}.get(method, method)
                axes.plot(BUDGETS, mean, "o-", color=colours[method], label=label, markersize=3)
                axes.fill_between(
                    BUDGETS, mean - error, mean + error, color=colours[method], alpha=0.2, linewidth=0
                )
            axes.set_title(
                f"{'monotone' if monotone else 'non-monotone'}, {FEEDBACKS[feedback]}", fontsize=10
            )
            axes.set(xscale="log", xlabel="queries", ylabel="share of the best value found")
            axes.label_outer()
            axes.spines[["top", "right"]].set_visible(False)
    lines = {line.get_label(): line for axes in panels.flat for line in axes.lines}
    sheet.legend(handles=lines.values(), loc="outside lower center", ncols=8, fontsize=9, frameon=False)
    sheet.savefig(path, dpi=90)


if __name__ == "__main__":
    ratios()
    if len(sys.argv) > 1:
        figure(sys.argv[1])
