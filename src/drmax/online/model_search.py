"""The default heuristic for values: fit a model, and explore where it is unsure."""

import math
from typing import Any

import numpy as np

from drmax.arrays import Floats
from drmax.domains.base import Domain
from drmax.domains.region import Region
from drmax.errors import InputError, unknown
from drmax.online.alarm import Alarm
from drmax.online.base import Feedback, Learner, Proposal, region_of
from drmax.online.filters import FilterBank
from drmax.online.surrogate import SHARED, Surrogate

DENSE_LIMIT = 100

# τ is the standard deviation of the coordinates' own slopes and σ that of the noise. Variances are in τ².
_CLARITIES = np.array([2.0, 5.0, 14.0, 45.0])  # the guesses of d·τ/σ; noise of 5% of the reward gives about 7
_ODDS = np.array([-3.5, -1.2, -0.1, 0.0])
_BOLDNESS = {"bandit": 0.39, "value": 3.0, "exact-value": 3.0}  # the factor on a posterior draw's error
_ANNEALING = 0.16  # that factor falls as this power of the doubt, which is the slopes' posterior variance
_BOLD_EVERY = 25  # one round in so many is far bolder
_OUTLOOK = 300  # it expects this many rounds more than it has seen
_BREAK_EVEN = 0.18  # the ratio of exploring's gain to its cost at which its variance is halved
_AGING = 0.3  # the share of the doubt that returns while the age grows e-fold
_DRIFT = 3e-3  # the variance that a drifting slope gains in a round
_KEPT_DOUBT = 0.15  # the share of the shared weights' prior variance that returns at a switch
_TRUSTED_AGE = 20  # a younger fit passes on nothing of the shared weights
_SMALLEST, _LARGEST = 1e-6, 1e30  # changes in value that one fit can hold, as multiples of the first


