"""Counting pairs of grey levels, and the statistics that GLCM and Haralick features share."""

import math

import cv2
import numpy as np

from gi_features._jit import kernel

ANGLES = (0, 45, 90, 135)
STATISTICS = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
    "dissimilarity",
)
_SPARE_CELLS = 8  # pairs that leave the mask are counted in these and thrown away
_N_LOG_N = np.arange(4096) * np.log2(np.maximum(np.arange(4096), 1))


def count_pairs(
    plane: np.ndarray, mask: np.ndarray | None, distance: int, levels: int, *, folded: bool
) -> np.ndarray:
    """Count pairs of levels in the four directions, as uint32 of shape (4, cells).

    A pair ``(a, b)`` has cell ``a * levels + b``. When folded, its order is ignored and the cells
    are the lower triangle, row by row.
    """
    if levels < 256:
        plane = cv2.LUT(plane, (np.arange(256) * levels >> 8).astype(np.uint8))
    cells = levels * (levels + 1) // 2 if folded else levels * levels
    counts = np.zeros((4, cells + _SPARE_CELLS), np.uint32)
    flags = np.empty((0, 0), np.uint8) if mask is None else mask.view(np.uint8)
    row_cells = np.empty((4, plane.shape[1]), np.uint16 if folded else np.uint32)
    _count_pairs(plane, flags, distance, 0 if folded else levels, row_cells, counts)
    return counts[:, :cells]


def pair_statistics(triangle: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``STATISTICS`` of one direction's folded counts, and each level's count."""
    values, marginal = np.empty(len(STATISTICS)), np.zeros(levels)
    _statistics(triangle, _N_LOG_N, marginal, np.zeros(2 * levels), np.zeros(levels), values)
    return values, marginal


@kernel
def _count_pairs(
    plane: np.ndarray,
    flags: np.ndarray,
    distance: int,
    stride: int,
    row_cells: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Find a row's cells with vector instructions, then count the four directions together."""
    height, width = plane.shape
    spare = counts.shape[1] - _SPARE_CELLS
    for y in range(height):
        for direction in range(4):
            other_y = y + (distance if direction else 0)
            start = distance if direction == 3 else 0
            other_start = distance if direction < 2 else 0
            length = width - start - other_start if other_y < height else 0
            cells = row_cells[direction]
            for x in range(length, width):
                cells[x] = spare + (x & 7)
            if length == 0:
                continue
            firsts, seconds = plane[y, start:], plane[other_y, other_start:]
            if stride:
                for x in range(length):
                    cells[x] = firsts[x] * stride + seconds[x]
            else:
                for x in range(length):
                    high = np.uint32(max(firsts[x], seconds[x]))
                    cells[x] = (np.uint16(high * high + high) >> 1) + min(firsts[x], seconds[x])
            if flags.size:
                firsts, seconds = flags[y, start:], flags[other_y, other_start:]
                for x in range(length):
                    discard = np.uint32(spare + (x & 7))
                    cells[x] = cells[x] if firsts[x] & seconds[x] else discard
        for x in range(width):
            for direction in range(4):
                counts[direction, row_cells[direction, x]] += 1


@kernel(fastmath={"reassoc"})
def _statistics(
    triangle: np.ndarray,
    n_log_n: np.ndarray,
    marginal: np.ndarray,
    sums: np.ndarray,
    differences: np.ndarray,
    values: np.ndarray,
) -> None:
    """Work on the symmetric matrix: a folded count stands twice, or doubled on the diagonal."""
    levels = marginal.size
    squares = cell_logs = total = 0.0
    for high in range(levels):
        row = triangle[high * (high + 1) // 2 :]
        row_sums, reversed_differences = sums[high:], differences[levels - 1 - high :]
        row_total = 0.0
        for low in range(high + 1):
            count = np.float64(np.int32(row[low]))
            marginal[low] += count
            row_sums[low] += count
            reversed_differences[low] += count
            row_total += count
            squares += 2 * count * count
        for low in range(high + 1):
            cell = row[low]
            cell_logs += n_log_n[cell] if cell < n_log_n.size else cell * math.log2(cell)
        marginal[high] += row_total
        total += row_total
        squares += 2.0 * row[high] * row[high]
        cell_logs += row[high]

    contrast = dissimilarity = homogeneity = difference_entropy = mean = marginal_entropy = 0.0
    for level in range(levels):
        share = differences[levels - 1 - level] / total
        contrast += share * level * level
        dissimilarity += share * level
        homogeneity += share / (1 + level * level)
        difference_entropy += _entropy_term(share)
        mean += marginal[level] / (2 * total) * level
        marginal_entropy += _entropy_term(marginal[level] / (2 * total))
    variance = difference_variance = sum_variance = sum_entropy = 0.0
    for level in range(levels):
        variance += marginal[level] * (level - mean) * (level - mean)
        deviation = level - dissimilarity
        difference_variance += differences[levels - 1 - level] * deviation * deviation
    for level in range(2 * levels):
        sum_variance += sums[level] * (level - 2 * mean) * (level - 2 * mean)
        sum_entropy += _entropy_term(sums[level] / total)
    variance /= 2 * total
    entropy = math.log2(2 * total) - cell_logs / total if variance else 0.0
    information = max(2 * marginal_entropy - entropy, 0.0)

    values[0] = squares / (4 * total * total)
    values[1] = contrast
    values[2] = 1 - contrast / (2 * variance) if variance else 1.0
    values[3] = variance
    values[4] = homogeneity
    values[5] = 2 * mean
    values[6] = sum_variance / total
    values[7] = sum_entropy
    values[8] = entropy
    values[9] = difference_variance / total
    values[10] = difference_entropy
    values[11] = -information / marginal_entropy if variance else 0.0
    values[12] = math.sqrt(1 - math.exp(-2 * information))
    values[13] = dissimilarity


@kernel
def _entropy_term(share: float) -> float:
    return -share * math.log2(share) if share > 0 else 0.0
