"""Scale- and orientation-adaptive local binary patterns."""

import math
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lbp_base import PatternHistograms, as_list
from gi_features.descriptors.lbp_sampling import circle, erode
from gi_features.preprocess.frame import Frame


@dataclass
class ScaleAdaptiveLBP(PatternHistograms):
    """Scale- and orientation-adaptive LBP: the circle grows and turns with the image's texture.

    This follows the idea of Hegenbart and Uhl, with a Gaussian pyramid for their scale space and
    no trained base scale. The *scale* ``s`` is the mean level of the pyramid, weighted by each
    level's mean squared Laplacian and rounded to eighths. The ``lbp`` codes are taken from level
    ``floor(s)``, at ``radius * 2 ** (s - floor(s))`` of its pixels. The first point lies along the
    main axis of that level's second-moment matrix of gradients, to the nearest degree, on the side
    to which the steeper gradients point. Each radius gives a histogram that sums to 1.

    A pixel of a coarser level is inside the mask if all 5x5 pixels that it averages are, and those
    levels with no room for a circle of twice ``radius`` are left out. Otherwise sampling and masks
    are as for ``lbp``.

    Parameters
    ----------
    points, radius, method, channels
        As for ``lbp``, but ``method`` is ``"nri_uniform"`` by default, since the circle is aligned.
    levels : int
        The most levels of the pyramid; 1 adapts only the orientation.
    """

    name: ClassVar[str] = "scale_adaptive_lbp"
    method: str = "nri_uniform"
    levels: int = 4

    def check(self) -> None:
        """Check ``levels``."""
        super().check()
        self._check_range("levels", 1, 8, whole=True)

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Estimate the scale and orientation, then count the codes of the adapted circles."""
        radii = as_list(self.radius)
        pyramid = _pyramid(plane, frame, int(self.levels), math.ceil(2 * max(radii)))
        energies = np.array([_laplacian_energy(*level) for level in pyramid])
        scale = energies @ np.arange(len(pyramid)) / energies.sum() if energies.any() else 0
        level, eighths = divmod(round(8 * scale), 8)
        plane, frame = pyramid[level]
        angle = _orientation(plane, frame)
        rings = (circle(int(self.points), r * 2 ** (eighths / 8), angle) for r in radii)
        return np.concatenate([self.compute_ring(plane, r, r.inside(frame)) for r in rings])


def _pyramid(
    plane: np.ndarray, frame: Frame, levels: int, margin: int
) -> list[tuple[np.ndarray, Frame]]:
    """Return each level's plane, with a frame that holds its mask."""
    pyramid = [(plane, frame)]
    while len(pyramid) < levels:
        plane, mask = cv2.pyrDown(plane), erode(frame, 2, 2)[::2, ::2]
        if not mask.any():
            break
        frame = Frame(plane, mask)
        if not erode(frame, margin, margin).any():
            break
        pyramid.append((plane, frame))
    return pyramid


def _laplacian_energy(plane: np.ndarray, frame: Frame) -> float:
    inside = circle(4, 1).inside(frame)
    total = _sum_squared_laplacian(plane.ravel(), plane.shape[1], inside)
    return total / np.count_nonzero(inside)


def _orientation(plane: np.ndarray, frame: Frame) -> int:
    inside = circle(4, 1).inside(frame)
    stretch, shear, right, up = _gradient_moments(plane.ravel(), plane.shape[1], inside)
    axis = math.atan2(2 * shear, stretch) / 2
    backwards = right * math.cos(axis) + up * math.sin(axis) < 0
    return round(math.degrees(axis)) + 180 * backwards


@kernel(forceinline=True)
def _cross(pixels: np.ndarray, width: int, start: int) -> tuple[np.ndarray, ...]:
    """Return the pixels from ``start`` on, shifted to their right, top, left and bottom."""
    return (
        pixels[start + 1 :],
        pixels[start - width :],
        pixels[start - 1 :],
        pixels[start + width :],
    )


@kernel
def _sum_squared_laplacian(pixels: np.ndarray, width: int, inside: np.ndarray) -> int:
    total = 0
    for start in range(width, len(pixels) - width, 2048):  # few enough for a 32-bit sum
        right, top, left, bottom = _cross(pixels, width, start)
        centre, counted, partial = pixels[start:], inside[start:], np.int32(0)
        for x in range(min(2048, len(bottom))):
            around = right[x] + top[x] + left[x] + bottom[x]
            laplacian = np.int32(np.int16((np.int16(around) - 4 * centre[x]) * counted[x]))
            partial = np.add(partial, np.multiply(laplacian, laplacian))
        total += int(partial)
    return total


@kernel
def _gradient_moments(pixels: np.ndarray, width: int, inside: np.ndarray) -> tuple[int, ...]:
    """Sum ``x * x - y * y``, ``x * y``, and ``x`` and ``y`` weighted by ``|x| + |y|``."""
    stretch = shear = rightwards = upwards = 0
    for start in range(width, len(pixels) - width, 2048):
        right, top, left, bottom = _cross(pixels, width, start)
        counted = inside[start:]
        a = b = c = d = np.int32(0)
        for x in range(min(2048, len(bottom))):
            across = np.int32(np.int16((np.int16(right[x]) - np.int16(left[x])) * counted[x]))
            up = np.int32(np.int16((np.int16(top[x]) - np.int16(bottom[x])) * counted[x]))
            steepness = np.add(abs(across), abs(up))
            a = np.add(a, np.multiply(np.add(across, up), np.subtract(across, up)))
            b = np.add(b, np.multiply(across, up))
            c = np.add(c, np.multiply(across, steepness))
            d = np.add(d, np.multiply(up, steepness))
        stretch, shear = stretch + int(a), shear + int(b)
        rightwards, upwards = rightwards + int(c), upwards + int(d)
    return stretch, shear, rightwards, upwards
