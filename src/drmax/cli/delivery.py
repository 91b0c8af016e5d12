"""Where an answer goes: the terminal in one format, and files in the formats that their names give."""

import io
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from drmax.cli.terminal import print_paragraphs
from drmax.errors import InputError
from drmax.files.output import require_free, write_file
from drmax.files.text import printable


@dataclass(frozen=True)
class Delivery:
    as_json: bool
    as_csv: bool
    files: list[Path]
    force: bool

    def check(self, inputs: Iterable[Path], suffixes: tuple[str, ...]) -> None:
        """Refuse, before the work, what could not be delivered after it."""
        if self.as_json and self.as_csv:
            raise InputError("choose one of --json and --csv; --output writes further formats")
        for path in self.files:
            if path.suffix.lower() not in suffixes:
                raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
        require_free(self.files, inputs, overwrite=self.force)

    def deliver(self, show: Callable[[], None], notes: Iterable[str], **formats: Callable[[], str]) -> None:
        """Write the files once all their texts are made, then print. CSV has no place for notes: they go to stderr."""
        texts = {path: formats[path.suffix.lower()[1:]]() for path in self.files}
        for path, text in texts.items():
            # Without the byte order mark, spreadsheets garble accents.
            write_file(
                path, "\ufeff" + text if path.suffix.lower() == ".csv" and not text.isascii() else text
            )
        if self.as_json:
            print(formats["json"](), end="")
        elif self.as_csv:
            if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
                sys.stdout.reconfigure(encoding="utf-8")  # data keeps its names, whatever the locale
            print(formats["csv"](), end="")
            sys.stderr.writelines(f"note: {printable(note)}\n" for note in notes)
        else:
            show()
            print_paragraphs(f"Wrote {path}." for path in texts)
