"""Colour histograms in RGB and HSV."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features.descriptors._counting import (
    color_codes,
    count_codes,
    inside_flags,
    plane_histogram,
)
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.color import plane_names
from gi_features.preprocess.frame import Frame

_MAX_CELLS = 32**3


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
        planes, bins = plane_names(self.space), self._bins()
        if self.joint:
            codes = color_codes(frame, planes, bins)
            counts = count_codes(codes.ravel(), inside_flags(frame).ravel(), math.prod(bins))
            return counts / counts.sum()
        shares = []
        for plane, length in zip(planes, bins, strict=True):
            counts = frame.shared(plane_histogram, plane)
            shares.append(np.bincount(np.arange(256) * length >> 8, counts) / counts.sum())
        return np.concatenate(shares)

    def _bins(self) -> list[int]:
        bins = np.ravel(self.bins).tolist()
        return bins * (3 // len(bins))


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
