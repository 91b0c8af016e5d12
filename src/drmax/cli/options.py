"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Problem = Annotated[Path, Argument(help="The problem file; `drmax init KIND` writes an example.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Force = Annotated[bool, Option("--force", help="Replace output files that exist.")]
Budget = Annotated[float | None, Option(help="Use this budget instead of the file's.")]
TimeLimit = Annotated[float | None, Option(help="Seconds for each solve; they are used to improve it.")]
Seed = Annotated[int | None, Option(help="Fixes the random choices.")]
Decimal = Annotated[
    Literal[".", ","] | None, Option(help="The table's decimal mark, where its numbers leave that in doubt.")
]
Outputs = Annotated[
    list[Path] | None,
    Option("--output", "-o", help="Also write a .csv, .json or .html file; may be repeated."),
]
