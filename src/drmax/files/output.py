"""Files that results are written to."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from os import getpid
from pathlib import Path

from drmax.files.text import FileError

_FORMULA = re.compile(r"'*\s*[=+\-@]")


def write_file(path: Path, text: str) -> None:
    """Write the whole text or nothing."""
    draft = path.with_name(f".{path.name}.{getpid()}.part")
    try:
        draft.write_text(text, encoding="utf-8", newline="")
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise FileError(path, f"cannot be written ({error.strerror})") from None


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """CSV in which text that a spreadsheet would run as a formula has an apostrophe before it."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in [header, *rows])
    return buffer.getvalue()


def _cell(content: object) -> object:
    if isinstance(content, str) and _FORMULA.match(content):
        return "'" + content
    return None if isinstance(content, float) and not math.isfinite(content) else content


def unescaped(cell: str) -> str:
    """A name as it was before `csv_text` wrote it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def require_free(targets: Iterable[Path], inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Refuse, before any work, to write where there is no folder, over an input, or over work unasked."""
    sources = [path for path in inputs if path.exists()]
    for target in targets:
        if not target.parent.is_dir() or target.is_dir():
            raise FileError(target, "this is a folder" if target.is_dir() else "its folder does not exist")
        if target.exists() and any(map(target.samefile, sources)):
            raise FileError(target, "this is an input of the problem; write to another file")
        if target.exists() and not overwrite:
            raise FileError(target, "this file exists; choose another name, or pass --force to replace it")
