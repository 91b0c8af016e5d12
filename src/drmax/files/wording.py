"""Results in plain words and rounded figures, for the terminal and the report alike."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drmax.api.evaluate import Evaluation
from drmax.api.result import Result
from drmax.arrays import Floats, Ints
from drmax.domains.base import BUDGET_LABEL
from drmax.files.problem import ProblemFile

_CUT_SHORT = {
    "time limit": "The search stopped at its time limit.",
    "query limit": "The search stopped at its limit on queries.",
    "interrupted": "The search was interrupted.",
}


def figure(number: float, digits: int = 6) -> str:
    """A number to about that many digits, with separators, and with an exponent only at the extremes."""
    if not 1e-4 <= abs(number) < 1e15:
        return f"{number + 0.0:.{digits}g}"
    return f"{round(number, max(0, digits - 1 - math.floor(math.log10(abs(number))))):,.15g}"


def aligned(numbers: Floats, digits: int = 5, sign: str = "") -> list[str]:
    """A column of numbers, all with the decimals that the largest needs."""
    largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0.0) or 1.0
    if not 1e-3 <= largest < 1e15:
        return [f"{number:{sign}.{digits}g}" for number in numbers]
    whole = (numbers == numbers.round()).all()
    decimals = 0 if whole else max(0, digits - 1 - math.floor(math.log10(largest)))
    return [f"{number:{sign},.{decimals}f}" if number else "0" for number in numbers.round(decimals)]


def percent(share: float) -> str:
    """Rounded down, so that it claims no more than was proved."""
    return f"{math.floor(share * 1e4 + 1e-6) / 100:g}%"


def listing(words: list[str], most: int = 8) -> str:
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@dataclass(frozen=True)
class Account:
    """What there is to say about one solved problem. A table shows at most `most_rows` items."""

    problem: ProblemFile
    result: Result
    most_rows: int

    @cached_property
    def shown(self) -> Ints:
        """All items of a short plan; of a long one, the largest that get anything now or today."""
        x, current = self.result.x, self.result.current
        if len(x) <= min(self.most_rows, 25) and not (self._is_choice and x.any()):
            return np.arange(len(x))
        size = np.abs(x) if current is None else np.maximum(np.abs(x), np.abs(current))
        return np.argsort(-size, kind="stable")[: min(self.most_rows, np.count_nonzero(size))]

    def columns(self) -> dict[str, list[str]]:
        result, shown = self.result, self.shown
        names = [self.problem.names[index] for index in shown]
        columns = {"name": names, "plan": aligned(result.x[shown])}
        if result.current is not None:
            columns["today"] = aligned(result.current[shown])
            columns["change"] = aligned((result.x - result.current)[shown], sign="+")
        if result.marginal is not None and not self.problem.integer:
            noise = 1e-7 * abs(result.value) / (np.abs(result.x).max() or math.inf)
            marginal = np.where(np.abs(result.marginal) < noise, 0.0, result.marginal)
            columns["next unit adds"] = aligned(marginal[shown], digits=4)
        limits = [self._limit_of(name) for name in names]
        if any(limits) and not self._is_choice:
            columns["held at"] = limits
        return columns

    def left_out(self) -> list[str]:
        count = len(self.result.x) - len(self.shown)
        used = np.count_nonzero(self.result.x) - np.count_nonzero(self.result.x[self.shown])
        if used:
            return [
                f"Of the other {count:,} items, {used:,} also get something; the CSV and JSON list them all."
            ]
        return [f"All others ({count:,}) get nothing."] if count else []

    def worth(self) -> list[str]:
        result = self.result
        sentences = [f"This plan is worth {figure(result.value)}."]
        if result.interval:
            low, high = map(figure, result.interval)
            sentences = [f"This plan is worth about {figure(result.value)} (between {low} and {high})."]
        if result.current_value is not None:
            gain = result.value - result.current_value
            share = f" ({gain / result.current_value:+.1%})" if result.current_value > 0 else ""
            sentences.append(
                f"Today's is worth {figure(result.current_value)}: a gain of {figure(gain, 4)}{share}."
            )
        return sentences

    def certificate(self) -> list[str]:
        result = self.result
        stopped = [_CUT_SHORT[result.status]] if result.status in _CUT_SHORT else []
        if result.upper_bound == math.inf:
            return ["No bound is known, so a better plan may exist.", *stopped]
        sure = (
            "No plan" if result.confidence == 1 else f"With {percent(result.confidence)} confidence, no plan"
        )
        if result.status == "optimal" and result.confidence == 1:
            shows_gap = figure(result.upper_bound) != figure(result.value)
            verdict = "this one is optimal" + (f", to within {figure(result.gap, 2)}" if shows_gap else "")
        elif result.certified_ratio is not None:
            verdict = f"this one reaches at least {percent(result.certified_ratio)} of the best possible"
        else:
            verdict = f"a better one could add at most {figure(result.gap, 4)}"
        return [
            f"{sure} within the limits is worth more than {figure(result.upper_bound)}, so {verdict}.",
            *stopped,
        ]

    def limits(self) -> list[str]:
        """What holds the plan back, and what relaxing it would bring."""
        result, sentences = self.result, []
        if result.budget is not None and result.unspent:
            sentences.append(
                f"Of the budget of {figure(result.budget)}, {figure(result.unspent)} is unspent."
            )
        elif result.budget is not None:
            sentences.append(
                f"The budget of {figure(result.budget)} is spent in full{self._price(BUDGET_LABEL)}."
            )
        for label in result.domain.labels:
            if label != BUDGET_LABEL and label in self._binding:
                sentences.append(f"The limit '{label}' binds{self._price(label)}.")
        for side in () if self._is_choice else ("maximum", "minimum"):
            if held := [name for name in self.problem.names if f"{side} of {name}" in self._binding]:
                sentences.append(f"Held at the {side}: {listing(held)}.")
        return sentences

    def cautions(self) -> list[str]:
        return cautions(self.problem, self.result)

    @cached_property
    def _binding(self) -> frozenset[str]:
        return frozenset(self.result.binding)

    @cached_property
    def _is_choice(self) -> bool:
        """Whether items are just taken or left, so that being at the maximum says nothing new."""
        domain, x = self.result.domain, self.result.x
        return bool((domain.caps == 1).all() and np.isin(x, (0, 1)).all()) and not domain.lower.any()

    def _limit_of(self, name: str) -> str:
        return next((side for side in ("maximum", "minimum") if f"{side} of {name}" in self._binding), "")

    def _price(self, label: str) -> str:
        price = None if self.problem.integer else self.result.prices.get(label)
        if not price or not math.isfinite(price):
            return ""
        return f"; raising it by 1 would {'add' if price > 0 else 'cost'} about {figure(abs(price), 3)}"


def cautions(problem: ProblemFile, result: Result) -> list[str]:
    """The amounts outside the history that their curves were fitted to; then the solver's and readers' notes."""
    least, most = problem.observed
    beyond = [
        f"{problem.names[k]} gets {figure(result.x[k])}, but only {figure(least[k])} to {figure(most[k])} "
        "was ever observed: beyond that, its curve is a guess."
        for k in _beyond_history(problem, result.x)
    ]
    return [*beyond, *result.notes, *problem.notes]


def judgement(scored: Evaluation) -> list[str]:
    """How a plan of the user's own compares with the best."""
    best = f"The best plan found is worth {figure(scored.best.value)}"
    if scored.upper_bound < math.inf:
        likely = (
            "" if scored.best.confidence == 1 else f" (with {percent(scored.best.confidence)} confidence)"
        )
        best += f", and none more than {figure(scored.upper_bound)}{likely}"
    if scored.value is None:
        return [
            f"Your plan breaks the limits, so it is not comparable: {'; '.join(scored.violations[:5])}.",
            f"{best}.",
        ]
    share = f", at least {percent(ratio)} of the best possible" if (ratio := scored.certified_ratio) else ""
    return [f"Your plan is worth {figure(scored.value)}{share}.", f"{best}."]


def budget_columns(problem: ProblemFile, results: list[Result]) -> dict[str, list[str]]:
    """Results at several budgets, as a table."""
    figures = np.array([(point.budget, point.value, point.upper_bound, point.unspent) for point in results])
    budgets, values, bounds, unspent = figures.T
    columns = {"budget": aligned(budgets), "value": aligned(values, 6), "upper bound": aligned(bounds, 6)}
    columns["certified"] = [percent(ratio) if (ratio := point.certified_ratio) else "" for point in results]
    if unspent.any():
        columns["unspent"] = aligned(unspent)
    guessed = [listing([problem.names[k] for k in _beyond_history(problem, point.x)], 3) for point in results]
    return columns | ({"beyond the history": guessed} if any(guessed) else {})


def _beyond_history(problem: ProblemFile, plan: Floats) -> Ints:
    least, most = problem.observed
    return np.flatnonzero((plan > most * (1 + 1e-9)) | (plan < least * (1 - 1e-9)))
