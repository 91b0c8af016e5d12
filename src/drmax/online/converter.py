"""What converters share: taking any learner, the user's own too, and refusing one that does not fit."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from drmax.arrays import Floats, as_count
from drmax.domains.region import in_cube
from drmax.errors import InputError
from drmax.online.base import PLAYED, Feedback, Learner, Proposal, region_of
from drmax.theory.guarantee import Guarantee

_TOLERANCE = 1e-6  # on the points of a plain learner


class Converter(Learner):
    """A learner made from another, `inner`, to which it leaves whatever it does not override."""

    acronym: ClassVar[str]
    accepts: ClassVar[tuple[Feedback, ...]]  # the kinds of feedback that the inner learner may have

    def __init__(self, inner: Any) -> None:
        self.inner = as_learner(inner)
        if self.inner.feedback not in self.accepts:
            raise InputError(
                f"{self.acronym} needs a learner with {' or '.join(self.accepts)} feedback, "
                f"but {self.inner!r} has {self.inner.feedback} feedback"
            )
        promise = self.inner.guarantee
        if promise and promise.regret == "offline":
            raise InputError(
                f"{self.acronym} needs an online learner, but {self.inner!r} is an offline method"
            )
        self.region = self.inner.region
        self.query_count = self.inner.query_count
        self.stays_in_set = self.inner.stays_in_set
        self.holds_on_intervals = self.inner.holds_on_intervals or bool(
            promise and promise.regret == "adaptive"
        )

    def inner_guarantee(self, *, also: str | None = None, **changes: Any) -> Guarantee | None:
        """The inner learner's guarantee, if it has one, with these fields changed and `also` assumed."""
        promise = self.inner.guarantee
        if promise and also:
            promise = replace(promise, assumptions=(*promise.assumptions, also))
        return promise and replace(promise, **changes)

    @property
    def inner_exponent(self) -> float:
        """The inner learner's rate; that of a gradient method for a heuristic."""
        guarantee = self.inner.guarantee
        return 0.5 if guarantee is None or guarantee.exponent is None else guarantee.exponent

    def recommend(self) -> Floats:
        return self.inner.recommend()

    def start_at(self, z: Floats) -> None:
        self.inner.start_at(z)

    def __repr__(self) -> str:
        return f"{self.acronym}({self.inner!r})"


def as_horizon(horizon: int | None) -> int:
    """The horizon, or 0 without one. Parameters follow max(horizon, t), so play goes on past it."""
    return 0 if horizon is None else as_count(horizon, "horizon", most=10**15)


def as_learner(learner: Any) -> Learner:
    """A `Learner` from any object with `region` (or `domain`), `feedback`, `ask` and `tell`."""
    return learner if isinstance(learner, Learner) else _Adopted(learner)


class _Adopted(Learner):
    """A plain Python learner, with defaults for the parts of `Learner` that it leaves out."""

    def __init__(self, own: Any) -> None:
        self.own = own
        missing = [name for name in ("ask", "tell", "feedback") if not hasattr(own, name)]
        if not hasattr(own, "region") and not hasattr(own, "domain"):
            missing.append("region")
        if missing:
            raise InputError(f"{self!r} is not a learner: it lacks {', '.join(missing)}")
        self.region = region_of(own.region if hasattr(own, "region") else own.domain)
        self.feedback = own.feedback
        self.last_action: Floats | None = None
        optional = "guarantee query_count stays_in_set drop recommend start_at observe regret_bound"
        vars(self).update({name: getattr(own, name) for name in optional.split() if hasattr(own, name)})

    @property
    def state_fields(self) -> tuple[str, ...]:  # type: ignore[override]
        if not hasattr(self.own, "state_fields"):
            raise InputError(f"{self!r} cannot be saved: it lacks state_fields")
        return ("own", "last_action")

    def ask(self) -> Proposal:
        # Copies, since a plain learner may well update its arrays in place.
        action, queries, ticket = self.own.ask()
        action, queries = np.array(action, dtype=float), np.array(queries, dtype=float, ndmin=2)
        if not queries.size and self.region.dim:
            queries = np.empty((0, self.region.dim))
        if fault := self._fault(action, queries):
            raise InputError(f"{self!r} {fault}; learners work on domain.region, inside the unit cube")
        self.last_action = action
        return action, queries, ticket

    def _fault(self, action: Floats, queries: Floats) -> str | None:
        shape = (self.region.dim,)
        if action.shape != shape or queries.shape[1:] != shape:
            return f"gave the shapes {action.shape} and {queries.shape} for {shape[0]} coordinates"
        if not (in_cube(action, _TOLERANCE) and self.region.contains(action, _TOLERANCE)):
            return "played a point outside the set"
        if not in_cube(queries, _TOLERANCE):
            return "queried a point outside the bounds"
        if self.feedback in PLAYED and not np.array_equal(queries, action[None]):
            return f"has {self.feedback} feedback, but its query is not its action"
        return None

    def tell(self, ticket: Any, answers: Floats) -> None:
        self.own.tell(ticket, answers)

    def recommend(self) -> Floats:
        return self.region.anchor if self.last_action is None else self.last_action

    def __repr__(self) -> str:
        text = repr(self.own)
        return type(self.own).__name__ if text == object.__repr__(self.own) else text
