"""Which ten people should get a free sample, so that word of it spreads furthest?"""

import numpy as np

import drmax
from drmax import domains, objectives

# Each newcomer befriends three earlier people, the popular ones more often.
rng = np.random.default_rng(0)
friendships = [(0, 1)]
for person in range(2, 1000):
    friends = {friendships[rng.integers(len(friendships))][rng.integers(2)] for _ in range(3)}
    friendships += [(person, friend) for friend in friends]

reach = objectives.Influence(friendships, probability=0.05)
result = drmax.maximize(reach, domains.Budget(reach.dim, total=10), integer=True)
print(result)

at_random = np.zeros(reach.dim)
at_random[rng.choice(reach.dim, 10, replace=False)] = 1
print(f"Ten people picked at random would reach {reach.value(at_random):.0f}.")
