"""Sums over a grid of cells, and the edge responses of a block's four quadrants.

Boundaries and unmasked grids are cached, so treat them as read-only.
"""

import math
from functools import lru_cache

import numpy as np

from gi_features._jit import helper, kernel

_ROOT_2 = math.sqrt(2)


def cell_sums(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Sum a uint8 or boolean image between row and column boundaries that are evenly spread.

    The result keeps the image's channel axis, if it has one.
    """
    channels = image.shape[2:]
    sums = np.empty((len(rows) - 1, len(columns) - 1, *(channels or (1,))), np.int64)
    lines = image.view(np.uint8).reshape(len(image), -1)
    band = np.empty(lines.shape[1], np.uint16 if rows[-1] <= 256 * len(sums) else np.uint32)
    _sum_cells(lines, rows, columns, band, np.zeros(band.size + 1, np.int64), sums)
    return sums if channels else sums[..., 0]


@lru_cache(maxsize=256)
def cuts(blocks: int, side: int, parts: int = 1) -> np.ndarray:
    """Return the boundaries of a line of blocks, each cut into ``parts``."""
    return np.arange(blocks * parts + 1) * side // parts


def whole_blocks(
    mask: np.ndarray | None, shape: tuple[int, int], block: tuple[int, int]
) -> np.ndarray:
    """Tell which blocks, in a grid of that shape from the top left corner, lie inside the mask."""
    if mask is None:
        return _all_blocks(shape)
    return cell_sums(mask, *map(cuts, shape, block, strict=True)) == block[0] * block[1]


@lru_cache(maxsize=16)
def _all_blocks(shape: tuple[int, int]) -> np.ndarray:
    return np.ones(shape, np.bool_)


@kernel
def _sum_cells(
    lines: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    band: np.ndarray,
    running: np.ndarray,
    sums: np.ndarray,
) -> None:
    channels = sums.shape[2]
    for row in range(sums.shape[0]):
        first, odd = rows[row], (rows[row + 1] - rows[row]) & 1
        for x in range(band.size):
            band[x] = lines[np.uint64(first), x] if odd else 0
        for y in range(first + odd, rows[row + 1], 2):
            for x in range(band.size):
                band[x] += lines[np.uint64(y), x] + lines[np.uint64(y + 1), x]
        for channel in range(channels):
            total = 0
            for x in range(columns[-1]):
                total += band[np.uint64(x * channels + channel)]
                running[np.uint64(x + 1)] = total
            for column in range(sums.shape[1]):
                left, right = np.uint64(columns[column]), np.uint64(columns[np.uint64(column + 1)])
                sums[row, column, channel] = running[right] - running[left]


@helper
def edge_responses(a: float, b: float, c: float, d: float) -> tuple:
    """Return the vertical, horizontal, 45°, 135° and non-directional response of [[a, b], [c, d]].

    Rounding settles ties between them, so the order of operations must stay as it is.
    """
    return (
        abs(a - b + c - d),
        abs(a + b - c - d),
        abs(a * _ROOT_2 - d * _ROOT_2),
        abs(b * _ROOT_2 - c * _ROOT_2),
        abs(2 * a - 2 * b - 2 * c + 2 * d),
    )
