"""Estimate how often each of 12 products is in a basket, when similar products replace each other."""

import numpy as np
from scipy.special import logsumexp

import drmax
from drmax import domains, objectives

rng = np.random.default_rng(0)
utility, traits = rng.normal(-1, 1, size=12), rng.exponential(0.5, size=(12, 3))
f = objectives.MeanField.flid(utility, traits)
result = drmax.maximize(f, domains.Box(12))

# With 12 products, all baskets can be listed to see how close the approximation is.
baskets = np.array(list(np.ndindex(*[2] * 12)))
scores = np.array([f.value(basket) for basket in baskets])
log_z = logsumexp(scores)
print(f"ELBO {result.value:.3f} <= log Z {log_z:.3f}")
print("Mean-field marginals:", result.x.round(2))
print("Exact marginals:     ", (np.exp(scores - log_z) @ baskets).round(2))
