"""The last resort of rounding: an integer program finds a whole-number point, or proves that none exists."""

import time

import numpy as np
from scipy import sparse

from drmax.arrays import Floats
from drmax.errors import InputError
from drmax.solvers.lattice import Lattice

_NODES = 100  # spent on getting nearer, once the first point is found
SECONDS = 20.0  # spent on finding any point


class NoPointFound(InputError):
    """The search for a whole-number point ended without one, and without proof that none exists."""


def nearest_by_milp(lattice: Lattice, floors: Floats, shares: Floats, seconds: float) -> Floats:
    """A point of the lattice near floors + shares in the 1-norm.

    It is floors + up + more − less, with `up` the 0-1 choice of rounding up.
    """
    import highspy

    deadline = time.perf_counter() + seconds
    size, matrix = len(floors), lattice.matrix
    scales = 1 / np.maximum(abs(matrix).max(axis=1).toarray().ravel(), 1e-300)
    scaled = sparse.diags_array(scales) @ matrix
    rows = sparse.hstack([scaled, scaled, -scaled], format="csr")
    up = np.ceil(shares)
    tops = np.concatenate([up, lattice.upper - floors - up, floors - lattice.lower])
    least, most = ((limit - matrix @ floors) * scales for limit in lattice.exact_limits)
    columns = np.arange(3 * size, dtype=np.int32)

    highs = highspy.Highs()
    options = {"output_flag": False, "mip_feasibility_tolerance": 1e-10, "mip_rel_gap": 0.05}
    for option, setting in options.items():
        highs.setOptionValue(option, setting)
    highs.addVars(3 * size, np.zeros(3 * size), tops)
    highs.changeColsCost(3 * size, columns, np.concatenate([1 - 2 * shares, np.ones(2 * size)]))
    highs.changeColsIntegrality(3 * size, columns, np.ones(3 * size, np.uint8))
    highs.addRows(len(scales), least, most, rows.nnz, rows.indptr, rows.indices, rows.data)
    for nodes, solutions in (_NODES, 3), (highspy.kHighsIInf, 1):
        highs.setOptionValue("time_limit", max(deadline - time.perf_counter(), 0.0))
        highs.setOptionValue("mip_max_nodes", nodes)
        highs.setOptionValue("mip_max_improving_sols", solutions)
        highs.run()
        if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            raise lattice.emptiness()
        if (solution := highs.getSolution()).value_valid:
            x: Floats = floors + np.array([1, 1, -1]) @ np.rint(solution.col_value).reshape(3, size)
            if lattice.admits(x):
                return x
    raise NoPointFound(
        f"no plan in whole numbers was found in {seconds:.2g} s, and none may exist; "
        "loosen the exact limits, or give a longer time_limit"
    )
