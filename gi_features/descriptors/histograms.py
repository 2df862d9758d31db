"""Colour histograms in RGB and HSV."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._counting import (
    LANES,
    add_codes,
    color_cell,
    color_codes,
    inside_flags,
)
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.frame import Frame

_MAX_CELLS = 32**3
_CHUNK = 2048  # pixels converted and counted at a time, to stay in the cache


@dataclass
class _ColorHistogram(Descriptor):
    space: ClassVar[str]

    bins: int | Sequence[int]
    joint: bool = True

    def check(self) -> None:
        self._check_range("bins", 1, 256, whole=True, many=True)
        self._check_choice("joint", (True, False))
        if len(self._bins()) != 3:
            raise self._refusal("bins", "one number, or three: one for each channel", self.bins)
        if self.joint and math.prod(self._bins()) > _MAX_CELLS:
            raise self._refusal("bins", f"at most {_MAX_CELLS} cells, or joint=False", self.bins)

    def parts(self) -> list[str]:
        names = [
            [f"{channel}{index}" for index in range(bins)]
            for channel, bins in zip(self.space, self._bins(), strict=True)
        ]
        if self.joint:
            return ["_".join(cell) for cell in itertools.product(*names)]
        return list(itertools.chain(*names))

    def compute(self, frame: Frame) -> np.ndarray:
        bins = np.array(self._bins(), np.uint16)
        cuts = [bins] if self.joint else np.diag(bins - 1) + 1  # one bin for the other channels
        return np.concatenate([self._shares(frame, cut) for cut in cuts])

    def _shares(self, frame: Frame, bins: np.ndarray) -> np.ndarray:
        lanes = np.zeros((LANES, math.prod(bins.tolist())), np.int64)
        codes = np.empty(_CHUNK, np.uint16)
        hsv = np.empty((3 * (self.space == "hsv"), _CHUNK), np.int16)
        _count_colors(frame.rgb.ravel(), inside_flags(frame).ravel(), bins, hsv, codes, lanes)
        counts = lanes.sum(axis=0)
        return counts / counts.sum()

    def _bins(self) -> list[int]:
        bins = np.asarray(self.bins).ravel().tolist()
        return bins * 3 if len(bins) == 1 else bins


@kernel
def _count_colors(
    rgb: np.ndarray,
    flags: np.ndarray,
    bins: np.ndarray,
    hsv: np.ndarray,
    codes: np.ndarray,
    lanes: np.ndarray,
) -> None:
    """Count in RGB, or in HSV if ``hsv`` has three rows to work in."""
    for start in range(0, flags.size, _CHUNK):
        pixels, found = rgb[3 * start : 3 * (start + _CHUNK)], codes[: flags.size - start]
        if hsv.size:
            _hsv_codes(pixels, bins, hsv, found)
        else:
            color_codes(pixels, bins, found)
        add_codes(found, flags[start:], lanes)


@kernel
def _hsv_codes(rgb: np.ndarray, bins: np.ndarray, scratch: np.ndarray, codes: np.ndarray) -> None:
    """Bin OpenCV's exact HSV values, dividing where it looks up, so that the loops vectorise."""
    turns, spreads, values = scratch[0], scratch[1], scratch[2]
    for index in range(codes.size):
        red, green, blue = rgb[3 * index], rgb[3 * index + 1], rgb[3 * index + 2]
        value = max(red, green, blue)
        r, g, b = np.int16(red), np.int16(green), np.int16(blue)
        spread = np.int16(np.uint8(value - min(red, green, blue)))
        other = np.int16(b - r + 2 * spread) if value == green else np.int16(r - g + 4 * spread)
        turns[index] = np.int16(g - b) if value == red else other
        spreads[index], values[index] = spread, value
    cuts = bins[0], bins[1], bins[2]
    for index in range(codes.size):
        hue = np.uint8(_quotient(turns[index], np.int16(6 * spreads[index]), 256))
        saturation = np.uint8(_quotient(spreads[index], values[index], 255))
        codes[index] = color_cell(hue, saturation, np.uint8(values[index]), cuts)


@kernel(inline="always")
def _quotient(top: Any, bottom: Any, scale: int) -> Any:
    """Round ``scale * top / bottom`` through a 12-bit reciprocal; float32 holds each step."""
    reciprocal = np.rint(np.float32(scale << 12) / np.float32(max(bottom, np.int16(1))))
    return np.int32(np.int32(np.float32(top) * reciprocal + np.float32(2048)) >> 12)


@dataclass
class RGBHistogram(_ColorHistogram):
    """The share of pixels of each colour, in RGB.

    A value ``v`` of a channel with ``n`` bins falls in bin ``floor(v * n / 256)``. The histogram
    counts the pixels inside the mask and sums to 1.

    Parameters
    ----------
    bins : int or three ints
        Bins for red, green and blue.
    joint : bool
        Count combinations of the three bins. Otherwise give a histogram for each channel.
    """

    name: ClassVar[str] = "rgb_histogram"
    space: ClassVar[str] = "rgb"

    bins: int | Sequence[int] = 6


@dataclass
class HSVHistogram(_ColorHistogram):
    """The share of pixels of each hue, saturation and brightness.

    The channels are OpenCV's ``RGB2HSV_FULL``, so hue spans 0..255 too. A value ``v`` of a channel
    with ``n`` bins falls in bin ``floor(v * n / 256)``. The histogram counts the pixels inside the
    mask and sums to 1.

    Parameters
    ----------
    bins : int or three ints
        Bins for hue, saturation and value.
    joint : bool
        Count combinations of the three bins. Otherwise give a histogram for each channel.
    """

    name: ClassVar[str] = "hsv_histogram"
    space: ClassVar[str] = "hsv"

    bins: int | Sequence[int] = (16, 4, 4)
