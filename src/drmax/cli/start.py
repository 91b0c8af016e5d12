"""The commands to start with: demo and init."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

import drmax
from drmax.cli.solve import show_plan
from drmax.cli.terminal import announcing_compilation, print_columns, print_paragraphs
from drmax.errors import InputError, unknown
from drmax.files.output import write_file

if TYPE_CHECKING:
    from drmax.files.problem import ProblemFile

EXAMPLES = Path(__file__).parents[1] / "files" / "examples"
KINDS = sorted(example.parent.name for example in EXAMPLES.glob("*/problem.toml"))

_NOISE = 0.01
_PERIODS = (10, 30, 100, 300, 1000)


def init(
    kind: Annotated[str, Argument(help=f"One of {', '.join(KINDS)}.")],
    folder: Annotated[Path, Argument(help="Where to write it.")] = Path(),
) -> None:
    """Write a small working problem file, with its tables, to edit."""
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    copies = {folder / source.name: source for source in sorted((EXAMPLES / kind).iterdir())}
    for target in filter(Path.exists, copies):
        raise InputError(f"{target} exists; name another folder, as in: drmax init {kind} new-folder")
    folder.mkdir(parents=True, exist_ok=True)
    for target, source in copies.items():
        write_file(target, source.read_text(encoding="utf-8"))
    problem = shlex.quote(str(folder / "problem.toml"))
    then = (
        f"online start {problem} --state run.json --feedback bandit"
        if kind == "online"
        else f"solve {problem}"
    )
    print_paragraphs([f"Wrote {', '.join(map(str, copies))}.", f"Next: drmax {then}"])


def demo() -> None:
    """Solve a budget problem with its certificate, then learn it from daily results alone."""
    from drmax.files.problem import load_problem

    with announcing_compilation():
        stated = load_problem(EXAMPLES / "response-curves" / "problem.toml")
        result = stated.solve()
        show_plan(stated, result)
        story = (
            f"Now the curves are hidden: a learner sees only what each day earned, give or take {_NOISE:.0%}."
        )
        print_paragraphs([story], title="Learning the same plan online")
        shares = [reward / result.value for reward in _learn(stated)]
    periods = list(zip((0, *_PERIODS), _PERIODS, strict=False))
    print_columns(
        {
            "days": [f"{start + 1:,} to {end:,}" for start, end in periods],
            "share of the optimum earned": [
                f"{sum(shares[start:end]) / (end - start):.1%}" for start, end in periods
            ],
        }
    )
    print_paragraphs(["To start on your own: drmax init response-curves"])


def _learn(stated: "ProblemFile") -> list[float]:
    """What each day's plan is truly worth, while the learner sees that worth through noise."""
    import numpy as np

    learner = drmax.learner(stated.domain, feedback="bandit", monotone=True)
    rewards = []
    for noise in np.random.default_rng(0).normal(1, _NOISE, _PERIODS[-1]):
        day = learner.ask()
        rewards.append(stated.known_objective.value(day.action))
        learner.tell(day.id, rewards[-1] * noise)
    return rewards
