"""Checks that an objective, or a plan, belongs with a domain."""

from typing import Any

from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.errors import InputError
from drmax.objectives.base import Objective
from drmax.objectives.matched import matched


def paired(objective: Any, domain: Any) -> Objective:
    """The objective with its coordinates in the domain's order."""
    if not isinstance(objective, Objective):
        hint = "; wrap your own in objectives.Function" if callable(objective) else ""
        raise InputError(f"f must be an objective, not a {type(objective).__name__}{hint}")
    if not isinstance(domain, Domain):
        raise InputError(f"K must be a domain, such as domains.Budget, not a {type(domain).__name__}")
    ordered = matched(objective, domain.names)
    if objective.dim != domain.dim:
        raise InputError(f"the objective has {objective.dim} coordinates, but the domain has {domain.dim}")
    objective.require_defined(domain.lower, domain.upper)
    return ordered


def plan_faults(domain: Domain, plan: Floats, integer: bool) -> list[str]:
    """The first few reasons why a plan is infeasible."""
    fractional = integer and (plan != plan.round()).any()
    return domain.violations(plan, most=5) + (["its amounts are not whole numbers"] if fractional else [])
