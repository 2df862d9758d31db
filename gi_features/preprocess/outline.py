"""The outline of the field of view, found on a coarse grid of samples."""

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.preprocess.insets import Box, find_notches, find_painted_insets

_GRID = 112  # samples across the shorter side
_THICKER_THAN_TEXT = np.ones((5, 5), np.uint8)
# Blur mixes the border into a share of the field's size, and JPEG into a few pixels more.
_RIM_SHARE, _RIM_PIXELS = 0.008, 2.5
_INSET_PAD = 1.7  # samples: the edge lies up to one away, and rings beyond that

_NEUTRAL = 8  # the most that a grey's channels differ
_LIGHTEST_BORDER = 64
# Levels above the border's.
_GLOW = 2
_LIT = 8
_BRIGHT = 40


def find_outline(rgb: np.ndarray) -> tuple[np.ndarray | None, list[Box]]:
    """Return the field's convex polygon, or None if nothing is lit, and the insets, in pixels."""
    height, width = rgb.shape[:2]
    spacing = max(1.0, min(height, width) / _GRID, max(height, width) / (4 * _GRID))
    rows, columns = max(2, round(height / spacing)), max(2, round(width / spacing))
    samples = np.empty((rows, columns, 3), np.uint8)
    peaks, lit, dim = np.empty((3, rows, columns), np.uint8)
    _sample(rgb, samples)
    _grade(samples, peaks.ravel(), lit, dim)
    insets = find_painted_insets(samples, lit)
    for left, top, right, bottom in insets:
        lit[top : bottom + 1, left : right + 1] = 0
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, _THICKER_THAN_TEXT)
    pieces = _pieces(lit)
    if not pieces:
        return None, []
    # A lumen or the scope's own tube can split the field; logos and thumbnails are far smaller.
    areas = [cv2.contourArea(piece) for piece in pieces]
    least = max(areas) / 5
    hull = _hull([piece for piece, area in zip(pieces, areas, strict=True) if area >= least])
    # Dark grey may be the frame of an inset, or the tissue beside one: try it as each.
    insets += find_notches(lit >> 1, lit, peaks)
    if shadows := _shadows(cv2.fillConvexPoly(dim, hull, 0)):
        hull = max(hull, _hull([hull, *shadows]), key=_symmetry)
        cv2.drawContours(lit, shadows, -1, 1, cv2.FILLED)
    insets += find_notches(np.minimum(lit, 1), lit, peaks)

    scale_x, scale_y = (width - 1) / (columns - 1), (height - 1) / (rows - 1)
    # One dark corner is a lumen or an inset; a border takes at least two.
    if np.count_nonzero(lit[:: rows - 1, :: columns - 1]) >= 3:
        outline = np.array([(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)])
    else:
        rim = _RIM_SHARE + _RIM_PIXELS / max(_GRID, min(height, width))
        outline = np.rint((hull + (_centre(hull) - hull) * (2 * rim)) * (scale_x, scale_y))
    return outline.astype(np.int32), [
        (
            int((left - _INSET_PAD) * scale_x),
            int((top - _INSET_PAD) * scale_y),
            int((right + _INSET_PAD) * scale_x),
            int((bottom + _INSET_PAD) * scale_y),
        )
        for left, top, right, bottom in set(insets)
    ]


