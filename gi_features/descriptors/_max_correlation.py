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
    size = -(-marginal.size // 8) * 8
    matrix = np.empty((size, size + 8), np.float32)  # padded, or columns would share cache sets
    vectors = np.zeros((5, size), np.float32)
    spans = np.empty((size // 8, 2), np.int64)
    _prepare(triangle, marginal, _JITTER, vectors, matrix, spans)
    return _lanczos(matrix, spans, vectors, np.empty((2, _MAX_STEPS)))


@kernel
def _prepare(
    triangle: np.ndarray,
    marginal: np.ndarray,
    jitter: np.ndarray,
    vectors: np.ndarray,
    matrix: np.ndarray,
    spans: np.ndarray,
) -> None:
    """Fill ``S``, the columns that each band of eight rows uses, and the first vectors."""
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
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            matrix[row, column] = 0
    for band in range(spans.shape[0]):
        spans[band, 0], spans[band, 1] = 8 * band, 8 * band + 8
    for high in range(marginal.size):
        counts = triangle[high * (high + 1) // 2 :]
        first = 0
        while first < high and counts[first] == 0:
            first += 1
        for low in range(np.uintp(first), np.uintp(high)):
            value = np.float32(counts[low]) * scales[low] * scales[high]
            matrix[high, low] = matrix[low, high] = value
        matrix[high, high] = 2 * counts[high] * scales[high] * scales[high]
        spans[high // 8, 0] = min(spans[high // 8, 0], first // 8 * 8)
        for band in range(first // 8, high // 8):
            spans[band, 1] = high // 8 * 8 + 8


@kernel(fastmath={"reassoc", "contract"})
def _lanczos(
    matrix: np.ndarray, spans: np.ndarray, vectors: np.ndarray, tridiagonal: np.ndarray
) -> float:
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
        for band in range(spans.shape[0]):
            rows, factors = matrix[8 * band :], current[8 * band :]
            for column in range(np.uintp(spans[band, 0]), np.uintp(spans[band, 1])):
                value = residual[column]
                for row in range(8):
                    value += rows[row, column] * factors[row]
                residual[column] = value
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
