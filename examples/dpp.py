"""Shortlist 8 of 500 articles that are good and unlike each other: MAP inference in a DPP."""

import numpy as np

import drmax
from drmax import domains, objectives

rng = np.random.default_rng(0)
topics = rng.integers(10, size=500)
embeddings = rng.normal(size=(10, 32))[topics] + 0.3 * rng.normal(size=(500, 32))
quality = rng.lognormal(0.5, 0.2, size=500) * np.where(topics == 0, 1.5, 1)
features = quality[:, None] * embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)

f = objectives.DPP.from_features(features)
result = drmax.maximize(f, domains.Budget(500, total=8, exact=True), integer=True)

print("Topics of the 8 best articles:", topics[np.argsort(-quality)[:8]])
print("Topics of the shortlist:      ", topics[result.x == 1])
print(f"log det = {result.value:.2f}, and no 8 articles exceed {result.upper_bound:.2f}.")
