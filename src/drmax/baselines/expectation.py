"""An objective that is the mean of random objectives."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.objectives.base import Objective
from drmax.objectives.function import Function
from drmax.objectives.matched import matched
from drmax.online.draws import generator


class Expectation(Function):
    """f(x) = E f_ξ(x), known through samples f_ξ = `draw(rng)`. SCG++ asks one sample about two points.

    Args:
        draw: Returns a random objective.
        dim: The number of coordinates.
        seed: The source of the samples; `drmax.maximize` uses its own.
        declared: What holds for f, as for `Function`.
    """

    def __init__(
        self, draw: Callable[[np.random.Generator], Objective], *, dim: int, seed: int = 0, **declared: Any
    ) -> None:
        if not callable(draw):
            raise InputError(f"draw must be a function of a random generator, not {draw!r}")
        super().__init__(lambda x: self.sample().evaluate(x), True, dim=dim, noisy=True, **declared)
        self._draw, self._facts, self._rng = draw, declared, generator(seed, "samples")

    def sample(self) -> Objective:
        """The next f_ξ."""
        drawn = self._draw(self._rng)
        if not isinstance(drawn, Objective) or drawn.dim != self.dim:
            raise InputError(f"draw must return an objective of {self.dim} coordinates, not {drawn!r:.80}")
        return matched(drawn, self.names)

    def prepared(self, domain: Domain, rng: np.random.Generator, seconds: float = np.inf) -> Self:
        return type(self)(self._draw, dim=self.dim, seed=int(rng.integers(2**63)), **self._facts)
