import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drmax.theory.cuts import cuts_at, monotone_cut, plane_of
from drmax.theory.properties import Properties

DIM = 4
CORNERS = np.array(list(itertools.product([0.0, 1.0], repeat=DIM)))


def quadratic(rng, kind):
    """A random quadratic of the kind, as (value at many points, gradient, properties)."""
    H = -rng.random((DIM, DIM))
    H = -H @ H.T if kind == "concave" else H + H.T
    h = -H.sum(axis=1) * (rng.uniform(1, 3, DIM) if kind == "monotone" else rng.uniform(-0.2, 1, DIM))
    constant = rng.normal()

    def value(x):
        return ((x @ H) * x).sum(axis=-1) / 2 + x @ h + constant

    known = Properties(
        monotone=kind == "monotone",
        concave=kind == "concave",
        dr_submodular=True,
        curvature=(-H.sum(axis=1) / h).max() if kind == "monotone" else 1,
        floor=value(CORNERS).min(),  # f is concave along each axis, so it is least at a corner
    )
    return value, lambda x: H @ x + h, known


@pytest.mark.parametrize("kind", ["concave", "monotone", "non-monotone"])
@given(seed=st.integers(0, 10**6), with_top=st.booleans())
def test_every_cut_and_mix_lies_above(kind, seed, with_top):
    rng = np.random.default_rng(seed)
    value, gradient, known = quadratic(rng, kind)
    top = gradient(np.ones(DIM)) if with_top else None
    cuts = [cut for u in rng.random((3, DIM)) ** 2 for cut in cuts_at(known, u, value(u), gradient(u), top)]
    points = np.vstack([CORNERS, rng.random((200, DIM))])
    assert cuts
    for share, offset, slope in cuts:
        assert (share * value(points) <= offset + points @ slope + 1e-9).all()
    offset, slope = plane_of(cuts, rng.random(len(cuts)).tolist())
    assert (value(points) <= offset + points @ slope + 1e-9).all()


@given(seed=st.integers(0, 10**6))
def test_weak_diminishing_returns(seed):
    """exp⟨a, x⟩ is convex, but its gradient grows at most by e^Σa: it is γ-weakly DR-submodular."""
    rng = np.random.default_rng(seed)
    a, u, points = rng.random(DIM), rng.random(DIM) ** 3, np.vstack([CORNERS, rng.random((100, DIM))])
    known = Properties(monotone=True, up_concave=True, gamma=np.exp(-a.sum()), floor=1.0)
    tangent = (u, np.exp(a @ u), a * np.exp(a @ u))
    for share, offset, slope in [*cuts_at(known, *tangent), monotone_cut(known, *tangent)]:
        assert (share * np.exp(points @ a) <= offset + points @ slope + 1e-9).all()


def test_nothing_declared_gives_no_cut():
    assert cuts_at(Properties(monotone=True, floor=0), np.zeros(2), 0.0, np.ones(2)) == []
