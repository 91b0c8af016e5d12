"""Tables of text, from which columns are taken as names or as numbers."""

import difflib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from drmax.arrays import Floats, Ints, Names
from drmax.errors import unknown
from drmax.files.cells import Cells
from drmax.files.grids import SAMPLE_ROWS, Grid, heading, read_grid
from drmax.files.numerals import Mark, NumeralError, is_numeral, parse_numerals, proven_marks

INDEX_TITLES = ("", "unnamed: 0", "index")  # what data frames write above their row numbers


def read_table(
    path: Path, required: Sequence[str] = (), *, likely: Sequence[str] = (), decimal: Mark | None = None
) -> "Table":
    """Read a CSV, TSV, Excel or Parquet file. The `required` or `likely` titles show where its header is."""
    table = Table(path, read_grid(path, required or likely), decimal)
    for title in required:
        table.texts(title)
    return table


def numbered(*columns: list[str]) -> tuple[list[Ints], Names]:
    """Each cell as the position of its text among the distinct texts, in order of appearance."""
    position: defaultdict[str, int] = defaultdict(count().__next__)
    codes: list[Ints] = [
        np.fromiter(map(position.__getitem__, cells), np.int64, len(cells)) for cells in columns
    ]
    return codes, tuple(position)


def how_to_ignore(title: str) -> str:
    return f"to skip it, put ignore = [{title!r}] at the top of the problem file"


def lookalikes(names: Names) -> tuple[str, str] | None:
    """Two of these distinct names that differ only in case, in a full stop or in the form of a letter."""
    if all(map(str.isdecimal, names)):
        return None
    first: dict[str, str] = {}
    for name in names:
        if (
            earlier := first.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        ) != name:
            return earlier, name
    return None


