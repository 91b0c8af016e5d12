import numpy as np
import pytest
from scipy import sparse

from drmax import InputError
from drmax.objectives import BudgetAllocation, Coverage


@pytest.fixture
def wide(rng):
    """Enough sources for loading ahead, and enough entries for two threads."""
    return sparse.random_array((20_000, 160_000), density=2.2e-4, format="csr", rng=rng) / 2


def test_many_sources_give_the_plain_formulas(wide, rng):
    x, logs = rng.random(wide.shape[1]) / 10, wide.copy()
    logs.data = np.log1p(-wide.data)
    missed = np.exp(logs @ x)
    value, gradient = BudgetAllocation(wide).evaluate(x)
    assert value == pytest.approx((1 - missed).sum())
    np.testing.assert_allclose(gradient, -missed @ logs)

    kept = 1 - wide.data * x[wide.indices]
    logs.data = np.log(kept)
    missed = np.exp(logs.sum(axis=1))
    logs.data = wide.data / kept
    value, gradient = Coverage(wide).evaluate(x)
    assert value == pytest.approx((1 - missed).sum())
    np.testing.assert_allclose(gradient, missed @ logs)


@pytest.mark.parametrize("kind", [Coverage, BudgetAllocation])
@pytest.mark.parametrize(
    ("bad", "words"), [(np.nan, "NaN"), (np.inf, "finite"), (-0.1, "at least 0"), (2, "at most 1")]
)
def test_a_bad_entry_is_named_wherever_it_lies(kind, bad, words, wide):
    wide.data[-1] = bad
    for P in (wide, [[0.5, bad]]):
        with pytest.raises(InputError, match=words):
            kind(P)
