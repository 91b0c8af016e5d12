"""The `[constraints]` table of a problem file, and the columns that give each item's limits."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy import sparse

from drmax import domains
from drmax.arrays import Floats, Names, as_vector
from drmax.domains.base import BUDGET_LABEL, Domain
from drmax.domains.region import LinearRows
from drmax.errors import InputError, unknown
from drmax.files.settings import Section
from drmax.files.tables import Table, lookalikes
from drmax.matrices import as_rows

Cap = Annotated[float, Field(allow_inf_nan=True)]


class LinearConstraint(Section):
    """min ≤ Σ factor·amount ≤ max, over named terms; or the same limits on the cost of a group."""

    name: str | None = None
    terms: dict[str, float] | None = None
    group: str | None = None
    min: float | None = None
    max: float | None = None
    equal: float | None = None

    def limits(self, label: str) -> tuple[float, float]:
        if (self.equal is None) == (self.min is None and self.max is None):
            raise InputError(f"{label} needs 'equal', or else 'min', 'max' or both")
        if self.equal is not None:
            return self.equal, self.equal
        return -math.inf if self.min is None else self.min, math.inf if self.max is None else self.max

    def row(self, label: str, names: Names, groups: list[str], costs: Floats) -> Floats:
        if (self.terms is None) == (self.group is None):
            raise InputError(f"{label} needs exactly one of the keys 'terms' and 'group'")
        if self.terms is not None:
            return as_vector(self.terms, len(names), label, names=names, default=0.0)
        if self.group not in groups:
            raise unknown(f"group in {label}:", self.group, sorted(set(groups) - {""}))
        return np.where(np.array(groups) == self.group, costs, 0.0)


class Constraints(Section):
    budget: float | None = None
    exact: bool = False
    integer: bool = False
    table: str | None = None
    names: list[str] | None = None
    min: float | dict[str, float] | None = None
    max: Cap | dict[str, Cap] | None = None
    groups: dict[str, float] = Field(default_factory=dict)
    linear: list[LinearConstraint] = Field(default_factory=list)

    def build(self, items: "Items", default_max: float, defined_on: tuple[float, float]) -> Domain:
        """The simplest kind of set that has all these limits. `defined_on` is the objective's range of amounts."""
        if self.exact and self.budget is None:
            raise InputError("exact = true needs a budget")
        names, groups = items.names, items.groups()
        costs = items.column("cost", 1.0, least=0)
        lower, upper = items.bound("min", self.min, 0.0), items.bound("max", self.max, default_max)
        items.require_bounds(lower, upper, defined_on)
        shared: dict[str, Any] = {"lower": lower, "upper": upper, "names": names}
        if not self.linear:
            return self._budgets(groups, costs, shared)
        labels = [rule.name or f"linear constraint {k}" for k, rule in enumerate(self.linear, 1)]
        rules = list(zip(self.linear, labels, strict=True))
        matrix = sparse.vstack(
            [sparse.csr_array([rule.row(label, names, groups, costs)]) for rule, label in rules]
        )
        least, most = np.array([rule.limits(label) for rule, label in rules]).T.copy()
        if BUDGET_LABEL in labels:
            raise InputError(
                f"{BUDGET_LABEL!r} is the name of the overall budget; rename that linear constraint"
            )
        if self.budget is None and not self.groups:
            return domains.Polytope.from_rows(
                LinearRows(as_rows(matrix, "terms"), least, most), labels, **shared
            )
        return self._budgets(groups, costs, shared).with_rows(matrix, least, most, labels)

    def _budgets(self, groups: list[str], costs: Floats, shared: dict[str, Any]) -> Domain:
        if self.groups:
            limits = dict.fromkeys(filter(None, groups), math.inf)
            if not limits:
                raise InputError("limits for groups need a table with the columns 'name' and 'group'")
            for group in sorted(self.groups.keys() - limits.keys()):
                raise unknown("group", group, limits)
            return domains.Groups(groups, limits | self.groups, self.budget, costs, self.exact, **shared)
        if self.budget is not None:
            return domains.Budget(len(costs), self.budget, costs, self.exact, **shared)
        return domains.Box(len(costs), **shared)


class Items:
    """What the tables say of each item of the plan. A later table overrides an earlier one."""

    def __init__(self, names: Names, tables: list[Table]) -> None:
        self.names = names
        self._tables = [(table, table.positions_in("name", names)) for table in tables]

    def column(self, title: str, default: float, least: float = -math.inf) -> Floats:
        values = np.full(len(self.names), default, dtype=np.float64)
        for table, positions in self._tables:
            listed = table.numbers(
                title, math.nan, least=least, infinite=title == "max", dashes=title in ("min", "current")
            )
            given = ~np.isnan(listed)
            values[positions[given]] = listed[given]
        return values

    def bound(self, title: str, setting: float | dict[str, float] | None, default: float) -> Floats:
        """One number in the problem file fills the column's gaps, and numbers by name override it."""
        values = self.column(title, setting if isinstance(setting, float) else default)
        if isinstance(setting, dict):
            named = dict(zip(self.names, values.tolist(), strict=True)) | setting
            return as_vector(named, len(values), title, names=self.names, allow_infinite=True)
        return values

    def groups(self) -> list[str]:
        groups = np.full(len(self.names), "", dtype=object)
        for table, positions in self._tables:
            if table.has("group"):
                cells = groups[positions] = table.texts("group")
                if alike := lookalikes(tuple(dict.fromkeys(cells))):
                    cause = f"the group {alike[1]!r} looks like {alike[0]!r}; spell them alike, or tell them apart"
                    raise table.error(cells.index(alike[1]), cause)
        return list(groups)

    def require_bounds(self, lower: Floats, upper: Floats, defined_on: tuple[float, float]) -> None:
        """Refuse bounds that clash, or that the objective cannot take, while their row is still known."""
        least, most = defined_on
        for title, bounds, faulty, cause in (
            ("min", lower, lower < least, f"but this objective takes no amount below {least:g}"),
            ("max", upper, upper > most, f"but this objective takes no amount above {most:g}"),
            ("min", lower, lower > upper, "which is above its max"),
            ("max", upper, lower > upper, "which is below its min"),
        ):
            for table, positions in reversed(self._tables):
                listed = table.numbers(title, math.nan, infinite=True, dashes=title == "min")
                for index in np.flatnonzero(faulty[positions] & (listed == bounds[positions])):
                    name = self.names[positions[index]]
                    raise table.error(index, f"the {title} of {name!r} is {listed[index]:.12g}, {cause}")
