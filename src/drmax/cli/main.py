"""The entry point: it gathers the commands, and turns bad input into one message and exit status 2."""

import io
import sys
from typing import Annotated, NoReturn

import typer

from drmax.cli import online
from drmax.cli.experiment import experiment
from drmax.cli.fit import fit
from drmax.cli.guarantees import guarantees
from drmax.cli.solve import evaluate, solve, sweep
from drmax.cli.start import demo, init
from drmax.errors import InputError
from drmax.files.text import printable

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown"
)
for command in (demo, init, solve, evaluate, sweep, fit, guarantees, experiment):
    app.command()(command)
app.add_typer(online.app, name="online")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"drmax {version('drmax')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Find the best plan under diminishing returns, with proof of how much better any plan could be."""


def main(arguments: list[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # No name may crash a terminal that lacks its letters, and a full disk must show before the exit.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app(arguments, prog_name="drmax")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        if error.filename is None:
            sys.stdout = io.StringIO()  # or Python tries again to write what is left
        _fail(f"{error.filename or 'the output'}: {error.strerror or error}")


def _fail(message: str) -> NoReturn:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
