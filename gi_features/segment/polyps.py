"""The separate polyps of a mask, and masks drawn on their images."""

from typing import NamedTuple

import cv2
import numpy as np

from gi_features.segment.model import THRESHOLD

# Neither occurs in mucosa, and they differ in every kind of colour blindness.
PREDICTED_COLOR, TRUE_COLOR = (0, 255, 255), (255, 255, 0)
_TINT = 0.2


class Polyp(NamedTuple):
    """A connected region: its box and area in pixels, its share of the image, mean probability."""

    x: int
    y: int
    width: int
    height: int
    area: int
    share: float
    probability: float


def find_polyps(probabilities: np.ndarray) -> list[Polyp]:
    """List the regions above the threshold, largest first."""
    mask = (probabilities > THRESHOLD).view(np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return []
    box = np.s_[top : top + height, left : left + width]
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask[box])
    sums = np.bincount(labels.ravel(), probabilities[box].ravel()).tolist()
    polyps = [
        Polyp(left + x, top + y, w, h, area, round(area / mask.size, 6), round(total / area, 4))
        for (x, y, w, h, area), total in zip(boxes[1:].tolist(), sums[1:], strict=True)
    ]
    return sorted(polyps, key=lambda polyp: -polyp.area)


def draw_mask(
    rgb: np.ndarray, mask: np.ndarray, color: tuple[int, int, int] = PREDICTED_COLOR
) -> np.ndarray:
    """Give a copy of the image with a boolean mask tinted and outlined."""
    drawn, inside = rgb.copy(), mask.view(np.uint8)
    tinting = np.c_[np.eye(3) * (1 - _TINT), np.multiply(color, _TINT)]
    cv2.copyTo(cv2.transform(rgb, tinting), inside, drawn)
    outlines, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(drawn, outlines, -1, color, max(1, round(max(mask.shape) / 300)))
