"""Small sets of every kind, awkward ones included, each with its constraints written out independently."""

from typing import NamedTuple

import daqp
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from drmax.domains import Box, Budget, Groups, Oracle, Polytope


class Reference(NamedTuple):
    """least ≤ A x ≤ most between two bounds, solved by other solvers than ours."""

    A: np.ndarray
    least: np.ndarray
    most: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def best(self, g):
        above, below = self.most < np.inf, self.least > -np.inf
        A, b = np.vstack([self.A[above], -self.A[below]]), np.r_[self.most[above], -self.least[below]]
        found = linprog(-g, A, b, bounds=np.c_[self.lower, self.upper])
        assert found.status == 0, found.message
        return found.x

    def nearest(self, y, weights=1.0):
        weights = weights * np.ones(len(y))
        upper, lower = np.r_[self.upper, self.most].clip(max=1e30), np.r_[self.lower, self.least].clip(-1e30)
        senses = np.zeros(len(upper), np.intc)
        x, _, flag, _ = daqp.solve(
            np.diag(weights), -weights * y, self.A, upper, lower, senses, primal_tol=1e-10
        )
        assert flag == 1
        return np.array(x)

    def breach(self, x):
        return max(
            0, *(self.A @ x - self.most), *(self.least - self.A @ x), *(x - self.upper), *(self.lower - x)
        )

    def normal(self, y):
        rows = np.vstack([self.A, -self.A, np.eye(len(y)), -np.eye(len(y))])
        excess = rows @ y - np.r_[self.most, -self.least, self.upper, -self.lower]
        return rows[excess.argmax()] if excess.max() > 1e-12 else None


def reference(A, most, least=-np.inf, lower=0.0, upper=1.0):
    A = np.atleast_2d(np.array(A, float))
    sides = (np.full(len(A), side, float) for side in (least, most))
    return Reference(A, *sides, *(np.full(A.shape[1], bound, float) for bound in (lower, upper)))


def budget(total, costs, exact=False, lower=0.0, upper=1.0):
    written = reference(costs, total, total if exact else -np.inf, lower, upper)
    return Budget(len(costs), total, costs, exact, lower, upper), written


def groups(group, limits, total=None, costs=None, exact=False, lower=0.0, upper=1.0):
    weights = np.ones(len(group)) if costs is None else np.array(costs)
    A = [weights] * (total is not None) + [
        weights * [label == k for label in group] for k in range(len(limits))
    ]
    most = [total] * (total is not None) + list(limits)
    least = [total] * exact + [-np.inf] * (len(most) - exact)
    return Groups(group, limits, total, costs, exact, lower, upper), reference(A, most, least, lower, upper)


def polytope(A, b, A_eq=None, b_eq=None, lower=0.0, upper=1.0, form=np.array):
    equal = [] if b_eq is None else list(b_eq)
    rows = A if A_eq is None else np.vstack([A, A_eq])
    written = reference(rows, [*b, *equal], [-np.inf] * len(b) + equal, lower, upper)
    return Polytope(form(A), b, A_eq, b_eq, lower, upper), written


def oracle(written, *given, **declared):
    functions = {
        "project": written.nearest,
        "maximize_linear": written.best,
        "separate": written.normal,
        "contains": lambda x: written.breach(x) <= 1e-12,
    }
    chosen = {name: functions[name] for name in given}
    return Oracle(len(written.lower), **chosen, **declared, lower=written.lower, upper=written.upper), written


_rng = np.random.default_rng(1)
_PACKING, _MIXED = _rng.random((6, 8)), _rng.normal(size=(9, 6))
_SPARSE = _rng.random((6, 24)) * (_rng.random((6, 24)) < 0.12)
_TRANSPORT = np.vstack([np.kron(np.eye(3), np.ones(3)), np.kron(np.ones(3), np.eye(3))])
_SLANTED = reference([[1, 2, 1], [1, -1, 0]], [3, 0.5], lower=[0, -1, 0], upper=[1, 2, 1.5])
_SIMPLEX = reference([1, 1, 1], 1, 1)
_CORNER = reference([1, 2, 1], 1.5)

