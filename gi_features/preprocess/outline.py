"""The outline of the field of view, found on a coarse grid of samples."""

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.preprocess.insets import Box, find_notches, find_painted_insets

_GRID = 112  # samples across the shorter side
_THICKER_THAN_TEXT = np.ones((5, 5), np.uint8)
# Blur mixes the border into a share of the field's size, and JPEG into a few pixels more.
_RIM_SHARE, _RIM_PIXELS = 0.008, 2.5
_INSET_PAD = 1.2  # samples: the true edge lies up to one away

_PURE, _NEUTRAL = 2, 8  # the most that the channels of a pure grey, and of any grey, differ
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
    peaks, kinds = np.empty((2, rows, columns), np.uint8)
    counts = np.zeros((2, 256), np.int64)
    _sample(rgb, np.empty(columns, np.uint32), samples, peaks, kinds, counts)
    lit, dim = _grade(peaks, kinds, counts)
    insets = find_painted_insets(samples)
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
    if shadows := _shadows(cv2.fillConvexPoly(dim, hull, 0)):
        hull = max(hull, _hull([hull, *shadows]), key=_symmetry)
        cv2.drawContours(lit, shadows, -1, 1, cv2.FILLED)
    # Around a painted inset dark grey is its frame; beside a black one it is tissue.
    insets += find_notches(lit >> 1 if insets else np.minimum(lit, 1), lit, peaks)

    scale_x, scale_y = (width - 1) / (columns - 1), (height - 1) / (rows - 1)
    # One dark corner is a lumen or an inset; a border takes at least two.
    if np.count_nonzero(lit[:: rows - 1, :: columns - 1]) >= 3:
        outline = np.array([(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)])
    else:
        rim = _RIM_SHARE + _RIM_PIXELS / max(_GRID, min(height, width))
        centre_x, centre_y = _centre(hull)
        shrink_and_scale = [
            [(1 - 2 * rim) * scale_x, 0, 2 * rim * centre_x * scale_x],
            [0, (1 - 2 * rim) * scale_y, 2 * rim * centre_y * scale_y],
        ]
        outline = cv2.transform(hull, np.array(shrink_and_scale))
    pad = _INSET_PAD * spacing + _RIM_PIXELS
    return outline.astype(np.int32), [
        (
            int(left * scale_x - pad),
            int(top * scale_y - pad),
            int(right * scale_x + pad),
            int(bottom * scale_y + pad),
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
    if not cv2.hasNonZero(cores):
        return []
    rows, columns = dim.shape
    shadows = []
    for piece in _pieces(cv2.dilate(cores, _THICKER_THAN_TEXT)):
        x, y = piece[:, 0].T
        if (np.minimum(x, columns - 1 - x) + np.minimum(y, rows - 1 - y)).min() > _GRID // 12:
            shadows.append(piece)
    return shadows


def _grade(
    peaks: np.ndarray, kinds: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compare the samples with the border.

    The first map is 2 where they are coloured or bright, 1 where dark grey and 0 where they
    may be border. The second marks the dark ones that are at all lighter than the border.
    """
    table = np.empty((3, 256), np.uint8)
    lit, dim = np.empty(peaks.shape, np.uint8), np.empty(peaks.shape, np.uint8)
    _look_up_grades(peaks, kinds, counts, table, lit, dim)
    return lit, dim


@kernel
def _sample(
    rgb: np.ndarray,
    places: np.ndarray,
    samples: np.ndarray,
    peaks: np.ndarray,
    kinds: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Take evenly spaced pixels, edge to edge, with their largest channel and kind of colour.

    ``counts`` becomes two histograms of the peaks: of pure greys, and of greys on the frame's edge.
    """
    rows, columns = peaks.shape
    stride = (rgb.shape[1] - 0.5) / (columns - 1)
    for x in range(columns):
        places[x] = x * stride
    for y in range(rows):
        row = np.uint64(y * (rgb.shape[0] - 1) // (rows - 1))
        for x in range(columns):
            column = places[x]
            red, green, blue = rgb[row, column, 0], rgb[row, column, 1], rgb[row, column, 2]
            samples[y, x, 0], samples[y, x, 1], samples[y, x, 2] = red, green, blue
    # Apart from the sampling, this vectorises.
    channels, flat_peaks, flat_kinds = samples.reshape(-1), peaks.reshape(-1), kinds.reshape(-1)
    for at in range(peaks.size):
        red, green = channels[np.uint64(3 * at)], channels[np.uint64(3 * at + 1)]
        blue = channels[np.uint64(3 * at + 2)]
        peak = max(red, max(green, blue))
        tint = np.uint8(peak - min(red, min(green, blue)))
        flat_peaks[at], flat_kinds[at] = peak, (tint > _PURE) + (tint > _NEUTRAL)
    for y in range(rows):
        for x in range(columns):
            if not kinds[y, x]:
                counts[0, peaks[y, x]] += 1
        for x in range(0, columns, columns - 1 if 0 < y < rows - 1 else 1):
            counts[1, peaks[y, x]] += kinds[y, x] < 2


@kernel
def _look_up_grades(
    peaks: np.ndarray,
    kinds: np.ndarray,
    counts: np.ndarray,
    table: np.ndarray,
    lit: np.ndarray,
    dim: np.ndarray,
) -> None:
    # The border's level is the median of the dark greys along the frame's edge.
    greys = 0
    for peak in range(_LIGHTEST_BORDER):
        greys += counts[1, peak]
    level, darker = 0, counts[1, 0]
    while 2 * darker < greys:
        level += 1
        darker += counts[1, level]
    # An uneven border has a second common level just above that.
    upper = level
    for peak in range(level, level + _LIT):
        if 8 * counts[1, peak] > greys:
            upper = peak
    for kind in range(3):
        for peak in range(256):
            bright = peak > level + _BRIGHT
            grade = (peak > level + _LIT) * (1 + (bright | (kind == 2)))
            table[kind, peak] = grade + 4 * ((peak > upper + _GLOW) & ~bright)
    # Further painted greys, as of a letterbox, are spikes in the histogram; tissue shades smoothly.
    pure = counts[0]
    for peak in range(max(5, upper + _GLOW), level + _BRIGHT):
        spike = pure[peak - 1] + pure[peak] + pure[peak + 1]
        beside = 0
        for distance in range(3, 6):
            beside += pure[peak - distance] + pure[peak + distance]
        if spike > 2 * beside and 400 * spike > peaks.size:
            table[0, peak - 1] = table[0, peak] = table[0, peak + 1] = 0
    for y in range(peaks.shape[0]):
        for x in range(peaks.shape[1]):
            grade = table[kinds[y, x], peaks[y, x]]
            lit[y, x], dim[y, x] = grade & 3, grade >> 2
