"""The default heuristic for values: fit a model, and explore where it is unsure."""

import math
from typing import Any

import numpy as np

from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.domains.region import Region
from drmax.errors import InputError, unknown
from drmax.kernels import kernel
from drmax.online.alarm import Alarm
from drmax.online.base import Feedback, Learner, Proposal, region_of
from drmax.online.draws import generator
from drmax.online.regression import DenseRegression, DiagonalRegression
from drmax.online.surrogate import Surrogate

DENSE_LIMIT = 100
_CLARITY = 15.0  # the first guess of d·τ/σ: noise of about 3% of the reward
_BOLDNESS = {"bandit": 0.6, "value": 2.0, "exact-value": 2.0}  # the factor on a posterior draw's error
_LEVEL_MEMORY = 60
_WIDEST_RANGE = 1e30  # of changes in value, beyond which their squares could overflow


@kernel
def _subtract_means(features: Floats, means: Floats, gain: float) -> None:
    """Welford's step, scaled so that what remains of independent noise has its full variance."""
    scale = math.sqrt(1 - gain)
    for i in range(len(features)):
        difference = features[i] - means[i]
        means[i] += gain * difference
        features[i] = scale * difference


class ModelSearch(Learner):
    """Thompson sampling on a model with one saturating curve for each coordinate. It has no guarantee.

    Each round draws slopes from the posterior, and takes a Newton step with them from the model's best point.
    Values are measured against their recent level, and the model is rebuilt when its errors show a switch.
    A round costs O(d²) up to d = 100. Beyond, the weights are treated as independent and it costs O(d).

    Args:
        region: A domain or a region with a projection, and more than one point.
        feedback: Under "bandit" it plays the explored point. Under "value" it only queries it, and plays the
            best one. Under "exact-value" it queries two, and learns from their difference.
        monotone: Whether more of a coordinate never lowers the reward.
        drifts: Whether to forget quickly, for rewards that change little by little.
    """

    state_fields = (
        *("fit", "alarm", "rng", "warm", "center", "weights", "step", "has_played"),
        *("unit", "age", "next_fit", "mean_features", "mean_value"),
    )

    def __init__(
        self,
        region: Domain | Region,
        feedback: Feedback = "bandit",
        *,
        monotone: bool = False,
        drifts: bool = False,
        seed: int = 0,
    ) -> None:
        self.region = region = region_of(region)
        if not (region.can_project and region.hull_dim):
            raise InputError("ModelSearch needs a set with a projection, and with more than one point")
        if feedback not in _BOLDNESS:
            raise unknown("feedback for ModelSearch:", feedback, _BOLDNESS)
        self.feedback = feedback
        self.query_count = 2 if feedback == "exact-value" else 1
        self._boldness = _BOLDNESS[feedback]
        # An observation's weight grows as this power of its round, faster where the model is only local.
        self._aging = 0.5 + 0.5 * drifts + 0.5 * (not monotone)
        self._patience = 3.0 if drifts else 5.0  # the surprise beyond which the past is discounted
        self._model = Surrogate(region, monotone)
        regression = DenseRegression if region.dim <= DENSE_LIMIT else DiagonalRegression
        self.fit = regression(self._model.prior(), _CLARITY / region.dim)
        self.rng = generator(seed, "model")
        self.warm = region.new_warm()
        self.center = self._model.start
        self.has_played = False
        self._restart()

    def ask(self) -> Proposal:
        query = self._explored() if self.has_played else self.center
        self.has_played = True
        queries = query[None] if self.query_count == 1 else np.array([query, self._explored()])
        return query if self.feedback == "bandit" else self.center, queries, queries

    def _explored(self) -> Floats:
        error = self.fit.doubt(self.rng.standard_normal(len(self.weights)))
        slopes = self._model.derivatives(self.center, self.weights + self._boldness * error)[0]
        offset, reach, metric = self.step
        return self.region.project(offset + reach * slopes, self.warm, metric)

    def tell(self, ticket: Any, answers: Floats) -> None:
        features, value = self._model.features(ticket[0]), float(answers[0])
        if self.query_count == 1:
            self._learn(features, value)
        else:
            contrast = features - self._model.features(ticket[1])
            self._learn(features, value, (contrast, value - float(answers[1])))

    def observe(self, z: Floats, answer: Floats | float) -> None:
        self._learn(self._model.features(z), float(answer))

    def _learn(self, features: Floats, value: float, pair: tuple[Floats, float] | None = None) -> None:
        """Fit the differences from the recent level or, with two queries, those within the `pair`."""
        self.age += 1
        gain = 1 / min(self.age, _LEVEL_MEMORY)
        _subtract_means(features, self.mean_features, gain)
        change = value - self.mean_value
        self.mean_value += gain * change
        change *= math.sqrt(1 - gain)
        size = max(abs(change), abs(pair[1]) if pair else 0.0)
        self.unit = self.unit or size
        unit = self.unit or 1.0
        if size > _WIDEST_RANGE * unit or self.alarm.rings(value, self.fit.residual(features, change / unit)):
            self._restart()
            return
        if self.age > 1:  # the first value only sets the level
            features, change = pair or (features, change)
            self.fit.add(features, change / unit)
        if self.age >= self.next_fit and not self.alarm.suspicious:
            self._refit()

    def recommend(self) -> Floats:
        return self.center

    def start_at(self, z: Floats) -> None:
        self.center, self.fit.prior = z.copy(), self._model.prior(best=z)
        self._plan(moves=0)

    def _restart(self) -> None:
        self.fit.clear()
        self.alarm = Alarm()
        self.age, self.next_fit = 0, 2
        self.unit = 0.0  # the first change in value, by which all are divided
        self.mean_features, self.mean_value = np.zeros(len(self.fit.prior)), 0.0
        self._plan(moves=4)

    def _refit(self) -> None:
        fit, patience = self.fit, self._patience
        keep = (1 - fit.fresh / self.age) ** self._aging
        fit.discount(keep * patience / max(fit.refit(), patience))
        self.next_fit = self.age + max(1, int(fit.count) // 6, min(self.region.dim, DENSE_LIMIT) // 6)
        self._plan(moves=3)

    def _plan(self, moves: int) -> None:
        """Move towards the model's best point, and prepare the Newton step from there for any slopes."""
        fit, typical = self.fit, self._model.typical
        self.weights = fit.weights / fit.size if fit.size else fit.prior
        for move in range(moves + 1):
            slopes, curvature, stiffness = self._model.derivatives(self.center, self.weights)
            aim, metric = self.center + typical * slopes / stiffness, typical**2 / stiffness
            if move < moves:
                target = self.region.project(aim, self.warm, metric)
                # Whole steps could swing back and forth, but the last is one, so as to land on the bounds.
                self.center = target if move == moves - 1 else 0.3 * self.center + 0.7 * target
        reach = typical / curvature
        self.step = (aim - reach * slopes, reach, metric)