# name: (how to build it, the dimension of its affine hull)
EXAMPLES = {
    "box": (
        lambda: (Box(3, [-1, 2, 0], [1, 2, 5]), reference([0, 0, 0], 1, -np.inf, [-1, 2, 0], [1, 2, 5])),
        2,
    ),
    "budget": (lambda: budget(2, [1] * 6), 6),
    "budget, uneven": (
        lambda: budget(4, [1, 2, 0, 3, 0.5], lower=[0, -1, 0, 0.5, 1], upper=[2, 1, 3, 4, 1]),
        4,
    ),
    "budget, no caps": (lambda: budget(3, [1, 2, 4], upper=np.inf), 3),
    "budget, loose": (lambda: budget(30, [1, 2, 4]), 3),
    "budget, exact": (lambda: budget(2.5, [1, 2, 0, 3], True), 3),
    "budget, exactly full": (lambda: budget(0.6, [0.1, 0.2, 0.3, 0], True), 1),
    "budget of zero": (lambda: budget(0, [1, 0, 2]), 1),
    "budget, all fixed": (lambda: budget(5, [1, 1], lower=[1, 2], upper=[1, 2]), 0),
    "groups": (lambda: groups([0, 1, 0, 1, 2, None], [1, 1.5, 4]), 6),
    "groups, total": (lambda: groups([0, 1, 0, 1, 1, None], [2, 3], 4, [1, 2, 3, 0, 1, 2], upper=2), 6),
    "groups, exact": (lambda: groups([0, 0, 1, 1, None], [0.5, 3], 3.5, [1, 2, 1, 2, 1], True), 4),
    "groups, saturated": (lambda: groups([0, 0, 0, 1, 1, 2, None], [1, 0.5, 4], 3.5, exact=True), 3),
    "groups, one closed": (lambda: groups([0, 0, 1, 1], [0.3, 1], lower=[0.1, 0.2, 0, 0]), 2),
    "packing": (lambda: polytope(_PACKING, np.ones(6)), 8),
    "packing, no caps": (lambda: polytope(_PACKING, np.ones(6), upper=np.inf), 8),
    "packing, sparse": (lambda: polytope(_SPARSE, np.full(6, 0.5), form=sparse.csc_matrix), 24),
    "mixed signs": (lambda: polytope(_MIXED, _MIXED.sum(1) + 0.7, [[1, 2, 0, 1, 0, 1]], [5], -1, 3), 5),
    "repeated rows": (
        lambda: polytope([[1, 1, 0], [2, 2, 0], [1, 1, 0], [0, 0, 0], [1, 0, 0]], [1, 2, 1, 0, 1]),
        3,
    ),
    "hidden equalities": (lambda: polytope([[1, -1, 0, 0], [0, 1, -1, 0], [-1, 0, 1, 0]], [0, 0, 0]), 2),
    "hidden pins": (lambda: polytope([[1, 1, 0, 0], [0, 0, -1, 0], [1, 0, 1, 1]], [0, -1, 1.5]), 1),
    "dependent equalities": (lambda: polytope(np.eye(1, 9), [0.5], _TRANSPORT, np.ones(6)), 4),
    "one point": (lambda: polytope([[1, 1]], [1], [[1, -1], [1, 2]], [0, 0.9]), 0),
    "bounded by two rows": (lambda: polytope([[2, -1], [-1, 2]], [1, 1], upper=np.inf), 2),
    "oracle, projection": (lambda: oracle(_SLANTED, "project"), 3),
    "oracle, projection, flat": (lambda: oracle(_SIMPLEX, "project"), 2),
    "oracle, linear": (lambda: oracle(_CORNER, "maximize_linear", "contains", down_closed=True), 3),
    "oracle, separation": (lambda: oracle(_SLANTED, "separate", center=[0.3, 0.6, 0.5]), 3),
    "oracle, declared": (
        lambda: oracle(_SIMPLEX, "separate", "project", center=[1 / 3] * 3, radius=0.4, A_eq=[[1, 1, 1]]),
        2,
    ),
}
