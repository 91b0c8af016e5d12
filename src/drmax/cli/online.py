"""`drmax online`: a learner that lives in a file, with one process for each step."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from drmax.cli.options import Json
from drmax.cli.terminal import announcing_compilation, print_json, print_paragraphs, print_table
from drmax.errors import InputError
from drmax.files.text import read_text

if TYPE_CHECKING:
    from drmax.api.front import OnlineLearner, Round

app = typer.Typer(no_args_is_help=True, help="Decide again every day, and learn from what each plan earned.")

State = Annotated[Path, Option(help="The file that holds the learner.")]
Id = Annotated[int, Option("--id", help="The round, as `ask` gave it.")]

_DECLARED = "What you know of the rewards (replaces what the file's objective shows)"


@app.command()
def start(
    problem: Annotated[Path, Argument(help="A problem file. It needs only names and constraints.")],
    state: State,
    feedback: Annotated[str, Option(help="bandit, semi-bandit, value, exact-value or gradient.")] = "bandit",
    regret: Annotated[str, Option(help="static, or adaptive or dynamic if the rewards drift.")] = "static",
    history: Annotated[Path | None, Option(help="Past rounds: a column for each name, and `value`.")] = None,
    method: Annotated[str, Option(help="auto, paper or a baseline.")] = "auto",
    horizon: Annotated[int | None, Option(help="The number of rounds; auto needs none.")] = None,
    queries: Annotated[str, Option(help="Whether queries stay in the `set`, or only in its `box`.")] = "set",
    seed: int = 0,
    monotone: Annotated[bool | None, Option(help="More never earns less.", rich_help_panel=_DECLARED)] = None,
    dr: Annotated[
        bool | None, Option(help="DR-submodular, or only up-concave.", rich_help_panel=_DECLARED)
    ] = None,
    gamma: Annotated[
        float | None, Option(help="γ of weakly diminishing returns.", rich_help_panel=_DECLARED)
    ] = None,
    curvature: Annotated[float | None, Option(help="From 0 to 1.", rich_help_panel=_DECLARED)] = None,
    as_json: Json = False,
) -> None:
    """Create a learner in a new file. An existing file is never overwritten."""
    from drmax.api.planner import learner as plan_learner
    from drmax.api.saved import save
    from drmax.files.plans import read_rounds
    from drmax.files.problem import load_problem

    with announcing_compilation():
        stated = load_problem(problem, needs_objective=False)
        if stated.integer:
            raise InputError(f"{problem}: online plans are fractional, so remove `integer = true`")
        domain = stated.domain
        declared = {"monotone": monotone, "dr": dr, "gamma": gamma, "curvature": curvature}
        known: dict[str, Any] = {name: fact for name, fact in declared.items() if fact is not None}
        if stated.objective is not None and not known:
            stated.objective.require_defined(domain.lower, domain.upper)
            known["properties"] = stated.objective.properties(domain.lower, domain.upper)
        if history and _flag(feedback) != "--value":
            raise InputError(f"--history holds values, but {feedback} feedback learns from gradients")
        rounds, notes = read_rounds(history, domain, decimal=stated.decimal) if history else (None, ())
        learner = plan_learner(
            domain,
            feedback,
            regret=regret,
            method=method,
            horizon=horizon,
            queries=queries,
            seed=seed,
            current=stated.current,
            history=rounds,
            **known,
        )
        save(learner, state, overwrite=False)
        _print_status(learner, as_json, stated.notes + notes)


@app.command()
def ask(state: State, as_json: Json = False) -> None:
    """Open a round, and print the plan to play and the points to observe."""
    with _editing(state) as learner:
        round = learner.ask()
    if as_json:
        print_json(_described(round))
        return
    columns = {"action": round.action}
    if learner.feedback not in ("bandit", "semi-bandit"):
        columns |= {f"query {number}": query for number, query in enumerate(round.queries, 1)}
    _print_plans(learner, columns)
    answer = f" {_flag(learner.feedback)} ..."
    command = (
        f"drmax online tell --state {shlex.quote(str(state))} --id {round.id}{answer * len(round.queries)}"
    )
    print_paragraphs([f"Round {round.id} is open. Close it with: {command}"])


@app.command()
def tell(
    state: State,
    id: Id,
    value: Annotated[
        list[float] | None, Option(help="The value that was observed; once for each query.")
    ] = None,
    gradient: Annotated[
        list[str] | None,
        Option(
            help='The gradient, as `3,1.5` in order or as `{"tv": 3, "radio": 1.5}`; once for each query.'
        ),
    ] = None,
    file: Annotated[Path | None, Option(help="A JSON file with the list of observations instead.")] = None,
) -> None:
    """Close a round with what was observed. Repeating it changes nothing."""
    if sum(source is not None for source in (value, gradient, file)) > 1:
        raise InputError("give only one of --value, --gradient and --file")
    with _editing(state) as learner:
        needed = _flag(learner.feedback)
        if gradient if needed == "--value" else value:
            raise InputError(f"{state}: this learner has {learner.feedback} feedback, so it takes {needed}")
        observations = (
            _parse_json(read_text(file), file)
            if file
            else value or [_parse_gradient(text) for text in gradient or []]
        )
        learner.tell(id, observations)
    print(f"Round {id} is closed.")


@app.command()
def drop(state: State, id: Id) -> None:
    """Close a round whose observations will never come."""
    with _editing(state) as learner:
        learner.drop(id)
    print(f"Round {id} is dropped.")


@app.command()
def status(state: State, as_json: Json = False) -> None:
    """Print the best plan so far, the open rounds and the guarantee. It changes nothing."""
    from drmax.api.saved import load

    with announcing_compilation():
        _print_status(load(state), as_json)


@contextmanager
def _editing(state: Path) -> Iterator["OnlineLearner"]:
    from drmax.api.saved import editing

    with announcing_compilation(), editing(state) as learner:
        yield learner


def _flag(feedback: str) -> str:
    """The option that gives this feedback's observations."""
    from drmax.online.base import GRADIENTS

    return "--gradient" if feedback in GRADIENTS else "--value"


