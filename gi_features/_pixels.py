"""The one rule that turns decoded files and users' arrays into 8-bit pixels and masks."""

import os
from typing import Any

import numpy as np

from gi_features.errors import InputError

MAX_PIXELS = 2**27  # four 8K frames


def as_pixels(image: Any) -> np.ndarray:
    """Convert an array or PIL image to contiguous uint8, H x W (grey) or H x W x 3 (RGB).

    The type sets the range, never the content: uint16 spans 0..65535, floats 0..1, booleans 0..1
    and other integers 0..255. An alpha channel is dropped.
    """
    if isinstance(image, str | os.PathLike):
        raise InputError(f"expected pixels, not the path {image}; read_image(path) gives them")
    if getattr(image, "mode", None) in ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB"):
        image = image.convert("RGB")
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or (pixels.ndim == 3 and pixels.shape[2] > 4) or not pixels.size:
        raise InputError(
            f"an image must be H x W, or H x W x 3 with the channels last, not shape {pixels.shape}"
        )
    check_pixel_count(pixels.shape[1], pixels.shape[0])
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    return _for_kernels(_to_uint8(pixels))


def as_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Convert a mask to contiguous booleans, true wherever it is not zero."""
    inside = np.asarray(mask)
    if inside.shape != shape[:2]:
        raise InputError(f"the mask has shape {inside.shape}, but the image has {shape[:2]}")
    if inside.dtype.kind not in "biuf" or (inside.dtype.kind == "f" and np.isnan(inside).any()):
        raise InputError("a mask must hold booleans or numbers, and no NaN")
    # Kernels count with the bytes of a mask, and Pillow stores true as 255.
    peak = inside.view(np.uint8).max() if inside.dtype == bool else None
    if peak != 1:
        inside = (inside if peak is None else inside.view(np.uint8)) != 0
    if not inside.any():
        raise InputError("the mask is empty: it must cover at least one pixel")
    return _for_kernels(inside)


def check_pixel_count(width: int, height: int) -> None:
    """Refuse an image past the limit."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}x{height} is past the limit of {MAX_PIXELS:,} pixels")


def _for_kernels(array: np.ndarray) -> np.ndarray:
    # Numba would compile every kernel again for a read-only or strided array.
    return array if array.flags.c_contiguous and array.flags.writeable else array.copy(order="C")


def _to_uint8(pixels: np.ndarray) -> np.ndarray:
    kind = pixels.dtype.kind
    if pixels.dtype == np.uint8:
        return pixels
    if kind == "b":
        return np.where(pixels, np.uint8(255), np.uint8(0))
    if kind == "u" and pixels.itemsize == 2:
        return ((np.arange(65536) + 128) // 257).astype(np.uint8)[pixels]
    if kind not in "iuf":
        raise InputError(f"an image must hold numbers, not {pixels.dtype}")
    low, high = pixels.min(), pixels.max()
    if kind != "f":
        if low < 0 or high > 255:
            raise InputError(
                f"a {pixels.dtype} image must lie in 0..255, but this spans {low}..{high}; "
                "pass 16-bit pixels as uint16"
            )
        return pixels.astype(np.uint8)
    if not (np.isfinite(low) and np.isfinite(high)):
        raise InputError("the image holds NaN or infinity")
    if low < -1e-6 or high > 1 + 1e-6:
        raise InputError(
            f"a float image must lie in 0..1, but this spans {low:g}..{high:g}; "
            "divide it by 255 or convert it to uint8"
        )
    return np.rint(pixels * np.float32(255)).astype(np.uint8)
