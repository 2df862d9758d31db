"""Finding insets, such as the scope guide, by their shape on a coarse grid of samples."""

import cv2
import numpy as np

from gi_features._jit import kernel

Box = tuple[int, int, int, int]  # left, top, right, bottom, all inclusive

_FLAT = 6  # neighbouring samples of one painted colour differ by no more than this
_SAME_PAINT = 14
_LIGHT = 48  # darker paint runs into the border, and is found as a notch
_STEP = 6  # across an inset's edge; a shadow fades more slowly
_BRIDGE = np.ones((3, 3), np.uint8)
_LEAST_SIDE = 5  # samples
# A round lumen hugs two straight edges for at most 20 samples in all.
_LEAST_EDGES = 21


def find_painted_insets(samples: np.ndarray) -> list[Box]:
    """Find upright rectangles of one flat colour that is not the red of tissue."""
    area = samples.size // 3
    tally = np.zeros((512, 4), np.int32)
    _tally_flat_colours(samples, tally)
    counts = tally[:, 3]
    (common,) = (counts > area // 250).nonzero()
    boxes = []
    for index in sorted(common, key=lambda index: -counts[index])[:4]:
        *sums, count = tally[index].tolist()
        paint = [total / count for total in sums]
        painted = _like(samples, paint, _SAME_PAINT)
        painted = cv2.morphologyEx(painted, cv2.MORPH_CLOSE, _BRIDGE)  # over drawings and text
        for outline in cv2.findContours(painted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(outline)
            if (
                min(width, height) >= _LEAST_SIDE
                and width + height >= _LEAST_EDGES
                and width * height <= 0.3 * area
                and _is_boxy(outline, width, height)
                and _has_sharp_edges(samples, paint, x, y, width, height)
            ):
                boxes.append((x, y, x + width - 1, y + height - 1))
    return boxes


def _is_boxy(outline: np.ndarray, width: int, height: int) -> bool:
    """Accept a rectangle, or the level and upright sides that overlapping insets leave."""
    if cv2.contourArea(outline) >= 0.9 * (width - 1) * (height - 1):
        return True
    if len(outline) > 32:  # too many corners
        return False
    sides = np.abs(np.diff(outline[:, 0], axis=0, append=outline[0]))
    lengths = sides.max(axis=1)
    straight = (sides.min(axis=1) == 0) & (lengths >= _LEAST_SIDE)
    return bool(lengths[straight].sum() >= 0.85 * lengths.sum())


def _like(samples: np.ndarray, paint: list[float], reach: float) -> np.ndarray:
    red, green, blue = paint
    low, high = (
        (red - reach, green - reach, blue - reach),
        (red + reach, green + reach, blue + reach),
    )
    return cv2.inRange(samples, low, high)


def _has_sharp_edges(
    samples: np.ndarray, paint: list[float], x: int, y: int, width: int, height: int
) -> bool:
    """Tell paint, which stops dead, from a smooth patch of dye, which fades."""
    around = samples[max(0, y - 2) : y + height + 2, max(0, x - 2) : x + width + 2]
    alike = _like(around, paint, 1.5 * _SAME_PAINT)
    return cv2.countNonZero(alike) - width * height < 0.4 * (alike.size - width * height)


def find_notches(tissue: np.ndarray, lit: np.ndarray, peaks: np.ndarray) -> list[Box]:
    """Find the upright, mostly unlit rectangles that are cut out of the tissue near the edge.

    A black inset runs into the border, so all that shows of it is one square corner.
    """
    boxes = np.empty((64, 4), np.int64)
    return [tuple(box) for box in boxes[: _find_corners(tissue, lit, peaks, boxes)].tolist()]


@kernel
def _tally_flat_colours(samples: np.ndarray, tally: np.ndarray) -> None:
    """Sum the colours of flat samples, and count them, in 8 x 8 x 8 bins."""
    for y in range(samples.shape[0] - 2):
        for x in range(samples.shape[1] - 2):
            red, green, blue = samples[y, x, 0], samples[y, x, 1], samples[y, x, 2]
            if np.int32(red) - _FLAT > np.int32(green) or max(green, blue) < _LIGHT:
                continue
            flat = True
            for channel in range(3):
                here = np.int32(samples[y, x, channel])
                flat &= bool(abs(here - np.int32(samples[y, x + 2, channel])) <= _FLAT)
                flat &= bool(abs(here - np.int32(samples[y + 2, x, channel])) <= _FLAT)
            if flat:
                index = (red >> 5) * 64 + (green >> 5) * 8 + (blue >> 5)
                for channel in range(3):
                    tally[index, channel] += samples[y, x, channel]
                tally[index, 3] += 1


@kernel
def _find_corners(tissue: np.ndarray, lit: np.ndarray, peaks: np.ndarray, boxes: np.ndarray) -> int:
    height, width = tissue.shape
    found = 0
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            if tissue[y, x] or tissue[y - 2, x] == tissue[y + 2, x]:
                continue
            if tissue[y, x - 2] == tissue[y, x + 2]:
                continue
            # The rectangle lies away from the tissue; follow its two edges.
            down = 1 if tissue[y - 2, x] else -1
            right = 1 if tissue[y, x - 2] else -1
            end_x, along_row = x, 0
            while 0 <= end_x + right < width and not tissue[y, end_x + right]:
                end_x += right
                if tissue[y - 2 * down, end_x]:
                    along_row += peaks[y - 2 * down, end_x] > peaks[y + down, end_x] + _STEP
            end_y, along_column = y, 0
            while 0 <= end_y + down < height and not tissue[end_y + down, x]:
                end_y += down
                if tissue[end_y, x - 2 * right]:
                    along_column += peaks[end_y, x - 2 * right] > peaks[end_y, x + right] + _STEP
            if min(along_row, along_column) < 3:  # a bevel gives two
                continue
            to_edge = min(end_x, width - 1 - end_x, end_y, height - 1 - end_y)
            if along_row + along_column < _LEAST_EDGES or 8 * to_edge > min(height, width):
                continue
            left, top, last_x, last_y = min(x, end_x), min(y, end_y), max(x, end_x), max(y, end_y)
            covered = 0
            for row in range(top, last_y + 1):
                for column in range(left, last_x + 1):
                    covered += lit[row, column] > 0
            if 3 * covered < (last_y - top) * (last_x - left) and found < len(boxes):
                boxes[found, 0], boxes[found, 1] = left, top
                boxes[found, 2], boxes[found, 3] = last_x, last_y
                found += 1
    return found
