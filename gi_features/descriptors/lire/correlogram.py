"""The colour autocorrelogram."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lire.base import LireDescriptor
from gi_features.descriptors.lire.planes import colour_at
from gi_features.preprocess.frame import Frame

_COLOURS = 64
_OUTSIDE = _COLOURS  # the colour of the margin and of masked pixels
_REACH = 4
_RING_SIZES = 8 * np.arange(1, _REACH + 1)
# The later half of each ring around a pixel, nearest ring first, as (down, across).
_STEPS = np.array(
    [
        (down, across)
        for distance in range(1, _REACH + 1)
        for down in range(distance + 1)
        for across in range(-distance, distance + 1)
        if max(down, abs(across)) == distance and (down, across) > (0, 0)
    ]
)
_RINGS = np.abs(_STEPS).max(axis=1) - 1
# One 64-bit addition counts a pixel and its matches at the four distances, in bit fields that
# hold the totals of 1,023 pixels. Neighbours add to separate lanes, so none waits for another.
_FIELDS = (0, 10, 22, 35, 49, 64)
_LANES = 8
_CHUNK = 1020 * _LANES


@dataclass
class Correlogram(LireDescriptor):
    """Colour autocorrelogram: how often a colour recurs 1 to 4 pixels away, 256 values.

    A pixel's colour is c = 8 floor(hue / 45°) + 2 floor(saturation / 64) + floor(value / 128).
    Value 4c + d - 1 is the number of ordered pairs of colour c at chessboard distance d, divided
    by 8d times the number of pixels of that colour, or 0 if there are none. Positions outside the
    image or the mask never match, and the divisor does not allow for that.

    Parameters
    ----------
    quantize : bool
        Give the levels 0 to 15 of LIRE's last revision, whose pair counts stop at 2**24. Equality
        with Kvasir's feature files is unchecked.
    """

    name: ClassVar[str] = "correlogram"
    length: ClassVar[int] = _COLOURS * _REACH

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the four distances of each colour in turn."""
        pixels, pairs = _count(frame.rgb, frame.mask)
        # With every pixel black, any two within reach are a pair.
        if not (
            frame.mask is None
            or pairs.any()
            or _count(np.zeros_like(frame.rgb), frame.mask)[1].any()
        ):
            raise self._mask_too_small(f"two pixels within {_REACH} of each other")
        pixels = np.maximum(pixels, 1)
        if not self.quantize:
            return (pairs / (pixels * _RING_SIZES)).ravel()
        possible = pixels.astype(np.float32) * _RING_SIZES.astype(np.float32)
        shares = np.minimum(pairs, 2**24).astype(np.float32) / possible
        return np.floor(16 * shares, dtype=np.float64).ravel()


def _count(rgb: np.ndarray, mask: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Count each colour's pixels (64 x 1) and ordered pairs (64 x 4)."""
    height, width = rgb.shape[:2]
    # With a margin, the image can be read as one line in which each step is a fixed offset.
    stride = width + _REACH
    colours = np.empty((height + _REACH + 3, stride), np.uint8)
    colours[height:] = colours[:, width:] = _OUTSIDE
    _fill_colours(rgb.reshape(height, -1), colours)
    if mask is not None:
        np.copyto(colours[:height, :width], _OUTSIDE, where=~mask)
    totals = np.zeros((_REACH + 1, _COLOURS), np.int64)
    line, size = colours.ravel(), -(-height * stride // _LANES) * _LANES
    offsets = _STEPS[:, 0] * stride + _STEPS[:, 1]
    matches, packed = np.empty((_REACH, _CHUNK), np.uint8), np.empty(_CHUNK, np.int64)
    lanes = np.zeros((_LANES, _COLOURS + 1), np.int64)
    _count_matches(line, size, offsets, matches, packed, packed.view(np.uint32), lanes, totals)
    return totals[:1].T, 2 * totals[1:].T


@kernel
def _fill_colours(lines: np.ndarray, colours: np.ndarray) -> None:
    # The casts and NumPy's functions keep the vector lanes narrow; float32 holds each term exactly.
    for y in range(len(lines)):
        samples, line = lines[y], colours[y]
        for x in range(samples.size // 3):
            red, green, blue = colour_at(samples, x)
            value = max(red, green, blue)
            spread = np.uint8(value - min(red, green, blue))
            # The hue in units of 60° / spread; red lies a full turn on, to stay positive.
            sixths = np.uint8(6) if value == red else np.uint8(2) if value == green else np.uint8(4)
            ahead = green if value == red else blue if value == green else red
            behind = blue if value == red else red if value == green else green
            swing = np.subtract(np.int16(ahead), np.int16(behind))
            hue = np.float32(np.add(np.multiply(np.int16(sixths), np.int16(spread)), swing))
            sector = hue / (np.float32(45 / 60) * max(np.float32(spread), np.float32(1)))
            saturation = (
                np.float32(255 / 64) * np.float32(spread) / np.float32(max(value, np.uint8(1)))
            )
            line[x] = 8 * (np.int32(sector) & 7) + 2 * np.int32(saturation) + (value >> 7)


@kernel
def _count_matches(
    colours: np.ndarray,
    size: int,
    offsets: np.ndarray,
    matches: np.ndarray,
    packed: np.ndarray,
    halves: np.ndarray,
    lanes: np.ndarray,
    totals: np.ndarray,
) -> None:
    for start in range(0, size, _CHUNK):
        count = min(_CHUNK, size - start)
        for ring in range(_REACH):
            for i in range(count):
                matches[ring, i] = 0
        for step in range(0, offsets.size, 4):
            a, b = start + offsets[step], start + offsets[step + 1]
            c, d = start + offsets[step + 2], start + offsets[step + 3]
            ring = _RINGS[step]
            for i in range(count):
                centre = colours[np.uint64(start + i)]
                matches[ring, i] += (
                    (centre == colours[np.uint64(a + i)])
                    + (centre == colours[np.uint64(b + i)])
                    + (centre == colours[np.uint64(c + i)])
                    + (centre == colours[np.uint64(d + i)])
                )
        # Packing little-endian halves takes fewer instructions than packing whole words.
        for i in range(count):
            low = 1 | matches[0, i] << _FIELDS[1] | matches[1, i] << _FIELDS[2]
            high = matches[2, i] << _FIELDS[3] - 32 | matches[3, i] << _FIELDS[4] - 32
            halves[np.uint64(2 * i)], halves[np.uint64(2 * i + 1)] = low, high
        for group in range(count // _LANES):
            for lane in range(_LANES):
                at = group * _LANES + lane
                lanes[lane, colours[np.uint64(start + at)]] += packed[np.uint64(at)]
        for colour in range(_COLOURS):
            for lane in range(len(lanes)):
                fields = lanes[lane, colour]
                if fields:
                    lanes[lane, colour] = 0
                    for field in range(len(totals)):
                        bits = _FIELDS[field + 1] - _FIELDS[field]
                        totals[field, colour] += (fields >> _FIELDS[field]) & ((1 << bits) - 1)
