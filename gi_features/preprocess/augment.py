"""Seeded augmentation, and balancing classes with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from numbers import Real
from statistics import NormalDist
from typing import Any, ClassVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.step import Deferred, Step

MAX_RATIO = 100
_SEEDS = 2**63


@dataclass
class Augment(Step):
    """Flip, rotate, crop, resize and add noise, all fixed by a seed.

    The result has the frame's size. The mask moves with the pixels, and the corners that rotation
    exposes are black and outside it. If that would leave no mask, the frame is not rotated or
    cropped. One seed is one transformation, so give each copy its own, as ``balance`` does.

    Parameters
    ----------
    seed : int
        Chooses the transformation.
    max_rotation : float
        The largest angle either way, in degrees.
    flip : bool
        Whether each axis is mirrored half of the time.
    min_crop : float
        The least share of each side that is kept, and then enlarged to the frame's size.
    max_noise : float
        The largest standard deviation of the Gaussian noise, in grey levels.
    """

    name: ClassVar[str] = "augment"
    seed: int = 0
    max_rotation: float = 180.0
    flip: bool = True
    min_crop: float = 0.85
    max_noise: float = 3.0

    def check(self) -> None:
        """Refuse a setting out of range."""
        self._check_range("seed", 0, _SEEDS, whole=True)
        self._check_range("max_rotation", 0, 180)
        self._check_choice("flip", (True, False))
        self._check_range("min_crop", 0.1, 1)
        self._check_range("max_noise", 0, 64)

    def apply(self, frame: Frame) -> Frame:
        """Return the transformed frame."""
        rng = np.random.default_rng(self.seed)
        mirror = np.diag(np.where(rng.random(2) < 0.5 * self.flip, -1.0, 1.0))
        angle = np.radians(rng.uniform(-self.max_rotation, self.max_rotation))
        kept = rng.uniform(self.min_crop, 1)
        shift = rng.uniform(-1, 1, 2) * (1 - kept)
        deviation = rng.uniform(0, self.max_noise)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        pixels, inside = _warp(frame, kept * turn @ mirror, shift)
        if not inside.any():
            pixels, inside = _warp(frame, mirror, np.zeros(2))
        if deviation:
            draws = np.frombuffer(rng.bytes(pixels.size), np.uint8).reshape(pixels.shape)
            noise = cv2.LUT(draws, np.rint(deviation * _normal_quantiles()).astype(np.int16))
            pixels = np.clip(pixels + noise, 0, 255).astype(np.uint8)
        mask = inside.view(np.uint8)
        return Frame(cv2.copyTo(pixels, mask), None if inside.all() else mask, frame.no_tissue)


def balance(
    images: Iterable[Any],
    labels: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    ratio: float = 1.0,
    seed: int | None = 0,
    before: Sequence[Step] = (),
    augment: Augment | None = None,
) -> tuple[list[Any], np.ndarray, np.ndarray, np.ndarray]:
    """Add augmented copies of training images until the classes are equal.

    Split the data first. No file is read here: a ``FeatureExtractor`` makes each copy when it
    needs the pixels. The images of a class are copied equally often, give or take one.

    Parameters
    ----------
    images : iterable of paths, arrays or frames
    labels : array-like of shape (n_images,)
    groups : array-like of shape (n_images,), optional
        A copy joins its original's group. By default each original is a group of its own.
    ratio : float
        Each class is filled up to this multiple of the largest; none is cut down.
    seed : int, optional
        Chooses the originals and each copy's transformation.
    before : list of Step
        Run on a copy before it is augmented. If the extractor has a ``FieldOfView``, give it here
        too: text and insets cannot be found once they are rotated.
    augment : Augment, optional
        The settings of the copies, apart from the seed.

    Returns
    -------
    images : list
        The originals in their order, then the copies.
    labels, groups : ndarray
    is_copy : ndarray of bool
    """
    images, labels = list(images), np.asarray(labels)
    groups = np.arange(len(images)) if groups is None else np.asarray(groups)
    if not images or not labels.shape == groups.shape == (len(images),):
        raise InputError(
            f"there are {len(images)} images, {labels.size} labels and {groups.size} groups; "
            "give at least one image, and one label and group for each"
        )
    if not (isinstance(ratio, Real) and 0 <= ratio <= MAX_RATIO):
        raise InputError(f"ratio must be a number from 0 to {MAX_RATIO}, not {ratio!r}")
    augment = augment or Augment()
    for step in (*before, augment):
        step.check()
    rng = np.random.default_rng(seed)
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    lacking = np.maximum(round(ratio * counts.max()) - counts, 0)
    originals = np.concatenate(
        [np.resize(rng.permutation(np.flatnonzero(codes == c)), n) for c, n in enumerate(lacking)]
    )
    copies = [
        Deferred.of(images[row], *before, replace(augment, seed=int(rng.integers(_SEEDS))))
        for row in originals
    ]
    rows = np.concatenate([np.arange(len(images)), originals])
    return images + copies, labels[rows], groups[rows], np.arange(len(rows)) >= len(images)


def _warp(frame: Frame, linear: np.ndarray, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Resample about the centre, shifted in half sides; say which pixels draw only on the mask."""
    size = frame.shape[::-1]
    centre = (np.array(size) - 1) / 2
    to_source = np.column_stack([linear, centre * (1 + shift) - linear @ centre])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    outside = np.zeros(frame.shape, bool) if frame.mask is None else ~frame.mask
    reach = cv2.warpAffine(outside.astype(np.float32), to_source, size, flags=flags, borderValue=1)
    return cv2.warpAffine(frame.pixels, to_source, size, flags=flags), reach == 0


@cache
def _normal_quantiles() -> np.ndarray:
    """Return the table that turns random bytes into standard normal values."""
    return np.array([NormalDist().inv_cdf((byte + 0.5) / 256) for byte in range(256)])
