"""What every command needs to speak to a terminal."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a name cannot steer the terminal."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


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
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(
            Text(printable(title)), justify="left" if index in left else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def print_columns(columns: Mapping[str, Sequence[str]]) -> None:
    """Print a table of figures, given by column, after an empty line."""
    print()
    left = [index for index, title in enumerate(columns) if title in ("name", "held at")]
    print_table(list(columns), zip(*columns.values(), strict=True), left=left)


def print_heading(title: str) -> None:
    from rich.console import Console

    Console(soft_wrap=True).print(
        "\n" + printable(title), style="bold", markup=False, emoji=False, highlight=False
    )


def print_paragraphs(paragraphs: Iterable[str], title: str = "") -> None:
    """Print plain text after an empty line, wrapped if it goes to a terminal."""
    from rich.console import Console
    from rich.text import Text

    texts = [Text(printable(paragraph)) for paragraph in paragraphs]
    if texts:
        console = Console(soft_wrap=not sys.stdout.isatty())
        if title:
            print_heading(title)
        else:
            print()
        for text in texts:
            console.print(text)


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
