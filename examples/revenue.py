"""Give away 40 free trials in a network, where those who are won over sell to their friends who are not."""

import numpy as np

import drmax
from drmax import domains, objectives

rng = np.random.default_rng(0)
people = 200
popularity = rng.pareto(2, people) + 1
friendships = rng.choice(people, size=(600, 2), p=popularity / popularity.sum())

# Each trial wins its receiver over with probability 0.3.
f = objectives.Revenue(friendships, q=0.7, names=range(people))
print(drmax.maximize(f, domains.Budget(people, total=40, upper=5), integer=True))