class Table(Cells):
    """Cells whose columns are taken by title, whatever its case, as names or as numbers."""

    def __init__(self, path: Path, grid: Grid, decimal: Mark | None = None, *, tidy_end: bool = True) -> None:
        super().__init__(path, grid, tidy_end=tidy_end)
        self._decimal = decimal
        self._has_points = grid.has_points
        self._labels: set[int] = set()  # columns of names, whose dots say nothing of numbers
        self._positions = defaultdict(list)
        for position, title in enumerate(self.titles):
            self._positions[heading(title)].append(position)

    def has(self, title: str) -> bool:
        return heading(title) in self._positions

    def position(self, column: str | int) -> int:
        """Where a column stands, given its title or its position."""
        if isinstance(column, int):
            return column
        positions = self._positions.get(heading(column), [])
        if len(positions) > 1:
            raise self.header_error(f"there are {len(positions)} columns called {column!r}")
        if not positions:
            nearest = difflib.get_close_matches(heading(column), self._positions, n=1)
            found = ", ".join(map(repr, self.titles[:12]))
            hint = (
                f"is {self.titles[self._positions[nearest[0]][0]]!r} meant to be it?"
                if nearest
                else f"the header has {found}"
            )
            raise self.header_error(f"there is no column {column!r}; {hint}")
        return positions[0]

    def texts(self, column: str | int) -> list[str]:
        return self._columns[self.position(column)]

    def labels(self, column: str | int) -> list[str]:
        """A column of names, none of them empty."""
        position = self.position(column)
        cells = self._columns[position]
        if not all(cells):
            raise self.error(cells.index(""), f"{self._called(position)} is empty")
        self._labels.add(position)
        return cells

    def names(self, column: str | int) -> Names:
        """A column of distinct names."""
        codes, names = self.coded(column)
        if len(names) < len(self):
            again = int(np.argmax(codes != np.arange(len(self))))
            earlier = self._rows[codes[again]]
            raise self.error(again, f"the name {names[codes[again]]!r} is repeated from row {earlier}")
        return names

    def coded(self, column: str | int) -> tuple[Ints, Names]:
        """A column of names that may repeat: each row's position among the distinct names, and those."""
        (codes,), names = self.coded_together(column)
        return codes, names

    def coded_together(self, *columns: str | int) -> tuple[list[Ints], Names]:
        codes, names = numbered(*map(self.labels, columns))
        if alike := lookalikes(names):
            self.note(f"{alike[0]!r} and {alike[1]!r} count as different names")
        return codes, names

    def positions_in(self, column: str | int, known: Names) -> Ints:
        """Where each of the column's distinct names stands in `known`."""
        position = {name: index for index, name in enumerate(known)}
        names = self.names(column)
        for index, name in enumerate(names):
            if name not in position:
                raise self.error(index, unknown("name", name, known))
        return np.array([position[name] for name in names])

    def numbers(
        self,
        column: str | int,
        default: float | None = None,
        *,
        least: float = -math.inf,
        most: float = math.inf,
        infinite: bool = False,
        percentages: bool = False,
    ) -> Floats:
        """A column of numbers. `default` fills empty cells, or a missing column."""
        if default is not None and isinstance(column, str) and not self.has(column):
            return np.full(len(self), default, dtype=np.float64)
        position = self.position(column)
        cells = self._columns[position]
        try:
            numbers = parse_numerals(cells, self._mark(cells), percentages=percentages)
            for faulty, cause in (
                (np.isnan(numbers) & (default is None), "but a number is needed"),
                (numbers == -np.inf if infinite else np.isinf(numbers), "but it must be finite"),
                (numbers < least, f"but it must be at least {least:g}"),
                (numbers > most, f"but it must be at most {most:g}"),
            ):
                if faulty.any():
                    raise NumeralError(int(faulty.argmax()), cause)
        except NumeralError as error:
            content = repr(cells[error.index][:60]) if cells[error.index] else "empty"
            raise self.error(error.index, f"{self._called(position)} is {content}, {error}") from None
        return numbers if default is None else np.where(np.isnan(numbers), default, numbers)

    def is_numeric(self, column: str | int) -> bool:
        """Whether most of the first filled cells hold numbers."""
        sample = list(filter(None, self.texts(column)[:SAMPLE_ROWS]))
        return 2 * sum(map(is_numeral, sample)) > len(sample)

    def refuse_others(self, known: Sequence[str], ignore: Iterable[str] = ()) -> None:
        """Refuse a column that looks like a misspelt one, or whose numbers could be meant as limits."""
        expected = {heading(title) for title in [*known, *ignore]}
        absent = [title for title in known if not self.has(title)]
        for position, title in enumerate(self.titles):
            is_index = position == 0 and heading(title) in INDEX_TITLES
            if is_index or heading(title) in expected or not any(self._columns[position]):
                continue
            if self.is_numeric(position) and not title:
                raise self.header_error(f"column {position + 1} holds numbers, but has no title")
            if self.is_numeric(position) or difflib.get_close_matches(heading(title), absent, cutoff=0.7):
                complaint = unknown("column", heading(title), absent or known)
                raise self.header_error(f"{complaint} ({how_to_ignore(title)})")
            self.note(f"the column {title or position + 1!r} is not used")

    def _called(self, position: int) -> str:
        return self.titles[position] or f"column {position + 1}"

    def _mark(self, cells: list[str]) -> Mark:
        """The column's decimal mark: the one that it shows, that the user gave, or that the table shows."""
        joined = "\n".join(cells)
        if "." not in joined and "," not in joined:
            return "."
        if shown := proven_marks(joined):
            return max(shown)
        if self._decimal or len(self._marks_elsewhere) == 1:
            return self._decimal or max(self._marks_elsewhere)
        doubtful = (
            index for index, cell in enumerate(cells) if re.search(r"[.,]\d{3}", cell) and is_numeral(cell)
        )
        index = next(doubtful, None)
        if index is None:
            return "."
        if self._has_points and "," not in joined and not self._marks_elsewhere:
            if round_one := re.search(r"^.*\.\d\d0$", joined, re.MULTILINE):
                self.note(f"the point in {round_one[0]} is read as a decimal point")
            return "."
        raise NumeralError(
            index,
            "and nothing shows whether that mark separates thousands or decimals; "
            'put decimal = "." or decimal = "," at the top of the problem file (for fit: --decimal)',
        )

    @cached_property
    def _marks_elsewhere(self) -> set[Mark]:
        numeric = (k for k in range(len(self.titles)) if k not in self._labels and self.is_numeric(k))
        return proven_marks("\n".join("\n".join(self._columns[position]) for position in numeric))
