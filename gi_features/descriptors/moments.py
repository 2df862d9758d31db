"""Hu's and Zernike's invariant moments."""

import math
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import cv2
import numpy as np

from gi_features.descriptors._region import region_shape, resized_region
from gi_features.descriptors.base import GreyDescriptor
from gi_features.preprocess.frame import Frame

# OpenCV's pixels run to 255, and its axes come in the other order, which mirrors the image.
_HU_FACTORS = 255.0 ** np.array([1, 2, 3, 3, 6, 4, 6]) * [1, 1, 1, 1, 1, 1, -1]


@dataclass
class HuMoments(GreyDescriptor):
    """Seven measures of how brightness is spread that ignore position, size and rotation.

    They are scikit-image's ``moments_hu`` of the normalised central moments, with pixels scaled to
    0..1 and those outside the mask set to 0. A black image gives zeros. The seventh changes sign
    in a mirror.

    Parameters
    ----------
    log : bool
        Give ``sign(h) log10(1 + 1e20 |h|)``. The moments span many orders of magnitude, and tree
        learners treat the smallest as constant.
    channels : str or list of str
        The planes to describe, as in ``convert_color``.
    """

    name: ClassVar[str] = "hu_moments"

    log: bool = False

    def check(self) -> None:
        """Check the settings."""
        super().check()
        self._check_choice("log", (True, False))

    def plane_parts(self) -> list[str]:
        """Number the moments as Hu does."""
        return [f"h{number}" for number in range(1, 8)]

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Take the moments of the masked plane."""
        weights = plane if frame.mask is None else plane * frame.mask
        moments = cv2.HuMoments(cv2.moments(weights)).ravel() * _HU_FACTORS
        return np.sign(moments) * np.log10(1 + 1e20 * np.abs(moments)) if self.log else moments


@dataclass
class ZernikeMoments(GreyDescriptor):
    """How brightness is spread over a disc, whatever its rotation.

    Pixels outside the mask are set to 0, and the mask's bounding box is shrunk by area if its
    longer side exceeds ``size``. The values are mahotas's ``zernike_moments``: the magnitudes for
    each degree ``n`` and repetition ``m`` with ``n - m`` even, on the disc about the centre of mass
    whose diameter is the box's shorter side. A black disc gives zeros.

    Parameters
    ----------
    degree : int
        The highest degree.
    size : int
        The longest side to work at.
    channels : str or list of str
        The planes to describe, as in ``convert_color``.
    """

    name: ClassVar[str] = "zernike_moments"

    degree: int = 8
    size: int = 128

    def check(self) -> None:
        """Check the settings."""
        super().check()
        self._check_range("degree", 1, 24, whole=True)
        self._check_range("size", 8, 2048, whole=True)

    def plane_parts(self) -> list[str]:
        """Name the moments by degree and repetition."""
        return [f"n{n}_m{m}" for n, m in _orders(self.degree)]

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Take the disc's moments of ``y^p x^q``, of which Zernike's are weighted sums."""
        pixels, _ = resized_region(plane, frame, region_shape(frame, self.size, enlarge=False))
        y, x = (
            (np.arange(sums.size) - sums @ np.arange(sums.size) / max(sums.sum(), 1))
            / (min(pixels.shape) / 2)
            for sums in (pixels.sum(axis=1), pixels.sum(axis=0))
        )
        pixels *= np.sqrt(y[:, None] ** 2 + x**2) <= 1
        down, across = (np.vander(axis, self.degree + 1, increasing=True) for axis in (y, x))
        powers = (down.T @ pixels @ across).ravel()
        return np.abs(_polynomials(self.degree) @ powers) / max(powers[0], 1)


def _orders(degree: int) -> list[tuple[int, int]]:
    return [(n, m) for n in range(degree + 1) for m in range(n % 2, n + 1, 2)]


@cache
def _polynomials(degree: int) -> np.ndarray:
    """Give a row for each Zernike polynomial: its coefficients of ``y^p x^q``, by ``p``, ``q``."""
    rows = np.zeros((len(_orders(degree)), degree + 1, degree + 1), complex)
    for row, (n, m) in zip(rows, _orders(degree), strict=True):
        half = (n - m) // 2
        for k in range(half + 1):  # the term in (x + iy)^(half + m - k) (x - iy)^(half - k)
            size = (-1) ** k * math.comb(n - k, k) * math.comb(n - 2 * k, half - k)
            terms = np.poly([-1j] * (half + m - k) + [1j] * (half - k))
            p = np.arange(n - 2 * k + 1)
            row[p, p[::-1]] = size * terms * (n + 1) / math.pi
    return rows.reshape(len(rows), -1)
