"""What the user says about an online problem. A recipe turns a region and a setting into a learner."""

from dataclasses import dataclass
from typing import Literal

from drmax.online.base import Feedback
from drmax.theory.guarantee import Regret
from drmax.theory.properties import Properties


@dataclass(frozen=True)
class Setting:
    """Plain data, already checked, in the units of the unit cube.

    Attributes:
        feedback: What may be queried, and what comes back.
        properties: What is true of every reward function.
        regret: What the reward is compared with.
        horizon: The number of rounds, if known. Play may go on past it.
        queries: Whether queries must stay in the set, or only in its box.
        seed: The source of all randomness.
        gradient_bound: A bound on the norm of every gradient answer; estimated when absent.
        value_bound: A bound on the size of every value answer; estimated when absent.
        mu: The rewards are μ-strongly up-concave.
        theta: The Frank-Wolfe baselines' trade of queries for regret.
    """

    feedback: Feedback
    properties: Properties
    regret: Regret = "static"
    horizon: int | None = None
    queries: Literal["set", "box"] = "set"
    seed: int = 0
    gradient_bound: float | None = None
    value_bound: float | None = None
    mu: float = 0.0
    theta: float | None = None
