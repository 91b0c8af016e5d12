"""Matrices with names for their rows and columns, from long tables, wide tables and Matrix Market files."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints, Names
from drmax.files.cells import TOTAL
from drmax.files.graphs import counting_names, parse_matrix_market
from drmax.files.grids import heading
from drmax.files.numerals import is_numeral
from drmax.files.tables import INDEX_TITLES, SYNONYMS, Table, how_to_ignore, numbered
from drmax.files.text import FileError, read_text
from drmax.matrices import Rows

_LABEL_TITLES = (*INDEX_TITLES, "name", "id", "target", "row", "item")
_MEANS_WEIGHT = re.compile(SYNONYMS["weight"])


class Entries(NamedTuple):
    """The entries that a file lists. Among distances, one that is left out differs from a listed 0."""

    rows: Ints
    columns: Ints
    values: Floats
    row_names: Names
    column_names: Names
    weights: Floats | None = None  # one for each row

    def matrix(self) -> Rows:
        shape = len(self.row_names), len(self.column_names)
        return sparse.csr_array((self.values, (self.rows, self.columns)), shape=shape)


class Layout(NamedTuple):
    """The titles under which a table holds a matrix, and the range of its entries."""

    row: str
    column: str
    value: str
    weight: str | None = None
    least: float = -math.inf
    most: float = math.inf
    unlisted_value: float | None = None  # of each pair in a long table that has no column of values
    ignore: Sequence[str] = ()
    form: Literal["long", "wide"] | None = None

    @property
    def rules(self) -> dict[str, Any]:
        """How a table is to read the entries."""
        is_probability = self.most == 1
        return {
            "least": self.least,
            "most": self.most,
            "percentages": is_probability,
            "dashes": is_probability,
        }


def is_market_file(path: Path) -> bool:
    return ".mtx" in map(str.lower, path.suffixes)


def market_entries(path: Path) -> Entries:
    """A Matrix Market file, whose rows and columns are called 1, 2, 3, ..."""
    matrix = parse_matrix_market(path, read_text(path))
    if matrix.tocsr().nnz < matrix.nnz:
        raise FileError(path, "an entry is listed twice; a symmetric matrix lists one triangle only")
    rows, columns = np.array(matrix.coords, dtype=np.int64)
    return Entries(rows, columns, matrix.data, *map(counting_names, matrix.shape))  # type: ignore[arg-type]


def table_entries(table: Table, layout: Layout) -> Entries:
    """A long table has a row for each entry. A wide one has a row for each row of the matrix."""
    is_long = table.has(layout.column) or (table.has(layout.value) and len(table.titles) > 2)
    return (_long if layout.form == "long" or (is_long and layout.form is None) else _wide)(table, layout)


def _long(table: Table, layout: Layout) -> Entries:
    rows, row_names = table.coded(layout.row)
    columns, column_names = table.coded(layout.column)
    table.skip_others([title for title in layout[:4] if isinstance(title, str)], layout.ignore, layout.value)
    default = None if table.has(layout.value) else layout.unlisted_value
    values = table.numbers(layout.value, default, **layout.rules)

    keys = rows * len(column_names) + columns
    if (np.diff(np.sort(keys)) == 0).any():
        _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
        _require_agreement(table, values, first[pair], f"this pair has another {layout.value}")
        table.note(f"pairs listed again: {len(keys) - len(first):,}; each counts once")
    else:
        first = np.arange(len(keys))
    weights = None
    if layout.weight and table.has(layout.weight):
        listed = table.numbers(layout.weight, least=0)
        first_of_row = np.unique(rows, return_index=True)[1]
        _require_agreement(
            table, listed, first_of_row[rows], f"this {layout.row} has another {layout.weight}"
        )
        weights = listed[first_of_row]
    return Entries(rows[first], columns[first], values[first], row_names, column_names, weights)


def _require_agreement(table: Table, values: Floats, first: Ints, cause: str) -> None:
    if (differs := values != values[first]).any():
        index = differs.argmax()
        raise table.error(
            index, f"{cause}, {values[first[index]]:g}, in row {table.row_number(first[index])}"
        )


def _wide(table: Table, layout: Layout) -> Entries:
    weighs = layout.weight is not None and table.has(layout.weight)
    names, columns = split_wide(table, layout.row, [*layout.ignore, *[layout.weight or ""] * weighs])
    for title in (table.titles[column] for column in columns if layout.weight and not weighs):
        if _MEANS_WEIGHT.search(heading(title)):
            raise table.header_error(
                f"if {title!r} holds the targets' weights, set weight = {title!r}; else rename it"
            )
    dense = table.block(columns, math.nan, **layout.rules)
    weights = table.numbers(layout.weight or "", least=0) if weighs else None
    listed = ~np.isnan(dense)
    rows, listed_columns = listed.nonzero()
    titles = tuple(table.titles[column] for column in columns)
    return Entries(rows, listed_columns, dense[listed], names or counting_names(len(table)), titles, weights)


def split_wide(table: Table, label: str, ignore: Sequence[str]) -> tuple[Names | None, list[int]]:
    """The names of a wide table's rows, if it has them, and the positions of its columns of numbers."""
    if all(map(is_numeral, table.titles)) and not all(map(str.isdecimal, table.titles)):
        raise table.header_error("the first row must name the columns, but it holds numbers")
    skipped = {table.position(title) for title in ignore if table.has(title)}
    titled = next(filter(table.has, (label, "name")), None)
    labels = _first_if_labels(table, label) if titled is None else table.position(titled)
    if heading(table.titles[0]) in INDEX_TITLES:
        skipped.add(0)
    columns = []
    for column in sorted(set(range(len(table.titles))) - skipped - {labels}):
        if any(cells := table.texts(column)) and not any(map(is_numeral, cells)):
            table.note(f"the column {table.titles[column]!r} holds no numbers, and is not used")
        else:
            columns.append(column)
    titles = [table.titles[column] for column in columns]
    if not titles or not all(titles) or len(set(titles)) < len(titles):
        raise table.header_error("a wide table needs columns of numbers, each with a title of its own")
    if TOTAL.fullmatch(titles[-1]):
        raise table.header_error(f"{titles[-1]!r} looks like totals; to skip it, {how_to_ignore(titles[-1])}")
    return None if labels is None else table.names(labels), columns


