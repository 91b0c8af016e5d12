"""The entry point: it gathers the commands, and turns bad input into one message and exit status 2."""

import io
import sys
from typing import Annotated

import typer

from drmax.cli import guarantees, online
from drmax.cli.experiment import experiment
from drmax.cli.fit import fit
from drmax.cli.solve import evaluate, solve, sweep
from drmax.cli.start import demo, init
from drmax.cli.terminal import printable
from drmax.errors import InputError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown"
)
for command in (demo, init, solve, evaluate, sweep, fit):
    app.command()(command)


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


app.add_typer(online.app, name="online")
app.command()(guarantees.guarantees)
app.command()(experiment)


def main(arguments: list[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not crash a narrow terminal
    try:
        app(arguments, prog_name="drmax")
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
