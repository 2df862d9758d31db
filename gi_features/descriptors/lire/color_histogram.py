"""LIRE's simple colour histogram."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lire.base import LireDescriptor
from gi_features.descriptors.lire.planes import colour_at
from gi_features.preprocess.frame import Frame

_BINS = 64
_LANES = 8  # neighbours count in separate histograms, so that one need not wait for another


@dataclass
class ColorHistogram(LireDescriptor):
    """Pixel counts of 4 x 4 x 4 RGB colours, 64 values.

    Each channel goes to the nearest of 0, 85, 170 and 255, levels 0 to 3. Value 16 red + 4 green +
    blue counts the pixels of those levels, so it grows with the image. Under a mask, only inside
    pixels count.

    Parameters
    ----------
    quantize : bool
        Give LIRE's floor(255 count / largest count). As there, the product wraps at 32 bits once a
        colour covers more than 8,421,504 pixels.
    """

    name: ClassVar[str] = "color_histogram"
    length: ClassVar[int] = _BINS

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the counts."""
        bins = np.empty(frame.shape, np.uint8)
        _fill_bins(frame.rgb.ravel(), bins.ravel())
        if frame.mask is not None:
            np.copyto(bins, _BINS, where=~frame.mask)
        lanes = np.zeros((_LANES, _BINS + 1), np.int64)
        _count(bins.ravel(), lanes)
        counts = lanes[:, :_BINS].sum(axis=0)
        if self.quantize:
            return np.trunc((255 * counts).astype(np.int32) / counts.max())
        return counts.astype(np.float64)


@kernel
def _level(value: int) -> np.integer:
    return np.uint8(value > 42) + np.uint8(value > 127) + np.uint8(value > 212)


@kernel
def _fill_bins(samples: np.ndarray, bins: np.ndarray) -> None:
    for pixel in range(bins.size):
        red, green, blue = colour_at(samples, pixel)
        bins[pixel] = (_level(red) << 4) + (_level(green) << 2) + _level(blue)


@kernel
def _count(bins: np.ndarray, lanes: np.ndarray) -> None:
    for group in range(bins.size // _LANES):
        for lane in range(_LANES):
            lanes[lane, bins[np.uint64(group * _LANES + lane)]] += 1
    for pixel in range(bins.size - bins.size % _LANES, bins.size):
        lanes[0, bins[pixel]] += 1
