"""`drmax guarantees`: the paper's results, as its compositions compute them."""

from typing import Annotated

from typer import Option

from drmax.cli.terminal import announcing_compilation, print_json, print_paragraphs, print_table

_HEADER = ("class", "feedback", "regret", "ratio", "exponent", "composition")


def guarantees(as_json: Annotated[bool, Option("--json", help="Print a JSON list of rows.")] = False) -> None:
    """Print the ratio and the rate of each of the paper's compositions."""
    from drmax.online.paper import guarantee_table

    with announcing_compilation():
        rows = [list(map(str, row)) for row in guarantee_table()]
    if as_json:
        print_json([dict(zip(_HEADER, row, strict=True)) for row in rows])
        return
    print_table(_HEADER, rows, left=range(len(_HEADER)))
    print_paragraphs(
        [
            "Online, the α-regret over T rounds is O(T^exponent); dynamic regret has a further factor √(1+P).",
            "Offline, O(1/ε^exponent) queries bring the value within ε of α times the optimum.",
            "c is the curvature, and h the least sup-norm of a point of the set.",
        ]
    )
