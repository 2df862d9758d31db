"""Colour moments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors._counting import inside_flags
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
        """Take the moments from sums of powers, in exact integers until the last step."""
        flags = inside_flags(frame).ravel()
        count, values = int(np.count_nonzero(flags)), []
        for plane in plane_names(self.channels):
            total, squares, cubes = map(int, _power_sums(frame.plane(plane).ravel(), flags))
            second = count * squares - total**2
            third = count**2 * cubes - 3 * count * total * squares + 2 * total**3
            values += [total, math.sqrt(second), math.cbrt(third)]
        return np.array(values) / count


@kernel
def _power_sums(plane: np.ndarray, flags: np.ndarray) -> tuple[int, int, int]:
    """Sum in runs of 256, whose cubes just fit the 32-bit lanes of a vector register."""
    total = squares = cubes = 0
    for start in range(0, plane.size, 256):
        run_total = run_squares = run_cubes = np.uint32(0)
        for index in range(np.uintp(start), np.uintp(min(start + 256, plane.size))):
            value = plane[index] * flags[index]
            run_total = np.uint32(run_total + value)
            run_squares = np.uint32(run_squares + value * value)
            run_cubes = np.uint32(run_cubes + value * value * value)
        total += int(run_total)
        squares += int(run_squares)
        cubes += int(run_cubes)
    return total, squares, cubes
