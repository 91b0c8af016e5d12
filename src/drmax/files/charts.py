"""The geometry of the report's charts; the template draws them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drmax.api.result import Result
from drmax.files.wording import figure

_LEFT, _RIGHT, _TOP, _BOTTOM = 84, 690, 14, 270


class Axis(NamedTuple):
    """Round ticks that enclose some numbers, and their places between two pixels."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def around(cls, numbers: Sequence[float], start: float, end: float) -> "Axis":
        least, most = min(numbers), max(numbers)
        rough = max(most - least, 1e-4 * abs(most)) / 5 or 1.0
        power = 10.0 ** math.floor(math.log10(rough))
        step = power * next(factor for factor in (1, 2, 2.5, 5, 10) if factor * power >= rough * (1 - 1e-9))
        first = math.floor(least / step)
        last = max(math.ceil(most / step), first + 1)
        return cls((np.arange(first, last + 1) * step).tolist(), start, end)

    def place(self, number: float) -> float:
        share = (number - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)

    def marks(self) -> list[tuple[float, str]]:
        return [(self.place(tick), figure(tick)) for tick in self.ticks]


class BudgetChart(NamedTuple):
    """The best value found and its bound against the budget, with the plan and today's plan marked."""

    across: Axis
    up: Axis
    values: list[tuple[float, float]]
    bounds: list[tuple[float, float]]
    plan: tuple[float, float]
    today: tuple[float, float] | None


def budget_chart(curve: Sequence[Result], result: Result) -> BudgetChart | None:
    values = sorted(
        (point.budget or 0.0, point.value) for point in [*curve, result] if math.isfinite(point.value)
    )
    bounds = sorted(
        (point.budget or 0.0, point.upper_bound)
        for point in [*curve, result]
        if math.isfinite(point.upper_bound)
    )
    if len(values) < 2 or not math.isfinite(result.value):
        return None
    marked = [(result.budget or 0.0, result.value)]
    costs, worth = result.domain.costs, result.current_value
    if result.current is not None and costs is not None and worth is not None and math.isfinite(worth):
        marked.append((float(np.dot(result.current, costs)), worth))
    budgets, heights = zip(*values, *bounds, *marked, strict=True)
    across, up = Axis.around(budgets, _LEFT, _RIGHT), Axis.around(heights, _BOTTOM, _TOP)

    def placed(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
        return [(across.place(budget), up.place(height)) for budget, height in points]

    plan, *today = placed(marked)
    return BudgetChart(across, up, placed(values), placed(bounds), plan, today[0] if today else None)
