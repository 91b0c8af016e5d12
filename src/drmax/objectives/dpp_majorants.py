"""Bounds on a DPP, from the cheapest to the tightest. With `whole`, they hold at sets only, of any size."""

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import kernel
from drmax.objectives.definite import gram, inverse_root, squares, weighted_rows, whitened
from drmax.objectives.dpp_kernels import Kernel
from drmax.objectives.majorant import Majorant
from drmax.theory.cuts import Plane

_MAX_LINX_ITEMS = 1000
_MAX_SPECTRUM = 1500
_LINX_STAGES = 40
_DAMPING = 0.02
_BALANCED = 0.1  # no scale changes by more than this share


class Hadamard(Majorant):
    """A determinant is at most the product of its diagonal: f(x) ≤ Σ log(1 − x_i + x_i L_ii)."""

    def __init__(self, kernel: Kernel, *, whole: bool) -> None:
        self._kernel, self._whole = kernel, whole
        self._diagonal = np.maximum(kernel.diagonal, 1e-30 * kernel.diagonal.max() + 1e-300)

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        slope = np.zeros(len(x))
        return _log_mixture(x, self._diagonal, np.ones(len(x)), self._whole, slope), slope

    def sharpened(self, x: Floats) -> Majorant | None:
        if self._whole and self._kernel.rank <= _MAX_SPECTRUM:
            return Factorization(self._kernel)
        if not self._whole and self._kernel.rank < len(x):
            return LowRank(self._kernel)
        return Linx.balanced(self._kernel, x, whole=self._whole)


class LowRank(Majorant):
    """A set S is drawn with probability at most Π_{i∈S} x_i, so f(x) ≤ log det(I + Φᵀdiag(x)Φ) for L = ΦΦᵀ."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        values, directions = self._kernel.spectrum(x)
        slope = self._kernel.diagonal + self._kernel.ridge - (1 / (1 + values)) @ np.square(directions)
        return float(np.log1p(values).sum()), slope

    def sharpened(self, x: Floats) -> Majorant | None:
        return Linx.balanced(self._kernel, x, whole=False)


class Factorization(Majorant):
    """The factorization bound (Nikolov 2015; Chen, Fampa and Lee 2023), with the size left free.

    For L = ΦΦᵀ, the eigenvalues λ of L[S, S] are the |S| largest of Φᵀdiag(x)Φ. For any level δ,
    log λ ≤ ψ(λ/δ) + log δ − 1, where ψ(u) = u up to 1 and 1 + log u beyond. The best level has
    Σ min(1, λ/δ) = Σ x.
    """

    def __init__(self, kernel: Kernel, climbs: int = 3) -> None:
        self._kernel, self._climbs = kernel, climbs
        self._diagonal = kernel.diagonal + kernel.ridge

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        offset, slope = self.plane(x)
        return offset + float(slope @ x), slope

    def plane(self, x: Floats) -> Plane:
        values, directions = self._kernel.spectrum(x)
        # With k eigenvalues above it, the level is the sum of the others over Σx − k; the least one is right.
        room = x.sum() - np.arange(len(values))[::-1]
        top = self._diagonal.max()
        levels = np.cumsum(values)[room > 1e-9] / room[room > 1e-9]
        level = max(float(levels.min(initial=top)), 1e-9 * top, 1e-300)
        high = values > level
        relief = (1 / level - 1 / values[high]) / values[high]
        slope = self._diagonal / level - relief @ np.square(directions[high]) + np.log(level) - 1
        rounding = 1e-14 * len(x) * top / level
        return Plane(float(np.log(values[high] / level).sum()) + rounding, slope)

    def sharpened(self, x: Floats) -> Majorant | None:
        if self._climbs > 1:  # the solver climbs more precisely as the gap narrows
            return Factorization(self._kernel, self._climbs - 1)
        return Linx.balanced(self._kernel, x, whole=True)


class Linx(Majorant):
    """The linx bound (Anstreicher 2020), with scales γ_i, δ_i > 0 for each item.

    By Cauchy–Schwarz on the Cauchy–Binet expansion,
    2f(x) ≤ log det(L diag(γx) L + diag(δ(1−x))) + Σ log(x_i/γ_i + (1−x_i)/δ_i),
    and at sets the last terms may give way to their chords. The bound is convex in the logarithms of the
    scales, and each sharpening takes one step in them.
    """

    def __init__(self, matrix: Floats, scales: Floats, stage: int, *, whole: bool) -> None:
        self._matrix, self._scales, self._stage, self._whole = matrix, scales, stage, whole

    @classmethod
    def balanced(cls, kernel: Kernel, x: Floats, *, whole: bool) -> "Linx | None":
        """With the scales that suit the even spread of as many items as x holds."""
        size = len(x)
        if size > _MAX_LINX_ITEMS or kernel.diagonal.max() <= 0:
            return None
        scales = np.repeat([[kernel.diagonal.mean() ** -2], [1.0]], size, axis=1)
        linx = cls(kernel.rows(np.arange(size)), scales, 0, whole=whole)
        even = np.full(size, np.clip(x.mean(), 0.5 / size, 1 - 0.5 / size))
        for _ in range(8):
            before, linx._scales = linx._scales, linx._rescaled(even)
            if np.abs(linx._scales / before - 1).max() < _BALANCED:
                break
        return linx

    def _leverages(self, x: Floats) -> tuple[float, Floats] | None:
        """log det F, and for each item the slopes of log det F in its two weights, x_i and 1 − x_i."""
        mixture = gram(weighted_rows(self._matrix, self._scales[0] * x, self._matrix[:0]))
        mixture.flat[:: len(x) + 1] += self._scales[1] * (1 - x)
        factored = inverse_root(mixture)
        if factored is None:
            return None
        log_det, root, inverse_diagonal = factored
        return log_det, self._scales * (squares(whitened(root, self._matrix)), inverse_diagonal)

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        found = self._leverages(x)
        if found is None:
            return -np.inf, 0.5 - x
        log_det, (chosen, left) = found
        slope, inverses = chosen - left, 1 / self._scales
        value = _log_mixture(x, inverses[0], inverses[1], self._whole, slope)
        # The traces cancel exactly in theory; with them the tangent is above for any computed inverse.
        trace = float(chosen @ x + left @ (1 - x))
        return (log_det + trace - len(x) + value) / 2, slope / 2

    def sharpened(self, x: Floats) -> Majorant | None:
        if self._stage == _LINX_STAGES:
            return None
        return Linx(self._matrix, self._rescaled(x), self._stage + 1, whole=self._whole)

    def _rescaled(self, x: Floats) -> Floats:
        found = self._leverages(x)
        if found is None:
            return self._scales
        weights = np.array([x, 1 - x])
        wanted = weights if self._whole else weights / self._scales / (weights / self._scales).sum(axis=0)
        rescaled: Floats = self._scales * (wanted + _DAMPING) / (weights * found[1] + _DAMPING)
        return rescaled


@kernel
def _log_mixture(x: Floats, chosen: Floats, left: Floats, whole: bool, slope: Floats) -> float:
    """Σ log(x·chosen + (1−x)·left), or the chord of each term if `whole`. Its gradient is added to `slope`."""
    value = 0.0
    for i in range(len(x)):
        if whole:
            rise = np.log(chosen[i]) - np.log(left[i])
            value += rise * x[i] + np.log(left[i])
        else:
            mixture = x[i] * chosen[i] + (1 - x[i]) * left[i]
            rise = (chosen[i] - left[i]) / mixture
            value += np.log(mixture)
        slope[i] += rise
    return value
