"""Bayesian linear regression on drifting weights, which finds the size of the signal and of the noise."""

import math

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import kernel
from drmax.online.draws import generator

_MEMORY = 400  # of the evidence on signal and noise, in observations
_LEAST_ODDS = -4.0  # the log-odds with which a filter outlives a restart
_LEVEL_DRIFT = 3e-5  # in each round, as a share of the noise's variance
_REACH = 3.0  # times the prior's norm: a limit on the weights', or perfect forecasts would take τ to 0


@kernel
def _forecast(loose: Floats, block: Floats, drift: Floats, features: Floats, gain: Floats) -> float:
    """Let one filter's weights drift. Return the variance of ⟨features, weights⟩, and its `gain`."""
    first, variance = len(loose), 0.0
    for i in range(first):
        loose[i] += drift[i]
        gain[i] = loose[i] * features[i]
    tied = features[first:]
    for i in range(len(tied)):
        line, total = block[i], 0.0
        line[i] += drift[first + i]
        for j in range(len(tied)):
            total += line[j] * tied[j]
        gain[first + i] = total
    for i in range(len(gain)):
        variance += gain[i] * features[i]
    return variance


@kernel
def _correct(means: Floats, loose: Floats, block: Floats, gain: Floats, errors: Floats) -> None:
    """Kalman's update of one filter, from its gain, the errors of its two means, and their variance."""
    scale, tied = 1 / math.sqrt(errors[2]), gain[len(loose) :]
    for i in range(len(gain)):
        gain[i] *= scale
        means[0, i] += gain[i] * errors[0]
        means[1, i] += gain[i] * errors[1]
    for i in range(len(loose)):
        loose[i] -= gain[i] ** 2
    for i in range(len(tied)):
        line, factor = block[i], tied[i]
        for j in range(len(tied)):
            line[j] -= factor * tied[j]


@kernel
def _weigh(sums: Floats, errors: Floats, mean: Floats, reach: float) -> tuple[float, float]:
    """Add the errors to one filter's evidence. Return the likeliest 1/τ, and its log-likelihood."""
    news = (1.0, errors[0] ** 2, errors[0] * errors[1], errors[1] ** 2 + math.log(errors[2]))
    for i in range(len(news)):
        sums[i] += news[i] - sums[i] / _MEMORY
    count, squares, cross, rest = sums[0], sums[1], sums[2], sums[3]
    size = 1e-12
    for i in range(len(mean) - 1):
        size += mean[i] ** 2
    inverse = min(2 * count / (math.sqrt(cross**2 + 4 * squares * count) + cross), reach / math.sqrt(size))
    return inverse, count * math.log(inverse) - (inverse * (inverse * squares + 2 * cross) + rest) / 2


@kernel
def _learn(
    filters: tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats],
    terms: Floats,
    value: float,
    misfit: float,
    outlier: float,
    reach: float,
) -> float:
    noises, odds, means, loose, block, sums, mix = filters
    features, drift = terms[0], terms[1]
    gains, errors, error = np.empty((len(noises), len(features))), np.empty((len(noises), 3)), 0.0
    for k in range(len(noises)):
        block[k, -1, -1] += _LEVEL_DRIFT * noises[k]
        variance = noises[k] + misfit + _forecast(loose[k], block[k], drift, features, gains[k])
        of_values, of_prior, deviation = value, 0.0, math.sqrt(variance)
        for i in range(len(features)):
            of_values -= features[i] * means[k, 0, i]
            of_prior -= features[i] * means[k, 1, i]
        errors[k, 0], errors[k, 1], errors[k, 2] = of_values / deviation, of_prior / deviation, variance
        error += mix[k, 0] * errors[k, 0] + mix[k, 1] * errors[k, 1]
    if abs(error) > outlier:
        return error
    best, total = -math.inf, 0.0
    for k in range(len(noises)):
        _correct(means[k], loose[k], block[k], gains[k], errors[k])
        mix[k, 0], likelihood = _weigh(sums[k], errors[k], means[k, 0], reach)
        mix[k, 1] = odds[k] + likelihood
        best = max(best, mix[k, 1])
    for k in range(len(noises)):
        mix[k, 1] = math.exp(mix[k, 1] - best)
        total += mix[k, 1]
    for k in range(len(noises)):
        mix[k, 1] /= total
        mix[k, 0] *= mix[k, 1]
    return error


