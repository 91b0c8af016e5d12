"""From the plain data of `Domain.describe` back to the set, or to one with its coordinates in another order."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from drmax.arrays import Ints
from drmax.domains.base import Domain
from drmax.domains.box import Box
from drmax.domains.budget import Budget
from drmax.domains.groups import Groups
from drmax.domains.polytope import Polytope
from drmax.errors import InputError, unknown

_KINDS: dict[str, type[Domain]] = {kind.kind: kind for kind in (Box, Budget, Groups, Polytope)}


def rebuild(description: Mapping[str, Any]) -> Domain:
    """The set that gave this description. A damaged one is an `InputError`."""
    try:
        arguments = dict(description)
        kind, tightened = arguments.pop("kind"), arguments.pop("tightened")
        if kind == "oracle":
            raise InputError("an Oracle holds your own functions, which are not saved; pass the set itself")
        if kind not in _KINDS:
            raise unknown("kind of set", kind, _KINDS)
        domain = _KINDS[kind]._from_arguments(**arguments)
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the description of the set is damaged ({type(error).__name__}: {error})") from None
    return domain.tightened() if tightened else domain


def reordered(domain: Domain, order: Ints) -> Domain | None:
    """The set of the points x[order], without names; `None` for a set that is not plain data."""
    if type(domain) not in _KINDS.values():
        return None
    description = domain.describe()
    description["names"] = None
    for key in description.keys() & {"lower", "upper", "costs", "group"}:
        description[key] = description[key][order]
    if "columns" in description:
        description["columns"] = np.argsort(order)[description["columns"]]
    return rebuild(description)
