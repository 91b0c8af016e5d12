"""Kernels for a small system RᵀR that loses rows while it is being solved. Only upper triangles are read."""

import numpy as np

from drmax.arrays import Floats
from drmax.kernels import kernel

TILE = 4


@kernel
def fill_gram(rows: Floats, gram: Floats) -> None:
    """The products of at least `TILE` rows with each other, 16 at a time so that their sums stay in registers."""
    last = len(rows) - TILE
    for top in range(0, len(rows), TILE):
        for left in range(top, len(rows), TILE):
            i, j = min(top, last), min(left, last)
            ap = aq = ar = au = bp = bq = br = bu = cp = cq = cr = cu = dp = dq = dr = du = 0.0
            for k in range(rows.shape[1]):
                a, b, c, d = rows[i, k], rows[i + 1, k], rows[i + 2, k], rows[i + 3, k]
                p, q, r, u = rows[j, k], rows[j + 1, k], rows[j + 2, k], rows[j + 3, k]
                ap, aq, ar, au = ap + a * p, aq + a * q, ar + a * r, au + a * u
                bp, bq, br, bu = bp + b * p, bq + b * q, br + b * r, bu + b * u
                cp, cq, cr, cu = cp + c * p, cq + c * q, cr + c * r, cu + c * u
                dp, dq, dr, du = dp + d * p, dq + d * q, dr + d * r, du + d * u
            sums = (ap, aq, ar, au, bp, bq, br, bu, cp, cq, cr, cu, dp, dq, dr, du)
            for k in range(TILE * TILE):
                gram[i + k // TILE, j + k % TILE] = sums[k]


@kernel
def factorize(gram: Floats, damping: Floats) -> None:
    """Overwrite it with the R for which RᵀR = gram + diag(damping). No pivot falls below its damping."""
    size = np.uint64(len(damping))
    row = np.empty(len(damping))
    for k in range(len(damping)):
        first = np.uint64(k)
        for i in range(first, size):
            row[i] = gram[k, i]
        for j in range(0, k - 3, 4):
            a, b, c, d = gram[j, k], gram[j + 1, k], gram[j + 2, k], gram[j + 3, k]
            if a != 0 or b != 0 or c != 0 or d != 0:
                for i in range(first, size):
                    row[i] -= a * gram[j, i] + b * gram[j + 1, i] + c * gram[j + 2, i] + d * gram[j + 3, i]
        for j in range(k - k % 4, k):
            a = gram[j, k]
            for i in range(first, size):
                row[i] -= a * gram[j, i]
        pivot = np.sqrt(max(row[k] + damping[k], damping[k]))
        for i in range(first, size):
            gram[k, i] = row[i] / pivot
        gram[k, k] = pivot


@kernel
def remove_row(factor: Floats, k: int) -> None:
    """Take row k out of the factored system, by rotating its line into the later ones."""
    size = len(factor)
    for j in range(k + 1, size):
        if factor[k, j] != 0:
            length = np.sqrt(factor[j, j] ** 2 + factor[k, j] ** 2)
            cosine, sine = factor[j, j] / length, factor[k, j] / length
            for i in range(np.uint64(j), np.uint64(size)):
                kept, spare = factor[j, i], factor[k, i]
                factor[j, i], factor[k, i] = cosine * kept + sine * spare, cosine * spare - sine * kept
    for j in range(size):
        factor[j, k] = factor[k, j] = 0.0
    factor[k, k] = 1.0


@kernel
def solve(factor: Floats, right: Floats, out: Floats) -> None:
    size = len(right)
    for k in range(size):
        out[k] = right[k]
    for k in range(size):
        value = out[k] = out[k] / factor[k, k]
        if value != 0:
            for i in range(np.uint64(k + 1), np.uint64(size)):
                out[i] -= value * factor[k, i]
    for k in range(size - 1, -1, -1):
        value = out[k]
        for i in range(np.uint64(k + 1), np.uint64(size)):
            value -= factor[k, i] * out[i]
        out[k] = value / factor[k, k]