def _first_if_labels(table: Table, label: str) -> int | None:
    title, cells = table.titles[0], table.texts(0)
    if heading(title) in _LABEL_TITLES or not table.is_numeric(0):
        return 0
    if title.isdecimal() or (all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells) > 2):
        raise table.header_error(
            f"the column {title!r} could hold names or numbers; the names belong in a column called {label!r}"
        )
    return None


def as_symmetric(path: Path, entries: Entries) -> tuple[Rows, Names]:
    """The matrix with the same names on both sides. An entry listed once stands for its mirror image too."""
    row_names, column_names = entries.row_names, entries.column_names
    if row_names == counting_names(len(column_names)) and set(row_names).isdisjoint(column_names):
        row_names = column_names
    if (
        set(row_names).isdisjoint(column_names)
        and len(entries.values) == len(row_names) * len(column_names) > 1
    ):
        raise FileError(
            path, f"the rows and columns must have the same names, but no column is {row_names[0]!r}"
        )
    (column_at, row_at), names = numbered(list(column_names), list(row_names))
    rows, columns = row_at[entries.rows], column_at[entries.columns]
    alone = ~np.isin(columns * len(names) + rows, rows * len(names) + columns)
    rows, columns = np.append(rows, columns[alone]), np.append(columns, rows[alone])
    return Entries(
        rows, columns, np.append(entries.values, entries.values[alone]), names, names
    ).matrix(), names
