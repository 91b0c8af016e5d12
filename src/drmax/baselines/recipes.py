"""The online baselines, as recipes from a region and a setting."""

import math
from collections.abc import Callable
from dataclasses import replace

from drmax.baselines.barrier_leader import MultilinearLeader, SmoothingLeader
from drmax.baselines.chain import case_of
from drmax.baselines.meta_frank_wolfe import MetaFrankWolfe
from drmax.domains.region import Region
from drmax.errors import InputError
from drmax.online.base import STANDING_ASSUMPTIONS, Learner
from drmax.online.blocks import PlayedQueries
from drmax.online.paper import composed, paper_linearization
from drmax.online.projected import ProjectedAscent
from drmax.online.setting import Setting
from drmax.online.smoothing import OnePointGradients
from drmax.theory.guarantee import Guarantee, Regret
from drmax.theory.linearizations import AnchoredGradient, Linearization, PlainGradient

MAX_CHAIN_STEPS = 100_000

# Blocks and chains keep their lengths past the horizon, so regret then grows linearly.
_FOR_THE_HORIZON = (*STANDING_ASSUMPTIONS, "T is the given horizon")


def gradient_ascent(region: Region, setting: Setting) -> Learner:
    """L1 over projected OGA (Hassani, Soltanolkotabi and Karbasi 2017; Chen, Hassani and Karbasi 2018).

    It runs on non-monotone rewards too, without a guarantee.
    """
    known = setting.properties
    return _ascent(region, setting, PlainGradient(known.gamma), known.monotone)


def boosted_ascent(region: Region, setting: Setting) -> Learner:
    """L2 over projected OGA for monotone rewards on a set that holds 0, else L3 (Zhang et al. 2022, 2024)."""
    known = setting.properties
    if known.monotone and region.contains_origin:
        return _ascent(region, setting, paper_linearization(region, known), True)
    return _ascent(region, setting, AnchoredGradient(region.anchor), known.gamma == 1)


def _ascent(region: Region, setting: Setting, linearization: Linearization, fits: bool) -> Learner:
    _refuse(setting, "gradient ascent", regrets=("static", "adaptive", "offline"))
    regret: Regret = "adaptive" if setting.regret == "adaptive" else "static"
    learner = composed(lambda _: ProjectedAscent(region, regret=regret), linearization, setting)
    known = setting.properties
    if not (fits and known.up_concave and known.nonnegative and known.bounded_gradients):
        learner.guarantee = None
    return learner


