"""Regret against the horizon for each of the paper's compositions, beside its proved bound.

On ordinary rewards α-regret is negative and shows no rate. So the reward here is linear, and each learner is
compared with the most that it can reach: the optimum, or half of it under L3, which plays x/2.
`--full` goes up to a million rounds and redraws docs/figures/regret.png.
"""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table, verdict
from drmax import InputError, Properties, domains
from drmax.online import OGA, OMBQ, SO_OGA, Ader, Limits, Setting
from drmax.online.paper import composed
from drmax.theory.linearizations import L1, L2, L3

FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "regret.png"
REGION = domains.Budget(2, total=1).region
SLOPE = np.array([1.0, 0.2])
OPTIMUM = 1.0
LIMITS = Limits(gradient=float(np.linalg.norm(SLOPE)), value=OPTIMUM)
REACH = {"L1": 1.0, "L2": 1.0, "L3": 0.5}
FEEDBACKS = ("gradient", "semi-bandit", "exact-value", "value", "bandit")
TOLERANCE = 0.05


@dataclass
class Curve:
    name: str
    panel: str
    exponent: float
    must_fit: bool
    regrets: list
    bounds: list
    standing: list  # the regret of a learner that stays at the centre of the set


def earned(learner, rounds):
    gradient, total = SLOPE[None].copy(), np.zeros(2)
    wants_gradients = learner.feedback in ("gradient", "semi-bandit")
    for _ in range(rounds):
        action, queries, ticket = learner.ask()
        total += action
        learner.tell(ticket, gradient if wants_gradients else queries.dot(SLOPE))
    return total @ SLOPE


