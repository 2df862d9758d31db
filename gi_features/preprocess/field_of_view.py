"""Finding the tissue among borders, text and insets."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.preprocess.captions import find_captions
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.insets import find_notches, find_painted_insets
from gi_features.preprocess.step import Step

_GRID = 112  # samples across the shorter side
_THICKER_THAN_TEXT = np.ones((5, 5), np.uint8)
_RIM = 0.012  # of the field's size: blur and JPEG mix the border's colour into it
_INSET_PAD = 1.7  # samples: the edge lies up to one away, and rings beyond that
_NOT_WORTH_CROPPING = 0.03
_DARKEST_TISSUE = 8  # above the border's level
_NEUTRAL = 8  # the most that a grey's channels differ
_DARK_GREY = 40
_LIGHTEST_BORDER = 64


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
    version: ClassVar[int] = 2
    crop: bool = True

    def check(self) -> None:
        """Refuse a ``crop`` that is not true or false."""
        self._check_choice("crop", (True, False))

    def apply(self, frame: Frame) -> Frame:
        """Return the frame with the tissue as its mask."""
        height, width = frame.shape
        outline, insets = _survey(frame.rgb)
        if outline is None:
            return Frame(frame.pixels, frame.mask, no_tissue=True)
        mask = np.zeros(frame.shape, np.uint8)
        cv2.fillConvexPoly(mask, outline, 1)
        for left, top, right, bottom in insets + find_captions(frame.rgb):
            mask[max(top, 0) : bottom + 1, max(left, 0) : right + 1] = 0
        if frame.mask is not None:
            mask &= frame.mask.view(np.uint8)
        inside = cv2.countNonZero(mask)
        if inside == mask.size:
            return frame
        if not inside:
            return Frame(frame.pixels, frame.mask, no_tissue=True)
        # The box comes from the outline alone, so that insets and text do not move it.
        x, y, box_width, box_height = cv2.boundingRect(outline)
        box = (_span(y, box_height, height), _span(x, box_width, width)) if self.crop else ...
        return Frame(frame.pixels[box], mask[box], frame.no_tissue)


def _span(start: int, length: int, full: int) -> slice:
    """Keep a side whole if the field all but spans it, which can save resampling later."""
    if full - length <= 2 * _NOT_WORTH_CROPPING * full:
        return slice(None)
    return slice(start, start + length)


def _survey(rgb: np.ndarray) -> tuple[np.ndarray | None, list]:
    """Return the field's outline, or None if nothing is lit, and the insets' boxes, in pixels."""
    height, width = rgb.shape[:2]
    spacing = max(1.0, min(height, width) / _GRID, max(height, width) / (4 * _GRID))
    rows, columns = max(2, round(height / spacing)), max(2, round(width / spacing))
    samples = np.empty((rows, columns, 3), np.uint8)
    lit = np.empty((rows, columns), np.uint8)
    _sample(rgb, samples)
    _grade(samples, lit)
    insets = find_painted_insets(samples, lit)
    for left, top, right, bottom in insets:
        lit[top : bottom + 1, left : right + 1] = 0
    tissue = cv2.morphologyEx(lit, cv2.MORPH_OPEN, _THICKER_THAN_TEXT)
    insets += find_notches(tissue)
    pieces = cv2.findContours(tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not pieces:
        return None, []
    # A lumen or the scope's own tube can split the field; logos and thumbnails are far smaller.
    areas = [cv2.contourArea(piece) for piece in pieces]
    least = max(areas) / 5
    hull = cv2.convexHull(
        np.concatenate([p for p, a in zip(pieces, areas, strict=True) if a >= least])
    )[:, 0]
    scale_x, scale_y = (width - 1) / (columns - 1), (height - 1) / (rows - 1)
    # One dark corner is a lumen or an inset; a border takes at least two.
    if np.count_nonzero(tissue[:: rows - 1, :: columns - 1]) >= 3:
        outline = np.array([(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)])
    else:
        x, y, hull_width, hull_height = cv2.boundingRect(hull)
        centre = (x + (hull_width - 1) / 2, y + (hull_height - 1) / 2)
        outline = np.rint((hull + (centre - hull) * (2 * _RIM)) * (scale_x, scale_y))
    boxes = [
        (
            int((left - _INSET_PAD) * scale_x),
            int((top - _INSET_PAD) * scale_y),
            int((right + _INSET_PAD) * scale_x),
            int((bottom + _INSET_PAD) * scale_y),
        )
        for left, top, right, bottom in insets
    ]
    return outline.astype(np.int32), boxes


@kernel
def _sample(rgb: np.ndarray, samples: np.ndarray) -> None:
    """Take evenly spaced pixels, edge to edge."""
    rows, columns = samples.shape[:2]
    sources = np.empty(columns, np.uint32)
    for x in range(columns):
        sources[x] = x * (rgb.shape[1] - 1) // (columns - 1)
    for y in range(rows):
        source = rgb[y * (rgb.shape[0] - 1) // (rows - 1)]
        for x in range(columns):
            for channel in range(3):
                samples[y, x, channel] = source[sources[x], channel]


@kernel
def _grade(samples: np.ndarray, lit: np.ndarray) -> None:
    """Grade each sample: 0 for the border's grey, 1 for another dark grey, 2 for the rest."""
    rows, columns = lit.shape
    values, marks = samples.reshape(-1), lit.reshape(-1)
    peaks = np.empty(len(marks), np.uint8)
    for i in range(len(marks)):
        peaks[i] = max(values[3 * i], values[3 * i + 1], values[3 * i + 2])
        low = min(values[3 * i], values[3 * i + 1], values[3 * i + 2])
        marks[i] = 2 if np.uint8(peaks[i] - low) > _NEUTRAL else 1
    # The border's level is the median of the dark greys along the frame's edge.
    on_edge = np.zeros(256, np.int64)
    edge_greys = 0
    for y in range(rows):
        for x in range(0, columns, 1 if y == 0 or y == rows - 1 else columns - 1):
            if lit[y, x] == 1 and peaks[y * columns + x] < _LIGHTEST_BORDER:
                on_edge[peaks[y * columns + x]] += 1
                edge_greys += 1
    level, darker = 0, on_edge[0]
    while 2 * darker < edge_greys:
        level += 1
        darker += on_edge[level]
    # Further painted greys, as of a letterbox, are spikes in the histogram; tissue shades smoothly.
    counts = np.zeros(256, np.int64)
    for i in range(len(marks)):
        if marks[i] == 1 and values[3 * i] <= values[3 * i + 2] + 2:  # without tissue's red tinge
            counts[peaks[i]] += 1
    grades = np.empty((3, 256), np.uint8)
    for peak in range(256):
        grades[2, peak] = 2 if peak > level + _DARKEST_TISSUE else 0
        grades[1, peak] = 2 if peak > level + _DARK_GREY else grades[2, peak] // 2
    for peak in range(level + _DARKEST_TISSUE, level + _DARK_GREY):
        spike = counts[peak - 1] + counts[peak] + counts[peak + 1]
        beside = 0
        for distance in range(3, 6):
            beside += counts[peak - distance] + counts[peak + distance]
        if spike > 2 * beside and 400 * spike > len(marks):
            for near in range(peak - 5, peak + 6):
                grades[1, near] = 0
    for i in range(len(marks)):
        marks[i] = grades[marks[i], peaks[i]]
