"""Tamura's six texture properties."""

import math
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._counting import LANES, add_codes, erode_flags, inside_flags, no_room
from gi_features.descriptors.base import GreyDescriptor
from gi_features.preprocess.frame import Frame

_GRID = 4
_BINS = 16  # of direction; the code _BINS marks a pixel that is no edge
_BIN_LIMITS = tuple(np.float32(math.tan((k + 0.5) * math.pi / _BINS)) for k in range(_BINS // 2))
_ANGLES = np.arange(_BINS) * np.pi / _BINS
_AGREEMENT = np.cos(2 * (_ANGLES[:, None] - _ANGLES))
_BAND = 256  # rows whose integral image is built at a time, to keep it in the cache


@dataclass
class Tamura(GreyDescriptor):
    """Coarseness, contrast, directionality, line-likeness, regularity and roughness.

    These follow Tamura, Mori and Yamawaki (1978), with their free constants fixed as below.

    - Coarseness: at each pixel, compare the means of the two squares of side 2, 4, ... ``2^scales``
      that meet there, side by side and one above the other. Take the side with the greatest
      difference, the larger on a tie, and average it. A side takes part only where the square of
      twice that side about the pixel lies inside the image and the mask.
    - Contrast: the standard deviation over the fourth root of the kurtosis; 0 on a flat image.
    - Directionality: an edge is a pixel whose 3x3 neighbourhood is inside and whose Prewitt
      gradient has ``(|dx| + |dy|) / 2 >= threshold``. Directions fall in 16 bins. The value is
      ``1 - n m / 21.5``, at least 0, where ``m`` is the edges' mean squared distance in bins to the
      nearest of ``n`` peaks and 21.5 is that of a flat histogram. A second peak counts if it is
      over 0.2 of the first and both valleys are under half of it.
    - Line-likeness: the mean of ``cos(2 (a - b))`` over the directions ``a`` of edges and ``b`` of
      edges ``distance`` pixels further along them. Like directionality, it is 0 without edges.
    - Regularity: 1 minus the mean of those four properties' standard deviations over a 4x4 grid,
      each divided by half the property's range. Cells with no coarseness are left out.
    - Roughness: coarseness plus contrast.

    Parameters
    ----------
    scales : int
        The number of square sizes for coarseness.
    threshold : float
        The least gradient of an edge.
    distance : int
        The step along an edge for line-likeness.
    channels : str or list of str
        The planes to describe, as in ``convert_color``.
    """

    name: ClassVar[str] = "tamura"

    scales: int = 5
    threshold: float = 12
    distance: int = 4

    def check(self) -> None:
        """Check the settings."""
        super().check()
        self._check_range("scales", 2, 7, whole=True)
        self._check_range("threshold", 0.5, 765)
        self._check_range("distance", 1, 64, whole=True)

    def min_side(self) -> int:
        """Leave room for the smallest squares."""
        return 4

    def plane_parts(self) -> list[str]:
        """Name the six properties."""
        return [
            "coarseness",
            "contrast",
            "directionality",
            "line_likeness",
            "regularity",
            "roughness",
        ]

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Tally each grid cell; the whole image's tally is their sum."""
        flags = inside_flags(frame)
        sides = self._best_sides(plane, None if frame.mask is None else flags)
        directions, steps = self._directions(plane, flags)
        side_sums = np.zeros((_GRID**2, 2), np.int64)
        greys = np.zeros((_GRID**2, LANES, 256), np.int64)
        pairs = np.zeros((_GRID**2, _BINS, _BINS + 1), np.int64)
        edges = np.empty(plane.shape[1] + 1, np.uint32)
        _tally(plane, flags, sides, directions, steps, edges, side_sums, greys, pairs)
        if not (measured := side_sums[:, 1] > 0).any():
            raise no_room(self.name, "4x4 square")
        side_sums, greys, pairs = (
            np.concatenate([tally.sum(axis=0, keepdims=True), tally[measured]])
            for tally in (side_sums, greys.sum(axis=1), pairs)
        )
        edge_pairs = pairs[:, :, :_BINS]
        values = np.column_stack(
            [
                side_sums[:, 0] / side_sums[:, 1],
                _contrast(greys),
                [_directionality(histogram) for histogram in pairs.sum(axis=2)],
                (edge_pairs * _AGREEMENT).sum(axis=(1, 2)) / edge_pairs.sum(axis=(1, 2)).clip(1),
            ]
        )
        half_ranges = np.array([2**self.scales - 2, 127.5, 1, 2]) / 2
        regularity = 1 - (values[1:].std(axis=0) / half_ranges).mean()
        return np.array([*values[0], regularity, values[0, 0] + values[0, 1]])

    def _best_sides(self, plane: np.ndarray, flags: np.ndarray | None) -> np.ndarray:
        """Give each pixel its best side, or 0 where none fits."""
        sides = np.zeros(plane.shape, np.uint8)
        scores = np.empty((2, plane.shape[1]), np.int32)
        for top in range(0, plane.shape[0], _BAND):
            first = max(top - 2**self.scales, 0)
            rows = slice(first, top + _BAND + 2**self.scales)
            areas = np.empty((0, 0), np.int32) if flags is None else cv2.integral(flags[rows])
            sums, band = cv2.integral(plane[rows]), sides[top : top + _BAND]
            _best_sides(sums, areas, top - first, int(self.scales), scores, band)
        return sides

    def _directions(self, plane: np.ndarray, flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return direction codes with a margin, and each code's flat step along its edge."""
        margin = int(self.distance)
        codes = np.full([side + 2 * margin for side in plane.shape], _BINS, np.uint8)
        _directions(plane, erode_flags(flags, 1), math.ceil(2 * self.threshold), margin, codes)
        down, right = np.rint(margin * np.array([np.cos(_ANGLES), -np.sin(_ANGLES)]))
        return codes, (down * codes.shape[1] + right).astype(np.int64)


def _contrast(histograms: np.ndarray) -> np.ndarray:
    shares = histograms / histograms.sum(axis=1, keepdims=True)
    squares = (np.arange(256.0) - (shares @ np.arange(256.0))[:, None]) ** 2
    variance, fourth = (shares * squares).sum(axis=1), (shares * squares * squares).sum(axis=1)
    return variance / np.where(fourth > 0, fourth, 1) ** 0.25


@kernel
def _best_sides(
    sums: np.ndarray,
    areas: np.ndarray,
    top: int,
    scales: int,
    scores: np.ndarray,
    sides: np.ndarray,
) -> None:
    """Score each scale by its difference of means, with the scale in the low bits to break ties."""
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    best = scores[0]
    for row in range(sides.shape[0]):
        y = top + row
        for x in range(width):
            best[x] = 0
        for scale in range(1, scales + 1):
            side, half = 1 << scale, 1 << (scale - 1)
            if y < side or y + side > height:
                break
            factor, length = np.int32(8 << 2 * (scales - scale)), width - 2 * side + 1
            for x in range(length):
                left, middle, right = np.uintp(x), np.uintp(x + side), np.uintp(x + 2 * side)
                near, far = np.uintp(x + half), np.uintp(x + side + half)
                across = np.int32(
                    (sums[y + half, left] - sums[y - half, left])
                    + (sums[y + half, right] - sums[y - half, right])
                    - 2 * (sums[y + half, middle] - sums[y - half, middle])
                )
                down = np.int32(
                    (sums[y - side, far] - sums[y - side, near])
                    + (sums[y + side, far] - sums[y + side, near])
                    - 2 * (sums[y, far] - sums[y, near])
                )
                scores[1, x] = max(np.abs(across), np.abs(down)) * factor + scale
            if areas.size:
                full = np.int32(4 * side * side)
                for x in range(length):
                    right = np.uintp(x + 2 * side)
                    above = areas[y - side, right] - areas[y - side, x]
                    area = np.int32(areas[y + side, right] - areas[y + side, x] - above)
                    scores[1, x] = scores[1, x] if area == full else np.int32(0)
            for x in range(length):
                best[np.uintp(x + side)] = max(best[np.uintp(x + side)], scores[1, x])
        for x in range(width):
            sides[row, x] = np.int32(1 << (best[x] & 7)) & 254


@kernel
def _directions(
    plane: np.ndarray, valid: np.ndarray, threshold: int, margin: int, codes: np.ndarray
) -> None:
    for y in range(plane.shape[0] - 2):
        above, row, below = plane[y], plane[y + 1], plane[y + 2]
        flags, found = valid[y + 1, 1:], codes[y + 1 + margin, 1 + margin :]
        for x in range(plane.shape[1] - 2):
            falling = np.int16(below[x + 2]) - np.int16(above[x])
            rising = np.int16(above[x + 2]) - np.int16(below[x])
            dx = np.float32(np.int16(falling + rising + np.int16(row[x + 2]) - np.int16(row[x])))
            dy = np.float32(
                np.int16(falling - rising + np.int16(below[x + 1]) - np.int16(above[x + 1]))
            )
            code = 0
            for k in range(_BINS // 2):
                code += 1 if abs(dy) > _BIN_LIMITS[k] * abs(dx) else 0
            code = (-code if dx * dy < 0 else code) & (_BINS - 1)
            is_edge = (abs(dx) + abs(dy) >= np.float32(threshold)) & (flags[x] != 0)
            found[x] = code if is_edge else _BINS


@kernel
def _tally(
    plane: np.ndarray,
    flags: np.ndarray,
    sides: np.ndarray,
    directions: np.ndarray,
    steps: np.ndarray,
    edges: np.ndarray,
    side_sums: np.ndarray,
    greys: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """Sum the best sides, and count grey levels and pairs of directions, in each grid cell."""
    height, width = plane.shape
    margin, codes = (directions.shape[0] - height) // 2, directions.ravel()
    for y in range(height):
        for column in range(_GRID):
            cell = y * _GRID // height * _GRID + column
            start, stop = -(-column * width // _GRID), -(-(column + 1) * width // _GRID)
            add_codes(plane[y, start:stop], flags[y, start:stop], greys[cell])
            total = count = np.int32(0)
            for x in range(np.uintp(start), np.uintp(stop)):
                total, count = np.int32(total + sides[y, x]), np.int32(count + (sides[y, x] > 0))
            side_sums[cell, 0] += total
            side_sums[cell, 1] += count
            # List the edges first: a branch on each pixel would be mispredicted too often.
            origin, found = (y + margin) * directions.shape[1] + margin, 0
            for at in range(np.uintp(origin + start), np.uintp(origin + stop)):
                edges[np.uintp(found)] = at
                found += codes[at] < _BINS
            counts = pairs[cell]
            for index in range(found):
                code = codes[edges[index]]
                counts[code, codes[np.uintp(edges[index] + steps[code])]] += 1


@kernel
def _directionality(histogram: np.ndarray) -> float:
    first = 0
    for index in range(_BINS):
        if histogram[index] > histogram[first]:
            first = index
    second, second_height = first, 0.2 * histogram[first]
    for offset in range(2, _BINS - 1):
        height = histogram[(first + offset) % _BINS]
        dips_before = dips_after = False
        for other in range(1, _BINS):
            if 2 * histogram[(first + other) % _BINS] < height:
                dips_before |= other < offset
                dips_after |= other > offset
        if dips_before and dips_after and height > second_height:
            second, second_height = (first + offset) % _BINS, height
    total = spread = 0
    for index in range(_BINS):
        to_first, to_second = abs(index - first), abs(index - second)
        distance = min(to_first, _BINS - to_first, to_second, _BINS - to_second)
        total += histogram[index]
        spread += histogram[index] * distance * distance
    peaks = 1 if second == first else 2
    return max(1 - peaks * spread / (21.5 * total), 0.0) if total else 0.0