def frank_wolfe(region: Region, setting: Setting) -> Learner:
    """Generalized Meta-Frank-Wolfe and its semi-bandit and bandit forms (Pedramfar et al., ICLR 2024).

    With T^θ queries a round, the chain has N steps and is played for L rounds; for values, δ/r = 1/N.

    ===========  ===========  ============  ===========  =====
    feedback     N            L             rate         θ
    ===========  ===========  ============  ===========  =====
    gradient     T^((1+θ)/3)  T^((1−2θ)/3)  T^(2/3−θ/3)  ≤ ½
    values       T^((1+θ)/5)  T^((1−4θ)/5)  T^(4/5−θ/5)  ≤ ¼
    semi-bandit  T^(1/4)      T^(1/2)       T^(3/4)      0
    bandit       T^(1/6)      T^(1/3)       T^(5/6)      0
    ===========  ===========  ============  ===========  =====
    """
    _refuse(setting, "Frank-Wolfe", takes_theta=True)
    horizon = _horizon(setting, "Frank-Wolfe")
    step_power, block_power = _frank_wolfe_powers(setting.feedback, setting.theta or 0.0)
    steps, block = _rounded_power(horizon, step_power), _rounded_power(horizon, block_power)
    if steps > MAX_CHAIN_STEPS:
        raise InputError(f"this horizon needs {steps:,} Frank-Wolfe steps; the limit is {MAX_CHAIN_STEPS:,}")
    from_values = setting.feedback not in ("gradient", "semi-bandit")
    plays_queries = setting.feedback in ("semi-bandit", "bandit")
    # The authors' fixed step does not suit one-point estimates, whose size grows with T.
    step = None if from_values else _linear_step(region, setting, max(1, horizon // block))
    meta = MetaFrankWolfe(
        [ProjectedAscent(region, step=step) for _ in range(steps)],
        case_of(region, setting.properties),
        block=1 if plays_queries else block,
        seed=setting.seed,
    )
    learner: Learner = meta
    if from_values:
        learner = OnePointGradients(learner, share=1 / max(2, steps), seed=setting.seed)
    if plays_queries:
        learner = PlayedQueries(learner, length=block, seed=setting.seed)
    if setting.feedback == "exact-value":
        learner.feedback = "exact-value"
    if (ratio := meta.chain.ratio(setting.properties)) is not None:
        assumptions = meta.chain.assumptions(setting.properties) + _FOR_THE_HORIZON
        assumptions += ("values are bounded",) * from_values + ("no round is dropped",) * plays_queries
        learner.guarantee = Guarantee(ratio, 1 - step_power, "static", assumptions)
    return learner


def _frank_wolfe_powers(feedback: str, theta: float) -> tuple[float, float]:
    """The exponents of T in N and in L."""
    most, steps, block = {
        "gradient": (1 / 2, (1 + theta) / 3, (1 - 2 * theta) / 3),
        "semi-bandit": (0, 1 / 4, 1 / 2),
        "bandit": (0, 1 / 6, 1 / 3),
    }.get(feedback, (1 / 4, (1 + theta) / 5, (1 - 4 * theta) / 5))
    if theta > most:
        raise InputError(f"under {feedback} feedback theta must be at most {most:g}, not {theta:g}")
    return steps, block


def _linear_step(region: Region, setting: Setting, blocks: int) -> float:
    """The authors' 1/√(blocks), times D/G if G is given."""
    return (region.diameter / setting.gradient_bound if setting.gradient_bound else 1) / math.sqrt(blocks)


def meta_frank_wolfe(region: Region, setting: Setting) -> Learner:
    """Meta-Frank-Wolfe, with √T gradients a round (Chen, Hassani and Karbasi 2018): θ = ½ above."""
    _refuse(setting, "Meta-Frank-Wolfe", feedback="gradient")
    return frank_wolfe(region, replace(setting, theta=0.5))


def bandit_mlsm(region: Region, setting: Setting) -> Learner:
    """BanditMLSM, for monotone multilinear rewards: blocks of T^(1/3) rounds, rate T^(2/3) (Wan et al. 2023)."""
    _refuse(setting, "BanditMLSM", feedback="bandit")
    horizon = _horizon(setting, "BanditMLSM")
    block = _rounded_power(horizon, 1 / 3)
    leader = MultilinearLeader(region, horizon // block, value_bound=setting.value_bound, seed=setting.seed)
    return _in_blocks(leader, block, setting, 2 / 3, "multilinear", setting.properties.multilinear)


def bandit_drsm(region: Region, setting: Setting) -> Learner:
    """BanditDRSM, for monotone rewards: blocks of T^¼ rounds, δ = T^(−1/8), rate T^¾ (Wan et al. 2023)."""
    _refuse(setting, "BanditDRSM", feedback="bandit")
    horizon = _horizon(setting, "BanditDRSM")
    block, radius = _rounded_power(horizon, 1 / 4), horizon ** (-1 / 8)
    leader = SmoothingLeader(
        region, horizon // block, radius, value_bound=setting.value_bound, seed=setting.seed
    )
    return _in_blocks(leader, block, setting, 3 / 4, "smooth", True)


def _in_blocks(leader: Learner, block: int, setting: Setting, rate: float, shape: str, fits: bool) -> Learner:
    learner = PlayedQueries(leader, length=block, seed=setting.seed)
    known = setting.properties
    in_class = known.monotone and known.up_concave and known.gamma == 1 and known.nonnegative
    if fits and in_class and known.bounded_gradients:
        rewards = f"each reward is non-negative, monotone, up-concave and {shape}"
        assumptions = (rewards, *_FOR_THE_HORIZON, "values are bounded", "log factors are ignored")
        learner.guarantee = Guarantee(1 - 1 / math.e, rate, "static", assumptions)
    return learner


def _refuse(
    setting: Setting,
    name: str,
    *,
    feedback: str | None = None,
    regrets: tuple[Regret, ...] = ("static",),
    takes_theta: bool = False,
) -> None:
    """Refuse whatever the setting asks for that this baseline lacks."""
    if feedback not in (None, setting.feedback):
        raise InputError(f"{name} needs {feedback} feedback, not {setting.feedback}")
    if setting.regret not in regrets:
        raise InputError(f"{name} has no guarantee for {setting.regret} regret; method 'auto' has")
    if setting.theta is not None and not takes_theta:
        raise InputError(f"{name} takes no theta; that belongs to method 'frank-wolfe'")
    if setting.mu:
        raise InputError(f"{name} takes no mu; that belongs to methods 'auto' and 'paper'")


def _horizon(setting: Setting, name: str) -> int:
    if setting.horizon is None:
        raise InputError(f"{name} needs a horizon; method 'auto' runs without one")
    return setting.horizon


def _rounded_power(horizon: int, power: float) -> int:
    """⌊T^power⌋, also where rounding error leaves a whole number just short."""
    return int(math.pow(horizon, power) * (1 + 1e-12))


ONLINE_METHODS: dict[str, Callable[[Region, Setting], Learner]] = {
    "gradient-ascent": gradient_ascent,
    "boosted-ascent": boosted_ascent,
    "frank-wolfe": frank_wolfe,
    "meta-frank-wolfe": meta_frank_wolfe,
    "bandit-mlsm": bandit_mlsm,
    "bandit-drsm": bandit_drsm,
}
