"""What every command needs to speak to a terminal."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from drmax.files.text import printable

if TYPE_CHECKING:
    from rich.console import Console

_WORDS = ("name", "held at", "beyond the history")  # the columns that hold no numbers


def print_json(content: Any) -> None:
    print(json_text(content), end="")


def json_text(content: Any) -> str:
    """Strict JSON, in which a number that is not finite is null."""
    return json.dumps(_finite(content), indent=2, allow_nan=False) + "\n"


def _finite(content: Any) -> Any:
    if isinstance(content, Mapping):
        return {key: _finite(entry) for key, entry in content.items()}
    if isinstance(content, list | tuple):
        return list(map(_finite, content))
    return None if isinstance(content, float) and not math.isfinite(content) else content


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: Sequence[int] = (0,)) -> None:
    """Print a table of plain text. The columns in `left` hold words; the others hold numbers."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    lines = [list(map(printable, row)) for row in [header, *rows]]
    for index, title in enumerate(lines[0]):
        is_words = index in left
        table.add_column(
            title, justify="left" if is_words else "right", overflow="fold", no_wrap=not is_words
        )
    for line in lines[1:]:
        table.add_row(*line)
    # Only words are folded to fit: half a number would read as another number.
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    console = _console()
    console.width = max(
        console.width, sum(3 + (min(size, 10) if k in left else size) for k, size in enumerate(widths))
    )
    console.print(table)


def print_columns(columns: Mapping[str, Sequence[str]]) -> None:
    """Print a table of figures, given by column, after an empty line."""
    print()
    left = [index for index, title in enumerate(columns) if title in _WORDS]
    print_table(list(columns), zip(*columns.values(), strict=True), left=left)


def print_heading(title: str) -> None:
    _console().print("\n" + printable(title), style="bold")


def print_paragraphs(paragraphs: Iterable[str], title: str = "") -> None:
    """Print plain text after an empty line, wrapped if it goes to a terminal."""
    if text := "\n".join(map(printable, paragraphs)):
        if title:
            print_heading(title)
        console = _console()
        console.print(text if title else "\n" + text, soft_wrap=not console.is_terminal)


def _console() -> "Console":
    """One that takes all text literally, and folds no table that goes to a file."""
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000
    return console


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say once, on stderr, that kernels are being compiled: the wait happens on first use only."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            _announce()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


@cache
def _announce() -> None:
    print("Compiling for this machine; later runs start faster.", file=sys.stderr, flush=True)
