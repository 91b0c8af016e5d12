"""From a fractional action to a set that can be played."""

import functools
from typing import Any

import numpy as np

from drmax.arrays import Floats, as_count
from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.solvers.lattice import Lattice
from drmax.solvers.rounding import round_randomly


def draw(domain: Domain, action: Any, seed: int | np.random.Generator | None = None) -> Floats:
    """A random whole-number point of the domain, near `action`.

    On a `Box`, `Budget` or `Groups` with equal costs and whole-number limits, its mean is `action`, and a
    multilinear submodular reward loses nothing in expectation. Elsewhere it is only sure to be feasible.

    Args:
        domain: The set.
        action: A point of it, in order or by name.
        seed: A generator, or a number that fixes the draw. Give another number in each round.

    >>> from drmax.domains import Budget
    >>> int(draw(Budget(4, total=2), [0.5, 0.5, 0.5, 0.5]).sum())
    2
    """
    if not isinstance(domain, Domain):
        raise InputError(f"the first argument must be a domain, not {type(domain).__name__}")
    point = domain.vector(action, "the action")
    if broken := domain.violations(point, tolerance=1e-7, most=1):
        raise InputError(f"the action is outside the set: {broken[0]}")
    if not (seed is None or isinstance(seed, np.random.Generator)):
        seed = as_count(seed, "seed", least=0)
    return round_randomly(_lattice_of(domain), point, np.random.default_rng(seed))


_lattice_of = functools.lru_cache(maxsize=1)(Lattice)  # the rounds of a run share their domain
