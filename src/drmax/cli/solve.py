"""The commands that solve a problem file: solve, evaluate and sweep."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from drmax.cli.delivery import Delivery
from drmax.cli.options import Budget, Csv, Force, Json, Outputs, Problem, Seed, TimeLimit
from drmax.cli.terminal import (
    announcing_compilation,
    json_text,
    print_columns,
    print_heading,
    print_json,
    print_paragraphs,
)
from drmax.errors import InputError

if TYPE_CHECKING:
    from drmax.api.result import Result
    from drmax.files.problem import ProblemFile

MOST_ROWS = 50


def solve(
    problem: Problem,
    as_json: Json = False,
    as_csv: Csv = False,
    output: Outputs = None,
    force: Force = False,
    budget: Budget = None,
    target: Annotated[float | None, Option(help="Find the cheapest budget that reaches this value.")] = None,
    time_limit: TimeLimit = None,
    seed: Seed = None,
) -> None:
    """Find the best plan, and prove how much better any plan could be."""
    from drmax.files.plans import plan_csv
    from drmax.files.wording import cautions

    stated = _load(problem, budget, time_limit=time_limit, seed=seed)
    delivery = Delivery(as_json, as_csv, output or [], force)
    delivery.check(stated.inputs, (".csv", ".json", ".html"))
    with announcing_compilation():
        result = stated.solve() if target is None else stated.cheapest(target)
        delivery.deliver(
            lambda: show_plan(stated, result),
            cautions(stated, result),
            json=lambda: json_text(_plain(stated, result)),
            csv=lambda: plan_csv(result),
            html=lambda: _report(stated, result),
        )


def evaluate(
    problem: Problem,
    plan: Annotated[Path, Argument(help="A table with the columns name and amount.")],
    as_json: Json = False,
    budget: Budget = None,
    time_limit: TimeLimit = None,
    seed: Seed = None,
) -> None:
    """Score a plan of your own against the best plan and its bound."""
    from drmax.files.plans import read_plan
    from drmax.files.wording import Account, judgement

    stated = _load(problem, budget, time_limit=time_limit, seed=seed)
    amounts, notes = read_plan(plan, stated.names, decimal=stated.decimal)
    stated = replace(stated, notes=stated.notes + notes)
    with announcing_compilation():
        scored = stated.evaluate(amounts)
        if as_json:
            score = {
                key: getattr(scored, key) for key in ("value", "upper_bound", "certified_ratio", "violations")
            }
            print_json(score | {"feasible": not scored.violations, "best": _plain(stated, scored.best)})
            return
        account = Account(stated, scored.best, MOST_ROWS)
        columns = account.columns()
        print_columns({"name": columns["name"], "yours": columns["today"], "best": columns["plan"]})
        print_paragraphs(account.left_out())
        print_paragraphs(judgement(scored))
        print_paragraphs(account.cautions(), title="Bear in mind")


def sweep(
    problem: Problem,
    budgets: Annotated[
        list[float] | None, Argument(help="By default, from a quarter of the file's budget to twice it.")
    ] = None,
    as_json: Json = False,
    as_csv: Csv = False,
    output: Outputs = None,
    force: Force = False,
    target: Annotated[float | None, Option(help="Show the cheapest budget that reaches this value.")] = None,
    time_limit: TimeLimit = None,
    seed: Seed = None,
) -> None:
    """Show the best value, and its bound, at each budget."""
    from drmax.files.plans import sweep_csv
    from drmax.files.wording import budget_columns

    if target is not None:
        if budgets:
            raise InputError("give budgets or --target, not both")
        return solve(problem, as_json, as_csv, output, force, None, target, time_limit, seed)
    stated = _load(problem, max(budgets) if budgets else None, time_limit=time_limit, seed=seed)
    delivery = Delivery(as_json, as_csv, output or [], force)
    delivery.check(stated.inputs, (".csv", ".json"))
    with announcing_compilation():
        results = stated.sweep(budgets) if budgets else stated.sweep_around()

    def show() -> None:
        print_columns(budget_columns(stated, results))
        print_paragraphs(stated.notes, title="Bear in mind")

    return delivery.deliver(
        show,
        stated.notes,
        json=lambda: json_text({"results": [_plain(stated, result) for result in results]}),
        csv=lambda: sweep_csv(results),
    )


def show_plan(stated: "ProblemFile", result: "Result") -> None:
    from drmax.files.wording import Account

    account = Account(stated, result, MOST_ROWS)
    print_heading(stated.title)
    print_columns(account.columns())
    print_paragraphs(account.left_out())
    print_paragraphs(account.worth() + account.certificate())
    print_paragraphs(account.limits())
    print_paragraphs(account.cautions(), title="Bear in mind")


def _load(path: Path, budget: float | None, **options: Any) -> "ProblemFile":
    from drmax.files.problem import load_problem

    with announcing_compilation():
        stated = load_problem(path, budget=budget)
    given = {key: value for key, value in options.items() if value is not None}
    return replace(stated, options=stated.options | given)


def _plain(stated: "ProblemFile", result: "Result") -> dict[str, Any]:
    from drmax.files.wording import cautions

    return result.to_dict() | {"notes": cautions(stated, result)}


def _report(stated: "ProblemFile", result: "Result") -> str:
    from drmax.files.report import report_html

    has_curve = result.budget is not None and result.status != "interrupted"
    return report_html(stated, result, stated.sweep_around(beside=result) if has_curve else [])
