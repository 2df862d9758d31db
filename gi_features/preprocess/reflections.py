"""Finding and removing specular reflections."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.step import Step
from gi_features.preprocess.working_size import resize_pixels

_INPAINTING = {"telea": cv2.INPAINT_TELEA, "navier_stokes": cv2.INPAINT_NS}
_REFERENCE_SIDE = 224
_WIDER_THAN_A_HIGHLIGHT = np.ones((13, 13), np.uint8)  # at the reference side


@dataclass
class RemoveReflections(Step):
    """Find specular reflections inside the mask, and paint over them or leave them out.

    A frame that has no reflections, or nothing else, comes back unchanged.

    Parameters
    ----------
    detector : {"highlights", "published"}
        ``"highlights"`` takes small spots that are much whiter than their surroundings, with their
        halos, so it spares bright tissue. ``"published"`` is the rule of Khan (2024): grey above
        180, and grey above 130 next to such a pixel. It takes pale mucosa too.
    fill : {"telea", "navier_stokes", "mask", "crop"}
        Inpaint by either method, take the reflections out of the mask, or crop to the largest
        rectangle of the mask that has none.
    radius : int
        How far around a pixel inpainting looks, in pixels.
    """

    name: ClassVar[str] = "remove_reflections"
    detector: str = "highlights"
    fill: str = "telea"
    radius: int = 2

    def check(self) -> None:
        """Refuse an unknown detector or fill, or a radius out of range."""
        self._check_choice("detector", ("highlights", "published"))
        self._check_choice("fill", (*_INPAINTING, "mask", "crop"))
        self._check_range("radius", 1, 20, whole=True)

    def find(self, frame: Frame) -> np.ndarray:
        """Return the frame's reflections as a boolean image."""
        detect = _highlights if self.detector == "highlights" else _published
        found = detect(frame)
        return found if frame.mask is None else found & frame.mask

    def apply(self, frame: Frame) -> Frame:
        """Return the frame without its reflections."""
        found = self.find(frame)
        clean = ~found if frame.mask is None else frame.mask & ~found
        if not (found.any() and clean.any()):
            return frame
        if self.fill == "mask":
            return Frame(frame.pixels, clean.view(np.uint8), frame.no_tissue)
        if self.fill == "crop":
            top, bottom, left, right = _largest_rectangle(clean)
            return Frame(frame.pixels[top:bottom, left:right], None, frame.no_tissue)
        pixels = self._inpaint(frame, found.view(np.uint8), clean.view(np.uint8))
        return Frame(pixels, frame.mask, frame.no_tissue)

    def _inpaint(self, frame: Frame, found: np.ndarray, clean: np.ndarray) -> np.ndarray:
        source, unknown = frame.pixels, found
        if frame.mask is not None:
            # Nothing may be drawn from outside the mask: that is unknown near a reflection, and
            # the mean tissue colour further off.
            source = cv2.add(np.zeros_like(source), cv2.mean(source, clean))
            cv2.copyTo(frame.pixels, clean, source)
            unknown = _grow(found, self.radius) > clean
        # OpenCV reads past the edge of an image that is one pixel thin.
        source, unknown = (
            cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
            for plane in (source, unknown.view(np.uint8))
        )
        painted = cv2.inpaint(source, unknown, self.radius, _INPAINTING[self.fill])
        return cv2.copyTo(painted[1:-1, 1:-1], found, frame.pixels.copy())


def _grow(marks: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(marks.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8))


def _published(frame: Frame) -> np.ndarray:
    grey = frame.plane("grey")
    strong = grey > 180 if frame.mask is None else (grey > 180) & frame.mask
    return _grow(strong, 1).view(bool) & (grey > 130)


def _highlights(frame: Frame) -> np.ndarray:
    red, green, blue = cv2.split(frame.rgb)
    # The lamp's white adds to all channels, so it shows best in the weakest.
    white = cv2.min(cv2.min(red, green), blue)
    if frame.mask is not None:
        white |= frame.mask.view(np.uint8) - np.uint8(1)  # 255 outside, which an opening ignores
    scale = max(1.0, min(frame.shape) / _REFERENCE_SIDE)
    if scale == 1:
        ground = cv2.morphologyEx(white, cv2.MORPH_OPEN, _WIDER_THAN_A_HIGHLIGHT)
    else:
        height, width = frame.shape
        small = resize_pixels(white, (round(height / scale), round(width / scale)))
        ground = cv2.morphologyEx(small, cv2.MORPH_OPEN, _WIDER_THAN_A_HIGHLIGHT)
        # Grown by a pixel, or the blurred edge of pale tissue would stand out from it.
        ground = cv2.resize(_grow(ground, 1), (width, height))
    excess = cv2.subtract(white, ground)
    # A highlight climbs at least 40 levels and 0.4 of the way to white, and is nearly clipped.
    cores = (excess >= cv2.max(cv2.convertScaleAbs(~ground, alpha=0.4), 40)) & (
        cv2.max(cv2.max(red, green), blue) >= 220
    )
    if frame.mask is not None:
        cores &= frame.mask
    return _grow(cores, round(scale)).view(bool)


@kernel
def _largest_rectangle(free: np.ndarray) -> tuple[int, int, int, int]:
    """Return the top, bottom, left and right of the largest rectangle of true pixels."""
    height, width = free.shape
    runs = np.zeros(width + 1, np.int64)  # free pixels above, in each column
    rising = np.empty(width + 1, np.int64)  # a stack of columns with ever longer runs
    best, best_area = (0, 0, 0, 0), 0
    for y in range(height):
        for x in range(width):
            runs[x] = runs[x] + 1 if free[y, x] else 0
        depth = 0
        for x in range(width + 1):
            while depth and runs[rising[depth - 1]] >= runs[x]:
                depth -= 1
                run, left = runs[rising[depth]], rising[depth - 1] + 1 if depth else 0
                if run * (x - left) > best_area:
                    best, best_area = (y + 1 - run, y + 1, left, x), run * (x - left)
            rising[depth] = x
            depth += 1
    return best
