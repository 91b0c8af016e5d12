"""`drmax experiment`: compare learners."""

import math
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from drmax.cli.terminal import print_json, print_paragraphs, print_table


def experiment(
    file: Annotated[Path, typer.Argument(help="The experiment file.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder for the results; by default results/ and the file's name.")
    ] = None,
    data: Annotated[Path | None, typer.Option(help="The folder of the problems' data.")] = None,
    jobs: Annotated[int | None, typer.Option(help="Local processes; by default one a core.")] = None,
    cluster: Annotated[str | None, typer.Option(help="A Dask scheduler's address, to run there.")] = None,
    figures: Annotated[bool, typer.Option(help="Draw figures, which needs matplotlib.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Compare learners over problems, horizons and seeds, in tables and figures. A stopped sweep resumes.

    The exit status is 1 if a run failed.
    """
    from rich.console import Console
    from rich.progress import Progress

    from drmax.errors import import_extra
    from drmax.experiments.results import grouped
    from drmax.experiments.sweep import run_experiment

    if figures:
        import_extra("matplotlib", "plot")
    out = out or Path("results", file.stem)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        line = bar.add_task("Running", total=None)
        results = run_experiment(
            file,
            out,
            data=data,
            jobs=jobs,
            cluster=cluster,
            progress=lambda done, total: bar.update(line, completed=done, total=total),
        )
    drawn = results.plot(out) if figures else []
    summary = results.summary()
    if as_json:
        failures = [run.row() for run in results.failures]
        print_json(
            {
                "summary": summary,
                "failures": failures,
                "reused": results.reused,
                "figures": [*map(str, drawn)],
            }
        )
    else:
        header = ["problem", "learner", "feedback", "horizon", "seeds", "regret", "±", "slope", "theory"]
        print_table(header, ([_text(cell) for cell in row.values()] for row in summary), left=(0, 1, 2))
        runs = f"{len(results.outcomes):,} runs, of which {results.reused:,} were on record"
        print_paragraphs([f"{runs}. The tables and {len(drawn)} figures are in {out}."])
        faults = grouped(results.failures, lambda run: f"{run.learner} on {run.problem}")
        lines = [f"{len(failed)} × {where}: {failed[0].error}" for where, failed in faults.items()]
        print_paragraphs(lines, "Failed (see failures.txt)")
    if results.failures:
        raise typer.Exit(1)


def _text(cell: Any) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.3g}"
    return str(cell)
