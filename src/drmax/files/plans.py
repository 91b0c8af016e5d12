"""Plans as tables of names and amounts."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from drmax.arrays import Floats, Names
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
    plan[table.positions_in("name", names)] = table.numbers("amount")
    if len(table) < len(names):
        table.note(f"items that it does not list, taken as 0: {len(names) - len(table):,}")
    return plan, tuple(table.notes)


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
