"""Plans as tables of names and amounts."""

from pathlib import Path

import numpy as np

from drmax.arrays import Floats, Names
from drmax.files.numerals import Mark
from drmax.files.output import unescaped
from drmax.files.tables import read_table


def read_plan(path: Path, names: Names, *, decimal: Mark | None = None) -> Floats:
    """The amounts in the order of `names`. An item that the file leaves out gets 0."""
    table = read_table(path, ["name", "amount"], decimal=decimal)
    known, cells = set(names), table.texts("name")
    cells[:] = [cell if cell in known else unescaped(cell) for cell in cells]
    plan = np.zeros(len(names))
    plan[table.positions_in("name", names)] = table.numbers("amount")
    return plan