class ModelSearch(Learner):
    """Thompson sampling on a model with one saturating curve for each coordinate. It has no guarantee.

    Each round draws slopes from the posterior, and takes a Newton step with them from the model's best point.
    It explores less where noise would make that slow to pay. When its errors show a switch, it forgets each
    coordinate's slope, and keeps what it knows of the curvature and the noise.
    A round costs O(d²) up to d = 100. Beyond, the slopes are treated as independent and it costs O(d).

    Args:
        region: A domain or a region with a projection, and more than one point.
        feedback: Under "bandit" it plays the explored point. Under "value" it only queries it, and plays the
            best one. Under "exact-value" it queries two, and learns from their difference.
        monotone: Whether more of a coordinate never lowers the reward.
        drifts: Whether to forget quickly, for rewards that change little by little.
    """

    state_fields = (
        *("fit", "alarm", "warm", "home", "prior", "center", "mean_center", "curvature", "doubt", "noise"),
        *("has_played", "age", "next_refresh"),
        *("origin", "first_value", "replaced_first", "unit", "recent_difference"),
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
        self._drift = _DRIFT * drifts
        self._model = Surrogate(region, monotone)
        tied = SHARED + 1 + (region.dim if region.dim <= DENSE_LIMIT else 0)
        self.fit = FilterBank((region.dim / _CLARITIES) ** 2, _ODDS, tied, seed)
        self.alarm, self.warm = Alarm(), region.new_warm()
        self.home, self.prior = self._model.start, self._model.prior()
        self._begin(self.prior, self._model.variances())

    def _begin(self, prior: Floats, variances: Floats) -> None:
        self.fit.restart(prior, variances)
        self.alarm.reset()
        self.center, self.mean_center = self.home, self.home.copy()
        self.curvature, self.doubt, self.noise = self._model.climb(self.home, prior)[1], 1.0, self.fit.noise()
        self.has_played, self.age, self.next_refresh = False, 1, 0
        self.origin = self._origin_at(self.home)
        self.first_value: float | None = None
        self.replaced_first = False
        self.unit = self.recent_difference = 0.0  # the first change in value is the unit of all

    def ask(self) -> Proposal:
        query = self._explored() if self.has_played else self.center
        self.has_played = True
        queries = query[None] if self.query_count == 1 else np.array([query, self._explored()])
        return query if self.feedback == "bandit" else self.center, queries, queries

    def _explored(self) -> Floats:
        weights = self.fit.weights[:-1] + self._boldness() * self.fit.draw()
        step = self._model.leap(self.center, weights, self.curvature)
        return self.region.project(step[0], self.warm, step[1])

    def _boldness(self) -> float:
        boldness: float = _BOLDNESS[self.feedback] * self.doubt**_ANNEALING
        if self.feedback != "bandit":
            return boldness
        if self.age > 2 * _BOLD_EVERY and self.age % _BOLD_EVERY == 0:
            boldness *= 3  # or a wrong model could stay at a corner for good, where it sees no errors
        gain_to_cost = (_OUTLOOK + self.age) * (self.doubt / self.curvature) ** 2 / self.noise
        return boldness * math.sqrt(gain_to_cost / (gain_to_cost + _BREAK_EVEN))

    def tell(self, ticket: Any, answers: Floats) -> None:
        if self.query_count == 1:
            self.observe(ticket[0], answers[0])
        elif np.abs(ticket[0] - ticket[1]).max() > 1e-9:  # both may be one corner, but for rounding error
            self._compare(ticket[0], ticket[1], float(answers[0] - answers[1]))

    def observe(self, z: Floats, answer: Floats | float) -> None:
        # Values are measured from the first, or from the next if that is higher. One that is too low by
        # mistake would make the reward look convex, and only corners would be tried from then on.
        value = float(answer)
        if self.first_value is None or (not (self.unit or self.replaced_first) and value > self.first_value):
            self.replaced_first = self.first_value is not None
            self.origin, self.first_value = self._origin_at(z), value
        else:
            self._learn(z, value - self.first_value)

    def _compare(self, x: Floats, other: Floats, difference: float) -> None:
        # Differences that all but vanish are a switch too, though their errors are too small for the alarm.
        self.recent_difference += 0.2 * (abs(difference) - self.recent_difference)
        if self.recent_difference < _SMALLEST * self.unit:
            self._restart()
        else:
            self._learn(x, difference, other)

    def _learn(self, x: Floats, change: float, other: Floats | None = None) -> None:
        """Take f(x) less the first value, or less f(other)."""
        self.unit = self.unit or abs(change)
        if not self.unit:
            return
        if abs(change) > _LARGEST * self.unit:
            self._restart()
            return
        self.age = age = self.age + 1
        fading = (self._drift + _AGING * self.doubt / age) * max(1 - self.doubt, 0.0)
        terms, misfit = self._model.terms(x, self.center, self.mean_center, age, self.curvature, fading)
        terms[0] -= self.origin if other is None else self._model.features(other)
        error = self.fit.learn(terms, change / self.unit, misfit, self.alarm.outlier)
        if self.alarm.rings(change, error):
            self._restart()
            return
        step, self.curvature = self._model.climb(self.center, self.fit.weights)
        self.center = self.region.project(step[0], self.warm, step[1])
        if age >= self.next_refresh:
            self._refresh()

    def _refresh(self) -> None:
        """The costlier work, done ever more rarely. Drift turns each curve about the origin, which follows."""
        origin = self._origin_at(self.center)
        self.fit.shift(origin - self.origin)
        self.fit.refresh()
        self.origin, self.doubt, self.noise = origin, self.fit.doubt(self.region.dim), self.fit.noise()
        self.next_refresh = self.age + max(self.age, min(self.region.dim, DENSE_LIMIT)) // 4

    def _origin_at(self, x: Floats) -> Floats:
        origin = self._model.features(x)
        origin[-1] = 0.0
        return origin

    def recommend(self) -> Floats:
        return self.center

    def start_at(self, z: Floats) -> None:
        self.home, self.prior = z.copy(), self._model.prior(best=z)
        self._begin(self.prior, self._model.variances())

    def _restart(self) -> None:
        if self.age < _TRUSTED_AGE:  # what ended the fit so soon may have spoiled it
            self._begin(self.prior, self._model.variances())
        else:
            weights, own = self.fit.weights[:-1], self.prior[:-SHARED]
            spread = math.sqrt(np.mean((weights[:-SHARED] - own) ** 2))  # above 1 where τ is underrated
            prior = np.append(own, weights[-SHARED:] / max(spread, 1.0))
            self._begin(prior, self._model.variances(shared=_KEPT_DOUBT))
