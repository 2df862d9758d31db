"""Shrinking by a power of two, which a JPEG decoder can do for less than decoding in full."""

from dataclasses import dataclass
from typing import ClassVar

import cv2

from gi_features.preprocess.frame import Frame
from gi_features.preprocess.step import Step
from gi_features.preprocess.working_size import MAX_SIZE, resize_frame


@dataclass
class ReducedDecoding(Step):
    """Halve a frame for as long as both sides stay at least ``side``, averaging its pixels.

    As the first step on a JPEG file, the decoder does the work. Its pixels differ slightly from
    those that the same frame gives as an array, so only a least frame rate calls for this step.

    Parameters
    ----------
    side : int
    """

    name: ClassVar[str] = "reduced_decoding"
    side: int = 112

    def check(self) -> None:
        """Refuse a side that is not a whole number within the limit."""
        self._check_range("side", 2, MAX_SIZE, whole=True)

    def reduced(self, height: int, width: int) -> tuple[int, int]:
        """Return the height and width that such a frame is left with."""
        while (min(height, width) + 1) // 2 >= self.side:
            height, width = (height + 1) // 2, (width + 1) // 2
        return height, width

    def apply(self, frame: Frame) -> Frame:
        """Return the smaller frame, or the same one if it is small already."""
        shape = self.reduced(*frame.shape)
        if shape == frame.shape or frame.mask is not None:
            return resize_frame(frame, shape)
        pixels = cv2.resize(frame.pixels, shape[::-1], interpolation=cv2.INTER_AREA)
        return Frame(pixels, no_tissue=frame.no_tissue)
