"""What every learner offers. Learners work in the unit cube and check nothing."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, TypeAlias

from drmax.arrays import Floats
from drmax.domains.region import Region
from drmax.theory.guarantee import Guarantee

Feedback: TypeAlias = Literal["gradient", "semi-bandit", "exact-value", "value", "bandit"]

# The action (d,), its queries (q, d) with q ≥ 0, and a ticket: plain data (None, numbers, text, arrays, and
# tuples, lists and dicts of them) that carries what `tell` needs. Neither side writes to these arrays later.
Proposal: TypeAlias = tuple[Floats, Floats, Any]


class Learner(ABC):
    """`ask` for an action and queries, then `tell` the answers or `drop` the round. Many rounds may be open.

    A converter takes a learner and is one. A base learner is a "semi-bandit" learner of linear rewards.
    """

    region: Region
    feedback: Feedback
    guarantee: Guarantee | None = None  # None for a heuristic

    # The attributes that change as it learns: plain data, NumPy generators, or learners (also in lists).
    state_fields: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def ask(self) -> Proposal: ...

    @abstractmethod
    def tell(self, ticket: Any, answers: Floats) -> None:
        """Take (q,) values or (q, d) gradients, one for each query of the ticket's round."""

    def drop(self, ticket: Any) -> None:  # noqa: B027
        """Forget a round whose answers will never come."""

    @abstractmethod
    def recommend(self) -> Floats:
        """The best action so far, without exploration. It changes no state."""

    def start_at(self, z: Floats) -> None:  # noqa: B027
        """Before the first round: begin from this feasible point, as far as the guarantee allows."""

    def observe(self, z: Floats, answer: Floats | float) -> None:  # noqa: B027
        """Before the first round: learn from a past value or gradient at z, if this learner can."""
