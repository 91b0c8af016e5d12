import numpy as np

from drmax.objectives import Influence


def examples(rng):
    for graph, probability in (rng.random((5, 5)) ** 3, None), ([(0, 1), (1, 2), (3, 3)], 1.0):
        objective = Influence(graph, probability, samples=2000)
        yield objective, np.zeros(objective.dim), np.ones(objective.dim)
