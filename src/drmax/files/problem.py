"""Problem files: an objective, its constraints and the solver's options, in TOML."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

import drmax
from drmax.arrays import Floats, Names, as_names, as_number
from drmax.domains.base import Domain
from drmax.errors import InfeasibleError, InputError
from drmax.files.constraints import Constraints, Items
from drmax.files.numerals import Mark
from drmax.files.objectives import OBSERVED_COLUMNS, read_form
from drmax.files.settings import Section, read_toml, validated
from drmax.files.sources import Sources
from drmax.files.text import FileError, located
from drmax.objectives.base import Objective

if TYPE_CHECKING:
    from drmax.api.evaluate import Evaluation
    from drmax.api.result import Result

_NO_OBJECTIVE = "the table [objective] is missing; `drmax init KIND` writes an example"
_SWEPT_SHARES = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0)


class SolverOptions(Section):
    time_limit: float | None = None
    seed: int | None = None
    method: str | None = None
    tolerance: float | None = None
    max_queries: int | None = None


class Document(Section):
    title: str | None = None
    decimal: Mark | None = None
    ignore: list[str] = Field(default_factory=list)
    objective: dict[str, Any] | None = None
    constraints: Constraints = Field(default_factory=Constraints)
    solver: SolverOptions = Field(default_factory=SolverOptions)


@dataclass(frozen=True)
class ProblemFile:
    """A problem as its file states it.

    Attributes:
        objective: `None` in a file for online use, which needs names and constraints only.
        domain: Its coordinates are named, and in the objective's order.
        current: The plan today, if a table gives one.
        options: Further arguments of `maximize`.
        observed: The least and the most of each item in the history that its curve was fitted to, or NaN.
        notes: What the readers left out or merged.
        inputs: Every file that was read.
    """

    path: Path
    title: str
    objective: Objective | None
    domain: Domain
    integer: bool
    current: Floats | None
    options: dict[str, Any]
    observed: tuple[Floats, Floats]
    notes: tuple[str, ...]
    inputs: tuple[Path, ...]
    decimal: Mark | None

    @property
    def names(self) -> Names:
        return self.domain.names or ()

    @property
    def known_objective(self) -> Objective:
        if self.objective is None:
            raise FileError(self.path, _NO_OBJECTIVE)
        return self.objective

    def solve(self) -> "Result":
        with located(self.path):
            return drmax.maximize(self.known_objective, self.domain, current=self.current, **self._options)

    def evaluate(self, plan: Floats) -> "Evaluation":
        with located(self.path):
            return drmax.evaluate(self.known_objective, self.domain, plan, **self._options)

    def cheapest(self, target: float) -> "Result":
        """The plan at the least budget that reaches the target."""
        with located(self.path):
            return drmax.cheapest_budget(self.known_objective, self._budgeted, target, **self._options)

    def sweep(self, budgets: list[float]) -> list["Result"]:
        with located(self.path):
            return drmax.sweep(self.known_objective, self._budgeted, budgets, **self._options)

    def sweep_around(self, beside: "Result | None" = None) -> list["Result"]:
        """Results from a quarter of the budget to twice it, without those that the other limits rule out.

        Beside a result, the budget is its own, which is left out; the others share one time limit.
        """
        with located(self.path):
            budget = (beside.budget if beside else self._budgeted.total) or 0.0
        budgets = {round(share * budget) if self.integer else share * budget for share in _SWEPT_SHARES}
        totals, options = sorted(budgets - {budget} if beside else budgets), self._options
        if beside and totals and "time_limit" in options:
            options["time_limit"] /= len(totals)
        results: list[Result] = []
        for total in totals:
            with suppress(InfeasibleError), located(self.path):
                domain = self.domain.with_total(total)
                # From the last plan, so that the value never falls as the budget grows.
                start = results[-1].x if results and domain.contains(results[-1].x) else None
                result = drmax.maximize(self.known_objective, domain, current=start, **options)
                results.append(replace(result, current=None, current_value=None))
                if result.status == "interrupted":
                    break
        return results

    @property
    def _options(self) -> dict[str, Any]:
        return {"integer": self.integer, **self.options}

    @property
    def _budgeted(self) -> Domain:
        if self.domain.total is None:
            raise InputError("there is no budget to vary; set one under [constraints]")
        return self.domain


def load_problem(
    path: str | Path, *, needs_objective: bool = True, budget: float | None = None
) -> ProblemFile:
    """Read a problem file and the files that it names. `budget` takes the place of the file's own."""
    path = Path(path)
    document = validated(Document, read_toml(path), path)
    constraints = document.constraints
    if budget is not None:
        constraints = constraints.model_copy(update={"budget": as_number(budget, "the budget")})
    sources = Sources(path, document.decimal, document.ignore)
    with located(path):
        if document.objective is None and needs_objective:
            raise InputError(_NO_OBJECTIVE)
        form = None if document.objective is None else read_form(document.objective, sources)
        objective = form.build(sources) if form else None
        if constraints.table is not None:
            sources.item_table(constraints.table)
        items = Items(_names(objective, constraints, sources), sources.item_tables)
        defined_on = Objective.defined_on if objective is None else objective.defined_on
        domain = constraints.build(items, form.default_max if form else math.inf, defined_on)
    current = items.column("current", math.nan)
    least, most = (items.column(title, math.nan) for title in OBSERVED_COLUMNS)
    return ProblemFile(
        path=path,
        title=document.title or f"A plan for {path.name}",
        objective=objective,
        domain=domain,
        integer=constraints.integer,
        current=None if np.isnan(current).all() else np.nan_to_num(current),
        options=document.solver.model_dump(exclude_none=True),
        observed=(least, most),
        notes=tuple(dict.fromkeys(note for notes in sources.notes for note in notes)),
        inputs=(path, *sources.paths),
        decimal=document.decimal,
    )


def _names(objective: Objective | None, constraints: Constraints, sources: Sources) -> Names:
    if objective is not None and objective.names is not None:
        if constraints.names is not None:
            raise InputError("the objective names the items, so [constraints] takes no 'names'")
        return objective.names
    if constraints.names:
        return as_names(constraints.names)
    if not sources.item_tables:
        raise InputError("without an objective, [constraints] needs 'names' or a 'table' of items")
    return sources.item_tables[0].names("name")
