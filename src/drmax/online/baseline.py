"""A forecast of the next value. Subtracting it calms a one-point gradient estimate, and adds no bias."""

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import kernel

_MEMORY = 0.9  # the weight that a value keeps from one query to the next
_RIDGE = 1e-4

# The fit's entries: the weighted sums of τ⁰..τ⁴ and of value·τ⁰..τ², then the first, least and largest value.
_MOMENTS, _PRODUCTS, _FIRST, _LEAST, _LARGEST = 0, 5, 8, 9, 10


@kernel
def _surprise(fit: Floats, tau: float, value: float) -> float:
    if fit[_MOMENTS] == 0:
        fit[_FIRST] = value
    value -= fit[_FIRST]
    forecast = 0.0
    if fit[_MOMENTS] > 0:
        # Least squares on the centred τ and τ², so that the ridge leaves the mean alone.
        weight = fit[_MOMENTS]
        m1, m2, m3, m4 = fit[1] / weight, fit[2] / weight, fit[3] / weight, fit[4] / weight
        forecast = fit[_PRODUCTS] / weight
        a, b, c = m2 * (1 + _RIDGE) - m1 * m1, m3 - m1 * m2, m4 * (1 + _RIDGE) - m2 * m2
        p, q = fit[_PRODUCTS + 1] / weight - m1 * forecast, fit[_PRODUCTS + 2] / weight - m2 * forecast
        determinant = a * c - b * b
        if determinant > 1e-100:
            forecast += ((c * p - b * q) * (tau - m1) + (a * q - b * p) * (tau * tau - m2)) / determinant
        forecast = min(max(forecast, fit[_LEAST]), fit[_LARGEST])
    fit[_LEAST], fit[_LARGEST] = min(fit[_LEAST], value), max(fit[_LARGEST], value)
    power = 1.0
    for degree in range(5):
        fit[_MOMENTS + degree] = _MEMORY * fit[_MOMENTS + degree] + power
        if degree < 3:
            fit[_PRODUCTS + degree] = _MEMORY * fit[_PRODUCTS + degree] + power * value
        power *= tau
    return float(value - forecast)


@kernel
def _surprises(fit: Floats, action: Floats, queries: Floats, values: Floats) -> Floats:
    result = np.empty(len(values))
    for i in range(len(values)):
        square = 0.0
        for j in range(action.size):
            square += (queries[i, j] - action[j]) ** 2
        result[i] = _surprise(fit, np.sqrt(square), values[i])
    return result


class Baseline:
    """A parabola through recent values, in the distance τ from the action to the query.

    L2 and L3 query along a ray, where values vary far more than around any one query. The forecast stays in
    the range of the values seen, and follows any scaling or shift of them. The first value is its own.
    """

    state_fields = ("fit",)

    def __init__(self) -> None:
        self.fit = np.zeros(_LARGEST + 1)

    def surprises(self, action: Floats, queries: Floats, values: Floats) -> Floats:
        """Each value less its forecast from the earlier ones."""
        return _surprises(self.fit, action, queries, values)