def _parse_gradient(text: str) -> Any:
    return _parse_json(text, "--gradient") if text.lstrip().startswith(("[", "{")) else text.split(",")


def _parse_json(text: str, source: object) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not JSON: {error}") from None


def _described(round: "Round") -> dict[str, Any]:
    plan = round.plan
    queries = [dict(zip(plan, query, strict=True)) for query in round.queries.tolist()]
    return {"id": round.id, "action": plan, "queries": queries}


def _print_plans(learner: "OnlineLearner", columns: dict[str, Any]) -> None:
    rows = zip(_names(learner), *columns.values(), strict=True)
    print_table(
        ["name", *columns], ([name, *(f"{amount:,.8g}" for amount in amounts)] for name, *amounts in rows)
    )


def _names(learner: "OnlineLearner") -> tuple[str, ...]:
    return learner.domain.names or tuple(map(str, range(learner.domain.dim)))


def _print_status(learner: "OnlineLearner", as_json: bool, notes: tuple[str, ...] = ()) -> None:
    waiting, promise, best = learner.open_rounds, learner.guarantee, learner.recommend()
    if as_json:
        print_json(
            {
                "feedback": learner.feedback,
                "composition": repr(learner.composition),
                "guarantee": promise and asdict(promise),
                "rounds": learner.rounds,
                "open": [_described(round) for round in waiting],
                "recommended": dict(zip(_names(learner), best.tolist(), strict=True)),
                "notes": notes,
            }
        )
        return
    _print_plans(
        learner, {"recommended": best, **{f"round {round.id}": round.action for round in waiting[-3:]}}
    )
    print_paragraphs(
        [
            f"Rounds asked: {learner.rounds:,}. Open: {', '.join(str(round.id) for round in waiting) or 'none'}.",
            f"Learner: {learner.composition!r}, with {learner.feedback} feedback.",
            f"Guarantee: {promise or 'none, since its assumptions are not known to hold.'}",
            *notes,
        ]
    )