def _pieces(marks: np.ndarray) -> list[np.ndarray]:
    return list(cv2.findContours(marks, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _hull(pieces: list[np.ndarray]) -> np.ndarray:
    return cv2.convexHull(np.concatenate(pieces))


def _centre(hull: np.ndarray) -> tuple[float, float]:
    x, y, width, height = cv2.boundingRect(hull)
    return x + (width - 1) / 2, y + (height - 1) / 2


def _symmetry(hull: np.ndarray) -> float:
    """Return the share of a polygon that a half turn maps onto it: 1 for any whole field."""
    centred = (hull - _centre(hull)).astype(np.float32)
    return cv2.intersectConvexConvex(centred, -centred)[0] / max(1.0, cv2.contourArea(hull))


def _shadows(dim: np.ndarray) -> list[np.ndarray]:
    """Outline the tissue that barely glows; an uneven border does too, but it reaches a corner."""
    cores = cv2.erode(dim, _THICKER_THAN_TEXT)
    if not cv2.countNonZero(cores):
        return []
    rows, columns = dim.shape
    shadows = []
    for piece in _pieces(cv2.dilate(cores, _THICKER_THAN_TEXT)):
        x, y = piece[:, 0].T
        if (np.minimum(x, columns - 1 - x) + np.minimum(y, rows - 1 - y)).min() > _GRID // 12:
            shadows.append(piece)
    return shadows


@kernel
def _sample(rgb: np.ndarray, samples: np.ndarray) -> None:
    """Take evenly spaced pixels, edge to edge."""
    rows, columns = samples.shape[:2]
    sources = np.empty(columns, np.uint32)
    for x in range(columns):
        sources[x] = x * (rgb.shape[1] - 1) // (columns - 1)
    for y in range(rows):
        row = y * (rgb.shape[0] - 1) // (rows - 1)
        for x in range(columns):
            for channel in range(3):
                samples[y, x, channel] = rgb[row, sources[x], channel]


@kernel
def _grade(samples: np.ndarray, peaks: np.ndarray, lit: np.ndarray, dim: np.ndarray) -> None:
    """Compare the samples with the border.

    ``peaks`` becomes their largest channel. ``lit`` becomes 2 where they are coloured or bright, 1
    where they are dark grey and 0 where they may be border.
    ``dim`` marks the dark ones that are at all lighter than the border.
    """
    rows, columns = lit.shape
    values, grades, glows = samples.ravel(), lit.ravel(), dim.ravel()
    tints = np.empty(len(grades), np.uint8)
    for i in range(len(grades)):
        peaks[i] = max(values[3 * i], max(values[3 * i + 1], values[3 * i + 2]))
        tints[i] = peaks[i] - min(values[3 * i], min(values[3 * i + 1], values[3 * i + 2]))

    # The border's level is the median of the dark greys along the frame's edge.
    counts = np.zeros(256, np.int64)
    greys = 0
    for y in range(rows):
        for i in range(y * columns, (y + 1) * columns, 1 if y % (rows - 1) == 0 else columns - 1):
            if tints[i] <= _NEUTRAL and peaks[i] < _LIGHTEST_BORDER:
                counts[peaks[i]] += 1
                greys += 1
    level, darker = 0, counts[0]
    while 2 * darker < greys:
        level += 1
        darker += counts[level]
    # An uneven border has a second common level just above that.
    upper = level
    for peak in range(level, level + _LIT):
        if 8 * counts[peak] > greys:
            upper = peak
    glow, low, high = np.uint8(upper + _GLOW), np.uint8(level + _LIT), np.uint8(level + _BRIGHT)
    for i in range(len(grades)):
        coloured = (tints[i] > _NEUTRAL) | (peaks[i] > high)
        grades[i] = (peaks[i] > low) * (1 + coloured)
        glows[i] = (peaks[i] > glow) & (peaks[i] <= high)

    # Further painted greys, as of a letterbox, are spikes in the histogram; tissue shades smoothly.
    counts = np.zeros(256, np.int64)
    for i in range(len(grades)):
        if peaks[i] <= high and tints[i] <= 2:
            counts[peaks[i] + 5] += 1
    painted = np.zeros(256, np.uint8)
    for peak in range(glow, high):
        spike = counts[peak + 4] + counts[peak + 5] + counts[peak + 6]
        beside = 0
        for distance in range(3, 6):
            beside += counts[peak + 5 - distance] + counts[peak + 5 + distance]
        if spike > 2 * beside and 400 * spike > len(grades):
            painted[peak - 1] = painted[peak] = painted[peak + 1] = 1
    for i in range(len(grades)):
        if peaks[i] <= high and tints[i] <= 2 and painted[peaks[i]]:
            grades[i] = glows[i] = 0
