"""Plans as tables: of names and amounts, of past rounds, and of budgets."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from drmax.arrays import Floats, Names
from drmax.domains.base import Domain
from drmax.files.numerals import Mark
from drmax.files.output import csv_text, unescaped
from drmax.files.tables import read_table

if TYPE_CHECKING:
    from drmax.api.result import Result


def read_plan(path: Path, names: Names, *, decimal: Mark | None = None) -> tuple[Floats, tuple[str, ...]]:
    """The amounts in the order of `names`, and notes on the reading. An item that is left out gets 0."""
    table = read_table(path, ["name", "amount"], decimal=decimal)
    known, cells = set(names), table.texts("name")
    cells[:] = [cell if cell in known else unescaped(cell) for cell in cells]
    plan = np.zeros(len(names))
    plan[table.positions_in("name", names)] = table.numbers("amount", dashes=True)
    if len(table) < len(names):
        table.note(f"items that it does not list, taken as 0: {len(names) - len(table):,}")
    return plan, tuple(table.notes)


def read_rounds(
    path: Path, domain: Domain, *, decimal: Mark | None = None
) -> tuple[list[tuple[Floats, float]], tuple[str, ...]]:
    """Past plans with the value that each earned, and notes. A learner can only use those within the bounds."""
    names = domain.names or ()
    table = read_table(path, [*names, "value"], decimal=decimal)
    plans = np.column_stack([table.numbers(name, dashes=True) for name in names])
    values = table.numbers("value")
    usable = ((plans >= domain.lower) & (plans <= domain.upper)).all(axis=1)
    if not usable.any():
        raise table.error(0, "this plan and all the others have an amount outside today's bounds")
    if not usable.all():
        first = table.row_number(usable.argmin())
        table.note(
            f"plans left out for an amount outside today's bounds: {(~usable).sum():,}, from row {first}"
        )
    return list(zip(plans[usable], values[usable].tolist(), strict=True)), tuple(table.notes)


def plan_csv(result: "Result") -> str:
    """A table that `read_plan` reads back, with today's amounts and the marginal returns where known."""
    columns = {"amount": result.x, "current": result.current, "marginal": result.marginal}
    known = {title: column.tolist() for title, column in columns.items() if column is not None}
    return csv_text(["name", *known], zip(result.plan, *known.values(), strict=True))


def sweep_csv(results: list["Result"]) -> str:
    """A row for each budget: its figures, then its plan."""
    figures = ("budget", "value", "upper_bound", "certified_ratio", "status")
    rows = ([*(getattr(result, key) for key in figures), *result.x.tolist()] for result in results)
    return csv_text([*figures, *results[0].plan], rows)
