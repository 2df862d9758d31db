"""Colour histograms in RGB and HSV."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._counting import add_codes, color_codes, inside_flags
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.frame import Frame

_MAX_CELLS = 32**3
_CHUNK = 2**16  # pixels converted and counted at a time, to stay in the cache


@dataclass
class _ColorHistogram(Descriptor):
    space: ClassVar[str]

    bins: int | Sequence[int]
    joint: bool = True

    def check(self) -> None:
        self._check_range("bins", 1, 256, whole=True, many=True)
        self._check_choice("joint", (True, False))
        if np.size(self.bins) not in (1, 3):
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
        bins, flags = np.array(self._bins()), inside_flags(frame).ravel()
        cuts = [bins] if self.joint else np.diag(bins - 1) + 1  # one bin for the other channels
        tallies = [np.zeros((4, cut.prod()), np.int64) for cut in cuts]
        rgb, codes = frame.rgb.reshape(1, -1, 3), np.empty(1024, np.uint16)
        for start in range(0, flags.size, _CHUNK):
            pixels = rgb[:, start : start + _CHUNK]
            if self.space == "hsv":
                pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL)
            for cut, lanes in zip(cuts, tallies, strict=True):
                _count_colors(pixels.ravel(), flags[start:], cut.astype(np.uint16), codes, lanes)
        return np.concatenate([lanes.sum(axis=0) / lanes.sum() for lanes in tallies])

    def _bins(self) -> list[int]:
        bins = np.ravel(self.bins).tolist()
        return bins * (3 // len(bins))


@kernel
def _count_colors(
    pixels: np.ndarray, flags: np.ndarray, bins: np.ndarray, codes: np.ndarray, lanes: np.ndarray
) -> None:
    for start in range(0, pixels.size // 3, codes.size):
        found = codes[: pixels.size // 3 - start]
        color_codes(pixels[3 * start :], bins, found)
        add_codes(found, flags[start:], lanes)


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
