"""The answer of an offline solve."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from drmax.arrays import Floats, Names
from drmax.domains.base import BUDGET_LABEL, Domain
from drmax.errors import import_extra
from drmax.kernels import dot
from drmax.theory.guarantee import Guarantee

Status: TypeAlias = Literal["optimal", "stationary", "time limit", "query limit", "interrupted"]

_TOUCHING = 1e-7  # a limit binds within this share of its size
_LISTED = 20


def ratio_of(value: float, upper_bound: float) -> float | None:
    """value / upper_bound, or `None` where signs make it meaningless."""
    if not 0 <= value <= upper_bound < math.inf:
        return None
    return value / upper_bound if upper_bound else 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A plan, its value, and a bound on what any plan could reach.

    Attributes:
        x: The plan, in the domain's order and units.
        value: f(x); an estimate if there is an `interval`.
        upper_bound: No feasible plan is worth more, with probability `confidence`. Infinite if nothing is known.
        guarantee: The ratio of f's class as far as it is proved; `None` unless its assumptions are known to hold.
        status: "optimal" if the gap is within the tolerance, else why the search ended.
        marginal: ∇f(x), what one more unit of each coordinate adds; `None` where it was not computed.
        current: The user's own plan, if one was given.
        current_value: Its value; `None` if it is infeasible, and so not comparable.
        notes: What else to know about these figures.
    """

    x: Floats
    value: float
    upper_bound: float
    status: Status
    domain: Domain
    names: Names | None = None
    confidence: float = 1.0
    guarantee: Guarantee | None = None
    interval: tuple[float, float] | None = None
    marginal: Floats | None = None
    current: Floats | None = None
    current_value: float | None = None
    notes: tuple[str, ...] = field(default=())

    @property
    def gap(self) -> float:
        """The most that a better plan could add."""
        return 0.0 if self.upper_bound == self.value else self.upper_bound - self.value

    @property
    def certified_ratio(self) -> float | None:
        """The share of the optimum that `value` surely is, or `None` where signs make that meaningless."""
        return ratio_of(self.value, self.upper_bound)

    @property
    def plan(self) -> dict[str, float]:
        """The amount for each name; unnamed coordinates are called "0", "1", ..."""
        return dict(zip(self._labels, self.x.tolist(), strict=True))

    @property
    def chosen(self) -> list[str]:
        """The names of the coordinates that get anything."""
        return [self._label(i) for i in np.flatnonzero(self.x)]

    @property
    def budget(self) -> float | None:
        return self.domain.total

    @property
    def unspent(self) -> float | None:
        """What is left of the overall budget, if there is one."""
        if self.domain.total is None or self.domain.costs is None:
            return None
        left = self.domain.total - dot(self.domain.costs, self.x)
        return left if left > 1e-9 * abs(self.domain.total) else 0.0

    @cached_property
    def prices(self) -> dict[str, float]:
        """What one more unit of each budget or constraint is worth, to first order."""
        if self.marginal is None or not self.domain.labels:
            return {}
        prices = np.where(self._binding_rows, self.domain.prices(self.marginal), 0.0)
        return dict(zip(self.domain.labels, (prices + 0.0).tolist(), strict=True))

    @property
    def budget_price(self) -> float | None:
        """What one more unit of the overall budget is worth."""
        return self.prices.get(BUDGET_LABEL)

    @cached_property
    def binding(self) -> tuple[str, ...]:
        """The limits that the plan touches: budgets and constraints, maximums, and minimums above 0."""
        domain = self.domain
        near = _TOUCHING * (domain.tightened().upper - domain.lower)
        at_most = np.flatnonzero(self.x >= domain.caps - near)
        at_least = np.flatnonzero(
            (self.x <= domain.lower + near) & (domain.lower != 0) & (domain.lower < domain.caps)
        )
        return (
            *(domain.labels[row] for row in np.flatnonzero(self._binding_rows)),
            *(f"maximum of {self._label(i)}" for i in at_most),
            *(f"minimum of {self._label(i)}" for i in at_least),
        )

    def to_series(self) -> Any:
        """The plan as a pandas series, labelled by name."""
        return import_extra("pandas", "pandas").Series(self.x, index=self.names, name="amount")

    def to_dict(self) -> dict[str, Any]:
        """Plain data for strict JSON: a number that is not finite becomes `None`."""
        numbers = ("value", "upper_bound", "gap", "certified_ratio", "confidence", "unspent", "budget_price")
        guarantee = self.guarantee and {**asdict(self.guarantee), "text": str(self.guarantee)}
        return {
            "x": self.plan,
            **{name: _finite(getattr(self, name)) for name in (*numbers, "budget", "current_value")},
            "guarantee": guarantee,
            "status": self.status,
            "interval": self.interval and [_finite(end) for end in self.interval],
            "binding": list(self.binding),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        lines = [f"{label:<16}{text}" for label, text in self._summary()]
        listed = np.arange(len(self.x)) if len(self.x) <= _LISTED else np.flatnonzero(self.x)
        if len(listed) > _LISTED:
            listed = np.argsort(-np.abs(self.x), kind="stable")[:_LISTED]
        width = max((len(self._label(i)) for i in listed), default=0)
        lines += ["plan", *(f"  {self._label(i):<{width}}  {self.x[i]:,.7g}" for i in listed)]
        if len(listed) < len(self.x):
            used = np.count_nonzero(self.x) - len(listed)
            lines.append(f"  and {len(self.x) - len(listed):,} more, of which {used:,} are not 0")
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])

    def _summary(self) -> list[tuple[str, str]]:
        estimated = (
            f" (an estimate: {self.interval[0]:,.7g} to {self.interval[1]:,.7g})" if self.interval else ""
        )
        rows = [("status", self.status), ("value", f"{self.value:,.7g}{estimated}")]
        if self.upper_bound < math.inf:
            likely = f", with probability {self.confidence:g}" if self.confidence < 1 else ""
            rows.append(("upper bound", f"{self.upper_bound:,.7g} (gap {self.gap:.3g}{likely})"))
        else:
            rows.append(("upper bound", "none is known"))
        if self.certified_ratio is not None:
            rows.append(
                ("certified", f"at least {math.floor(self.certified_ratio * 1e4) / 100:g}% of the optimum")
            )
        if self.guarantee is not None and self.guarantee.exponent is not None:
            rows.append(("guarantee", str(self.guarantee)))
        if self.current_value is not None:
            rows.append(("current plan", f"{self.current_value:,.7g}"))
        if self.binding:
            more = f" and {len(self.binding) - 6:,} more" if len(self.binding) > 6 else ""
            rows.append(("binding", ", ".join(self.binding[:6]) + more))
        if self.unspent:
            rows.append(("unspent", f"{self.unspent:,.7g}"))
        if self.budget_price is not None:
            rows.append(("one more unit", f"of budget is worth {self.budget_price:.4g}"))
        return rows

    @cached_property
    def _binding_rows(self) -> Any:
        rows = self.domain.constraints
        if rows is None:
            return np.zeros(0, bool)
        used, size = rows.matrix @ self.x, abs(rows.matrix) @ np.abs(self.x)
        return np.minimum(rows.upper - used, used - rows.lower) <= _TOUCHING * size

    @property
    def _labels(self) -> Names:
        return self.names or tuple(map(str, range(len(self.x))))

    def _label(self, index: Any) -> str:
        return str(index) if self.names is None else self.names[index]


def _finite(number: float | None) -> float | None:
    return float(number) if number is not None and math.isfinite(number) else None
