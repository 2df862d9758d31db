"""An image with its mask and the planes that descriptors share."""

from collections.abc import Callable, Hashable
from typing import Any

import cv2
import numpy as np

from gi_features._pixels import as_mask, as_pixels
from gi_features.preprocess.color import split_space


class Frame:
    """An image and the region of it to describe. Treat both as read-only.

    Parameters
    ----------
    image : array-like
        Grey, RGB or RGBA pixels: 8-bit, 16-bit, or floats in 0..1.
    mask : array-like of shape (H, W), optional
        Not zero on the pixels to describe.
    no_tissue : bool
        Whether the search for the field of view came up empty.

    Attributes
    ----------
    pixels : ndarray of uint8, H x W or H x W x 3
    mask : ndarray of bool, H x W, or None for the whole image
    shape : tuple of (H, W)
    """

    def __init__(self, image: Any, mask: Any = None, no_tissue: bool = False) -> None:
        self.shape: tuple[int, int] = self._take(image)
        self.mask = None if mask is None else as_mask(mask, self.shape)
        self.no_tissue = no_tissue
        self._shared: dict[Hashable, Any] = {}

    def _take(self, image: Any) -> tuple[int, int]:
        """Keep the pixels, and give their height and width."""
        self.pixels = as_pixels(image)
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def rgb(self) -> np.ndarray:
        """The pixels as H x W x 3."""
        return self.pixels if self.pixels.ndim == 3 else self.shared(_grey_as_rgb)

    def plane(self, name: str) -> np.ndarray:
        """Return one uint8 plane, such as ``"grey"`` or ``"lab_a"``."""
        if name == "grey" and self.pixels.ndim == 2:
            return self.pixels
        return self.shared(_space_planes, name.partition("_")[0])[name]

    def shared[T](self, function: Callable[..., T], *args: Hashable) -> T:
        """Return ``function(self, *args)``, computed once for this frame."""
        key = (function, *args)
        if key not in self._shared:
            self._shared[key] = function(self, *args)
        return self._shared[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.pixels, dtype=dtype, copy=copy)


def _grey_as_rgb(frame: Frame) -> np.ndarray:
    return cv2.cvtColor(frame.pixels, cv2.COLOR_GRAY2RGB)


def _space_planes(frame: Frame, space: str) -> dict[str, np.ndarray]:
    return split_space(frame.rgb, space)
