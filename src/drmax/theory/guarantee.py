"""What an algorithm promises, and under which assumptions."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

Regret: TypeAlias = Literal["static", "adaptive", "dynamic", "offline"]


@dataclass(frozen=True)
class Guarantee:
    """An approximation ratio α, and the rate at which it is reached.

    Attributes:
        ratio: The share α of the optimum.
        exponent: Online, that of T in the α-regret (times √(1+P) for dynamic regret; 0 stands for log T).
            Offline, that of 1/ε in the number of queries, or `None` when a certificate proves the ratio.
        regret: What the reward is compared with.
        assumptions: The conditions under which all this holds.
    """

    ratio: float
    exponent: float | None
    regret: Regret
    assumptions: tuple[str, ...] = ()

    def __str__(self) -> str:
        conditions = f", assuming {'; '.join(self.assumptions)}" if self.assumptions else ""
        return f"{self._claim()}{conditions}."

    def _claim(self) -> str:
        share = f"{self.ratio:.4g}"
        if self.exponent is None:
            return f"The value is at least {math.floor(self.ratio * 1e4) / 100:g}% of the optimum"
        power = Fraction(self.exponent).limit_denominator(60)
        if self.regret == "offline":
            return f"The expected value is within ε of {share} of the optimum after O(1/ε^{power}) queries"
        rate = f"T^({power})" if power else "log T"
        drift = " √(1+P)" if self.regret == "dynamic" else ""
        rival = {
            "static": "the best fixed plan",
            "adaptive": "the best fixed plan on every interval",
            "dynamic": "any sequence of plans of path length P",
        }[self.regret]
        return (
            f"Over T rounds the expected reward is at least {share} of that of {rival}, less O({rate}{drift})"
        )