class FilterBank:
    """Kalman filters for value = τ·(⟨features, weights⟩ + noise), one for each variance of the noise.

    A filter's mean is linear in the values and the prior, so it is kept as two parts, values/τ + prior. The
    likeliest τ then solves a quadratic, and the filters are averaged by their likelihood. The last weight is
    the level, of which the prior knows as much as one observation tells. Values should be of order 1.

    Args:
        noises: The variances of the noise.
        odds: Their prior log-odds.
        tied: How many of the last weights have a covariance matrix. The others are treated as independent.

    Attributes:
        weights: The posterior mean.
        mix: For each filter, its chance divided by its τ, and its chance.
    """

    state_fields = (
        *("odds", "means", "loose", "block", "sums", "reach", "mix", "weights"),
        *("deviations", "root", "rng", "draws", "drawn"),
    )

    def __init__(self, noises: Floats, odds: Floats, tied: int, seed: int) -> None:
        self.noises, self._tied = noises, tied
        self.mix = np.column_stack([np.zeros(len(odds)), np.exp(odds) / np.exp(odds).sum()])
        self.rng = generator(seed, "model")
        self.draws = np.linalg.qr(self.rng.standard_normal((tied - 1, tied - 1)))[0] * math.sqrt(tied - 1)

    def restart(self, prior: Floats, variances: Floats) -> None:
        """Forget the observations, but not which noise they favoured. The arguments leave out the level."""
        filters, first = len(self.noises), len(prior) + 1 - self._tied
        self.odds = np.log(np.maximum(self.mix[:, 1] / self.mix[:, 1].max(), math.exp(_LEAST_ODDS)))
        self.mix[:, 0] = 0.0
        self.weights = np.append(prior, 0.0)
        self.means = np.tile([np.zeros(len(self.weights)), self.weights], (filters, 1, 1))
        self.loose = np.tile(variances[:first], (filters, 1))
        self.block = np.array([np.diag([*variances[first:], noise]) for noise in self.noises])
        self.sums = np.zeros((filters, 4))
        self.reach = _REACH * math.sqrt(variances.sum() + prior @ prior)
        self.drawn = len(self.draws)
        self.refresh()

    def learn(self, terms: Floats, value: float, misfit: float, outlier: float) -> float:
        """Return the forecast's error in deviations, and learn from the value unless that exceeds `outlier`.

        Args:
            terms: Two rows: the features, and the variance that each weight has gained by drift.
            value: The first must not be 0.
            misfit: What this value's noise has in variance beyond the usual.
            outlier: A number of deviations.
        """
        filters = (self.noises, self.odds, self.means, self.loose, self.block, self.sums, self.mix)
        error = _learn(filters, terms, value, misfit, outlier, self.reach)
        self.weights = self.mix.ravel().dot(self.means.reshape(self.mix.size, -1))
        return error

    def shift(self, origin: Floats) -> None:
        """Make the level that at `origin`, which must be subtracted from all later features. It ends in 0."""
        loose, tied = origin[: -self._tied], origin[-self._tied :]
        self.means[:, :, -1] += self.means @ origin
        moved = self.block @ tied
        self.block[:, -1] += moved
        self.block[:, :, -1] += moved
        self.block[:, -1, -1] += moved @ tied + self.loose @ loose**2

    def noise(self) -> float:
        """The variance of the noise: the filters' geometric mean."""
        return math.exp(self.mix[:, 1].dot(np.log(self.noises)))

    def refresh(self) -> None:
        """Bring `doubt` and `draw` up to date, at O(tied³)."""
        chances = self.mix[:, 1]
        self.deviations = np.sqrt(chances @ self.loose)
        block = (chances @ self.block.reshape(len(chances), -1)).reshape(self._tied, -1)
        self.root = np.linalg.cholesky(block[:-1, :-1] + 1e-10 * np.eye(self._tied - 1))

    def doubt(self, count: int) -> float:
        """The geometric mean of the variances of the first `count` weights along their principal axes."""
        return math.exp(2 * np.log(np.append(self.deviations, self.root.diagonal())[:count]).mean())

    def draw(self) -> Floats:
        """A posterior draw of the weights' error, without the level's.

        Successive draws are orthogonal, which teaches more in few rounds than independent ones would.
        """
        if self.drawn == len(self.draws):
            # A random mirror and random signs make new orthogonal rows of the old, at O(tied²).
            mirror, signs = self.rng.standard_normal((2, len(self.draws)))
            self.draws -= np.outer(self.draws @ mirror, 2 * mirror / (mirror @ mirror))
            self.draws *= np.sign(signs)
            self.drawn = 0
        tied: Floats = self.root.dot(self.draws[self.drawn])
        self.drawn += 1
        if not len(self.deviations):
            return tied
        return np.append(self.deviations * self.rng.standard_normal(len(self.deviations)), tied)
