"""Grey-level co-occurrence matrices and their usual properties."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np

from gi_features.descriptors._cooccurrence import ANGLES, STATISTICS, count_pairs, pair_statistics
from gi_features.descriptors._counting import no_room, whole_numbers
from gi_features.descriptors.base import GreyDescriptor
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame


@dataclass
class PairDescriptor(GreyDescriptor):
    """Values of a symmetric co-occurrence matrix, for each distance and direction.

    A subclass sets ``properties`` and supplies ``measure``.
    """

    properties: ClassVar[tuple[str, ...]]

    distances: int | Sequence[int] = 1
    angles: int | Sequence[int] = ANGLES
    levels: int = 256
    average: bool = False

    def measure(self, triangle: np.ndarray) -> Sequence[float]:
        """Return the properties of one direction's folded counts."""
        raise NotImplementedError

    def check(self) -> None:
        """Check the settings."""
        super().check()
        self._check_range("distances", 1, 1024, whole=True, many=True)
        self._check_range("levels", 2, 256, whole=True)
        self._check_choice("average", (True, False))
        angles = np.ravel(self.angles).tolist()
        if not angles or any(angle not in ANGLES for angle in angles):
            raise self._refusal("angles", "0, 45, 90 or 135 degrees, or a list", self.angles)

    def min_side(self) -> int:
        """Leave room for one pair at the longest distance."""
        return max(whole_numbers(self.distances)) + 1

    def plane_parts(self) -> list[str]:
        """Name the values by distance, then direction, then property."""
        angles = [""] if self.average else [f"_a{a:g}" for a in whole_numbers(self.angles)]
        return [
            f"d{distance}{angle}_{name}"
            for distance in whole_numbers(self.distances)
            for angle in angles
            for name in self.properties
        ]

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Count and measure one distance at a time."""
        values = np.array(
            [
                [self.measure(counts) for counts in self._count(plane, frame, d, folded=True)]
                for d in whole_numbers(self.distances)
            ]
        )
        return (values.mean(axis=1) if self.average else values).ravel()

    def _count(
        self, plane: np.ndarray, frame: Frame, distance: int, *, folded: bool
    ) -> list[np.ndarray]:
        counts = count_pairs(plane, frame.mask, distance, int(self.levels), folded=folded)
        chosen = {angle: counts[ANGLES.index(angle)] for angle in whole_numbers(self.angles)}
        for angle, cells in chosen.items():
            if frame.mask is not None and not cells.max():
                raise no_room(self.name, f"pixel pair at distance {distance} and {angle} degrees")
        return list(chosen.values())


@dataclass
class GLCM(PairDescriptor):
    """How grey levels go together at given distances and directions.

    ``P(i, j)`` is the share of pixel pairs with levels ``i`` and ``j``, counted in both orders and
    only where both pixels lie inside the mask. At distance ``d`` the angles 0, 45, 90 and 135 pair
    a pixel with the one ``(0, d)``, ``(d, d)``, ``(d, 0)`` and ``(d, -d)`` rows and columns away;
    scikit-image reaches those diagonals at distance ``d * sqrt(2)``.

    The properties equal scikit-image's ``graycoprops``: contrast ``sum P (i - j)^2``, dissimilarity
    ``sum P |i - j|``, homogeneity ``sum P / (1 + (i - j)^2)``, the angular second moment
    ``sum P^2`` and its root, the energy, the correlation of ``i`` and ``j`` (1 on a flat image),
    the mean and variance of ``i``, and the entropy ``-sum P ln P``.

    Parameters
    ----------
    distances : int or list of int
        Steps between the pixels of a pair.
    angles : int or list of int
        Any of 0, 45, 90 and 135.
    levels : int
        A value ``v`` has level ``floor(v * levels / 256)``, whatever the image's own range.
    average : bool
        Give each property's mean over the angles.
    channels : str or list of str
        The planes to describe, as in ``convert_color``.
    """

    name: ClassVar[str] = "glcm"
    properties: ClassVar[tuple[str, ...]] = (
        "contrast",
        "dissimilarity",
        "homogeneity",
        "angular_second_moment",
        "energy",
        "correlation",
        "mean",
        "variance",
        "entropy",
    )

    distances: int | Sequence[int] = (1, 2, 4)

    def measure(self, triangle: np.ndarray) -> list[float]:
        """Express the shared statistics in scikit-image's terms."""
        statistics, _ = pair_statistics(triangle, int(self.levels))
        values = dict(zip(STATISTICS, statistics.tolist(), strict=True))
        values["homogeneity"] = values["inverse_difference_moment"]
        values["energy"] = math.sqrt(values["angular_second_moment"])
        values["mean"] = values["sum_average"] / 2
        values["entropy"] *= math.log(2)
        return [values[name] for name in self.properties]


def cooccurrence_matrices(
    image: Any,
    distances: int | Sequence[int] = 1,
    angles: int | Sequence[int] = ANGLES,
    *,
    levels: int = 256,
    symmetric: bool = True,
    normalize: bool = False,
    mask: Any = None,
) -> np.ndarray:
    """Count how often two grey levels lie a given step apart.

    Parameters
    ----------
    image : array-like
        A grey image, or an RGB one that is turned grey.
    distances : int or list of int
        Steps between the pixels of a pair.
    angles : int or list of int
        At distance ``d``, the angles 0, 45, 90 and 135 pair a pixel with the one ``(0, d)``,
        ``(d, d)``, ``(d, 0)`` and ``(d, -d)`` rows and columns away.
    levels : int
        An 8-bit value ``v`` has level ``floor(v * levels / 256)``.
    symmetric : bool
        Count each pair in both orders.
    normalize : bool
        Scale each matrix to sum to 1.
    mask : array-like of shape (H, W), optional
        A pair counts only if both its pixels are inside.

    Returns
    -------
    ndarray of shape (distances, angles, levels, levels)
        ``[..., i, j]`` counts pixels of level ``i`` whose partner has level ``j``: uint32, or
        float64 if normalised.

    Examples
    --------
    >>> stripes = np.array([[0, 255, 0], [0, 255, 0]], np.uint8)
    >>> cooccurrence_matrices(stripes, angles=90, levels=2)[0, 0].tolist()
    [[4, 0], [0, 2]]
    """
    glcm = GLCM(distances, angles, levels)
    glcm.check()
    frame = Frame(image, mask)
    if min(frame.shape) < (side := glcm.min_side()):
        raise InputError(f"pairs at distance {side - 1} need at least {side}x{side} pixels")
    plane = frame.plane("grey")
    counts = np.array(
        [glcm._count(plane, frame, d, folded=False) for d in whole_numbers(distances)]
    )
    matrices = counts.reshape(*counts.shape[:2], levels, levels)
    if symmetric:
        for matrix in matrices.reshape(-1, levels, levels).view(np.int32):
            matrix += cv2.transpose(matrix)  # several times faster than adding a strided view
    return matrices / matrices.sum(axis=(2, 3), keepdims=True) if normalize else matrices
