"""A budget for each group of coordinates, and one overall."""

import numbers
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from drmax.arrays import Floats, Ints, Names, as_floats, as_names, as_vector, labels_of
from drmax.domains.base import BUDGET_LABEL, ROUNDING, brief, none_as_infinite
from drmax.domains.knapsack import GroupLayout, fill, fill_groups, project_on_groups, step_each_on_groups
from drmax.domains.nested import NestedBudgets, NestedRegion
from drmax.domains.region import Region
from drmax.domains.spending import Spending, room_left
from drmax.errors import InputError, unknown
from drmax.kernels import dot


class Groups(Spending):
    """The points between `lower` and `upper` whose cost within each group is at most that group's limit.

    Args:
        group: The label of each coordinate's group, in order or by name. `None`, NaN and "" mean no group.
        limits: A mapping from labels, one number for all groups, or a sequence. A sequence is indexed by the
            labels if they are 0, 1, 2, ... (−1 for no group), and else follows their sorted order. `None` means
            no limit.
        total: A limit on the cost of all coordinates together.
        costs: The cost of one unit of each coordinate; 1 by default.
        exact: Whether `total` must be spent in full.

    Attributes:
        group_names: The labels of the groups that have a limit, as text.
        limits: Their limits.
        group: Each coordinate's position in `group_names`, or −1.

    Example:
        >>> Groups(["north", "north", "south"], {"north": 1, "south": 1}).maximize_linear([2, 3, 1])
        array([0., 1., 1.])
    """

    kind = "groups"

    def __init__(
        self,
        group: Any,
        limits: Any,
        total: float | None = None,
        costs: Any = None,
        exact: bool = False,
        lower: Any = 0,
        upper: Any = 1,
        names: Iterable[Any] | None = None,
    ) -> None:
        if isinstance(group, str) or not hasattr(group, "__len__") or not len(group):
            raise InputError(f"group must hold a label for each coordinate, not {group!r}")
        names = None if names is None else as_names(names)
        dim = len(names) if names and isinstance(group, Mapping) else len(group)
        super().__init__(dim, lower, upper, names, group, costs)
        self.group, self.group_names, self.limits = _read_groups(self._in_order(group), limits)
        self._read_budget(total, costs, exact)
        self._labelled(self.group_names)
        self._rooms = self._group_rooms()
        if exact:
            most = np.minimum(self._rooms, self._budgets.by_group(self._spendable())).sum()
            self._require_spendable(most, "the maximums and the groups' limits")
        self._settle()

    def _in_order(self, group: Any) -> Any:
        keys = labels_of(group)
        if keys is None or self.names is None:
            return list(group.values()) if isinstance(group, Mapping) else group
        labels = list(group.values()) if isinstance(group, Mapping) else list(group)
        positions = dict(zip(as_names(keys, "group"), range(len(keys)), strict=True))
        found = as_vector(positions, self.dim, "group", names=self.names, default=-1)
        return [labels[int(position)] if position >= 0 else None for position in found]

    def _group_rooms(self) -> Floats:
        """What is left of each limit once the minimums are paid."""
        budgets = self._budgets
        needed = budgets.by_group(self.costs * self.lower)
        rooms = budgets.limits - needed
        for k in np.flatnonzero((rooms <= ROUNDING * np.abs(needed)) & (rooms != 0)):
            rooms[k] = room_left(self.limits[k], needed[k], f"the limit of group {self.group_names[k]!r}")
        return rooms

    @cached_property
    def _budgets(self) -> NestedBudgets:
        group = np.where(self.group < 0, len(self.limits), self.group)
        total = np.inf if self.total is None else self.total
        return NestedBudgets(self.costs, group, np.append(self.limits, np.inf), total, self.exact)

    @cached_property
    def _implied_upper(self) -> Floats:
        return self._affordable(np.minimum(self._rooms, self._room)[self._budgets.group])

    def _make_region(self) -> Region:
        weights = self._free_part(self.costs) * self.width
        unit = float(weights.max(initial=0.0)) or 1.0
        group = self._budgets.group[self.free]
        return GroupsRegion(
            NestedBudgets(weights / unit, group, self._rooms / unit, self._room / unit, self.exact)
        )

    def _arguments(self) -> dict[str, Any]:
        groups = {"group": self.group, "group_names": list(self.group_names), "limits": self.limits}
        return groups | {"total": self.total, "costs": self.costs, "exact": self.exact}

    @classmethod
    def _from_arguments(cls, **arguments: Any) -> Self:
        # Positions stand in for the labels, so that a group without members keeps its place.
        names = as_names(arguments.pop("group_names"), "group_names", len(arguments["limits"]))
        return cls(**arguments)._labelled(names)

    def _labelled(self, group_names: Names) -> Self:
        self.group_names = group_names
        self.labels = (BUDGET_LABEL,) * (self.total is not None) + tuple(
            f"group {name}" for name in group_names
        )
        return self

    def prices(self, g: Floats) -> Floats:
        budgets = self._budgets._replace(limits=self._rooms, capacity=self._room)
        bought, overall, within = GroupsRegion(budgets).fill(g, self.caps - self.lower)
        # While the total binds, one more unit in a group displaces the worst unit bought anywhere.
        paid = (bought > 0) & (self.costs > 0)
        displaced = 0.0
        if dot(self.costs[paid], bought[paid]) >= self._room * (1 - ROUNDING):
            displaced = (g[paid] / self.costs[paid]).min(initial=np.inf)
        gains = np.subtract(within, displaced, out=np.zeros(len(within)), where=within > displaced)
        return budgets.by_row(overall if overall > -np.inf else 0.0, gains)

    def _summary(self) -> list[str]:
        return [f"groups={len(self.limits)}", f"limits={brief(self.limits)}", *super()._summary()]


