"""Response curves from a history of spend and outcome."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from drmax.arrays import Floats, Names
from drmax.errors import InputError, unknown
from drmax.objectives.response_curves import ResponseCurves

FITTED_CURVES = ("hill", "log", "exponential")
MAX_FIT_CELLS = 2_000_000
MAX_FIT_COLUMNS = 100

_HALF_RANGE = (0.02, 10.0)  # times the largest spend: beyond, a history cannot tell one value from another
_FOLDS = 5


class Fit(NamedTuple):
    """Fitted curves, and how far to trust them.

    Attributes:
        r_squared: The share of the outcome's variance that the model explains.
        held_out_r_squared: The same, with each fifth of the rows predicted from the others.
        returns: What each channel brings at its mean spend.
        errors: The standard errors of `returns`, which take the residuals as independent.
        straight: The channels whose history shows no saturation.
    """

    curves: ResponseCurves
    r_squared: float
    held_out_r_squared: float
    returns: Floats
    errors: Floats
    straight: np.typing.NDArray[np.bool_]


def fit_curves(spend: Floats, outcome: Floats, controls: Floats, names: Names, curve: str = "hill") -> Fit:
    """Least squares for outcome = baseline + Σ scale·φ(spend/half) + a linear effect of each control."""
    _require_enough(spend, outcome, controls, names, curve)
    largest, spread = spend.max(axis=0), float(outcome.std())
    standard = (controls - controls.mean(axis=0)) / controls.std(axis=0)
    model = _Model(curve, spend / largest, np.column_stack([np.ones(len(outcome)), standard]))
    target = (outcome - outcome.mean()) / spread

    best = model.fitted(target, np.ones(len(target), bool))
    predicted, jacobian = model.predict(best)
    held_out = np.empty(len(target))
    fold = np.arange(len(target)) * _FOLDS // len(target)
    for k in range(_FOLDS):
        held_out[fold == k] = model.predict(model.fitted(target, fold != k))[0][fold == k]

    count = len(names)
    scale, half = np.where(best[:count] > 1e-8, best[:count], 0.0), np.exp(best[count : 2 * count])
    at_mean = _Model(curve, np.diag(model.spend.mean(axis=0)), np.zeros((count, model.others.shape[1])))
    returns, sensitivity = at_mean.predict(best)
    noise = np.linalg.norm(predicted - target) / np.sqrt(len(target) - len(best))
    errors = noise * np.linalg.norm(sensitivity @ np.linalg.pinv(jacobian), axis=1)
    return Fit(
        curves=ResponseCurves(curve, scale * spread, half * largest, names=names),
        r_squared=1 - float(np.mean((predicted - target) ** 2)),
        held_out_r_squared=1 - float(np.mean((held_out - target) ** 2)),
        returns=np.where(scale > 0, returns, 0.0) * spread,
        errors=errors * spread,
        straight=(half > 0.99 * _HALF_RANGE[1]) & (scale > 0),
    )


def _require_enough(spend: Floats, outcome: Floats, controls: Floats, names: Names, curve: str) -> None:
    if curve not in FITTED_CURVES:
        raise unknown("curve", curve, FITTED_CURVES)
    columns = spend.shape[1] + controls.shape[1]
    if columns > MAX_FIT_COLUMNS or columns * len(outcome) > MAX_FIT_CELLS:
        raise InputError(f"a fit takes at most {MAX_FIT_COLUMNS} columns and {MAX_FIT_CELLS:,} numbers")
    needed = 2 * (1 + spend.shape[1] + columns)
    if len(outcome) < needed:
        raise InputError(f"this model needs at least {needed} rows, but there are {len(outcome)}")
    for name, amounts in zip(names, spend.T, strict=True):
        if len(np.unique(amounts)) < 3:
            raise InputError(f"{name!r} takes fewer than three different values, which show no curve")
    if not np.ptp(outcome) or not np.ptp(controls, axis=0).all():
        raise InputError("the outcome and each control must vary from row to row")


class _Model(NamedTuple):
    """Its parameters are the scales, the logarithms of the halves, and the coefficients of `others`."""

    curve: str
    spend: Floats
    others: Floats

    def predict(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The outcomes and their Jacobian."""
        count = self.spend.shape[1]
        scale, log_half, coefficients = np.split(parameters, [count, 2 * count])
        u = self.spend / np.exp(log_half)
        unit_curves = ResponseCurves(self.curve, np.ones(u.size), 1.0)
        values, slopes, _ = unit_curves.terms(u.ravel()).reshape(3, *u.shape)
        return values @ scale + self.others @ coefficients, np.hstack(
            [values, -scale * slopes * u, self.others]
        )

    def fitted(self, target: Floats, rows: np.typing.NDArray[np.bool_]) -> Floats:
        """The best parameters for these rows, from an early and a late saturation."""
        sizes = [self.spend.shape[1], self.spend.shape[1], self.others.shape[1]]
        least, most = np.log(_HALF_RANGE)
        bounds = np.repeat([0.0, least, -np.inf], sizes), np.repeat([np.inf, most, np.inf], sizes)

        def residuals(parameters: Floats) -> Floats:
            return (self.predict(parameters)[0] - target)[rows]

        def jacobian(parameters: Floats) -> Floats:
            return self.predict(parameters)[1][rows]

        starts = (np.repeat([0.5, np.log(half), 0.0], sizes) for half in (0.2, 2.0))
        runs = [least_squares(residuals, start, jacobian, bounds, max_nfev=200) for start in starts]
        best: Floats = min(runs, key=lambda run: run.cost).x
        return best
