"""The files that one problem file names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from drmax.files.numerals import Mark
from drmax.files.output import unescaped
from drmax.files.tables import Table, read_table

ITEM_COLUMNS = ("name", "min", "max", "cost", "group", "current")


@dataclass
class Sources:
    """Finds files relative to the problem file, and gathers what reading them turned up."""

    problem: Path
    decimal: Mark | None = None
    ignore: Sequence[str] = ()  # columns to skip
    paths: list[Path] = field(default_factory=list)
    item_tables: list[Table] = field(default_factory=list)  # those that may hold `ITEM_COLUMNS`
    # One list a file, as a table adds to its own while it is read.
    notes: list[list[str]] = field(default_factory=list)

    def path(self, name: str) -> Path:
        self.paths.append(self.problem.parent / name)
        return self.paths[-1]

    def table(self, name: str, required: Sequence[str] = (), likely: Sequence[str] = ()) -> Table:
        table = read_table(self.path(name), required, likely=likely, decimal=self.decimal)
        self.notes.append(table.notes)
        return table

    def item_table(self, name: str, required: Sequence[str] = (), optional: Sequence[str] = ()) -> Table:
        """A table with a row for each item of the plan, which may also give the item's limits."""
        table = self.table(name, ["name", *required])
        table.skip_others([*ITEM_COLUMNS, *required, *optional], self.ignore)
        names = table.texts("name")
        names[:] = map(unescaped, table.names("name"))
        self.item_tables.append(table)
        return table