def _read_groups(group: Any, limits: Any) -> tuple[Ints, Names, Floats]:
    """Each coordinate's position among the groups with a finite limit (or −1), their names and their limits."""
    entries = group.tolist() if hasattr(group, "tolist") else list(group)
    try:
        texts = {label: _label_text(label) for label in dict.fromkeys(entries)}
    except TypeError:
        raise InputError("group must hold one label for each coordinate, not lists") from None
    given = _read_limits(limits, [text for text in dict.fromkeys(texts.values()) if text])
    names = tuple(name for name, limit in given.items() if limit < np.inf)
    position = {name: k for k, name in enumerate(names)}
    index = {label: position.get(text, -1) for label, text in texts.items()}
    positions = np.fromiter(map(index.__getitem__, entries), np.intp, len(entries))
    return positions, names, np.array([given[name] for name in names])


def _read_limits(limits: Any, used: list[str]) -> dict[str, float]:
    """The limit of each group, given the labels in use in the order of their first appearance."""
    keys = labels_of(limits)
    listed = list(limits.values()) if isinstance(limits, Mapping) else limits
    values = as_floats(none_as_infinite(listed), "limits", allow_infinite=True)
    if values.ndim > 1 or (values == -np.inf).any():
        raise InputError("limits must hold one number for each group")
    if not values.ndim:
        return dict.fromkeys(used, float(values))
    names = (
        _unlabelled_order(used, len(values)) if keys is None else as_names(map(_label_text, keys), "limits")
    )
    given = dict(zip(names, values.tolist(), strict=True))
    if keys is not None:
        if strangers := given.keys() - used:
            raise unknown("group in limits:", min(strangers), used)
        if unlimited := used - given.keys():
            raise InputError(f"limits has no limit for group {min(unlimited)!r}; write None if it has none")
    return given


def _label_text(label: Any) -> str:
    """A label as text, in which 1 and 1.0 agree; empty for a missing one."""
    if isinstance(label, numbers.Real) and not isinstance(label, numbers.Integral):
        return "" if np.isnan(float(label)) else str(label).removesuffix(".0")
    return "" if label is None or str(label) == "<NA>" else str(label)


def _unlabelled_order(used: list[str], count: int) -> Names:
    """The groups to which a plain sequence of limits belongs, where that is beyond doubt."""
    counting = tuple(map(str, range(count)))
    if set(used) <= {*counting, "-1"}:
        return counting
    if count != len(used):
        raise InputError(f"limits has {count} entries, but there are {len(used)} groups")
    if all(text.isdecimal() for text in used):
        return tuple(sorted(used, key=int))
    if used != sorted(used):
        raise InputError(
            "give limits by name: the groups' sorted order is not that of their first appearance"
        )
    return tuple(used)


class GroupsRegion(NestedRegion):
    """Nested budgets in the unit cube. Each group is solved alone, which gives caps for the overall budget."""

    def __init__(self, budgets: NestedBudgets) -> None:
        self.dim = len(budgets.weights)
        self._budgets = budgets
        self._order = budgets.group.argsort(kind="stable")
        self._starts = budgets.group[self._order].searchsorted(np.arange(len(budgets.limits) + 1))
        self._weights = budgets.weights[self._order]
        self._ones = np.ones(self.dim)

    @property
    def budgets(self) -> NestedBudgets:
        return self._budgets

    @cached_property
    def _layout(self) -> GroupLayout:
        _, _, limits, capacity, exact = self._budgets
        most = float(np.minimum(limits, self._masses).sum())
        binding = np.where(limits < self._masses, limits, np.inf)
        capacity = min(capacity, most) if exact or capacity < most else np.inf
        return self._order, self._starts, self._weights, binding, capacity, exact

    def new_warm(self) -> Floats:
        return np.zeros(len(self._starts))

    def project(self, y: Floats, warm: Floats | None = None, scale: Floats | None = None) -> Floats:
        warm = self.new_warm() if warm is None else warm
        out = np.empty(self.dim)
        project_on_groups(y, self._ones if scale is None else scale, self._layout, warm, out)
        return out

    def step_each(self, points: Floats, direction: Floats, lengths: Floats, warms: Floats) -> None:
        step_each_on_groups(points, direction, lengths, self._ones, self._layout, warms)

    def maximize_linear(self, g: Floats) -> Floats:
        return self.fill(g, self._ones)[0]

    def fill(self, g: Floats, caps: Floats) -> tuple[Floats, float, Floats]:
        """The best vertex under `caps`, and the best ratio left unbought: overall, and by each group alone."""
        _, _, limits, capacity, exact = self._budgets
        slopes, bought, within = g[self._order], caps[self._order], np.empty(len(limits))
        fill_groups(slopes, self._weights, self._starts, limits, exact, bought, within)
        overall = fill(slopes, self._weights, capacity, exact, bought) if capacity < np.inf else 0.0
        z = np.empty(self.dim)
        z[self._order] = bought
        return z, overall, within
