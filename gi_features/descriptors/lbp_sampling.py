"""The neighbourhoods that every local binary pattern samples.

Planes are handled as flat arrays, in which a neighbour is a fixed distance away. That also yields
codes for pixels whose neighbourhood wraps round the side; ``Neighbourhood.inside`` excludes them.
A *code plane* is a uint8 array with a column per pixel and a row per eight points.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._counting import erode_flags
from gi_features.descriptors.lbp_interpolation import (
    POSITION_UNITS,
    SAMPLE_UNITS,
    cell_weights,
    interpolate_finely,
    interpolate_floors,
)
from gi_features.descriptors.lbp_nearest import nearest_signs
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame

UNBOUNDED = 2**15 - 1  # past any difference between samples
_CELLS = 4096  # interpolated at a time, so that they stay in the first-level cache
_ROW = _CELLS + 64  # rows a power of two apart would evict each other
_ON_GRID = -1  # the mirror number of a point that needs no interpolation


@dataclass(frozen=True)
class Neighbourhood:
    """Points around a centre pixel.

    Attributes
    ----------
    margins : tuple of int
        The rows and the columns that the points reach on each side of the centre.
    steps : ndarray, points x 5
        For each point: its number, the row and column of its cell, its mirror number, and its
        group. The points of a group lie at mirrored positions of their cells, and come in turn.
    weights : ndarray, groups x 8
        Each group's ``cell_weights``.
    nearest : bool
        Whether these are the usual 8 points at radius 1.
    """

    margins: tuple[int, int]
    steps: np.ndarray
    weights: np.ndarray
    nearest: bool

    def inside(self, frame: Frame) -> np.ndarray:
        """Mark with 1 the pixels whose neighbourhood's bounding box lies inside frame and mask."""
        return frame.shared(_inside, *self.margins)

    def signs(self, plane: np.ndarray) -> np.ndarray:
        """Return the code plane whose bits tell which samples are at least the centre."""
        codes = self.blank_codes(plane)
        first, width = self._first(plane), plane.shape[1]
        if self.nearest:
            nearest_signs(plane.ravel(), width, codes[0])
        else:
            floors = np.empty((4, _ROW), np.uint8)
            _signs(plane.ravel(), width, first, self.steps, self.weights, floors, codes)
        return codes

    def differences(self, plane: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield spans of the flat plane with their samples minus the centres, points x pixels.

        Differences are int16 in ``SAMPLE_UNITS``, rounded to odd, so comparing one with a whole
        grey level is exact. Each array is overwritten by the next.
        """
        first, width, points = self._first(plane), plane.shape[1], len(self.steps)
        # A span also interpolates the rows around it, so it should be long beside them.
        length = min(max(2**15, 8 * first), 2**22 // points, plane.size) | 64
        block, samples = np.empty(points * length, np.int16), np.empty((4, _ROW), np.int16)
        for start in range(first, plane.size - first, length):
            stop = min(start + length, plane.size - first)
            out = block[: points * (stop - start)].reshape(points, -1)
            _differences(plane.ravel(), width, start, first, self.steps, self.weights, samples, out)
            yield slice(start, stop), out

    def patterns(
        self,
        plane: np.ndarray,
        ranges: Sequence[tuple[int, int]],
        transform: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> list[np.ndarray]:
        """Return a code plane for each ``(low, high)``: which differences lie in that range."""
        planes = [self.blank_codes(plane) for _ in ranges]
        for span, differences in self.differences(plane):
            values = transform(differences)
            for codes, (low, high) in zip(planes, ranges, strict=True):
                set_bits(values, low, high, codes, span.start)
        return planes

    def blank_codes(self, plane: np.ndarray) -> np.ndarray:
        """Return a code plane of zeros."""
        return np.zeros((math.ceil(len(self.steps) / 8), plane.size), np.uint8)

    def _first(self, plane: np.ndarray) -> int:
        return self.margins[0] * plane.shape[1] + self.margins[1]


def circle(points: int, radius: float, angle: float = 0) -> Neighbourhood:
    """Place points anticlockwise on a circle, starting ``angle`` degrees above the right."""
    return ellipse(points, radius, radius, angle)


@lru_cache(maxsize=4096)
def ellipse(points: int, major: float, minor: float, angle: float) -> Neighbourhood:
    """Place points on an ellipse whose first axis is turned anticlockwise by ``angle`` degrees."""
    turns = 2 * np.pi * np.arange(points) / points
    positions = float(major) * np.cos(turns) + 1j * float(minor) * np.sin(turns)
    positions *= np.exp(1j * math.radians(angle))
    offsets = np.rint(np.stack([-positions.imag, positions.real], 1) * POSITION_UNITS).astype(int)
    margins = np.maximum(-(-np.abs(offsets).max(axis=0) // POSITION_UNITS), 1)
    if major == minor:
        margins[:] = math.ceil(major)

    steps, weights = [], []
    placed = sorted((*_place(*offset), point) for point, offset in enumerate(offsets.tolist()))
    for group, (position, members) in enumerate(groupby(placed, key=itemgetter(0))):
        steps += [(point, row, column, mirror, group) for _, row, column, mirror, point in members]
        weights.append(cell_weights(*position))
    nearest = (points, major, minor, angle) == (8, 1, 1, 0)
    return Neighbourhood(tuple(margins.tolist()), np.array(steps), np.array(weights), nearest)


def _place(down: int, right: int) -> tuple[tuple[int, int], int, int, int]:
    """Return an offset's unmirrored position in its cell, that cell, and the mirror number."""
    if down % POSITION_UNITS == right % POSITION_UNITS == 0:
        return (0, 0), down // POSITION_UNITS, right // POSITION_UNITS, _ON_GRID
    # An offset on the line between two cells takes the nearer one, which is within the margins.
    row, column = ((offset - (offset > 0)) // POSITION_UNITS for offset in (down, right))
    y, x = down - row * POSITION_UNITS, right - column * POSITION_UNITS
    mirror = 2 * (2 * y > POSITION_UNITS) + (2 * x > POSITION_UNITS)
    return (min(y, POSITION_UNITS - y), min(x, POSITION_UNITS - x)), row, column, mirror


def erode(frame: Frame, rows: int, columns: int) -> np.ndarray:
    """Mark with 1 the pixels that have so many rows and columns inside the mask on each side."""
    if frame.mask is None:
        interior = _remembered_interior if math.prod(frame.shape) <= 2**21 else _interior
        return interior(frame.shape, rows, columns)
    return erode_flags(frame.mask.view(np.uint8), rows, columns)


def _interior(shape: tuple[int, int], rows: int, columns: int) -> np.ndarray:
    inside = np.zeros(shape, np.uint8)
    inside[rows:-rows, columns:-columns] = 1
    return inside


_remembered_interior = lru_cache(maxsize=16)(_interior)


def _inside(frame: Frame, rows: int, columns: int) -> np.ndarray:
    inside = erode(frame, rows, columns).ravel()
    if not np.count_nonzero(inside.view(bool)):
        raise InputError(
            f"no local pattern fits inside the {'image' if frame.mask is None else 'mask'}: it "
            f"must hold a block of {2 * columns + 1}x{2 * rows + 1} pixels, or use a smaller radius"
        )
    return inside


@kernel
def _signs(
    pixels: np.ndarray,
    width: int,
    first: int,
    steps: np.ndarray,
    weights: np.ndarray,
    floors: np.ndarray,
    codes: np.ndarray,
) -> None:
    """Walk over the cells, and hand each sample to the centre that it belongs to."""
    size = len(pixels)
    for cell in range(0, size, _CELLS):
        ready = -1
        for step in range(len(steps)):
            point, mirror = steps[step, 0], steps[step, 3]
            if mirror != _ON_GRID and steps[step, 4] != ready:
                count, ready = min(_CELLS, size - width - 1 - cell), steps[step, 4]
                upper, lower = pixels[cell:], pixels[cell + width :]
                interpolate_floors(upper, lower, count, weights[ready], floors)
            centre = cell - steps[step, 1] * width - steps[step, 2]
            start, stop = max(centre, first), min(centre + _CELLS, size - first)
            samples = (pixels[cell:] if mirror == _ON_GRID else floors[mirror])[start - centre :]
            centres, out, bit = pixels[start:], codes[point >> 3][start:], 1 << (point & 7)
            for x in range(stop - start):
                out[x] |= np.uint8(bit) if samples[x] >= centres[x] else np.uint8(0)


@kernel
def _differences(
    pixels: np.ndarray,
    width: int,
    first: int,
    reach: int,
    steps: np.ndarray,
    weights: np.ndarray,
    fine: np.ndarray,
    differences: np.ndarray,
) -> None:
    """Walk over the cells within reach of the centres from ``first`` on, as ``_signs`` does."""
    last = first + differences.shape[1]
    for cell in range(first - reach, last + reach, _CELLS):
        ready = -1
        for step in range(len(steps)):
            point, mirror = steps[step, 0], steps[step, 3]
            centre = cell - steps[step, 1] * width - steps[step, 2]
            start, stop = max(centre, first), min(centre + _CELLS, last)
            if start >= stop:
                continue
            if mirror != _ON_GRID and steps[step, 4] != ready:
                count, ready = min(_CELLS, last + reach - width - 1 - cell), steps[step, 4]
                upper, lower = pixels[cell:], pixels[cell + width :]
                interpolate_finely(upper, lower, count, weights[ready], fine)
            centres, out = pixels[start:], differences[point][start - first :]
            if mirror == _ON_GRID:
                neighbours = pixels[cell + start - centre :]
                for x in range(stop - start):
                    out[x] = (np.int16(neighbours[x]) - np.int16(centres[x])) * SAMPLE_UNITS
            else:
                samples = fine[mirror][start - centre :]
                for x in range(stop - start):
                    out[x] = samples[x] - np.int16(centres[x]) * SAMPLE_UNITS


@kernel
def set_bits(values: np.ndarray, low: int, high: int, codes: np.ndarray, start: int) -> None:
    """Write codes from column ``start`` on, whose bits tell which points' values are in range.

    A ``high`` past the top of int16 wraps round to the negative values.
    """
    # Moving the range to the bottom of int16 lets one comparison test both of its ends.
    shift, top = np.int16(-(2**15) - low), np.int16(-(2**15) + high - low)
    for first in range(0, len(values), 8):
        out, last = codes[first >> 3][start:], min(7, len(values) - 1 - first)
        used = np.uint8((2 << last) - 1)
        for x in range(values.shape[1]):
            code = np.int16(0)
            for bit in range(8):
                value = np.add(values[np.uint64(first + min(bit, last)), x], shift)
                code = np.add(code, np.multiply(np.int16(value <= top), np.int16(1 << bit)))
            out[x] = np.bitwise_and(np.uint8(code), used)
