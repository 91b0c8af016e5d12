"""The command that fits response curves to a history."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from drmax.cli.delivery import Delivery
from drmax.cli.options import Csv, Decimal, Force, Json
from drmax.cli.terminal import announcing_compilation, json_text, print_columns, print_paragraphs


def fit(
    history: Annotated[Path, Argument(help="A table with a row for each day, week or month.")],
    outcome: Annotated[str, Option(help="The column to explain, such as revenue.")],
    spend: Annotated[
        list[str], Option(help="A column of spend, or a pattern such as `'*_S'`; may be repeated.")
    ],
    control: Annotated[
        list[str] | None, Option(help="A column that also moves the outcome, such as price; may be repeated.")
    ] = None,
    curve: Annotated[Literal["hill", "log", "exponential"], Option(help="The curves' form.")] = "hill",
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the curves as a .csv table that solve reads.")
    ] = None,
    as_json: Json = False,
    as_csv: Csv = False,
    force: Force = False,
    decimal: Decimal = None,
) -> None:
    """Fit a response curve for each channel to a history of spend and outcome."""
    from drmax.files.history import FittedHistory

    delivery = Delivery(as_json, as_csv, [output] if output else [], force)
    delivery.check([history], (".csv",))
    with announcing_compilation():
        fitted = FittedHistory(history, outcome, spend, control or [], curve, decimal)

    def show() -> None:
        print_columns(fitted.columns())
        print_paragraphs(fitted.quality())
        print_paragraphs(fitted.cautions(), title="Bear in mind")
        if output:
            print_paragraphs(
                fitted.problem_lines(output),
                title=f"A problem file for today's budget, to save beside {output.name}",
            )

    delivery.deliver(show, fitted.cautions(), json=lambda: json_text(fitted.to_dict()), csv=fitted.csv)
