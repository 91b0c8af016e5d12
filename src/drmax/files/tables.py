"""Tables of text, from which columns are taken as names or as numbers."""

import difflib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress, count
from pathlib import Path

import numpy as np

from drmax.arrays import Floats, Ints, Names
from drmax.errors import unknown
from drmax.files.grids import SAMPLE_ROWS, Grid, heading, read_grid
from drmax.files.numerals import Mark, NumeralError, is_numeral, parse_numerals, proven_marks
from drmax.files.text import FileError

TOTAL = re.compile(r"(grand |sub-? ?)?(totals?|sum|summe|gesamt|totale|totaal|somme|suma):?", re.IGNORECASE)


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


class Table:
    """Columns of text under their titles, without the empty rows, footnotes and totals that people add.

    Titles match whatever their case. `notes` says what was left out, and errors name the row in the file.
    """

    def __init__(self, path: Path, grid: Grid, decimal: Mark | None = None, *, tidy_end: bool = True) -> None:
        self.path = path
        self.notes: list[str] = []
        self._decimal = decimal
        self._has_points = grid.has_points
        self._header_row = grid.first_row - 1
        self._labels: set[int] = set()  # columns of names, whose dots say nothing of numbers
        stripped = [
            (_tidied([title])[0], _tidied(cells))
            for title, cells in zip(grid.header, grid.columns, strict=True)
        ]
        self.titles = [title for title, cells in stripped if title or any(cells)]
        self._columns = [cells for title, cells in stripped if title or any(cells)]
        self._positions = defaultdict(list)
        for position, title in enumerate(self.titles):
            self._positions[heading(title)].append(position)
        self._rows: Ints = np.arange(len(self._columns[0]) if self._columns else 0) + grid.first_row
        self._drop_clutter()
        if tidy_end:
            self._drop_ending()
        if not len(self):
            raise FileError(path, "the table has no rows below its header")

    def __len__(self) -> int:
        return len(self._rows)

    def row_number(self, index: int | np.integer) -> int:
        return int(self._rows[index])

    def error(self, index: int | np.integer, cause: object) -> FileError:
        return FileError(self.path, cause, self.row_number(index))

    def header_error(self, cause: object) -> FileError:
        return FileError(self.path, cause, self._header_row or None)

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
            hint = f"is {nearest[0]!r} meant to be it?" if nearest else f"the header has {found}"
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
        (codes,), names = numbered(self.labels(column))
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
        expected = {heading(title) for title in [*known, *ignore, ""]}
        absent = [title for title in known if not self.has(title)]
        for position, title in enumerate(self.titles):
            if heading(title) in expected or not any(self._columns[position]):
                continue
            if self.is_numeric(position) or difflib.get_close_matches(heading(title), absent, cutoff=0.7):
                complaint = unknown("column", heading(title), absent or known)
                raise self.header_error(f"{complaint} (to skip it, set ignore = [{title!r}])")
            self.notes.append(f"{self.path.name}: the column {title!r} is not used.")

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
        if index is None or (self._has_points and "," not in joined and not self._marks_elsewhere):
            return "."
        raise NumeralError(
            index,
            "and nothing shows whether that mark separates thousands or decimals; "
            'set decimal = "." or decimal = ","',
        )

    @cached_property
    def _marks_elsewhere(self) -> set[Mark]:
        numeric = (k for k in range(len(self.titles)) if k not in self._labels and self.is_numeric(k))
        return proven_marks("\n".join("\n".join(self._columns[position]) for position in numeric))

    def _row(self, index: int) -> list[str]:
        return [cells[index] for cells in self._columns]

    def _keep(self, kept: list[bool]) -> None:
        self._columns = [list(compress(cells, kept)) for cells in self._columns]
        self._rows = self._rows[kept]

    def _drop_last(self, what: str) -> None:
        self.notes.append(f"{self.path.name}: row {self._rows[-1]} is left out as {what}.")
        self._rows = self._rows[:-1]
        for cells in self._columns:
            cells.pop()

    def _drop_clutter(self) -> None:
        """Drop empty rows, comments and repeats of the header."""
        if not len(self):
            return
        first = self._columns[0]
        if not all(first) or self.titles[0] in first or "\n# " in "\n".join(["", *first]):
            rows = zip(*self._columns, strict=True)
            header = tuple(self.titles)
            self._keep([any(row) and row != header and not row[0].startswith("# ") for row in rows])

    def _drop_ending(self) -> None:
        for _ in range(self._footnotes()):
            self._drop_last("a footnote")
        if len(self) > 1 and self._ends_in_totals():
            self._drop_last("a row of totals")

    def _footnotes(self) -> int:
        """How many of the last rows hold one sentence each, set off from the table by an empty row."""
        for size in range(1, min(len(self), SAMPLE_ROWS)):
            text, *others = self._row(-size)
            if " " not in text or not others or any(others):
                break
            if self._rows[-size] - self._rows[-size - 1] > 1:
                return size
        return 0

    def _ends_in_totals(self) -> bool:
        """Whether the last row has sums under a label such as Total; without the sums it is in doubt."""
        last = self._row(-1)
        words = [cell for cell in last if cell and not is_numeral(cell)]
        if not (TOTAL.fullmatch(words[0]) if words else not last[0] and len(self) > 2):
            return False
        if any(
            self._adds_up(cells) for cells, cell in zip(self._columns, last, strict=True) if is_numeral(cell)
        ):
            return True
        if words and any(map(is_numeral, last)):
            cause = f"{words[0]!r} looks like a row of totals, but no column adds up; delete or rename it"
            raise self.error(-1, cause)
        return False

    @staticmethod
    def _adds_up(cells: list[str]) -> bool:
        marks: tuple[Mark, Mark] = (".", ",")
        for mark in marks:
            try:
                *parts, total = parse_numerals(cells, mark, percentages=True).tolist()
            except NumeralError:
                continue
            if total and math.isclose(sum(part for part in parts if part == part), total, rel_tol=1e-3):
                return True
        return False


def _tidied(cells: list[str]) -> list[str]:
    """Cells without padding, and with accents in one form, so that names which look alike are alike."""
    stripped = list(map(str.strip, cells))
    if all(map(str.isascii, stripped)):
        return stripped
    return [
        unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip("\ufeff\u200b ") for cell in stripped
    ]
