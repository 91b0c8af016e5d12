"""An experiment's figures: a panel for each kind of feedback, and bands of one standard error over the seeds."""

import math
import re
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from drmax.arrays import Floats
from drmax.errors import import_extra
from drmax.experiments.results import Outcome, fitted_slope, grouped, mean_and_error
from drmax.experiments.runs import checkpoints

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C564B", "#777777")
_DASHES = ("-", "-.", (0, (5, 1)))
_COLUMNS = 3
_MOST_TICKS = 7
_REWARD_WINDOWS = 50

Learners = dict[str, list[Outcome]]
Styles = dict[str, dict[str, Any]]
Panel = Callable[[Any, Learners, Styles], None]


def draw_figures(outcomes: list[Outcome], folder: Path) -> list[Path]:
    """Regret and reward for each problem, and tracking for those that ask for it."""
    looks = cycle({"color": colour, "linestyle": dash} for dash in _DASHES for colour in _COLOURS)
    styles: Styles = dict(zip(grouped(outcomes, lambda run: run.learner), looks, strict=False))
    for rank, style in enumerate(styles.values()):
        style["zorder"] = 2 + 1 / (1 + rank)  # where curves coincide, the first learner shows
    paths = []
    for number, (problem, runs) in enumerate(grouped(outcomes, lambda run: run.problem).items(), 1):
        longest = max(run.horizon for run in runs)
        last = [run for run in runs if run.horizon == longest]
        figures: list[tuple[str, Panel, list[Outcome]]] = [
            ("regret", _regret_by_horizon if len(last) < len(runs) else _regret_by_round, runs),
            ("reward", _reward, last),
        ]
        if "moving" in last[0].record:
            figures.append(("tracking", _tracking, last))
        stem = "-".join([str(number), *re.findall("[a-z0-9]+", problem.lower()[:40])])
        for kind, panel, shown in figures:
            paths.append(folder / f"{stem}-{kind}.png")
            _figure(problem, shown, panel, styles).savefig(paths[-1], dpi=110)
    return paths


def _figure(title: str, runs: list[Outcome], panel: Panel, styles: Styles) -> Any:
    by_feedback = grouped(runs, lambda run: run.feedback)
    columns = 2 if len(by_feedback) == 4 else min(_COLUMNS, len(by_feedback))
    rows = math.ceil(len(by_feedback) / columns)
    size = (max(7, 5.6 * columns), 4.6 * rows)
    figure = import_extra("matplotlib.figure", "plot").Figure(figsize=size, layout="constrained")
    figure.suptitle(_literal(title), fontweight="bold")
    for position, (feedback, shown) in enumerate(by_feedback.items(), 1):
        axes = figure.add_subplot(rows, columns, position)
        panel(axes, grouped(shown, lambda run: run.learner), styles)
        axes.set_title(f"{feedback} feedback", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(fontsize=8.5, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.16))
    return figure


def _regret_by_horizon(axes: Any, learners: Learners, styles: Styles) -> None:
    means = []
    for name, runs in learners.items():
        by_horizon = grouped(runs, lambda run: run.horizon)
        horizons = np.array(list(by_horizon))
        regrets = ([run.row()["regret"] for run in seeds] for seeds in by_horizon.values())
        mean, error = np.transpose([mean_and_error(seeds) for seeds in regrets])
        slope, exponent = fitted_slope(horizons.tolist(), mean), runs[-1].record["exponent"]
        rates = [
            f"{what} {rate:.2f}"
            for what, rate in (("slope", slope), ("theory", exponent))
            if rate is not None
        ]
        _band(
            axes,
            horizons,
            mean,
            error,
            f"{name}: {', '.join(rates)}" if rates else name,
            styles[name],
            marker="o",
        )
        if slope is not None and exponent is not None:
            theory = mean[0] * (horizons / horizons[0]) ** exponent
            axes.plot(horizons, theory, ":", color=styles[name]["color"], linewidth=1)
        means += mean.tolist()
    axes.set(
        xscale="log",
        xlabel="horizon T (dotted: the theory's slope)",
        ylabel=f"regret against the {_comparator(learners)}",
    )
    ticks = sorted({run.horizon for runs in learners.values() for run in runs})
    ticks = ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]
    axes.set_xticks(ticks, [f"{horizon:,}" for horizon in ticks])
    axes.set_xticks([], minor=True)
    if min(means) > 0:
        axes.set_yscale("log")
    else:
        least = min((abs(mean) for mean in means if 0 < abs(mean) < math.inf), default=1)
        axes.set_yscale("symlog", linthresh=10 ** math.ceil(math.log10(least)))


def _comparator(learners: Learners) -> str:
    method = next(iter(learners.values()))[0].record["comparator"]
    return "best fixed plan" if method == "auto" else f"fixed plan from {method}"


def _regret_by_round(axes: Any, learners: Learners, styles: Styles) -> None:
    for name, runs in learners.items():
        regrets = [run.curve("best") - run.curve("reward") for run in runs]
        _band(axes, checkpoints(runs[0].horizon), *mean_and_error(regrets), name, styles[name])
    axes.set(xlabel="round", ylabel=f"regret against the {_comparator(learners)}")


def _reward(axes: Any, learners: Learners, styles: Styles) -> None:
    _gains(axes, learners, styles, "best", _comparator(learners), _REWARD_WINDOWS)


def _tracking(axes: Any, learners: Learners, styles: Styles) -> None:
    _gains(axes, learners, styles, "moving", "each round's best plan", None)


def _gains(
    axes: Any, learners: Learners, styles: Styles, rival: str, label: str, windows: int | None
) -> None:
    """Reward a round in windows of time, less that of the set's least point, which every plan earns anyway.

    The bands are those of the difference from the rival, which leaves out how the seeds' streams differ.
    """
    first = next(iter(learners.values()))
    rounds = checkpoints(first[0].horizon)
    ends = np.arange(len(rounds))[:: -max(1, len(rounds) // (windows or len(rounds)))][::-1]
    widths = np.diff(rounds[ends], prepend=0)
    middles = rounds[ends] - (widths - 1) / 2

    def least(run: Outcome) -> Floats:
        return np.nan_to_num(run.curve("least"), neginf=0.0)

    def gains(runs: list[Outcome], curve: str) -> Floats:
        with np.errstate(invalid="ignore"):
            totals = [(run.curve(curve) - least(run))[ends] for run in runs]
            return np.diff(totals, prepend=0) / widths

    axes.plot(middles, gains(first, rival).mean(axis=0), "k--", linewidth=1, label=label, zorder=4)
    for name, runs in learners.items():
        own = gains(runs, "reward")
        _band(
            axes, middles, own.mean(axis=0), mean_and_error(own - gains(runs, rival))[1], name, styles[name]
        )
    above = ", above the set's least point" if least(first[0]).any() else ""
    axes.set(xlabel="round", ylabel=f"reward a round{above}")


def _band(
    axes: Any, x: Any, mean: Floats, error: Floats, label: str, style: dict[str, Any], **marks: Any
) -> None:
    axes.plot(x, mean, label=_literal(label), linewidth=1.6, markersize=3.5, **style, **marks)
    axes.fill_between(x, mean - error, mean + error, color=style["color"], alpha=0.2, linewidth=0)


def _literal(text: str) -> str:
    """Text that matplotlib neither reads as a formula nor, for a leading underscore, leaves out of a legend."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")
