"""Haralick's maximal correlation coefficient, by Lanczos iteration.

Haralick's ``Q`` is similar to the square of the symmetric ``S = P / sqrt(p p')``, whose largest
eigenvalue is 1 with eigenvector ``sqrt(p)``. The coefficient is therefore the largest absolute
eigenvalue of ``S`` on the vectors orthogonal to that one. A few dozen products with ``S`` find it,
for a small part of the cost of a full decomposition.
"""

import math

import numpy as np

from gi_features._jit import kernel

_MAX_STEPS = 512
_PATIENCE = 8  # stop when this many steps have not moved the estimate
_BISECTIONS = 22
# Added to the first vector so that it has a part of every eigenvector.
_JITTER = 0.02 * np.sin(np.arange(1.0, 257.0) ** 2)


def max_correlation(triangle: np.ndarray, marginal: np.ndarray) -> float:
    """Return the coefficient, given folded pair counts and each level's count."""
    if np.count_nonzero(marginal) < 2:
        return 0.0
    size = -(-marginal.size // 16) * 16  # whole vector registers
    lower = np.empty((size, size), np.float32)
    vectors = np.zeros((5, size), np.float32)
    _prepare(triangle, marginal, _JITTER, vectors, lower)
    return _lanczos(lower, vectors, np.empty((2, _MAX_STEPS)))


@kernel
def _prepare(
    triangle: np.ndarray,
    marginal: np.ndarray,
    jitter: np.ndarray,
    vectors: np.ndarray,
    lower: np.ndarray,
) -> None:
    """Fill the first vectors, and the lower triangle ``L`` for which ``S = L + L'``."""
    known, start, scales = vectors[0], vectors[1], vectors[4]
    total = mean = spread = 0.0
    for level in range(marginal.size):
        total += marginal[level]
        mean += marginal[level] * level
    mean /= total
    for level in range(marginal.size):
        spread += marginal[level] * (level - mean) * (level - mean) / total
    for level in range(marginal.size):
        if marginal[level]:
            scales[level] = 1 / math.sqrt(marginal[level])
            known[level] = math.sqrt(marginal[level] / total)
            # In a natural image the answer is close to the grey level itself.
            start[level] = known[level] * (level - mean) / math.sqrt(spread) + jitter[level]
    for high in range(lower.shape[0]):
        row = lower[high]
        for low in range(high // 16 * 16 + 16):
            row[low] = 0
        scale = scales[high]
        if scale > 0:
            counts = triangle[high * (high + 1) // 2 :]
            for low in range(high + 1):
                row[low] = np.float32(np.int32(counts[low])) * scales[low] * scale


@kernel(fastmath={"reassoc", "contract"})
def _add_product(lower: np.ndarray, vector: np.ndarray, result: np.ndarray) -> None:
    """Add ``(L + L') vector`` to the result, reading four rows of ``L`` at a time."""
    for group in range(vector.size // 4):
        top = 4 * group
        x0, x1, x2, x3 = vector[top], vector[top + 1], vector[top + 2], vector[top + 3]
        y0 = y1 = y2 = y3 = np.float32(0)
        for column in range(top // 16 * 16 + 16):
            a0, a1 = lower[top, column], lower[top + 1, column]
            a2, a3 = lower[top + 2, column], lower[top + 3, column]
            x = vector[column]
            y0, y1, y2, y3 = y0 + a0 * x, y1 + a1 * x, y2 + a2 * x, y3 + a3 * x
            result[column] += a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
        result[top] += y0
        result[top + 1] += y1
        result[top + 2] += y2
        result[top + 3] += y3


@kernel(fastmath={"reassoc", "contract"})
def _lanczos(lower: np.ndarray, vectors: np.ndarray, tridiagonal: np.ndarray) -> float:
    known, residual, current, previous = vectors[0], vectors[1], vectors[2], vectors[3]
    size = known.size
    step = 0
    while True:
        overlap = squared = 0.0
        for i in range(size):
            overlap += known[i] * residual[i]
        for i in range(size):
            residual[i] -= np.float32(overlap) * known[i]
            squared += residual[i] * residual[i]
        exhausted = squared < 1e-12 or step == _MAX_STEPS - 1
        if exhausted or (step > _PATIENCE and step % 4 == 0):
            radius = _spectral_radius(tridiagonal, step, step if exhausted else step - _PATIENCE)
            if radius >= 0:
                return radius
        length = np.float32(math.sqrt(squared))
        for i in range(size):
            previous[i] = current[i]
            current[i] = residual[i] / length
            residual[i] = -length * previous[i]
        _add_product(lower, current, residual)
        diagonal = 0.0
        for i in range(size):
            diagonal += current[i] * residual[i]
        for i in range(size):
            residual[i] -= np.float32(diagonal) * current[i]
        tridiagonal[0, step], tridiagonal[1, step] = diagonal, squared if step else 0.0
        step += 1


@kernel
def _spectral_radius(tridiagonal: np.ndarray, steps: int, settled_by: int) -> float:
    """Bisect for the largest absolute eigenvalue; give -1 if it grew after step ``settled_by``.

    A bound exceeds the radius exactly if ``bound - T`` and ``bound + T`` have positive pivots.
    """
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        bound = (low + high) / 2
        upper = lower = 1.0
        step = 0
        while step < steps and upper > 0 and lower > 0:
            upper = bound - tridiagonal[0, step] - tridiagonal[1, step] / upper
            lower = bound + tridiagonal[0, step] - tridiagonal[1, step] / lower
            step += 1
        if upper > 0 and lower > 0:
            high = bound
        elif step > settled_by:
            return -1.0
        else:
            low = bound
    return (low + high) / 2
