"""Colour spaces as 8-bit planes."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from gi_features._pixels import as_pixels
from gi_features.errors import InputError

SPACES = {
    "rgb": ("r", "g", "b"),
    "hsv": ("h", "s", "v"),
    "hsl": ("h", "s", "l"),
    "lab": ("l", "a", "b"),
    "yuv": ("y", "u", "v"),
    "ycbcr": ("y", "cb", "cr"),
    "cmyk": ("c", "m", "y", "k"),
}
# OpenCV's conversion, and where each of our channels lies in its result.
_CONVERSIONS = {
    "hsv": (cv2.COLOR_RGB2HSV_FULL, (0, 1, 2)),
    "hsl": (cv2.COLOR_RGB2HLS_FULL, (0, 2, 1)),
    "lab": (cv2.COLOR_RGB2Lab, (0, 1, 2)),
    "yuv": (cv2.COLOR_RGB2YUV, (0, 1, 2)),
    "ycbcr": (cv2.COLOR_RGB2YCrCb, (0, 2, 1)),
}
_PLANES = {space: [f"{space}_{channel}" for channel in SPACES[space]] for space in SPACES}
_CHOICES = {
    "grey": ["grey"],
    "gray": ["grey"],
    "cielab": _PLANES["lab"],
    **_PLANES,
    **{name: [f"rgb_{letter}" for letter in name] for name in ("r", "g", "b", "rg", "rb", "gb")},
    **{plane: [plane] for planes in _PLANES.values() for plane in planes},
}


def plane_names(channels: str | Sequence[str]) -> list[str]:
    """Expand a choice such as ``"hsv"``, ``"rg"`` or ``["grey", "lab_a"]`` into single planes."""
    choices = channels if isinstance(channels, list | tuple) else [channels]
    if not choices or any(str(choice).lower() not in _CHOICES for choice in choices):
        raise InputError(
            f"unknown channels {channels!r}; use grey, a colour space ({', '.join(SPACES)}), "
            "r, g, b, rg, rb, gb, one plane such as lab_a, or a list of these"
        )
    return list(dict.fromkeys(plane for name in choices for plane in _CHOICES[str(name).lower()]))


def split_space(rgb: np.ndarray, space: str) -> dict[str, np.ndarray]:
    """Return the planes of one colour space by name."""
    if space == "grey":
        return {"grey": cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)}
    if space in _CONVERSIONS:
        code, order = _CONVERSIONS[space]
        converted = cv2.split(cv2.cvtColor(rgb, code))
        planes = [converted[index] for index in order]
    else:
        planes = list(cv2.split(rgb))
    if space == "cmyk":
        peak = np.maximum.reduce(planes)
        planes = [cv2.divide(peak - plane, peak, scale=255) for plane in planes] + [255 - peak]
    return dict(zip(_PLANES[space], planes, strict=True))


def convert_color(image: Any, channels: str | Sequence[str]) -> np.ndarray:
    """Convert an RGB image to a colour space or to chosen channels.

    Parameters
    ----------
    image : array-like
        An RGB or grey image.
    channels : str or list of str
        ``"grey"``, ``"rgb"``, ``"hsv"``, ``"hsl"``, ``"lab"``, ``"yuv"``, ``"ycbcr"``, ``"cmyk"``,
        ``"r"``, ``"g"``, ``"b"``, ``"rg"``, ``"rb"``, ``"gb"``, one plane such as ``"lab_a"``, or a
        list of these.

    Returns
    -------
    ndarray of uint8, H x W x channels
        Every channel spans 0..255, hue included; signed channels are centred on 128.
    """
    pixels = as_pixels(image)
    rgb = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels
    names = plane_names(channels)
    planes: dict[str, np.ndarray] = {}
    for space in {name.partition("_")[0] for name in names}:
        planes |= split_space(rgb, space)
    return np.atleast_3d(cv2.merge([planes[name] for name in names]))
