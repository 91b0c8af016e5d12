"""Gradient ascent from pairs of values far apart, which assumes nothing of how the coordinates interact."""

import math
from typing import Any

import numpy as np

from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.domains.region import Region
from drmax.online.base import Learner, Proposal
from drmax.online.draws import Directions
from drmax.online.projected import ProjectedAscent

_SPREAD = 0.4  # of the diameter, in the first round
_NARROWING = 0.1
_PACE = 0.5


class PerturbedAscent(Learner):
    """Simultaneous perturbation: query the projections of x ± c·v, and step along v by their difference.

    c = 0.4·D·t^−0.1 is far more than a ball in the set allows, so the difference stands out from the noise.
    Projecting the probes biases the estimate, so there is no guarantee. Source: Spall 1992.
    """

    feedback = "value"
    query_count = 2
    state_fields = ("ascent", "directions", "rounds")

    def __init__(self, region: Domain | Region, *, seed: int = 0) -> None:
        self.ascent = ProjectedAscent(region, pace=_PACE)
        self.region = self.ascent.region
        self.directions = Directions(self.region, seed, "perturbed")
        self.rounds = 0

    def ask(self) -> Proposal:
        self.rounds += 1
        x, direction = self.ascent.x, self.directions.draw(1)
        shift = _SPREAD * self.region.diameter * math.pow(self.rounds, -_NARROWING) * direction[0]
        return x, np.array([self.region.project(x + shift), self.region.project(x - shift)]), direction

    def tell(self, ticket: Any, answers: Floats) -> None:
        self.ascent.tell(None, (answers[0] - answers[1]) * ticket)

    def recommend(self) -> Floats:
        return self.ascent.x

    def start_at(self, z: Floats) -> None:
        self.ascent.start_at(z)
