"""The EXIF orientation of a picture."""

import struct

import numpy as np

EXIF_PREFIX = b"Exif\0\0"
ORIENTATION_TAG = 274


def exif_orientation(exif: bytes) -> int:
    """Give the orientation in an EXIF block; 1 (upright) if it has none or is unreadable."""
    block = exif.removeprefix(EXIF_PREFIX)
    order = "<" if block.startswith(b"II") else ">"
    try:
        (directory,) = struct.unpack_from(order + "I", block, 4)
        (entries,) = struct.unpack_from(order + "H", block, directory)
        for entry in range(entries):
            tag, value = struct.unpack_from(order + "H6xH", block, directory + 2 + 12 * entry)
            if tag == ORIENTATION_TAG:
                return value
    except struct.error:
        pass
    return 1


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Give a view of stored pixels as they are meant to be seen."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
