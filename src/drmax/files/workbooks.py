"""The sheets of Excel and OpenDocument workbooks, as rows of text."""

import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from drmax.errors import unknown
from drmax.files.numerals import beyond_doubt, is_numeral
from drmax.files.text import MAX_FILE_BYTES, FileError, read_bytes

_UNCALCULATED = re.compile(rb'(<c r="\w+")(?: s="\d+")?><f>([^<]*)</f>(?:<v ?/>|<v></v>)?(?=</c>)')
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)


def read_sheets(path: Path, wanted: str | None) -> list[Any]:
    """The sheet of that name, or else the visible ones; only those that hold something."""
    try:
        book = CalamineWorkbook.from_filelike(_with_bare_formulas_as_text(path))
        if wanted is not None and wanted not in book.sheet_names:
            raise FileError(path, unknown("sheet", wanted, book.sheet_names))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=_has_merges(path))
            for name in ([wanted] if wanted else visible)
        ]
    except FileError:
        raise
    except _DAMAGE as error:
        raise FileError(path, f"this is not a readable workbook ({error})") from None
    if not any(sheet.height for sheet in sheets):
        raise FileError(path, "there is no table: the cells are empty")
    return [sheet for sheet in sheets if sheet.height]


def sheet_rows(sheet: Any, count: int | None = None) -> list[list[str]]:
    rows = sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True)
    return [list(map(_cell_text, row)) for row in rows]


def body_rows(path: Path, sheet: Any, skip: int) -> list[list[str]]:
    """The rows below the header. A label in cells that are merged downwards holds for each of their rows."""
    rows = sheet_rows(sheet)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if _has_merges(path) else ():
        if skip <= top < min(bottom, len(rows)) and column < len(rows[top]):
            if is_numeral(rows[top][column]):
                cause = (
                    f"{rows[top][column]} spans several rows: is it for each, or for all? Unmerge its cells"
                )
                raise FileError(path, cause, top + 1)
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    return rows[skip:]


def _has_merges(path: Path) -> bool:
    """Whether Calamine can list the merged cells of this format."""
    return path.suffix.lower() != ".ods"


def _with_bare_formulas_as_text(path: Path) -> io.BytesIO:
    """The workbook. Calamine takes a formula that was never calculated for an empty cell, which would lift a limit."""
    original, mended = io.BytesIO(read_bytes(path)), io.BytesIO()
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return original
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(mended, "w") as target:
        if sum(part.file_size for part in source.infolist()) > MAX_FILE_BYTES:
            raise FileError(path, f"unpacked, it is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        for name in dict.fromkeys(source.namelist()):
            part = source.read(name)
            if b"</f>" in part:
                part = _UNCALCULATED.sub(rb'\1 t="str"><v>=\2</v>', part)
            target.writestr(name, part)
    mended.seek(0)
    return mended


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return beyond_doubt(repr(cell).removesuffix(".0"))
    return cell.value if isinstance(cell, CellError) else str(cell)
