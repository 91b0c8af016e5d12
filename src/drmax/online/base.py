"""What every learner offers. Learners work in the unit cube and check nothing."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.domains.region import Region
from drmax.errors import InputError
from drmax.theory.guarantee import Guarantee

Feedback: TypeAlias = Literal["gradient", "semi-bandit", "exact-value", "value", "bandit"]
PLAYED: tuple[Feedback, ...] = ("semi-bandit", "bandit")  # the query is the action
GRADIENTS: tuple[Feedback, ...] = ("gradient", "semi-bandit")

# The action (d,), its queries (q, d) with q ≥ 0, and a ticket: plain data (None, numbers, text, arrays, and
# tuples, lists and dicts of them) that carries what `tell` needs. Neither side writes to these arrays later.
Proposal: TypeAlias = tuple[Floats, Floats, Any]

# What every rate needs. A linearization puts its own class of rewards in the place of the first.
CONCAVE_REWARDS = "each reward is concave"
ABOUT_ROUNDS = (
    "the rewards are fixed in advance (an oblivious adversary)",
    "delays are bounded, and drops do not depend on the outcome",
)
STANDING_ASSUMPTIONS = ("gradients are bounded", "noise is bounded and unbiased", *ABOUT_ROUNDS)


class Limits(NamedTuple):
    """What a numeric regret bound is computed from, in the units of the unit cube."""

    gradient: float  # at least the norm of every gradient, and of every gradient answer
    value: float = math.inf  # at least the size of every value, and of every value answer
    path_length: float = 0.0  # of the sequence that dynamic regret compares with


class Learner(ABC):
    """`ask` for an action and queries, then `tell` the answers or `drop` the round. Many rounds may be open.

    A converter takes a learner and is one. A base learner is a "semi-bandit" learner of linear rewards.
    """

    region: Region
    feedback: Feedback
    guarantee: Guarantee | None = None  # None for a heuristic
    query_count = 1  # the most queries of one round
    stays_in_set = True  # False if queries may lie anywhere in the cube
    holds_on_intervals = False  # True if the guarantee is adaptive too, whatever regret it names

    # The attributes that change as it learns: plain data, NumPy generators, or objects with `state_fields`
    # of their own, such as learners (also in lists).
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

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        """A proved bound on the expected α-regret when each round is answered at once; infinite if none."""
        return math.inf

    def __repr__(self) -> str:
        return type(self).__name__


def region_of(where: Domain | Region) -> Region:
    """The region itself, or a domain's image in the unit cube."""
    region = where.region if isinstance(where, Domain) else where
    if not isinstance(region, Region):
        raise InputError(f"a learner needs a domain or a region, not {type(where).__name__}")
    return region


def moved_inside(region: Region, z: Floats, otherwise: Floats) -> Floats:
    """The point of the set nearest to z; `otherwise` if z is outside a set that cannot project."""
    if region.contains(z):
        return z
    return region.project(z) if region.can_project else otherwise
