"""Split a random graph in two, so that as many edges as possible run between the parts."""

import numpy as np

import drmax
from drmax import domains, objectives

edges = np.random.default_rng(0).integers(300, size=(1500, 2))
f = objectives.Cut(edges, names=range(300))

free = drmax.maximize(f, domains.Box(300), integer=True)
print(f"Any split: {free.value:.0f} edges, and none cuts more than {free.upper_bound:.0f}.")

small = drmax.maximize(f, domains.Budget(300, total=50), integer=True)
print(f"At most 50 nodes on one side: {small.value:.0f} edges, and at most {small.upper_bound:.0f}.")
