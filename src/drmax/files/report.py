"""One self-contained HTML page about a solved problem."""

import math
from collections.abc import Sequence

import jinja2
import numpy as np

from drmax.api.result import Result
from drmax.files.charts import budget_chart
from drmax.files.problem import ProblemFile
from drmax.files.text import printable
from drmax.files.wording import Account, budget_columns, figure, percent

MOST_ROWS = 200


def report_html(problem: ProblemFile, result: Result, curve: Sequence[Result] = ()) -> str:
    """The plan beside today's, its certificate, what binds, and the results in `curve` at other budgets."""
    account = Account(problem, result, MOST_ROWS)
    amounts = [result.x] if result.current is None else [result.x, result.current]
    lengths = np.abs(np.column_stack(amounts)[account.shown])
    is_varied = len(np.unique(lengths[lengths > 0])) > 1
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("drmax.files", "."),
        autoescape=True,
        finalize=lambda shown: printable(shown) if type(shown) is str else shown,  # not the template's markup
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        title=problem.title,
        inputs=dict.fromkeys(path.name for path in problem.inputs),
        account=account,
        headlines=_headlines(result),
        bars=(100 * lengths / lengths.max()).round(1).tolist() if is_varied else None,
        chart=budget_chart(curve, result),
        budgets=budget_columns(problem, sorted([*curve, result], key=lambda point: point.budget or 0.0))
        if curve
        else None,
    )


def _headlines(result: Result) -> list[tuple[str, str]]:
    headlines = [("value of the plan", figure(result.value))]
    if result.current_value is not None and result.current_value > 0:
        headlines.append(("against today's plan", f"{result.value / result.current_value - 1:+.1%}"))
    if math.isfinite(result.upper_bound):
        headlines.append(("no plan exceeds", figure(result.upper_bound)))
    if result.certified_ratio is not None:
        headlines.append(("certified share", percent(result.certified_ratio)))
    return headlines
