"""Where should five clinics go, so that residents travel least? Then: so that most live within 2 km of one?"""

import numpy as np
from scipy.spatial.distance import cdist

import drmax
from drmax import domains, objectives

rng = np.random.default_rng(0)
towns = rng.uniform(0, 20, size=(8, 2))
blocks = towns[rng.integers(8, size=600)] + rng.normal(0, 1.5, size=(600, 2))
residents = rng.integers(50, 500, size=600)
kilometres = cdist(blocks, rng.uniform(0, 20, size=(80, 2)))
sites = domains.Budget(80, total=5, names=[f"lot {number}" for number in range(80)])

nearest = drmax.maximize(
    objectives.FacilityLocation.from_distances(kilometres, residents), sites, integer=True
)
print("Open", ", ".join(nearest.chosen))
print(f"The mean trip is {-nearest.value / residents.sum():.3f} km.")
print(f"No five lots do better than {-nearest.upper_bound / residents.sum():.3f} km.\n")

print(drmax.maximize(objectives.Coverage(kilometres <= 2, residents), sites, integer=True))
