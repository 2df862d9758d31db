"""Colour moments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features.descriptors._counting import plane_histogram
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.color import plane_names
from gi_features.preprocess.frame import Frame


@dataclass
class ColorMoments(Descriptor):
    """The mean, spread and lopsidedness of each colour channel.

    Over the pixels inside the mask, each 8-bit channel gives its mean, its standard deviation and
    the signed cube root of its third central moment (Stricker and Orengo's skewness), all in the
    channel's own units. Hue is treated as a plain number, not as an angle.

    Parameters
    ----------
    channels : str or list of str
        Colour spaces or single planes, as in ``convert_color``.
    """

    name: ClassVar[str] = "color_moments"

    channels: str | Sequence[str] = ("rgb", "hsv")

    def check(self) -> None:
        """Check ``channels``."""
        plane_names(self.channels)

    def parts(self) -> list[str]:
        """Name each plane's three moments."""
        planes = plane_names(self.channels)
        return [f"{plane}_{moment}" for plane in planes for moment in ("mean", "std", "skew")]

    def compute(self, frame: Frame) -> np.ndarray:
        """Take the moments from each plane's histogram."""
        counts = np.array([frame.shared(plane_histogram, p) for p in plane_names(self.channels)])
        total = counts[0].sum()
        mean = counts @ np.arange(256) / total
        deviation = np.arange(256) - mean[:, None]
        squares = counts * deviation * deviation / total
        std, skew = np.sqrt(squares.sum(axis=1)), np.cbrt((squares * deviation).sum(axis=1))
        return np.column_stack([mean, std, skew]).ravel()
