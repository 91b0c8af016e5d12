"""Every default and paper composition, and a small problem to play them on."""

from itertools import product
from typing import NamedTuple

import numpy as np

import drmax
from drmax import domains

FEEDBACKS = ("gradient", "semi-bandit", "exact-value", "value", "bandit")
CLASSES = ("monotone-origin", "monotone-general", "non-monotone")
WEIGHTS = np.array([3.0, 2.0, 1.0, 1.5])


class Composition(NamedTuple):
    method: str
    feedback: str
    kind: str
    regret: str = "static"
    queries: str = "set"

    def __str__(self):
        return "_".join(self)

    def domain(self, unit=1.0):
        upper = unit * np.array([2.5, 2, 3, 1])
        return domains.Budget(4, total=3 * unit, upper=upper, exact=self.kind == "monotone-general")

    def learner(self, domain=None, horizon=200, **options):
        return drmax.learner(
            domain or self.domain(),
            feedback=self.feedback,
            monotone=self.kind != "non-monotone",
            regret=self.regret,
            method=self.method,
            queries=self.queries,
            horizon=horizon if self.method == "paper" else None,
            **options,
        )


def _exists(method, feedback, kind, regret):
    in_blocks = feedback in ("semi-bandit", "bandit") and kind != "monotone-general"
    return not (method == "paper" and regret == "dynamic" and in_blocks)


COMPOSITIONS = [
    Composition(*row)
    for row in product(("auto", "paper"), FEEDBACKS, CLASSES, ("static", "adaptive", "dynamic"))
    if _exists(*row)
] + [
    Composition("auto", feedback, kind, queries="box")
    for feedback in ("gradient", "exact-value", "value")
    for kind in ("monotone-origin", "non-monotone")
]


def observe(learner, round, unit=1.0, worth=1.0):
    """The answers of f = worth·Σ w·ln(1 + x/unit), with weights that change with the round's id."""
    weights = worth * WEIGHTS * (1 + 0.2 * np.sin(round.id + np.arange(4)))
    amounts = round.queries / unit
    if learner.feedback in ("gradient", "semi-bandit"):
        return weights / (1 + amounts) / unit
    return np.log1p(amounts) @ weights


def play(learner, rounds, **scales):
    """The actions of so many rounds, each answered at once."""
    actions = []
    for _ in range(rounds):
        round = learner.ask()
        learner.tell(round.id, observe(learner, round, **scales))
        actions.append(round.action)
    return np.array(actions)


def finish(learner, rounds):
    """Answer the open rounds, and play on."""
    for round in learner.open_rounds:
        learner.tell(round.id, observe(learner, round))
    return play(learner, rounds)
