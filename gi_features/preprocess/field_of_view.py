"""Finding the tissue among borders, text and insets."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features.preprocess.captions import find_captions
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.outline import find_outline
from gi_features.preprocess.step import Step
from gi_features.preprocess.window import Window

_NOT_WORTH_CROPPING = 0.06  # of a side


@dataclass
class FieldOfView(Step):
    """Mask out the border, insets and burned-in text, leaving the tissue.

    The field is the convex outline of everything that is lit, so a dark lumen, dye and bile stay
    in. Insets are upright rectangles, black or of one flat colour; text is level lines of light
    strokes. A mask that the frame has already is kept, less what is not tissue. If no tissue is
    found, the frame comes back whole with ``no_tissue`` set.

    Parameters
    ----------
    crop : bool
        Whether to cut the frame down to the field's bounding box.
    """

    name: ClassVar[str] = "field_of_view"
    crop: bool = True

    def check(self) -> None:
        """Refuse a ``crop`` that is not true or false."""
        self._check_choice("crop", (True, False))

    def apply(self, frame: Frame) -> Frame:
        """Return the frame with the tissue as its mask."""
        outline, insets = find_outline(frame.rgb)
        if outline is None:
            return Frame(frame.pixels, frame.mask, no_tissue=True)
        # The box comes from the outline alone, so that insets and text do not move it.
        x, y, width, height = cv2.boundingRect(outline)
        x, width = self._span(x, width, frame.shape[1])
        y, height = self._span(y, height, frame.shape[0])
        mask = np.zeros((height, width), np.uint8)
        cv2.fillConvexPoly(mask, outline - np.array((x, y), np.int32), 1)
        for left, top, right, bottom in insets + find_captions(frame.rgb):
            if right > x and bottom > y:
                mask[max(0, top - y) : bottom - y + 1, max(0, left - x) : right - x + 1] = 0
        if frame.mask is not None:
            mask &= frame.mask[y : y + height, x : x + width].view(np.uint8)
        if not cv2.hasNonZero(mask):
            return Frame(frame.pixels, frame.mask, no_tissue=True)
        return Window(frame, (y, x), mask.view(bool))

    def _span(self, start: int, length: int, side: int) -> tuple[int, int]:
        """Keep a side whole if the field all but spans it, which can save resampling later."""
        worth_it = self.crop and side - length > _NOT_WORTH_CROPPING * side
        return (start, length) if worth_it else (0, side)
