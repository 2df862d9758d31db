"""An image with its mask, from files or arrays."""

import os
from typing import Any

import numpy as np
import xxhash

from gi_features.errors import InputError
from gi_features.extraction.sources import Source, name_failure, path_of
from gi_features.io.images import read_mask


def read_rgb(image: Any, index: int = 0) -> np.ndarray:
    """Give the RGB pixels of a path or an array."""
    try:
        return Source(image).frame().rgb
    except InputError as error:
        raise InputError(name_failure(image, index, error)) from error


def read_pair(image: Any, mask: Any, index: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Give RGB pixels and a boolean mask of the same size. An array is true where not zero."""
    rgb = read_rgb(image, index)
    from_file = isinstance(mask, str | os.PathLike)
    polyp = read_mask(mask) if from_file else np.asarray(mask) != 0
    if polyp.shape != rgb.shape[:2]:
        found, wanted = ("x".join(map(str, shape[::-1])) for shape in (polyp.shape, rgb.shape[:2]))
        raise InputError(
            f"{mask if from_file else f'mask {index}'}: the mask is {found}, but "
            f"{path_of(image) or 'its image'} is {wanted}; they must have the same size"
        )
    return rgb, polyp


def pair_up(images: list[Any], masks: Any) -> list[tuple[Any, Any, int]]:
    """Give the arguments of ``read_pair`` for each image."""
    if masks is None or isinstance(masks, str | os.PathLike) or len(masks) != len(images):
        raise InputError(f"give a list with one mask for each of the {len(images)} images")
    return list(zip(images, masks, range(len(images)), strict=True))


def pixel_key(rgb: np.ndarray) -> str:
    """Digest the pixels, so that a training image is recognised under any name."""
    return xxhash.xxh3_64_hexdigest(rgb.data)
