"""A masked Laplacian pyramid of log colour, which the lesion descriptors share."""

from typing import NamedTuple

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._binomial import blur, double
from gi_features.descriptors._counting import inside_flags
from gi_features.preprocess.frame import Frame

PLANES = ("light", "red", "yellow")
CELL_SIZES = (2, 4, 8, 16)
# The offset keeps noise in the dark from looking like colour; mid-grey maps to 0.
_LOGS = np.log((np.arange(256) + 32) / 160).astype(np.float32)


class Level(NamedTuple):
    """One resolution of the pyramid, as float32.

    Attributes
    ----------
    coverage : ndarray, H x W
        The share of each cell that lies inside the mask.
    tones : ndarray, 3 x H x W
        ``PLANES`` averaged over that share; a cell with none takes the next coarser level's value.
    bands : ndarray, 3 x H x W
        The tones minus those of the next coarser level.
    """

    coverage: np.ndarray
    tones: np.ndarray
    bands: np.ndarray


def log_pyramid(frame: Frame) -> list[Level]:
    """Return a level for each of ``CELL_SIZES``; call it through ``frame.shared``."""
    height, width = frame.shape
    sums = [np.empty((4, (height + 1) // 2, (width + 1) // 2), np.float32)]
    _add_logs(frame.rgb, inside_flags(frame), _LOGS, sums[0])
    for _ in CELL_SIZES:
        sums.append(blur(sums[-1], step=2))
    levels: list[Level] = []
    for level in reversed(sums):
        bands = np.empty((3, *level.shape[1:]), np.float32)
        if levels:
            double(levels[-1].tones, bands)
        else:
            totals = np.add.reduce(level, (1, 2), keepdims=True)
            bands[:] = totals[:3] / totals[3]
        _normalise(level.reshape(4, -1), bands.reshape(3, -1))
        levels.append(Level(level[3], level[:3], bands))
    return levels[:0:-1]


@kernel
def _add_logs(rgb: np.ndarray, inside: np.ndarray, logs: np.ndarray, sums: np.ndarray) -> None:
    """Sum a quarter of each inside pixel's planes, and of 1, over its 2x2 cell."""
    height, width = inside.shape
    quarter = np.float32(0.25)
    for row in range(sums.shape[1]):
        for column in range(sums.shape[2]):
            red = green = blue = count = np.float32(0)
            for corner in range(4):
                y, x = np.uint64(2 * row + (corner >> 1)), np.uint64(2 * column + (corner & 1))
                if y < np.uint64(height) and x < np.uint64(width) and inside[y, x]:
                    red += logs[rgb[y, x, 0]]
                    green += logs[rgb[y, x, 1]]
                    blue += logs[rgb[y, x, 2]]
                    count += quarter
            sums[0, row, column] = quarter * green
            sums[1, row, column] = quarter * (red - green)
            sums[2, row, column] = quarter * (green - blue)
            sums[3, row, column] = count


@kernel
def _normalise(sums: np.ndarray, surround: np.ndarray) -> None:
    """In place, turn the sums into tones and the surround into bands."""
    for plane in range(len(surround)):
        for cell in range(sums.shape[1]):
            around, mean = surround[plane, cell], sums[plane, cell] / sums[3, cell]
            tone = mean if sums[3, cell] > 0 else around
            sums[plane, cell] = tone
            surround[plane, cell] = tone - around
