import os
from functools import partial

import numpy as np
import pytest
from scipy import sparse

import drmax
from drmax import InputError, domains
from drmax.objectives import Coverage, Function, Sharded


@pytest.fixture
def reach(rng):
    return sparse.random_array((90, 8), density=0.3, format="csr", rng=rng)


def test_it_gives_the_unsharded_answer_and_bound(client, reach, rng):
    whole = Coverage(reach)
    f = Sharded([Coverage(reach[:30]), partial(Coverage, reach[30:60]), lambda: Coverage(reach[60:])], client)
    x = rng.random(8)
    assert f.value(x) == pytest.approx(whole.value(x), rel=1e-13)
    assert f.gradient(x) == pytest.approx(whole.gradient(x), rel=1e-13)
    expected, result = (drmax.maximize(objective, domains.Budget(8, 2)) for objective in (whole, f))
    assert result.x == pytest.approx(expected.x, abs=1e-6)
    assert result.upper_bound == pytest.approx(expected.upper_bound, rel=0.01)
    assert result.guarantee.ratio >= 0.63


def test_it_outlives_a_worker(client, reach):
    client.wait_for_workers(2)
    f = Sharded([partial(Coverage, reach[:45]), partial(Coverage, reach[45:])], client)
    os.kill(next(iter(client.run(os.getpid).values())), 9)
    assert f.value(np.ones(8)) == pytest.approx(Coverage(reach).value(np.ones(8)))


def test_the_bytes_moved_grow_with_the_coordinates_and_not_with_the_data(client):
    from benchmarks.sharding import bytes_a_gradient

    client.wait_for_workers(2)
    small, deep, wide = (
        bytes_a_gradient(client, *size) for size in [(200, 5000), (100_000, 5000), (200, 50_000)]
    )
    assert deep < 1.5 * small
    assert 5 * small < wide < 11 * small


@pytest.mark.parametrize(
    ("shards", "message"),
    [
        ([], "a list of objectives"),
        ([Coverage([[1, 0]]), Coverage([[1]])], "the same coordinates"),
        ([Coverage([[1, 0]], names=["a", "b"]), Coverage([[1, 0]], names=["b", "a"])], "the same order"),
        ([Function(sum, dim=2, noisy=True)], "exact gradients"),
        ([lambda: Coverage([[2.0]])], "at most 1"),
    ],
)
def test_bad_shards_are_refused(client, shards, message):
    with pytest.raises(InputError, match=message):
        Sharded(shards, client)


def test_a_cluster_must_be_given():
    with pytest.raises(InputError, match="Dask client or a scheduler's address"):
        Sharded([Coverage([[1.0]])], None)
