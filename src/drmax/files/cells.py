"""The body of a table, without the clutter that people put around it."""

import math
import re
import unicodedata
from itertools import compress
from pathlib import Path

import numpy as np

from drmax.arrays import Ints
from drmax.files.grids import COMMENT_STARTS, SAMPLE_ROWS, Grid
from drmax.files.numerals import MARKS, NumeralError, is_filler, is_numeral, parse_numerals
from drmax.files.text import FileError

TOTAL = re.compile(
    r"\b(grand |sub-? ?)?(total[set]?|totaal|sum|s[ou]mm?[ae]|gesamt\w*|"
    r"razem|celkem|итого|всего|[合总總][计計]|합계)\b:?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"(source|note)s?:", re.IGNORECASE)


class Cells:
    """Columns of text under their titles, without padding, empty rows, comments, footnotes and totals.

    `notes` says what was left out, and errors name the row in the file.
    """

    def __init__(self, path: Path, grid: Grid, *, tidy_end: bool) -> None:
        self.path = path
        self.notes = list(grid.notes)
        self._header_row = grid.first_row - 1
        tidied = list(zip(_tidied(grid.header), map(_tidied, grid.columns), strict=True))
        self.titles = [title for title, cells in tidied if title or any(cells)]
        self._columns = [cells for title, cells in tidied if title or any(cells)]
        self._rows: Ints = np.arange(len(self._columns[0]) if self._columns else 0) + grid.first_row
        self._drop_clutter()
        if not len(self):
            raise FileError(path, "the table has no rows below its header")
        if tidy_end:
            self._drop_ending()

    def __len__(self) -> int:
        return len(self._rows)

    def note(self, remark: str) -> None:
        self.notes.append(f"{self.path.name}: {remark}.")

    def row_number(self, index: int | np.integer) -> int:
        return int(self._rows[index])

    def error(self, index: int | np.integer, cause: object) -> FileError:
        return FileError(self.path, cause, self.row_number(index))

    def header_error(self, cause: object) -> FileError:
        return FileError(self.path, cause, self._header_row or None)

    def _row(self, index: int) -> list[str]:
        return [cells[index] for cells in self._columns]

    def _keep(self, kept: list[bool]) -> None:
        self._columns = [list(compress(cells, kept)) for cells in self._columns]
        self._rows = self._rows[kept]

    def _drop_last(self, what: str) -> None:
        self.note(f"row {self._rows[-1]} is left out as {what}")
        self._rows = self._rows[:-1]
        for cells in self._columns:
            cells.pop()

    def _drop_clutter(self) -> None:
        """Drop empty rows, comments and repeats of the header."""
        if not len(self):
            return
        first, header = self._columns[0], tuple(self.titles)
        starts = "\n".join(["", *first, ""])
        if all(first) and not any("\n" + start in starts for start in (*COMMENT_STARTS, header[0] + "\n")):
            return
        rows = zip(*self._columns, strict=True)
        kept = [any(row) and row != header and not row[0].startswith(COMMENT_STARTS) for row in rows]
        for index, cell in enumerate(first):
            if cell.startswith(COMMENT_STARTS) and any(map(is_numeral, self._row(index))):
                self.note(f"row {self._rows[index]} is left out as a comment")
        self._keep(kept)

    def _drop_ending(self) -> None:
        for _ in range(self._footnotes()):
            self._drop_last("a footnote")
        if len(self) > 1 and self._ends_in_totals():
            self._drop_last("a row of totals")
        labels = self._columns[0] if "total" in "\n".join(self._columns[0]).lower() else []
        if label := next(filter(TOTAL.search, labels), None):
            self.note(f"row {self._rows[labels.index(label)]}, {label!r}, is read as data and not as totals")

    def _footnotes(self) -> int:
        """How many of the last rows hold one sentence each, set off by an empty row or a word such as Source."""
        for size in range(1, min(len(self), SAMPLE_ROWS)):
            text, *others = self._row(-size)
            if " " not in text or not others or any(others):
                break
            if self._rows[-size] - self._rows[-size - 1] > 1 or _FOOTNOTE.match(text):
                return size
        return 0

    def _ends_in_totals(self) -> bool:
        """Whether the last row has sums under a label such as Total; without the sums it is in doubt."""
        last = self._row(-1)
        label, *others = [cell for cell in last if not is_filler(cell) and not is_numeral(cell)] or [""]
        if others or not (TOTAL.search(label) if label else not last[0] and len(self) > 2):
            return False
        if any(
            self._adds_up(cells) for cells, cell in zip(self._columns, last, strict=True) if is_numeral(cell)
        ):
            return True
        if TOTAL.fullmatch(label) and any(map(is_numeral, last)):
            raise self.error(
                -1, f"{label!r} looks like a row of totals, but no column adds up; delete or rename it"
            )
        return False

    @staticmethod
    def _adds_up(cells: list[str]) -> bool:
        for mark in MARKS:
            try:
                numbers = parse_numerals(cells, mark, percentages=True, dashes=True)
            except NumeralError:
                continue
            *parts, total = np.nan_to_num(numbers).tolist()
            if total and math.isclose(sum(parts), total, rel_tol=1e-3):
                return True
        return False


def _tidied(cells: list[str]) -> list[str]:
    """Cells without padding, and with accents in one form, so that names which look alike are alike."""
    stripped = list(map(str.strip, cells))
    if "".join(stripped).isascii():
        return stripped
    return [
        unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip("\ufeff\u200b ") for cell in stripped
    ]
