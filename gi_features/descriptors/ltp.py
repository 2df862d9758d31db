"""Local ternary patterns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gi_features.descriptors.lbp_base import PatternHistograms, code_images
from gi_features.descriptors.lbp_interpolation import SAMPLE_UNITS
from gi_features.descriptors.lbp_sampling import UNBOUNDED, Neighbourhood
from gi_features.preprocess.frame import Frame


@dataclass
class LTP(PatternHistograms):
    """Local ternary patterns: like ``lbp``, but blind to differences within a noise threshold.

    As defined by Tan and Triggs, each pixel has two binary codes. A bit of the *upper* code is 1 if
    the sample is at least ``centre + threshold``, and a bit of the *lower* code is 1 if it is at
    most ``centre - threshold``. Both comparisons are exact. Each code gives a histogram that sums
    to 1. Sampling and masks are as for ``lbp``.

    Parameters
    ----------
    points, radius, method, channels
        As for ``lbp``.
    threshold : int
        In grey levels.
    """

    name: ClassVar[str] = "ltp"
    code_names: ClassVar[tuple[str, ...]] = ("upper", "lower")
    threshold: int = 5

    def encode(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> list[np.ndarray]:
        """Return the upper and lower codes."""
        threshold = int(self.threshold) * SAMPLE_UNITS
        return ring.patterns(plane, [(threshold, UNBOUNDED), (-UNBOUNDED, -threshold)])

    def _check_codes(self, most_raw_points: int) -> None:
        super()._check_codes(most_raw_points)
        self._check_range("threshold", 0, 255, whole=True)


def ltp_codes(
    image: Any,
    points: int = 8,
    radius: float = 1,
    method: str = "uniform",
    threshold: int = 5,
    *,
    mask: Any = None,
    channel: str = "grey",
) -> tuple[np.ndarray, np.ndarray]:
    """Return the upper and lower local ternary pattern of each pixel.

    Parameters
    ----------
    image, points, radius, method, mask, channel
        As for ``lbp_codes``.
    threshold : int
        As for the ``ltp`` descriptor.

    Returns
    -------
    upper, lower : ndarray of int, H x W
        -1 where the neighbourhood leaves the image or the mask.
    """
    descriptor = LTP(points, radius, method, threshold, channels=channel)
    upper, lower = code_images(descriptor, Frame(image, mask))
    return upper, lower
