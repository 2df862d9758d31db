"""LIRE's form of Tamura's texture features."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lire.base import LireDescriptor
from gi_features.descriptors.lire.planes import linear_grey
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame

_THUMBNAIL = 64
_BEFORE, _AFTER = 4, 15  # how far the coarseness windows reach from their pixel
_DIRECTIONS = 16
# The slopes at which a direction passes into the next bin, 0.2 radians on.
_SLOPES = np.tan(0.2 * np.arange(1, _DIRECTIONS) - math.pi / 2)


@dataclass
class LireTamura(LireDescriptor):
    """LIRE's Tamura features of a thumbnail: coarseness, contrast and 16 directions, 18 values.

    Linear-light grey is resampled, without smoothing, to a longer side of 64 pixels. Value 0 sums
    a score over interior pixels and divides by all pixels: 4 where shifted 16 x 16 windows differ
    by over 4 times as much as 4 x 4 ones, else 2. Value 1 is the standard deviation s divided by
    (sum of fourth-power deviations / s**4) ** 0.25. The rest count the interior pixels' Prewitt
    directions in bins of 0.2 radians; flat pixels fall in the first. These are the values published
    with Kvasir; ``tamura`` has the textbook features.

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
        grey, outside = self._thumbnail(frame)
        values = np.zeros(self.length)
        _measure(grey, _padded_integral(grey), _padded_integral(outside), values)
        if frame.mask is not None and not values[2:].any():
            raise self._mask_too_small(f"3x3 neighbourhood at a longer side of {_THUMBNAIL} pixels")
        inside = grey[outside == 0]
        squares = np.square(inside - inside.sum() / inside.size)
        if variance := squares.sum() / inside.size:
            values[1] = variance**0.5 / (np.square(squares).sum() / variance**2) ** 0.25
        return values

    def _thumbnail(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """Return the grey thumbnail, and 1 where it draws on a pixel outside the mask."""
        height, width = frame.shape
        scale = _THUMBNAIL / max(height, width)
        shape = int(height * scale), int(width * scale)
        if 0 in shape:
            raise InputError(
                f"{self.name} needs sides that differ by a factor under {_THUMBNAIL}, "
                f"but the image is {width}x{height}"
            )
        (rows, down), (columns, across) = map(_taps, frame.shape, shape)
        taps = np.empty((len(rows), len(columns), 3), np.uint8)
        _gather(frame.rgb, rows, columns, taps)
        grey = np.empty(shape, np.uint8)
        _blend(linear_grey(taps), down, across, grey)
        if frame.mask is None:
            return grey, np.zeros(shape, np.uint8)
        inside = (frame.mask[rows[::2]] & frame.mask[rows[1::2]]).take(columns, axis=1)
        return grey, (~(inside[:, ::2] & inside[:, 1::2])).view(np.uint8)


@lru_cache(maxsize=64)
def _taps(source: int, target: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each target sample's two source positions in turn, and the second's weight in 256ths.

    This is Java's bilinear resampling, in fixed point with 32 fraction bits.
    """
    step = 1 / (target / source)
    positions = int(step * 2**31) + np.arange(target) * int(step * 2**32) - 2**31
    taps = ((positions[:, None] >> 32) + np.arange(2)).clip(0, source - 1)
    return taps.ravel().astype(np.uint32), (positions >> 24) % 256


def _padded_integral(plane: np.ndarray) -> np.ndarray:
    margins = (_BEFORE, _AFTER) * 2
    return cv2.integral(cv2.copyMakeBorder(plane, *margins, cv2.BORDER_REPLICATE))


@kernel
def _gather(rgb: np.ndarray, rows: np.ndarray, columns: np.ndarray, taps: np.ndarray) -> None:
    for y in range(rows.size):
        for x in range(columns.size):
            row, column = rows[y], columns[x]
            red, green, blue = rgb[row, column, 0], rgb[row, column, 1], rgb[row, column, 2]
            taps[y, x, 0], taps[y, x, 1], taps[y, x, 2] = red, green, blue


@kernel
def _blend(taps: np.ndarray, down: np.ndarray, across: np.ndarray, grey: np.ndarray) -> None:
    for y in range(down.size):
        for x in range(across.size):
            u, v = across[x], down[y]
            upper = taps[2 * y, 2 * x] * (256 - u) + taps[2 * y, 2 * x + 1] * u
            lower = taps[2 * y + 1, 2 * x] * (256 - u) + taps[2 * y + 1, 2 * x + 1] * u
            grey[y, x] = (upper * (256 - v) + lower * v + 32768) >> 16


@kernel
def _measure(grey: np.ndarray, sums: np.ndarray, outside: np.ndarray, values: np.ndarray) -> None:
    """Write coarseness and the direction counts, given the padded integrals."""
    height, width = grey.shape
    interior = scored = coarse = 0
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            interior += 1
            if _window(outside, y - 1, x - 1, 3, 3):
                continue
            if not _window(outside, y - _BEFORE, x - _BEFORE, 20, 20):
                scored += 1
                coarse += _change(sums, y, x, 16, 2) > 4 * _change(sums, y, x, 4, 1)
            across = _window(sums, y - 1, x + 1, 3, 1) - _window(sums, y - 1, x - 1, 3, 1)
            down = _window(sums, y + 1, x - 1, 1, 3) - _window(sums, y - 1, x - 1, 1, 3)
            slope = across / down  # infinite or NaN where down is 0, which gives LIRE's bins
            direction = 0
            for bound in range(_DIRECTIONS - 1):
                direction += slope > _SLOPES[bound]
            values[2 + direction] += 1
    values[0] = (2 * interior + 2 * coarse * interior / max(scored, 1)) / grey.size


@kernel
def _window(integral: np.ndarray, y: int, x: int, height: int, width: int) -> int:
    top, bottom = np.uint64(y + _BEFORE), np.uint64(y + _BEFORE + height)
    left, right = np.uint64(x + _BEFORE), np.uint64(x + _BEFORE + width)
    right_part = integral[bottom, right] - integral[top, right]
    return right_part - integral[bottom, left] + integral[top, left]


@kernel
def _change(sums: np.ndarray, y: int, x: int, side: int, shift: int) -> int:
    """Return the larger of the horizontal and vertical difference between shifted windows."""
    right = _window(sums, y - shift, x, side, side)
    left = _window(sums, y - shift, x - 2 * shift, side, side)
    lower = _window(sums, y, x - shift, side, side)
    upper = _window(sums, y - 2 * shift, x - shift, side, side)
    return max(abs(right - left), abs(lower - upper))
