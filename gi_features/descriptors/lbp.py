"""Local binary patterns."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gi_features.descriptors.lbp_base import PatternHistograms, code_images
from gi_features.preprocess.frame import Frame


@dataclass
class LBP(PatternHistograms):
    """Local binary patterns: how often each arrangement of brighter and darker neighbours occurs.

    Point ``p`` lies ``radius * cos(2 pi p / points)`` to the right of the centre pixel and
    ``radius * sin(2 pi p / points)`` above it, rounded to five decimals as in scikit-image, and is
    sampled by bilinear interpolation. Bit ``p`` of the code is 1 if the sample is at least the
    centre. The comparison is exact: a tie gives 1 on every processor, where scikit-image's result
    depends on floating-point rounding. All other codes equal scikit-image's.

    Each radius and channel gives one histogram that sums to 1. A pixel counts only if the square
    that reaches ``ceil(radius)`` pixels to each side lies inside the image and the mask.

    Parameters
    ----------
    points : int
        Samples on the circle: 2 to 64, or at most 16 with ``"default"`` and ``"ror"``.
    radius : float or list of float
        In pixels.
    method : str
        How codes become bins; a code is *uniform* if its ones form at most one run on the circle.
        ``"default"``: every code (256 bins for 8 points). ``"ror"``: the least of a code's
        rotations (36). ``"uniform"``: the number of ones in a uniform code, and one bin for the
        rest (10). ``"nri_uniform"``: every uniform code, and one bin for the rest (59).
    channels : str or list of str
        The planes to describe.
    """

    name: ClassVar[str] = "lbp"


def lbp_codes(
    image: Any,
    points: int = 8,
    radius: float = 1,
    method: str = "uniform",
    *,
    mask: Any = None,
    channel: str = "grey",
) -> np.ndarray:
    """Return the local binary pattern of each pixel.

    Parameters
    ----------
    image : array-like
        Grey or RGB pixels.
    points, radius, method
        As for the ``lbp`` descriptor, with one radius; ``"default"`` and ``"ror"`` take up to 32
        points here.
    mask : array-like of shape (H, W), optional
        Not zero on the pixels to describe.
    channel : str
        The plane to encode, such as ``"lab_a"``.

    Returns
    -------
    ndarray of int, H x W
        scikit-image's values, and -1 where the neighbourhood leaves the image or the mask.
    """
    return code_images(LBP(points, radius, method, channels=channel), Frame(image, mask))[0]
