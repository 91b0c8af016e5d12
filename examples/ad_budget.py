"""Resource allocation: split an advertising budget over channels whose audiences overlap."""

import numpy as np

import drmax
from drmax import domains, objectives

channels = ["tv", "radio", "search", "social", "outdoor", "print"]
rng = np.random.default_rng(0)
# The chance that 1,000 spent on a channel reaches a person of each of 400 audience segments.
reach = rng.beta(0.5, 60, (400, len(channels)))
people = rng.integers(500, 5000, 400)

f = objectives.BudgetAllocation(reach, weights=people, names=channels)
K = domains.Groups(
    ["broadcast", "broadcast", "online", "online", "local", "local"],
    {"broadcast": 60, "online": 80, "local": 25},
    total=150,
    upper=None,
    names=channels,
)
print(drmax.maximize(f, K, current=dict(zip(channels, [50, 10, 40, 25, 5, 20], strict=True))))
