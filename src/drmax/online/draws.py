"""Random numbers for learners, drawn in batches: one NumPy call costs as much as a whole round."""

import numpy as np

from drmax.arrays import as_count

_BATCH = 128


def generator(seed: int, name: str) -> np.random.Generator:
    """A generator that is independent of those of other names, so that all parts may share one seed."""
    return np.random.default_rng([as_count(seed, "seed", least=0), *name.encode()])


class Uniforms:
    """Uniform numbers on [0, 1). List it in `state_fields`."""

    state_fields = ("rng", "batch")

    def __init__(self, seed: int, name: str) -> None:
        self.rng = generator(seed, name)
        self.batch: list[float] = []

    def draw(self) -> float:
        if not self.batch:
            self.batch = self.rng.random(_BATCH).tolist()
        return self.batch.pop()
