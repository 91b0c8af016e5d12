"""The paper's central step: a learner of linear rewards becomes one of up-concave rewards."""

from typing import Any

from drmax.arrays import Floats
from drmax.errors import InputError
from drmax.online.base import CONCAVE_REWARDS, Limits, Proposal, moved_inside
from drmax.online.converter import Converter
from drmax.online.draws import Uniforms
from drmax.theory.linearizations import Linearization


class Linearized(Converter):
    """OMBQ, online maximization by quadratization.

    When the inner learner proposes x, play h(x) and hand it an unbiased estimate of the field g(f, x).
    The α-regret is at most β times the inner regret, be that static, adaptive or dynamic.
    Source: Pedramfar and Aggarwal 2024, Theorem 1.
    """

    acronym = "OMBQ"
    accepts = ("semi-bandit",)
    state_fields = ("inner", "uniforms")

    def __init__(self, inner: Any, linearization: Linearization, *, seed: int = 0) -> None:
        super().__init__(inner)
        if not isinstance(linearization, Linearization):
            raise InputError(f"OMBQ needs a Linearization, such as L2(), not {linearization!r}")
        self.linearization = linearization
        self.feedback = linearization.feedback
        self.query_count = linearization.query_count
        self.stays_in_set = linearization.stays_in_set
        self.uniforms = Uniforms(seed, self.acronym)
        if lacking := self._lacks():
            raise InputError(f"OMBQ[{linearization.name}] needs {lacking}")
        if inner_guarantee := self.inner.guarantee:
            others = tuple(text for text in inner_guarantee.assumptions if text != CONCAVE_REWARDS)
            self.guarantee = self.inner_guarantee(
                ratio=linearization.ratio, assumptions=linearization.assumptions + others
            )

    def _lacks(self) -> str | None:
        promise = self.inner.guarantee
        if promise and promise.ratio < 1:
            return f"a learner of linear rewards, but {self.inner!r} has the ratio {promise.ratio:.4g}"
        if self.inner_exponent < 0.5 and not self.linearization.keeps_strong_concavity:
            return (
                f"a learner of linear rewards, but {self.inner!r} relies on mu > 0, which only L1 passes on"
            )
        return self.linearization.lacks(self.region)

    def ask(self) -> Proposal:
        x, _, ticket = self.inner.ask()
        linearization = self.linearization
        queries, memo = linearization.queries(x, self.uniforms.draw())
        return linearization.action(x), queries, (ticket, memo)

    def tell(self, ticket: Any, answers: Floats) -> None:
        self.inner.tell(ticket[0], self.linearization.estimate(ticket[1], answers))

    def drop(self, ticket: Any) -> None:
        self.inner.drop(ticket[0])

    def recommend(self) -> Floats:
        return self.linearization.action(self.inner.recommend())

    def start_at(self, z: Floats) -> None:
        self.inner.start_at(self._proposal_for(z))

    def observe(self, z: Floats, answer: Floats | float) -> None:
        if self.feedback != "exact-value":
            self.inner.observe(self._proposal_for(z), answer)

    def _proposal_for(self, action: Floats) -> Floats:
        """A point of the set that leads to this action, or near it."""
        otherwise = action if self.region.contains(action) else self.inner.recommend()
        return moved_inside(self.region, self.linearization.preimage(action), otherwise)

    def regret_bound(self, rounds: float, limits: Limits) -> float:
        estimates = limits._replace(gradient=limits.gradient * self.linearization.amplification)
        return self.linearization.factor * self.inner.regret_bound(rounds, estimates)

    def __repr__(self) -> str:
        return f"OMBQ[{self.linearization.name}]({self.inner!r})"


OMBQ = Linearized