def measure(panel, base, linearization, feedback, horizons, *, regret="static", baseline=False):
    def build(horizon, seed):
        setting = Setting(feedback, Properties(), regret, horizon, seed=seed)
        return composed(base, linearization, setting, baseline=baseline)

    reach = REACH[linearization.name]
    regrets, bounds = [], []
    for horizon in horizons:
        seeds = range(max(1, 20_000 // horizon))
        regrets.append(
            reach * OPTIMUM * horizon - np.mean([earned(build(horizon, s), horizon) for s in seeds])
        )
        # The field of a linear reward is its gradient, so this regret is reach/β times the α-regret's bound.
        bounds.append(reach / linearization.factor * build(horizon, 0).regret_bound(horizon, LIMITS))
    learner = build(horizons[0], 0)
    standing = [reach * (OPTIMUM - REGION.ball.center @ SLOPE) * horizon for horizon in horizons]
    must_fit = baseline or feedback in ("gradient", "semi-bandit")
    return Curve(repr(learner), panel, learner.guarantee.exponent, must_fit, regrets, bounds, standing)


def all_curves(horizons):
    linearizations = (L1(curvature=0), L2(), L3(REGION.anchor))
    for base, regret in ((SO_OGA, "static"), (Ader, "dynamic")):
        for linearization in linearizations:
            panel = f"{linearization.name} over {base(REGION)!r}"
            # Under L1 the gradient and semi-bandit compositions are the same.
            for feedback in FEEDBACKS[linearization.name == "L1" :]:
                try:
                    yield measure(
                        panel, partial(base, REGION), linearization, feedback, horizons, regret=regret
                    )
                except InputError:
                    continue  # no dynamic regret through SFTT
    for linearization in linearizations[:2]:
        for feedback in ("value", "bandit"):
            panel = "Over OGA, with baselines"
            yield measure(panel, lambda _: OGA(REGION), linearization, feedback, horizons, baseline=True)


def fitted(xs, ys):
    return np.polyfit(np.log(xs), np.log(ys), 1)[0]


def report_curves(curves, horizons):
    rows = []
    for curve in curves:
        slope = fitted(horizons, curve.regrets)
        rows.append(
            [
                curve.name + " with a baseline" * curve.panel.endswith("baselines"),
                f"{curve.regrets[-1]:,.0f}",
                f"{curve.bounds[-1]:,.0f}",
                verdict(np.less(curve.regrets, curve.bounds).all()),
                f"{curve.standing[-1]:,.0f}",
                f"{slope:.3f}",
                f"{curve.exponent:.3f}",
                verdict(abs(slope - curve.exponent) <= TOLERANCE) if curve.must_fit else "no target",
            ]
        )
    last = f"regret at T = {horizons[-1]:,}"
    header = [
        "composition",
        last,
        "bound",
        "always below it",
        "never moving",
        "slope",
        "theory",
        "within 0.05",
    ]
    print_table(header, rows)


def drift(rounds, counts):
    """Ader against the best point of each of `count` stretches of coin flips: the lower bound's own instance."""
    line = domains.Box(1)
    rng = np.random.default_rng(0)
    points = []
    for count in counts:
        regrets, paths = [], []
        for _ in range(max(2, 64 // count)):
            learner, flips, total = Ader(line, rounds), rng.choice([-1.0, 1.0], (rounds, 1, 1)), 0.0
            for flip in flips:
                total += learner.ask()[0][0] * flip[0, 0]
                learner.tell(None, flip)
            sums = flips.reshape(count, -1).sum(axis=1)
            regrets.append(sums.clip(min=0).sum() - total)
            paths.append(np.abs(np.diff((sums > 0).astype(float))).sum())
        path = np.mean(paths)
        points.append((1 + path, np.mean(regrets), learner.regret_bound(rounds, Limits(1, path_length=path))))
    return np.array(points).T


def strongly_concave(horizons, dim=20):
    """The regret on −½‖x − a‖², for uniform a, against the best point 0.5; and its bound."""
    learner = OMBQ(OGA(domains.Box(dim), mu=1), L1())
    rng = np.random.default_rng(0)
    total, regrets = 0.0, []
    for t in range(1, horizons[-1] + 1):
        x, _, ticket = learner.ask()
        total += (x - 0.5).dot(x - 0.5) / 2
        learner.tell(ticket, rng.random((1, dim)) - x)
        if t in horizons:
            regrets.append(total)
    return regrets, [learner.inner.regret_bound(horizon, Limits(np.sqrt(dim))) for horizon in horizons]


def draw(curves, horizons, drifting, logarithmic):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(3, 3, figsize=(13, 11.5), layout="constrained")
    axes = list(axes.flat)
    for axis, panel in zip(axes, dict.fromkeys(curve.panel for curve in curves), strict=False):
        shown = [curve for curve in curves if curve.panel == panel]
        for curve in shown:
            label = f"{curve.name}: {fitted(horizons, curve.regrets):.2f}"
            (line,) = axis.loglog(horizons, curve.regrets, "o-", markersize=4, label=label)
            axis.loglog(horizons, curve.bounds, "--", color=line.get_color(), linewidth=0.9)
        axis.loglog(horizons, shown[0].standing, ":", color="black", label="never moving")
        axis.set(title=panel, xlabel="horizon T", ylabel="regret", ylim=(1, 1e10))
    paths, regrets, bounds = drifting
    axes[7].loglog(paths, regrets, "o-", markersize=4, label=f"Ader: {fitted(paths, regrets):.2f}")
    axes[7].loglog(paths, bounds, "--", color="C0", linewidth=0.9)
    axes[7].set(title="A moving comparator", xlabel="1 + path length", ylabel="dynamic regret")
    axes[8].semilogx(horizons, logarithmic[0], "o-", markersize=4, label="OMBQ[L1](OGA), μ = 1")
    axes[8].semilogx(horizons, logarithmic[1], "--", color="C0", linewidth=0.9)
    axes[8].set(title="Strong concavity", xlabel="rounds T", ylabel="regret (linear scale)")
    for axis in axes:
        axis.legend(fontsize=8, loc="upper left", frameon=False)
    figure.suptitle("Measured regret (solid, with its fitted slope) and the proved bound (dashed)")
    FIGURE.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(FIGURE, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    full = parser.parse_args().full
    horizons = [10**3, 10**4, 10**5, 10**6] if full else [1000, 5000, 25_000]

    curves = list(all_curves(horizons))
    report_curves(curves, horizons)

    rounds = 2**14 if full else 2**12
    drifting = paths, regrets, bounds = drift(rounds, [4, 16, 64, 256, 1024])
    slope = fitted(paths, regrets)
    print_table(
        [f"Ader, T = {rounds:,}: 1 + P", *(f"{path:.0f}" for path in paths), "slope (at most 0.5 + 0.05)"],
        [
            [
                "dynamic regret",
                *(f"{r:,.0f}" for r in regrets),
                f"{slope:.3f} {verdict(slope <= 0.5 + TOLERANCE)}",
            ],
            ["bound", *(f"{bound:,.0f}" for bound in bounds), verdict((regrets < bounds).all())],
        ],
    )

    logarithmic = regrets, bounds = strongly_concave(horizons)
    per_log = np.divide(regrets, np.log(horizons))
    print_table(
        ["μ = 1: T", *(f"{horizon:,}" for horizon in horizons), "verdict"],
        [
            ["regret / ln T", *(f"{r:.2f}" for r in per_log), verdict(per_log[-1] <= 1.1 * per_log[0])],
            ["regret", *(f"{r:.1f}" for r in regrets), ""],
            ["bound", *(f"{bound:.1f}" for bound in bounds), verdict(np.less(regrets, bounds).all())],
        ],
    )
    if full:
        draw(curves, horizons, drifting, logarithmic)


if __name__ == "__main__":
    main()
