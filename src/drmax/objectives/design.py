"""Optimal design of experiments."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from drmax.arrays import Floats, as_names, as_vector, require_within, row_names
from drmax.domains.base import Domain
from drmax.domains.budget import Budget
from drmax.errors import InputError
from drmax.matrices import as_dense
from drmax.objectives.annealing import whole_bounds
from drmax.objectives.base import Objective
from drmax.objectives.definite import EPSILON, inverse_root, squares, weighted_rows
from drmax.objectives.design_moves import DesignTracker, exchange_runs
from drmax.objectives.diminishing import corner_properties
from drmax.objectives.tracker import Tracker
from drmax.theory.properties import Properties

_RIDGE = 1e-7  # relative to the information of one run at every candidate


class Design(Objective):
    """A criterion of M = prior + Xᵀdiag(x)X, computed in a basis where M(1) = I so that units do not matter."""

    defined_on = (0.0, np.inf)

    def __init__(self, X: Any, prior: Any = None, names: Iterable[Any] | None = None) -> None:
        candidates = as_dense(X, "X")
        self.dim, size = candidates.shape
        if not self.dim:
            raise InputError("X must have at least one row")
        chosen = row_names(X) if names is None else names
        self.names = None if chosen is None else as_names(chosen, size=self.dim)
        known = _prior_rows(prior, size)
        gram = candidates.T @ candidates + known.T @ known
        lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
        values, vectors = np.linalg.eigh(gram / lengths / lengths[:, None])
        stretch = np.maximum(values, 1e-14) ** -0.5
        self.basis = vectors * stretch / lengths[:, None]
        self._log_scale = 2 * float(np.log(lengths / stretch).sum())
        self.rows, self._known = candidates @ self.basis, known @ self.basis
        self._estimable = bool((squares(self.rows) + squares(self._known)).min() > 1e-12)
        self.cost = 10_000 + self.dim * size**2 / 4  # matrix products run many times faster

    @abstractmethod
    def criterion(self, log_det: float, root: Floats) -> tuple[float, Floats]:
        """The value, and the matrix R for which the slope of candidate u is ‖Ru‖². `root` has rootᵀroot = M⁻¹."""

    @abstractmethod
    def gains(self, step: int, factors: Floats, slopes: Floats) -> Floats:
        """Each change in value, given the factor by which it multiplies det M."""

    def factored(self, x: Floats) -> tuple[bool, float, Floats]:
        """Whether M is regular, then `inverse_root` of M; or else of M with a small ridge."""
        weighted = weighted_rows(self.rows, x, self._known)
        found = inverse_root(weighted.T @ weighted) if self._estimable else None
        # A direction in which the rows hold nothing but rounding error has a huge variance.
        if found is not None and max(variances := found.inverse_diagonal.tolist()) < 1e24 * min(variances):
            return True, found.log_det, found.root
        information = weighted.T @ weighted
        ridge = _RIDGE * (information.trace() or 1 / self.dim)
        found = inverse_root(information + ridge * np.eye(len(information)))
        assert found is not None
        return False, found.log_det, found.root

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        regular, log_det, root = self.factored(x)
        value, measure = self.criterion(log_det, root)
        return value if regular else -math.inf, squares(measure @ self.rows.T)

    def evaluate_value(self, x: Floats) -> float:
        regular, log_det, root = self.factored(x)
        return self.criterion(log_det, root)[0] if regular else -math.inf

    def tracker(self, x: Floats) -> Tracker:
        return DesignTracker(self, x)

    def search(
        self, x: Floats, domain: Domain, rng: np.random.Generator, *, integer: bool
    ) -> Iterator[Floats]:
        """Exchanges keep the number of runs, so they need a budget that counts runs."""
        if not integer or not isinstance(domain, Budget) or domain.costs is None or np.ptp(domain.costs):
            return iter(())
        return exchange_runs(self, x, *whole_bounds(domain.lower, domain.upper), rng)

    def prepared(self, domain: Domain, rng: np.random.Generator, seconds: float = math.inf) -> Self:
        # Where a prior is enough, the first test costs next to nothing.
        if all(self.evaluate_value(x) == -math.inf for x in (domain.lower, domain.upper)):
            raise InputError(
                f"no design can estimate all {len(self.basis)} parameters, as the columns of X are linearly "
                "dependent on the candidates allowed; drop a column or give a prior"
            )
        return self


class DOptimalDesign(Design):
    """f(x) = log det M, with M = prior + Xᵀdiag(x)X. It is monotone, concave and DR-submodular.

    Args:
        X: One row of regressors for each candidate experiment; x_i is how often, or with what weight, it is run.
        prior: The information at hand: a positive semidefinite matrix, its diagonal, or a multiple of I.
        names: The candidates' names; by default the labels of the rows of X.
    """

    def criterion(self, log_det: float, root: Floats) -> tuple[float, Floats]:
        return log_det + self._log_scale, root

    def gains(self, step: int, factors: Floats, slopes: Floats) -> Floats:
        return np.log(factors)

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        return replace(corner_properties(self, lower, upper), monotone=True, concave=True)


class AOptimalDesign(Design):
    """f(x) = −trace M⁻¹, with M = prior + Xᵀdiag(x)X. It is monotone and concave, but not DR-submodular.

    The arguments are those of `DOptimalDesign`.
    """

    counts_from_zero = True  # a weak prior makes the gain over no runs at all as large as one likes

    def criterion(self, log_det: float, root: Floats) -> tuple[float, Floats]:
        spread = self.basis @ root.T
        return -float(np.vdot(spread, spread)), spread @ root

    def gains(self, step: int, factors: Floats, slopes: Floats) -> Floats:
        return step * slopes / factors

    def properties(self, lower: Floats, upper: Floats) -> Properties:
        floor = self.evaluate_value(lower)
        return Properties(monotone=True, concave=True, floor=floor, bounded_gradients=floor > -math.inf)


def _prior_rows(prior: Any, size: int) -> Floats:
    """A matrix R with RᵀR = prior."""
    if prior is None:
        return np.empty((0, size))
    if np.ndim(prior) < 2:
        diagonal = as_vector(prior, size, "prior")
        require_within(diagonal, "prior", 0)
        return np.diag(np.sqrt(diagonal))
    matrix = as_dense(prior, "prior")
    if matrix.shape != (size, size):
        raise InputError(f"prior has shape {matrix.shape}, but X has {size} columns")
    lengths = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), np.abs(matrix).max() or 1))
    unit = matrix / lengths / lengths[:, None]
    if np.abs(unit - unit.T).max() > 1e-6:
        raise InputError("prior must be symmetric")
    values, vectors = np.linalg.eigh(unit)
    if values[0] < -1e-6:
        least = np.linalg.eigvalsh(matrix)[0]
        raise InputError(f"prior must be positive semidefinite, but has the eigenvalue {least:.3g}")
    kept = values > 10 * size * EPSILON
    rows: Floats = (vectors[:, kept] * np.sqrt(values[kept])).T * lengths
    return rows
