"""Files as bytes and as text, within a limit on their size."""

import bz2
import difflib
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drmax.errors import InfeasibleError, InputError

MAX_FILE_BYTES = 512 * 2**20

# In a few names, other code pages cannot be told from this one.
_CODE_PAGE = "cp1252"
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNPACKERS = {".gz": gzip.open, ".bz2": bz2.open}


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put a file's name before any complaint that does not know of files."""
    try:
        yield
    except FileError:
        raise
    except InfeasibleError as error:
        raise InfeasibleError(f"{where}: {error}") from None
    except InputError as error:
        raise FileError(where, error) from None


class FileError(InputError):
    """Bad input whose message begins with its place."""

    def __init__(self, where: object, cause: object, row: int | None = None) -> None:
        super().__init__(f"{where}: {cause}" if row is None else f"{where}, row {row}: {cause}")

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if its name ends in .gz or .bz2."""
    try:
        if path.stat().st_size <= MAX_FILE_BYTES:
            with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as file:  # type: ignore[operator]
                content: bytes = file.read(MAX_FILE_BYTES + 1)
            if len(content) <= MAX_FILE_BYTES:
                return content
    except FileNotFoundError:
        nearest = difflib.get_close_matches(
            path.name, [file.name for file in path.parent.glob("*.*")], 1, 0.8
        )
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise FileError(path, f"there is no such file{hint}") from None
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise FileError(path, f"cannot be read ({getattr(error, 'strerror', None) or error})") from None
    raise FileError(path, f"the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")


def read_text(path: Path) -> str:
    return read_text_with_notes(path)[0]


def read_text_with_notes(path: Path) -> tuple[str, tuple[str, ...]]:
    """The file's text with every kind of line end as a newline, and a note if its encoding is a guess."""
    import chardet

    content = read_bytes(path)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=(*_UNICODE, _CODE_PAGE))
    encoding = found["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise FileError(path, "this is not text in a known encoding; save it as UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if encoding.lower() in _UNICODE:
        return text, ()
    return text, (
        f"{path.name}: it is read as Western European text; if letters look wrong, save it as UTF-8.",
    )


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a name cannot steer what is shown around it."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)
