"""The cells of a CSV, Excel or Parquet file, as columns of text under their header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drmax.errors import import_extra
from drmax.files.numerals import beyond_doubt
from drmax.files.text import FileError, read_bytes, read_text_with_notes

MAX_CELLS = 50_000_000
SAMPLE_ROWS = 60  # the header is looked for among these
SEPARATORS = "\t;,|"  # in a tie the earlier wins: commas also stand inside numbers
COMMENT_STARTS = ("# ", "```")

_WORKBOOK = re.compile(r"(.*\.(?:xlsx|xlsm|xlsb|xls|ods))(?:#(.+))?", re.IGNORECASE)
_PARQUET = (".parquet", ".pq")


class Grid(NamedTuple):
    header: list[str]
    columns: list[list[str]]
    first_row: int  # the number, in the file, of the row below the header
    has_points: bool = False  # whether the separator makes 1.234 a fraction, unless the cells show otherwise
    notes: tuple[str, ...] = ()


def heading(title: str) -> str:
    """A column's title in the form in which titles are compared."""
    return " ".join(title.replace("_", " ").replace("-", " ").casefold().split())


def is_text(path: Path) -> bool:
    return not _WORKBOOK.fullmatch(path.name) and path.suffix.lower() not in _PARQUET


def read_grid(path: Path, titles: Sequence[str] = ()) -> Grid:
    """The table whose header has these titles. `book.xlsx#Sheet` names one sheet of a workbook."""
    if workbook := _WORKBOOK.fullmatch(path.name):
        return _read_workbook(path.with_name(workbook[1]), workbook[2], titles)
    if path.suffix.lower() in _PARQUET:
        return _read_parquet(path)
    text, notes = read_text_with_notes(path)
    separator, sample = sniff(text, titles)
    top = _header_index(path, sample, titles)
    columns = split_columns(path, text, separator, top + 1, len(sample[top]))
    return Grid(sample[top], columns, top + 2, separator == ",", notes)


def sniff(text: str, titles: Sequence[str] = (), separators: str = SEPARATORS) -> tuple[str, list[list[str]]]:
    """The separator that reveals the titles, or else splits most of the first rows alike; and those rows."""
    lines = [line + "\n" for line in text.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]]
    samples = {separator: list(_lenient_rows(lines, separator)) for separator in separators}

    def fit(separator: str) -> tuple[bool, int, bool]:
        widths = Counter(len(row) for row in samples[separator] if len(row) > 1)
        has_titles = _titled_row(samples[separator], titles) is not None
        return has_titles, max(widths.values(), default=0), separator == "," and not widths

    separator = max(separators, key=fit)
    return separator, samples[separator]


