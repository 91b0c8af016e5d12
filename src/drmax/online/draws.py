"""Random numbers for learners, drawn in batches: one NumPy call costs as much as a whole round."""

import numpy as np

from drmax.arrays import Floats, as_count
from drmax.domains.region import Region

_BATCH = 128
_DIRECTION_ENTRIES = 2048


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


class Directions:
    """Uniform unit directions within a set's affine hull; zeros if the set is a point."""

    state_fields = ("rng", "batch", "used")

    def __init__(self, region: Region, seed: int, name: str) -> None:
        self.region = region
        self.rng = generator(seed, name)
        self.batch = np.empty((0, region.dim))
        self.used = 0

    def draw(self, count: int) -> Floats:
        """(count, d) independent directions."""
        if self.used + count > len(self.batch):
            self._refill(max(count, min(_BATCH, _DIRECTION_ENTRIES // max(1, self.region.dim))))
        self.used = end = self.used + count
        return self.batch[end - count : end]

    def _refill(self, count: int) -> None:
        region = self.region
        batch = np.zeros((count, region.dim))
        if region.hull_dim:
            self.rng.standard_normal(out=batch)
            if region.hull_dim < region.dim:
                batch[:] = [region.along_hull(row) for row in batch]
            batch /= np.sqrt(np.einsum("ij,ij->i", batch, batch))[:, None]
        self.batch, self.used = batch, 0
