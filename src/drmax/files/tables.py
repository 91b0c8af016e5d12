"""Tables of text, from which columns are taken as names or as numbers."""

import difflib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from drmax.arrays import Floats, Ints, Names
from drmax.errors import unknown
from drmax.files.cells import Cells
from drmax.files.grids import SAMPLE_ROWS, Grid, heading, read_grid
from drmax.files.numerals import (
    Mark,
    NumeralError,
    is_filler,
    is_numeral,
    marks_of_money,
    parse_numerals,
    proven_marks,
)

INDEX_TITLES = ("", "unnamed: 0", "index")  # what data frames write above their row numbers

# Titles that may stand for a column of ours. To skip one of them could change the answer.
SYNONYMS = {
    "min": r"\b(min|minimum|floor|lower|least)\b",
    "max": r"\b(max|maximum|cap|capacity|ceiling|limit|upper|most)\b|^budget$",
    "cost": r"\b(costs?|price)\b",
    "current": r"\b(current|today)\b",
    "weight": r"^(weights?|demand|population|people)$",
}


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
    return f"put ignore = [{title!r}] at the top of the problem file"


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

    def numbers(self, column: str | int, default: float | None = None, **rules: Any) -> Floats:
        """A column of numbers, under the rules of `block`. `default` also fills a missing column."""
        if default is not None and isinstance(column, str) and not self.has(column):
            return np.full(len(self), default, dtype=np.float64)
        return self.block([self.position(column)], default, **rules)[:, 0]

    def block(
        self,
        positions: Sequence[int],
        default: float | None = None,
        *,
        least: float = -math.inf,
        most: float = math.inf,
        infinite: bool = False,
        percentages: bool = False,
        dashes: bool = False,
    ) -> Floats:
        """Columns of one kind of number. `default` fills empty cells, and `dashes` says that - is 0."""
        cells = list(chain.from_iterable(self._columns[position] for position in positions))
        try:
            numbers = parse_numerals(cells, self._mark(cells), percentages=percentages, dashes=dashes)
            for faulty, cause in (
                (np.isnan(numbers) & (default is None), "but a number is needed"),
                (numbers == -np.inf if infinite else np.isinf(numbers), "but it must be finite"),
                (numbers < least, f"but it must be at least {least:g}"),
                (numbers > most, f"but it must be at most {most:g}"),
            ):
                if faulty.any():
                    raise NumeralError(int(faulty.argmax()), cause)
        except NumeralError as error:
            column, index = divmod(error.index, len(self))
            content = repr(cells[error.index][:60]) if cells[error.index] else "empty"
            raise self.error(index, f"{self._called(positions[column])} is {content}, {error}") from None
        if default is not None:
            numbers[np.isnan(numbers)] = default
        return numbers.reshape(len(positions), len(self)).T

    def is_numeric(self, column: str | int) -> bool:
        """Whether most of the first filled cells hold numbers."""
        sample = [cell for cell in self.texts(column)[:SAMPLE_ROWS] if not is_filler(cell)]
        return 2 * sum(map(is_numeral, sample)) > len(sample)

    def skip_others(
        self, known: Sequence[str], ignore: Iterable[str] = (), wanted: str | None = None
    ) -> None:
        """Note the other columns, but refuse one that may be meant as a known column which is absent.

        If the column `wanted` is absent, that goes for any column of numbers.
        """
        expected = {heading(title) for title in [*known, *ignore]}
        absent = [title for title in known if not self.has(title)]
        for position, title in enumerate(self.titles):
            words, is_numeric = heading(title), self.is_numeric(position)
            if (
                words in expected
                or (position == 0 and words in INDEX_TITLES)
                or not any(self._columns[position])
            ):
                continue
            if is_numeric and not title:
                raise self.header_error(f"column {position + 1} holds numbers, but has no title")
            meant = difflib.get_close_matches(words, absent, n=1, cutoff=0.7)
            if is_numeric:
                meant += [ours for ours in absent if ours in SYNONYMS and re.search(SYNONYMS[ours], words)]
                meant += [ours for ours in absent if ours == wanted]
            if meant:
                raise self.header_error(
                    f"unknown column {title!r}; did you mean {meant[0]!r}? If not, {how_to_ignore(title)}"
                )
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
        if self._has_points and not self._marks_elsewhere:
            # Where commas separate the cells, 1.234 is a fraction; 1,230 is not, or its zero would be needless.
            mark, where = (",", self._numerals) if "," in joined else (".", joined)
            if round_one := re.search(rf"\d+[{mark}]\d\d0\b", where):
                self.note(f"{round_one[0]} is read as {float(round_one[0].replace(',', '')):g}")
            if round_one or mark == ".":
                return "."
        raise NumeralError(
            index,
            "and nothing shows whether that mark separates thousands or decimals; "
            'put decimal = "." or decimal = "," at the top of the problem file (for fit: --decimal)',
        )

    @cached_property
    def _numerals(self) -> str:
        numeric = (k for k in range(len(self.titles)) if k not in self._labels and self.is_numeric(k))
        return "\n".join(chain.from_iterable(self._columns[position] for position in numeric))

    @cached_property
    def _marks_elsewhere(self) -> set[Mark]:
        return proven_marks(self._numerals) or marks_of_money(self._numerals)
