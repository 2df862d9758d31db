"""SURF keypoints as a bag of words, through mahotas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features.descriptors._region import region_shape, resized_region
from gi_features.descriptors.base import LearntDescriptor
from gi_features.errors import InputError
from gi_features.preprocess.color import plane_names
from gi_features.preprocess.frame import Frame

_REACH = 16  # a keypoint of scale s reads pixels this many times s away
_MAX_TRAINING_POINTS = 20_000


@dataclass
class SurfWords(LearntDescriptor):
    """How often each kind of blob occurs, from a vocabulary learnt on the training images.

    The image, or the bounding box of its mask, is resized by area so that its longer side is
    ``size``. mahotas finds SURF keypoints and describes each with 64 values. A keypoint counts only
    if the disc of 16 times its scale lies inside the image and the mask. Fitting clusters the
    training keypoints (a seeded sample of at most 20,000) by k-means. The values are the shares of
    an image's keypoints that lie nearest to each cluster, or zeros if it has none.

    Parameters
    ----------
    words : int
        The number of clusters. If training finds fewer distinct keypoints, the last words stay 0.
    max_points : int
        The strongest keypoints to keep from each plane.
    size : int
        The longer side to work at.
    seed : int
        Seeds the sampling and the clustering.
    channels : str or list of str
        The planes to search, as in ``convert_color``. They share one vocabulary, and each has its
        own histogram.
    """

    name: ClassVar[str] = "surf_words"
    max_fit_images: ClassVar[int] = 400

    words: int = 64
    max_points: int = 200
    size: int = 256
    seed: int = 0
    channels: str | Sequence[str] = "grey"

    def check(self) -> None:
        """Check the settings."""
        plane_names(self.channels)
        self._check_range("words", 2, 4096, whole=True)
        self._check_range("max_points", 1, 10_000, whole=True)
        self._check_range("size", 96, 2048, whole=True)
        self._check_range("seed", 0, 2**32 - 1, whole=True)

    def parts(self) -> list[str]:
        """Number the words, prefixed with their plane unless that is grey."""
        prefixes = ["" if plane == "grey" else f"{plane}_" for plane in plane_names(self.channels)]
        return [f"{prefix}word{word}" for prefix in prefixes for word in range(self.words)]

    def sample(self, frame: Frame) -> np.ndarray:
        """Return the descriptions of one frame's keypoints."""
        return np.concatenate([self._keypoints(frame, p) for p in plane_names(self.channels)])

    def learn(self, samples: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """Cluster the keypoints, whatever the order of the images."""
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        points = np.unique(np.concatenate(samples), axis=0)
        if not len(points):
            raise InputError(
                f"{self.name} found no keypoints in the training images; it needs images with "
                "texture and masks with room for it, or a larger size"
            )
        points = np.random.default_rng(self.seed).permutation(points)[:_MAX_TRAINING_POINTS]
        if len(points) <= self.words:
            return {"vocabulary": points}
        with threadpool_limits(1, "openmp"):  # k-means sums in another order on more threads
            clusters = KMeans(self.words, n_init=1, random_state=self.seed).fit(points)
        return {"vocabulary": clusters.cluster_centers_}

    def compute(self, frame: Frame) -> np.ndarray:
        """Count the keypoints nearest to each word."""
        vocabulary = self.state_["vocabulary"].astype(np.float64)
        histograms = []
        for plane in plane_names(self.channels):
            points = self._keypoints(frame, plane)
            nearest = ((vocabulary**2).sum(axis=1) - 2 * points @ vocabulary.T).argmin(axis=1)
            histograms.append(np.bincount(nearest, minlength=self.words) / max(len(points), 1))
        return np.concatenate(histograms)

    def _keypoints(self, frame: Frame, plane: str) -> np.ndarray:
        from mahotas.features import surf

        size = region_shape(frame, self.size, enlarge=True)
        pixels, flags = resized_region(frame.plane(plane), frame, size)
        integral = surf.integral(pixels, in_place=True)
        points = surf.interest_points(integral, is_integral=True)  # strongest first
        room = cv2.distanceTransform(np.pad(flags, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        rows, columns = np.rint(points[:, :2].T).astype(int) + 1
        points = points[room[rows, columns] > _REACH * points[:, 2]][: self.max_points]
        described = surf.descriptors(integral, points, is_integral=True, descriptor_only=True)
        return described.astype(np.float32)
