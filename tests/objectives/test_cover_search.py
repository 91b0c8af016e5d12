import itertools

import numpy as np
import pytest

from drmax.domains import Budget
from drmax.matrices import as_rows
from drmax.objectives.cover_search import complete_cover


def search(covers, x, domain, rng):
    rows = as_rows(covers, "P")
    plans = complete_cover(rows, as_rows(rows.T, "P"), np.ones(len(covers)), np.array(x, float), domain, rng)
    return [plan.tolist() for plan in itertools.islice(plans, 3)]


# Sources 0 and 1 miss the fifth target, and no single exchange helps. The last target costs too much.
COVERS = np.array(
    [[1, 0, 1, 0, 0], [1, 0, 0, 1, 0], [0, 1, 1, 0, 0], [0, 1, 0, 1, 0], [0, 0, 1, 0, 0], [0, 0, 0, 0, 1]]
)


def test_it_ends_once_every_target_within_reach_is_covered(rng):
    assert search(COVERS, [1, 1, 0, 0, 0], Budget(5, 2, [1, 1, 1, 1, 3]), rng) == [[0, 0, 1, 1, 0]]


@pytest.mark.parametrize(("chance", "exact"), [(0.5, False), (1, True)])
def test_it_leaves_other_problems_alone(rng, chance, exact):
    assert not search(chance * COVERS[:5], [1, 1, 0, 0, 0], Budget(5, 2, exact=exact), rng)
