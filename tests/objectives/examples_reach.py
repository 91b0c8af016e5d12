import numpy as np
from scipy import sparse

from drmax.objectives import BudgetAllocation, Coverage


def examples(rng):
    P = rng.random((12, 5)) * (rng.random((12, 5)) < 0.6)
    weights, zeros, ones = rng.uniform(0, 2, 12), np.zeros(5), np.ones(5)
    yield Coverage(P, weights), zeros, ones
    yield Coverage(sparse.coo_array(P > 0.3)), zeros, ones
    yield Coverage(np.where(P > 0.7, 1, P / 10)), zeros + 0.1, ones - 0.2
    yield Coverage(P * 1e-9, weights * 1e9), zeros, ones
    yield Coverage(np.zeros((2, 5))), zeros, ones
    yield BudgetAllocation(P, weights), zeros, 3 * ones
    yield BudgetAllocation(sparse.csc_array(P / 50)), ones, 40 * ones
