"""What a network sees of an image."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._configurable import Configurable
from gi_features.preprocess.color import convert_color, plane_names
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.reflections import RemoveReflections
from gi_features.preprocess.working_size import resize_pixels

_STRIDE = 32


@dataclass
class Preparation(Configurable):
    """Resize to a square, optionally paint over reflections, then convert the colours."""

    name: ClassVar[str] = "segmenter"
    size: int
    color: str = "rgb"
    remove_reflections: bool = False

    def check(self) -> None:
        """Refuse a size that the networks cannot halve, or an unknown colour space."""
        self._check_range("size", 2 * _STRIDE, 2048, whole=True)
        if self.size % _STRIDE:
            raise self._refusal("size", f"a multiple of {_STRIDE}", self.size)
        self._check_choice("remove_reflections", (False, True))
        plane_names(self.color)

    def shrink(self, rgb: np.ndarray) -> np.ndarray:
        """Give the RGB square; training augments this, before the conversion."""
        square = resize_pixels(rgb, (self.size, self.size))
        return (
            RemoveReflections().apply(Frame(square)).pixels if self.remove_reflections else square
        )

    def convert(self, squares: np.ndarray) -> np.ndarray:
        """Convert a batch of RGB squares to the colour space."""
        if self.color == "rgb":
            return squares
        planes = convert_color(squares.reshape(-1, self.size, 3), self.color)
        return planes.reshape(*squares.shape[:3], -1)
