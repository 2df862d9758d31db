"""The logarithm of a small covariance matrix, several times faster than through its eigenvalues.

For a matrix B, log B is the integral over t from 0 to 1 of (I - (t B + (1 - t) I)^-1) / t. The
inverses that Gauss-Legendre quadrature needs are found together, one in each vector lane. The error
is about 1e-5 while the trace is under 1,000 floors, and 1e-3 at 30,000.
"""

import math

import numpy as np

from gi_features._jit import helper, kernel

_POINTS, _SPANS = np.polynomial.legendre.leggauss(32)
_NODES = ((_POINTS + 1) / 2).astype(np.float32)
_WEIGHTS = (_SPANS / (_POINTS + 1)).astype(np.float32)


def log_covariances(covariances: np.ndarray, floor: float) -> np.ndarray:
    """Give each upper triangle of log(covariance + floor I), by rows; only the lower is read."""
    count, size, _ = covariances.shape
    out = np.empty((count, size * (size + 1) // 2))
    work = np.empty((out.shape[1] + size, count * len(_NODES)), np.float32)
    _integrate(covariances, floor, _NODES, _WEIGHTS, work[size:], work[:size], np.empty(count), out)
    return out


@kernel(fastmath={"reassoc", "contract"})
def _integrate(
    covariances: np.ndarray,
    floor: float,
    nodes: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    pivots: np.ndarray,
    shifts: np.ndarray,
    out: np.ndarray,
) -> None:
    """``work`` holds the lower triangles by rows, with a column for each matrix and node."""
    size, lanes = pivots.shape
    for matrix in range(len(out)):
        most = floor
        for i in range(size):
            most += covariances[matrix, i, i]
        scale = math.sqrt(floor * most)  # brings the eigenvalues to either side of 1
        shifts[matrix] = math.log(scale)
        for i in range(size):
            for j in range(i + 1):
                unit = np.float32(i == j)
                entry = np.float32((covariances[matrix, i, j] + floor * unit) / scale - unit)
                for node in range(len(nodes)):
                    own_lane = np.uint64(matrix * len(nodes) + node)
                    work[_place(i, j), own_lane] = unit + nodes[node] * entry
    # Sweeping each pivot in turn leaves 2 I minus the inverse.
    for k in range(size):
        for i in range(size):
            place, unit = _place(i, k) if i > k else _place(k, i), np.float32(i == k)
            for lane in range(lanes):
                pivots[i, lane] = (work[place, lane] - unit) / math.sqrt(work[_place(k, k), lane])
        for i in range(size):
            for j in range(i + 1):
                for lane in range(lanes):
                    work[_place(i, j), lane] -= pivots[i, lane] * pivots[j, lane]
    for matrix in range(len(out)):
        column = 0
        for j in range(size):
            for i in range(j, size):
                total, unit = np.float32(0), np.float32(i == j)
                for node in range(len(nodes)):
                    own_lane = np.uint64(matrix * len(nodes) + node)
                    total += weights[node] * (work[_place(i, j), own_lane] - unit)
                out[matrix, column] = total + shifts[matrix] * unit
                column += 1


@helper
def _place(row: int, column: int) -> np.uint64:
    return np.uint64((row * (row + 1) >> 1) + column)
