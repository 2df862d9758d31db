"""LIRE's form of Tamura's texture features."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lire.base import LireDescriptor, mask_bytes
from gi_features.descriptors.lire.planes import linear_grey
from gi_features.preprocess.frame import Frame

_THUMBNAIL = 64
_BEFORE, _AFTER = 4, 15  # how far the coarseness windows reach from their pixel
_SPAN = _BEFORE + 1 + _AFTER
_OUTSIDE = 2**17  # more than the sum of any window that is inside
# The windows summed around each pixel, as (top, left, height, width).
_WINDOWS = np.array([
    (-1, -1, 3, 3), (-_BEFORE, -_BEFORE, _SPAN, _SPAN),  # 0, 1: what must be inside the mask
    (-1, 1, 3, 1), (-1, -1, 3, 1), (1, -1, 1, 3), (-1, -1, 1, 3),  # 2-5: right, left, below, above
    (-1, 0, 4, 4), (-1, -2, 4, 4), (0, -1, 4, 4), (-2, -1, 4, 4),  # 6-9: likewise, small
    (-2, 0, 16, 16), (-2, -4, 16, 16), (0, -2, 16, 16), (-4, -2, 16, 16),  # 10-13: likewise, large
])  # fmt: skip
_DIRECTIONS = 16
# The slopes at which a direction passes into the next bin, 0.2 radians on.
_SLOPES = np.tan(0.2 * np.arange(1, _DIRECTIONS) - math.pi / 2)


@dataclass
class LireTamura(LireDescriptor):
    """LIRE's Tamura features of a thumbnail: coarseness, contrast and 16 directions, 18 values.

    Linear-light grey is resampled, without smoothing, to a longer side of 64 pixels and a shorter
    one of at least 1. Value 0 sums a score over interior pixels and divides by all pixels: 4 where
    shifted 16 x 16 windows differ by over 4 times as much as 4 x 4 ones, else 2. Value 1 is the
    standard deviation s divided by (sum of fourth-power deviations / s**4) ** 0.25. The rest count
    the interior pixels' Prewitt directions in bins of 0.2 radians; flat pixels fall in the first.
    These are the values published with Kvasir; ``tamura`` has the textbook features.

    Under a mask, a thumbnail pixel is inside if its four source pixels are. Contrast uses those
    pixels, and directions their whole 3 x 3 neighbourhoods. Coarseness gives every interior pixel
    the mean score of those whose 20 x 20 surroundings are inside, or 2 if there are none.

    Parameters
    ----------
    quantize : bool
        Has no effect, since LIRE does not quantise these values.
    """

    name: ClassVar[str] = "lire_tamura"
    length: ClassVar[int] = 2 + _DIRECTIONS

    def compute(self, frame: Frame) -> np.ndarray:
        """Return coarseness, contrast and the direction counts."""
        thumbnail = self._thumbnail(frame)
        values = np.zeros(self.length)
        values[1] = _contrast(thumbnail)
        integral = np.zeros([side + _SPAN for side in thumbnail.shape], np.int32)
        sums = np.empty((len(_WINDOWS), _THUMBNAIL), np.int32)
        if not _measure(thumbnail, integral, sums, values) and frame.mask is not None:
            raise self._mask_too_small(f"3x3 neighbourhood at a longer side of {_THUMBNAIL} pixels")
        return values

    def _thumbnail(self, frame: Frame) -> np.ndarray:
        """Return the grey thumbnail, with ``_OUTSIDE`` where it draws on a masked pixel."""
        height, width = frame.shape
        scale = _THUMBNAIL / max(height, width)
        shape = max(int(height * scale), 1), max(int(width * scale), 1)
        (rows, down), (columns, across) = map(_taps, frame.shape, shape, strict=True)
        taps = np.empty((len(rows), len(columns), 3), np.uint8)
        _gather(frame.rgb, rows, columns, taps)
        thumbnail = np.empty(shape, np.int64)
        _blend(linear_grey(taps), mask_bytes(frame), rows, columns, down, across, thumbnail)
        return thumbnail


@lru_cache(maxsize=64)
def _taps(source: int, target: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each target sample's two source positions in turn, and the second's weight in 256ths.

    This is Java's bilinear resampling, in fixed point with 32 fraction bits.
    """
    step = 1 / (target / source)
    positions = int(step * 2**31) + np.arange(target) * int(step * 2**32) - 2**31
    taps = ((positions[:, None] >> 32) + np.arange(2)).clip(0, source - 1)
    return taps.ravel().astype(np.uint32), (positions >> 24) % 256


