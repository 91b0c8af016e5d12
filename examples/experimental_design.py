"""Choose 12 runs of temperature and pressure from which to fit a quadratic response surface."""

import numpy as np

import drmax
from drmax import domains, objectives

# High temperature and high pressure together are unsafe.
settings = [(t, p) for t in range(150, 251, 25) for p in range(1, 6) if t + 25 * p <= 325]
X = np.array([(1, t, p, t * p, t * t, p * p) for t, p in settings])
f = objectives.DOptimalDesign(X, names=[f"{t} C, {p} bar" for t, p in settings])

result = drmax.maximize(f, domains.Budget(len(X), total=12, upper=None, exact=True), integer=True)
print(result)
print(f"D-efficiency: at least {np.exp(-result.gap / X.shape[1]):.1%} of that of the best 12 runs.")
