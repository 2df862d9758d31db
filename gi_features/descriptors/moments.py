"""Hu's and Zernike's invariant moments, through scikit-image and mahotas."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features.descriptors._counting import inside_flags
from gi_features.descriptors._region import region_shape, resized_region
from gi_features.descriptors.base import GreyDescriptor
from gi_features.preprocess.frame import Frame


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
        from skimage.measure import moments_central, moments_hu, moments_normalized

        weights = plane * inside_flags(frame)
        rows, columns = weights.sum(axis=1, dtype=np.uint32), weights.sum(axis=0, dtype=np.uint32)
        if not rows.any():
            return np.zeros(7)
        centre = [np.average(np.arange(sums.size), weights=sums) for sums in (rows, columns)]
        # Bands of rows add up, and their floating-point copies stay small.
        band = max(2**16 // plane.shape[1], 1)
        central = sum(
            moments_central(weights[top : top + band], (centre[0] - top, centre[1]))
            for top in range(0, plane.shape[0], band)
        )
        moments = moments_hu(moments_normalized(central / 255))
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
        return [f"n{n}_m{m}" for n in range(self.degree + 1) for m in range(n % 2, n + 1, 2)]

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Take the moments of the shrunken region."""
        from mahotas.features import zernike_moments

        pixels, _ = resized_region(plane, frame, region_shape(frame, self.size, enlarge=False))
        if not pixels.any():
            return np.zeros(len(self.plane_parts()))
        return zernike_moments(pixels, min(pixels.shape) / 2, self.degree)