@kernel
def _gather(rgb: np.ndarray, rows: np.ndarray, columns: np.ndarray, taps: np.ndarray) -> None:
    for y in range(rows.size):
        for x in range(columns.size):
            row, column = rows[y], columns[x]
            red, green, blue = rgb[row, column, 0], rgb[row, column, 1], rgb[row, column, 2]
            taps[y, x, 0], taps[y, x, 1], taps[y, x, 2] = red, green, blue


@kernel
def _blend(
    taps: np.ndarray,
    mask: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    thumbnail: np.ndarray,
) -> None:
    for y in range(down.size):
        for x in range(across.size):
            total, inside = 32768, 1
            for corner in range(4):
                i, j = np.uint64(2 * y + corner // 2), np.uint64(2 * x + corner % 2)
                vertical = down[y] if corner // 2 else 256 - down[y]
                total += taps[i, j] * vertical * (across[x] if corner % 2 else 256 - across[x])
                if mask.size:
                    inside &= mask[rows[i], columns[j]]
            thumbnail[y, x] = total >> 16 if inside else _OUTSIDE


@kernel
def _contrast(thumbnail: np.ndarray) -> float:
    count = total = 0
    for grey in thumbnail.flat:
        if grey != _OUTSIDE:
            count += 1
            total += grey
    squares = fourths = 0.0
    for grey in thumbnail.flat:
        if grey != _OUTSIDE:
            square = (grey - total / count) * (grey - total / count)
            squares += square
            fourths += square * square
    return squares / count / math.sqrt(math.sqrt(fourths)) if squares else 0.0


@kernel
def _measure(
    thumbnail: np.ndarray, integral: np.ndarray, sums: np.ndarray, values: np.ndarray
) -> int:
    """Write coarseness and the direction counts; return how many pixels gave a direction."""
    height, width = thumbnail.shape
    for y in range(height + _SPAN - 1):
        line, running = min(max(y - _BEFORE, 0), height - 1), 0
        for x in range(width + _SPAN - 1):
            running += thumbnail[np.uint64(line), np.uint64(min(max(x - _BEFORE, 0), width - 1))]
            integral[y + 1, x + 1] = integral[y, x + 1] + running

    directed = scored = coarse = 0
    for y in range(1, height - 1):
        for window in range(len(sums)):
            top, left = y + _BEFORE + _WINDOWS[window, 0], _BEFORE + _WINDOWS[window, 1]
            bottom, right = top + _WINDOWS[window, 2], left + _WINDOWS[window, 3]
            upper, lower = integral[top], integral[bottom]
            for x in range(width):
                a, b = np.uint64(left + x), np.uint64(right + x)
                sums[window, x] = lower[b] - lower[a] - upper[b] + upper[a]
        for x in range(1, width - 1):
            if sums[0, x] >= _OUTSIDE:
                continue
            directed += 1
            # With no vertical change this is infinite or NaN, which gives LIRE's bins.
            slope = (sums[2, x] - sums[3, x]) / (sums[4, x] - sums[5, x])
            direction = 0
            for step in (8, 4, 2, 1):
                direction += step * (slope > _SLOPES[np.uint64(direction + step - 1)])
            values[np.uint64(2 + direction)] += 1
            if sums[1, x] < _OUTSIDE:
                scored += 1
                small = max(abs(sums[6, x] - sums[7, x]), abs(sums[8, x] - sums[9, x]))
                large = max(abs(sums[10, x] - sums[11, x]), abs(sums[12, x] - sums[13, x]))
                coarse += large > 4 * small
    interior = max(height - 2, 0) * max(width - 2, 0)
    values[0] = (2 * interior + 2 * coarse * interior / max(scored, 1)) / thumbnail.size
    return directed
