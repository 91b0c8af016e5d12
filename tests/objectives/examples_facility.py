import numpy as np
from scipy import sparse

from drmax.objectives import FacilityLocation


def examples(rng):
    ties = rng.integers(0, 3, (7, 5))
    ties[0], ties[:, 1] = 0, 0
    objectives = [
        FacilityLocation(rng.random((8, 5)), rng.random(8)),
        FacilityLocation(sparse.csr_array(ties)),
        FacilityLocation(np.ones((3, 4))),
        FacilityLocation(np.zeros((3, 3))),
        FacilityLocation.from_distances(100 * rng.random((6, 4)), rng.integers(0, 9, 6)),
        FacilityLocation.from_features(rng.normal(size=(6, 2)), neighbours=3),
    ]
    for objective in objectives:
        yield objective, np.zeros(objective.dim), np.ones(objective.dim)
