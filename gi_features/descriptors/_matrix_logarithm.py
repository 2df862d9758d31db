"""The logarithm of a small covariance matrix, several times faster than through its eigenvalues.

For a matrix B, log B is the integral over t from 0 to 1 of (I - (t B + (1 - t) I)^-1) / t. The
inverses that Gauss-Legendre quadrature needs are found together, one in each vector lane. The error
is about 1e-5 while the trace is under 1,000 floors, and 1e-3 at 30,000.
"""

import math

import numpy as np

from gi_features._jit import kernel

_POINTS, _SPANS = np.polynomial.legendre.leggauss(32)
_NODES = ((_POINTS + 1) / 2).astype(np.float32)
_WEIGHTS = (_SPANS / (_POINTS + 1)).astype(np.float32)


def log_covariance(covariance: np.ndarray, floor: float, out: np.ndarray) -> None:
    """Write the upper triangle of log(covariance + floor I), by rows; only the lower is read."""
    size = len(covariance)
    work = np.empty((size + 1, size, len(_NODES)), np.float32)
    _integrate(covariance, floor, _NODES, _WEIGHTS, work[1:], work[0], out)


@kernel(fastmath={"reassoc", "contract"})
def _integrate(
    covariance: np.ndarray,
    floor: float,
    nodes: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    pivots: np.ndarray,
    out: np.ndarray,
) -> None:
    size, lanes = pivots.shape
    most = floor
    for i in range(size):
        most += covariance[i, i]
    scale = math.sqrt(floor * most)  # brings the eigenvalues to either side of 1
    for i in range(size):
        for j in range(i + 1):
            unit = np.float32(i == j)
            entry = np.float32((covariance[i, j] + floor * unit) / scale - unit)
            for lane in range(lanes):
                work[i, j, lane] = unit + nodes[lane] * entry
    # Sweeping each pivot in turn leaves 2 I minus the inverse.
    for k in range(size):
        for i in range(size):
            row, column, unit = max(i, k), min(i, k), np.float32(i == k)
            for lane in range(lanes):
                pivots[i, lane] = (work[row, column, lane] - unit) / math.sqrt(work[k, k, lane])
        for i in range(size):
            for j in range(i + 1):
                for lane in range(lanes):
                    work[i, j, lane] -= pivots[i, lane] * pivots[j, lane]
    place = 0
    for j in range(size):
        for i in range(j, size):
            total, unit = np.float32(0), np.float32(i == j)
            for lane in range(lanes):
                total += weights[lane] * (work[i, j, lane] - unit)
            out[place] = total + math.log(scale) if i == j else total
            place += 1