def _lenient_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Rows up to the first that is broken, which the full reading reports."""
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error:
        return


def _titled_row(sample: list[list[str]], titles: Sequence[str]) -> int | None:
    wanted = set(map(heading, titles))
    for index, row in enumerate(sample if wanted else []):
        line = heading(" ".join(row))  # in a wide table, this one search spares one for each cell
        if all(title in line for title in wanted) and wanted <= set(map(heading, row)):
            return index
    return None


def _header_index(where: object, sample: list[list[str]], titles: Sequence[str]) -> int:
    """The first row with all the titles, or else the first that is as wide as most: a caption is narrower."""
    if (titled := _titled_row(sample, titles)) is not None:
        return titled
    extents = [_extent(row) for row in sample]
    if not any(extents):
        raise FileError(where, "there is no table: the first rows are empty or broken")
    counts = Counter(filter(None, extents))
    usual = max(counts, key=lambda extent: (extent > 1, counts[extent], extent))
    return next(index for index, extent in enumerate(extents) if extent >= usual)


def _extent(row: Sequence[str]) -> int:
    return next((size for size in range(len(row), 0, -1) if row[size - 1].strip()), 0)


def split_columns(path: Path, text: str, separator: str, skip: int, width: int) -> list[list[str]]:
    """The columns of the rows after the first `skip`. A space stands for any run of blanks."""
    *above, body = text.split("\n", skip)
    body = body.rstrip("\n") if len(above) == skip else ""
    height = body.count("\n") + 1
    _require_cells(path, max(height * width, 0 if separator == " " else body.count(separator)))
    if body.strip() and not any(line.count('"') % 2 for line in above) and f'{separator} "' not in body:
        # NumPy saves a fifth of the whole reading, but only takes a full rectangle with one row a line.
        with suppress(ValueError):
            cells = np.loadtxt(
                body.split("\n"), object, None, separator.strip(" ") or None, quotechar='"', ndmin=2
            )
            if cells.shape == (height, width):
                return list(cells.T.tolist())
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return _transposed(path, islice(reader, skip, None), skip + 1, width)
    except csv.Error as error:
        raise FileError(path, f"a quotation mark is out of place ({error})", reader.line_num) from None


def _transposed(where: object, rows: Iterator[list[str]], first_row: int, width: int) -> list[list[str]]:
    columns: list[list[str]] = [[] for _ in range(width)]
    # Short batches let rows die young, which spares the garbage collector.
    while batch := list(islice(rows, 256)):
        if max(map(len, batch)) > width:
            for number, row in enumerate(batch, first_row + len(columns[0])):
                if _extent(row) > width and not row[0].startswith(COMMENT_STARTS):
                    cause = f"it has {_extent(row)} cells, not {width}; quote a cell that holds the separator"
                    raise FileError(where, cause, number)
        parts = chain(zip_longest(*batch, fillvalue=""), [[""] * len(batch)] * width)
        for column, part in zip(columns, parts, strict=False):
            column.extend(part)
    return columns


def _require_cells(where: object, count: int) -> None:
    if count > MAX_CELLS:
        raise FileError(where, f"the table has {count:,} cells, and the limit is {MAX_CELLS:,}")


def _read_workbook(path: Path, wanted: str | None, titles: Sequence[str]) -> Grid:
    from drmax.files.workbooks import body_rows, read_sheets, sheet_rows

    sheets = read_sheets(path, wanted)
    for sheet in sheets:
        _require_cells(path, (sheet.end[0] + 1) * (sheet.end[1] + 1))
    samples = [(sheet, sheet_rows(sheet, SAMPLE_ROWS)) for sheet in sheets]
    fitting = [
        (sheet, sample) for sheet, sample in samples if _titled_row(sample, titles) is not None
    ] or samples
    if len(fitting) > 1:
        names = ", ".join(repr(sheet.name) for sheet, _ in fitting)
        raise FileError(path, f"name one of the sheets {names}, as in '{path.name}#SHEET'")
    ((sheet, sample),) = fitting
    top = _header_index(path, sample, titles)
    rows = iter(body_rows(path, sheet, top + 1))
    return Grid(sample[top], _transposed(path, rows, top + 2, len(sample[top])), top + 2)


def _read_parquet(path: Path) -> Grid:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    content = read_bytes(path)
    try:
        file = parquet.ParquetFile(arrow.BufferReader(content))
        _require_cells(path, file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
        # pandas stores its index last, but row labels belong first.
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(table.num_columns), key=lambda k: table.column_names[k] not in index)
        header = [re.sub(r"^__index_level_\d+__$", "", table.column_names[k]) for k in order]
        columns = [_column_text(table.column(k)) for k in order]
    except FileError:
        raise
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise FileError(path, f"this is not a readable Parquet table ({str(error).strip()})") from None
    return Grid(header, columns, 1)


def _column_text(column: Any) -> list[str]:
    from pyarrow import types

    if types.is_nested(column.type):
        return ["" if cell is None else str(cell) for cell in column.to_pylist()]
    cells = [cell or "" for cell in column.cast("string").to_pylist()]
    has_fractions = types.is_floating(column.type) or types.is_decimal(column.type)
    return list(map(beyond_doubt, cells)) if has_fractions else cells
