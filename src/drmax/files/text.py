"""Files as bytes and as text, within a limit on their size."""

import bz2
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from drmax.errors import InfeasibleError, InputError, unknown

MAX_FILE_BYTES = 512 * 2**20

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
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
        beside = sorted(other.name for other in path.parent.glob("*.*"))
        raise FileError(path, unknown("file", path.name, beside) if beside else "no such file") from None
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise FileError(path, f"cannot be read ({getattr(error, 'strerror', None) or error})") from None
    raise FileError(path, f"the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")


def read_text(path: Path) -> str:
    """The file's text, with every kind of line end as a newline."""
    content = read_bytes(path)
    try:
        found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
        text = content.decode(found["encoding"] or "utf-8")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise FileError(path, "this is not text in a known encoding; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
