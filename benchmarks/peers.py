"""Other solvers, each given vectorized gradients, exact oracles and the same start.

Every peer takes a tolerance. It runs at its usual one and at a loose one, and its best qualifying run counts.
"""

import time
import warnings

import numpy as np
from scipy import optimize


class TooSlow(Exception):
    """A peer has used the time after which it could no longer be the fastest."""


def nearest_on_budget(y, upper, total, price=0.0):
    """The projection on 0 ≤ x ≤ upper, Σx ≤ total, and its multiplier, by safeguarded Newton from `price`."""
    low, high = 0.0, np.inf
    while True:
        x = np.minimum(np.maximum(y - price, 0.0), upper)
        excess = x.sum() - total
        if abs(excess) <= 1e-10 * total or (price == 0 and excess < 0) or high - low < 1e-15 * low:
            return x, price
        low, high = (price, high) if excess > 0 else (low, price)
        newton = max(price + excess / max(np.count_nonzero((x > 0) & (x < upper)), 1), 0.0)
        inside = low < newton < high or newton == low == 0
        price = newton if inside else (low + min(high, y.max())) / 2


def projector(limits):
    if not len(limits.b):
        return lambda y: y.clip(0, limits.upper)
    if limits.group is None:
        return _daqp_projector(limits)
    members = [np.flatnonzero(limits.group == g) for g in range(len(limits.b))]
    members = [slice(None)] if len(members) == 1 else members
    prices = np.zeros(len(members))

    def project(y):
        x = np.empty_like(y)
        for g, own in enumerate(members):
            x[own], prices[g] = nearest_on_budget(y[own], limits.upper[own], limits.b[g], prices[g])
        return x

    return project


def _daqp_projector(limits):
    import daqp

    dim, model = len(limits.upper), daqp.Model()
    upper, lower = np.append(limits.upper, limits.b), np.append(np.zeros(dim), np.full(len(limits.b), -1e30))
    model.setup(np.eye(dim), np.zeros(dim), limits.A, upper, lower)

    def project(y):
        model.update(f=-y)
        return np.array(model.solve()[0]).clip(0, limits.upper)

    return project


def linear_oracle(limits):
    dim = len(limits.upper)
    if limits.group is None and len(limits.b):
        import highspy

        model = highspy.Highs()
        model.silent()
        model.addVars(dim, np.zeros(dim), limits.upper)
        for row, limit in zip(limits.A, limits.b, strict=True):
            model.addRow(-np.inf, limit, dim, np.arange(dim), row)

        def solve(g):
            model.changeColsCost(dim, np.arange(dim), -g / np.abs(g).max())
            model.run()
            return np.array(model.getSolution().col_value)

        return solve
    members = [np.flatnonzero(limits.group == g) for g in range(len(limits.b))]

    def choose(g):
        vertex = np.zeros(dim) if members else limits.upper.copy()
        for own, limit in zip(members, limits.b, strict=True):
            vertex[own[np.argpartition(-g[own], int(limit) - 1)[: int(limit)]]] = 1
        return vertex * (g > 0)

    return choose


def slsqp(loss, limits, start, loose):
    rows = {"type": "ineq", "fun": lambda x: limits.b - limits.A @ x, "jac": lambda x: -limits.A}
    return optimize.minimize(
        loss,
        start,
        jac=True,
        method="SLSQP",
        bounds=optimize.Bounds(0, limits.upper),
        constraints=[rows] if len(limits.b) else [],
        options={"maxiter": 1000, "ftol": 1e-3 if loose else 1e-6},
    ).x


def nlopt_ccsaq(loss, limits, start, loose):
    import nlopt

    def objective(x, gradient):
        value, gradient[:] = loss(x)
        return value

    def rows(out, x, jacobian):
        out[:], jacobian[:] = limits.A @ x - limits.b, limits.A

    solver = nlopt.opt(nlopt.LD_CCSAQ, len(start))
    solver.set_min_objective(objective)
    solver.set_lower_bounds(0.0)
    solver.set_upper_bounds(limits.upper)
    if len(limits.b):
        solver.add_inequality_mconstraint(rows, 1e-8 * limits.b)
    solver.set_ftol_rel(1e-4 if loose else 1e-6)
    return solver.optimize(start)


def copt_gradient(loss, limits, start, loose):
    import copt

    project = projector(limits)
    tolerance = 1e-3 * np.linalg.norm(loss(start)[1]) if loose else 1e-6
    with warnings.catch_warnings(action="ignore"):
        return copt.minimize_proximal_gradient(
            loss, start, lambda y, step: project(y), jac=True, tol=tolerance
        ).x


def copt_frank_wolfe(loss, limits, start, loose):
    import copt

    vertex = linear_oracle(limits)
    tolerance = 1e-3 * abs(loss(start)[0]) if loose else 1e-12
    with warnings.catch_warnings(action="ignore"):
        return copt.minimize_frank_wolfe(
            loss,
            start,
            lambda g, x, _=None: (vertex(g) - x, None, None, 1.0),
            jac=True,
            lipschitz=1,
            tol=tolerance,
        ).x


def ipopt(loss, limits, start, loose):
    import ipyopt

    dim, (rows, columns) = len(start), limits.A.nonzero()
    entries, last = limits.A[rows, columns], {}

    def at(x):
        if x.tobytes() not in last:
            last.clear()
            last[x.tobytes()] = loss.negated(x)
        return last[x.tobytes()]

    def into(out, values):
        out[()] = values
        return out

    options = {"print_level": 0, "sb": "yes", "tol": 1e-3 if loose else 1e-8, "bound_relax_factor": 0.0}
    problem = ipyopt.Problem(
        *(dim, np.zeros(dim), limits.upper, len(limits.b), np.full(len(limits.b), -1e20), limits.b),
        *((rows, columns), (np.zeros(0, int), np.zeros(0, int))),
        lambda x: at(x)[0],
        lambda x, out: into(out, at(x)[1]),
        lambda x, out: into(out, limits.A @ x),
        lambda x, out: into(out, entries),
        ipopt_options={**options, "hessian_approximation": "limited-memory", "max_cpu_time": loss.seconds},
    )
    return problem.solve(start.copy())[0]


def cvxpy_conic(expression, limits, seconds):
    import cvxpy

    x = cvxpy.Variable(len(limits.upper), bounds=[0, limits.upper])
    problem = cvxpy.Problem(
        cvxpy.Maximize(expression(x)), [limits.A @ x <= limits.b] if len(limits.b) else []
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve("CLARABEL", time_limit=seconds)
    except cvxpy.SolverError:
        raise TooSlow from None
    if x.value is None:
        raise TooSlow
    return x.value


class Loss:
    """−f, raising `TooSlow` once the time is up."""

    def __init__(self, evaluate, seconds):
        self.evaluate, self.seconds, self.deadline = evaluate, seconds, time.perf_counter() + seconds

    def negated(self, x):
        value, gradient = self.evaluate(x)
        return -value, -gradient

    def __call__(self, x):
        if time.perf_counter() > self.deadline:
            raise TooSlow
        return self.negated(x)


GRADIENT_PEERS = {
    "copt gradient": copt_gradient,
    "copt Frank-Wolfe": copt_frank_wolfe,
    "NLopt CCSAQ": nlopt_ccsaq,
    "IPOPT": ipopt,
    "SLSQP": slsqp,
}
