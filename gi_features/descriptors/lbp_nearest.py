"""A shortcut for the commonest neighbourhood, 8 points at radius 1.

There the centre is a corner of every diagonal sample's cell. With differences from the centre, such
a sample has the sign of ``corner + sides * 29289 / 70711``. No fraction with a denominator up to
510, the largest ``sides``, lies between that ratio and ``27146 / 2**16``, so either is exact.
"""

import numpy as np
from numpy import add, int16, subtract, uint8

from gi_features._jit import helper, kernel
from gi_features.descriptors.lbp_interpolation import high_product


@helper(forceinline=True)
def _diagonal(corner: uint8, one_side: int16, other_side: int16, centre: uint8) -> bool:
    pull = high_product(add(one_side, other_side), int16(27146))
    return add(int16(corner), pull) >= int16(centre)


@helper(forceinline=True)
def _bit(is_set: bool, place: int) -> uint8:
    return np.multiply(uint8(is_set), uint8(1 << place))


@kernel
def nearest_signs(pixels: np.ndarray, width: int, codes: np.ndarray) -> None:
    """Write the codes of a flat plane."""
    above, level, below, out = pixels, pixels[width:], pixels[2 * width :], codes[width + 1 :]
    for x in range(len(below) - 2):
        centre = level[x + 1]
        east, north = subtract(level[x + 2], int16(centre)), subtract(above[x + 1], int16(centre))
        west, south = subtract(level[x], int16(centre)), subtract(below[x + 1], int16(centre))
        out[x] = (
            _bit(level[x + 2] >= centre, 0)
            | _bit(_diagonal(above[x + 2], east, north, centre), 1)
            | _bit(above[x + 1] >= centre, 2)
            | _bit(_diagonal(above[x], north, west, centre), 3)
            | _bit(level[x] >= centre, 4)
            | _bit(_diagonal(below[x], west, south, centre), 5)
            | _bit(below[x + 1] >= centre, 6)
            | _bit(_diagonal(below[x + 2], south, east, centre), 7)
        )
