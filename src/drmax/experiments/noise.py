"""Unbiased noise on a round's answers: (q,) values or (q, d) gradients, in the user's units."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from drmax.arrays import Floats, as_number

Noise: TypeAlias = Callable[[Floats, np.random.Generator], Floats]


class Gaussian:
    """Adds a normal error with standard deviation `sd` to each entry."""

    def __init__(self, sd: float) -> None:
        self.sd = as_number(sd, "the noise", least=0)

    def __call__(self, answers: Floats, rng: np.random.Generator) -> Floats:
        return answers + rng.normal(0.0, self.sd, answers.shape)


class Relative(Gaussian):
    """Multiplies each entry by a normal factor with mean 1 and standard deviation `sd`."""

    def __call__(self, answers: Floats, rng: np.random.Generator) -> Floats:
        return answers * rng.normal(1.0, self.sd, answers.shape)


class Uniform:
    """Adds an error that is uniform within ±`reach` to each entry."""

    def __init__(self, reach: float) -> None:
        self.reach = as_number(reach, "the noise", least=0)

    def __call__(self, answers: Floats, rng: np.random.Generator) -> Floats:
        return answers + rng.uniform(-self.reach, self.reach, answers.shape)


class Spherical:
    """Moves each answer by `length` in a uniform direction; for a value, that is up or down."""

    def __init__(self, length: float) -> None:
        self.length = as_number(length, "the noise", least=0)

    def __call__(self, answers: Floats, rng: np.random.Generator) -> Floats:
        errors = rng.standard_normal(answers.shape)
        norms = abs(errors) if errors.ndim == 1 else np.sqrt(np.vecdot(errors, errors))[:, None]
        return answers + errors * (self.length / norms)


def as_noise(noise: Any) -> Noise | None:
    """A noise model, also from a standard deviation."""
    return noise if noise is None or callable(noise) else Gaussian(noise)
