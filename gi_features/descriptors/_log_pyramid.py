"""A masked Laplacian pyramid of log colour, which the lesion descriptors share."""

from typing import NamedTuple

import cv2
import numpy as np

from gi_features._jit import kernel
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
    sums = [np.zeros((4, (height + 1) // 2, (width + 1) // 2), np.float32)]
    _add_logs(frame.rgb, inside_flags(frame), _LOGS, sums[0])
    for _ in CELL_SIZES:
        sums.append(halve(sums[-1]))
    top = sums.pop()
    totals = top.sum(axis=(1, 2), keepdims=True)
    _normalise(top, np.full(top[:3].shape, totals[:3] / totals[3], np.float32))
    levels, coarser = [], top[:3]
    for level in reversed(sums):
        bands = double(coarser, level.shape[1:])
        _normalise(level, bands)
        coarser = level[:3]
        levels.append(Level(level[3], coarser, bands))
    return levels[::-1]


def halve(planes: np.ndarray) -> np.ndarray:
    """Blur each of a stack of planes with (1, 4, 6, 4, 1) / 16 and keep the even cells."""
    count, height, width = planes.shape
    halved = np.empty((count, (height + 1) // 2, (width + 1) // 2), np.float32)
    for index in range(count):
        cv2.pyrDown(planes[index], halved[index])
    return halved


def double(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate a stack of planes back to the shape that was halved."""
    count, height, width = planes.shape
    doubled = np.empty((count, 2 * height, 2 * width), np.float32)
    for index in range(count):
        cv2.pyrUp(planes[index], doubled[index])
    return np.ascontiguousarray(doubled[:, : shape[0], : shape[1]])


@kernel
def _add_logs(rgb: np.ndarray, inside: np.ndarray, logs: np.ndarray, sums: np.ndarray) -> None:
    """Add a quarter of each inside pixel's planes, and of 1, to its 2x2 cell."""
    height, width = inside.shape
    row = np.zeros((4, 2 * sums.shape[2]), np.float32)
    for y in range(height):
        for x in range(width):
            share = np.float32(0.25) if inside[y, x] else np.float32(0)
            red, green, blue = logs[rgb[y, x, 0]], logs[rgb[y, x, 1]], logs[rgb[y, x, 2]]
            row[0, x] = share * green
            row[1, x] = share * (red - green)
            row[2, x] = share * (green - blue)
            row[3, x] = share
        for plane in range(4):
            source, target = row[plane], sums[plane, y // 2]
            for x in range(len(target)):
                target[x] += source[2 * x] + source[2 * x + 1]


@kernel
def _normalise(sums: np.ndarray, surround: np.ndarray) -> None:
    """In place, turn the sums into tones and the surround into bands."""
    coverage = sums[3].ravel()
    for plane in range(3):
        tones, bands = sums[plane].ravel(), surround[plane].ravel()
        for cell in range(len(coverage)):
            around, mean = bands[cell], tones[cell] / coverage[cell]
            tone = mean if coverage[cell] > 0 else around
            tones[cell] = tone
            bands[cell] = tone - around
