"""The tails of band-pass colour responses, which keep small red or white spots."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.base import Descriptor
from gi_features.preprocess.frame import Frame

PLANES = ("light", "red", "yellow", "blood")
PERCENTILES = np.array([0.1, 1, 5, 25, 50, 75, 95, 99, 99.9])
_LOGS = np.log((np.arange(256) + 8) / 128).astype(np.float32)
_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16
_BINS = 1024
_ROOT_RANGE = 4.0
_LEVELS = 5


@dataclass
class LesionContrast(Descriptor):
    """How far the most unusual spots stand out from their surroundings, by colour and size.

    With R, G and B the logarithms of the channels plus 8, the planes are G, R-G, G-B and R-3G+2B.
    Each is halved repeatedly with a binomial filter, normalised by the filtered mask. The values
    are nine percentiles of the signed square root of each plane and of its band at each level.
    """

    name: ClassVar[str] = "lesion_contrast"

    def parts(self) -> list[str]:
        """Name each value by band, plane and percentile."""
        bands = ["tone", *(f"band{level}" for level in range(1, _LEVELS + 1))]
        return [f"{b}_{plane}_p{p:g}" for b in bands for plane in PLANES for p in PERCENTILES]

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the percentiles."""
        mask = np.ones(frame.shape, bool) if frame.mask is None else frame.mask
        sums = cv2.pyrDown(_weighted_logs(frame.rgb, mask, _LOGS))
        values = []
        for level in range(_LEVELS):
            blurred = cv2.sepFilter2D(sums, -1, _BINOMIAL, _BINOMIAL)
            if level == 0:
                values.append(_percentiles(sums, blurred, 0.0, PERCENTILES))
            values.append(_percentiles(sums, blurred, 1.0, PERCENTILES))
            sums = np.ascontiguousarray(blurred[::2, ::2])
        return np.concatenate(values).ravel()


@kernel
def _weighted_logs(rgb, mask, logs):
    sums = np.zeros((*mask.shape, 4), np.float32)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                for channel in range(3):
                    sums[y, x, channel] = logs[rgb[y, x, channel]]
                sums[y, x, 3] = 1
    return sums


@kernel
def _percentiles(fine, coarse, surround, percentiles):
    counts = np.zeros((4, _BINS))
    total = 0.0
    for y in range(fine.shape[0]):
        for x in range(fine.shape[1]):
            weight = fine[y, x, 3]
            if weight > 0:
                near, far = 1 / weight, surround / coarse[y, x, 3]
                r = fine[y, x, 0] * near - coarse[y, x, 0] * far
                g = fine[y, x, 1] * near - coarse[y, x, 1] * far
                b = fine[y, x, 2] * near - coarse[y, x, 2] * far
                for plane, value in enumerate((g, r - g, g - b, r - 3 * g + 2 * b)):
                    root = np.copysign(np.sqrt(abs(value)), value)
                    index = int((root / _ROOT_RANGE + 1) * (_BINS / 2))
                    counts[plane, min(max(index, 0), _BINS - 1)] += weight
                total += weight
    values = np.empty((4, len(percentiles)))
    for plane in range(4):
        index, below = 0, 0.0
        for rank in range(len(percentiles)):
            wanted = total * percentiles[rank] / 100
            while below + counts[plane, index] < wanted:
                below += counts[plane, index]
                index += 1
            position = index + (wanted - below) / counts[plane, index]
            values[plane, rank] = (position / (_BINS / 2) - 1) * _ROOT_RANGE
    return values
