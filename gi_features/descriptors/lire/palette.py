"""The fuzzy palette of 24 colours that CEDD and FCTH share."""

import numpy as np

from gi_features._jit import kernel

COLOURS = 24


def _memberships(size: int, *ramps: tuple[int, int]) -> np.ndarray:
    """Tabulate fuzzy sets over 0..size-1; across each ramp, one set hands over to the next."""
    risen = [np.interp(np.arange(size), ramp, (0, 1)) for ramp in ramps]
    return np.ascontiguousarray(-np.diff([np.ones(size), *risen, np.zeros(size)], axis=0).T)


# Red, orange, yellow, green, cyan, blue, magenta and red again.
_HUE = _memberships(
    360, (5, 10), (35, 50), (70, 85), (150, 165), (195, 205), (265, 280), (315, 330)
)
# A hue belongs to two neighbouring sets at most; this is the first of them.
_FIRST_HUE_SET = np.minimum((_HUE > 0).argmax(axis=1), 6)
_PALE = 3 + 3 * (np.arange(8) % 7)  # the first colour of each set
_SATURATION = _memberships(256, (10, 75))
_VALUE = _memberships(256, (10, 75), (180, 220))
_SHADE = _memberships(256, (68, 188))


def palette_weights(sums: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """Match blocks, given their RGB sums, with the palette.

    The palette is white, grey, black, then 7 hues as pale, full and dark. A block can weigh on the
    first three and on two hues, so this returns blocks x 9 colour numbers and their weights.
    """
    sums = sums.reshape(-1, 3)
    colours, weights = np.empty((len(sums), 9), np.uint8), np.zeros((len(sums), 9))
    _weigh(sums, pixels, colours, weights)
    return colours, weights


@kernel
def _weigh(sums: np.ndarray, pixels: int, colours: np.ndarray, weights: np.ndarray) -> None:
    for block in range(len(sums)):
        red, green = int(sums[block, 0] / pixels), int(sums[block, 1] / pixels)
        blue = int(sums[block, 2] / pixels)
        value, least = max(red, green, blue), min(red, green, blue)
        saturation = np.uint8(255 - 255 * (least / value) if value else 0)
        # The offsets, one less than usual, are LIRE's.
        if value == red:
            offset, swing = (0 if green >= blue else 359), green - blue
        elif value == green:
            offset, swing = 119, blue - red
        else:
            offset, swing = 239, red - green
        hue = np.uint16(offset + 60 * swing / max(value - least, 1))

        dull, vivid = _SATURATION[saturation, 0], _SATURATION[saturation, 1]
        dim, medium, bright = _VALUE[value, 0], _VALUE[value, 1], _VALUE[value, 2]
        weak, strong = _SHADE[saturation, 0], _SHADE[saturation, 1]
        low, high = _SHADE[value, 0], _SHADE[value, 1]
        shades = min(weak, high), min(strong, high), min(weak, low) + min(strong, low)
        colours[block, 0], colours[block, 1], colours[block, 2] = 0, 1, 2
        for side in range(2):
            hue_set = _FIRST_HUE_SET[hue] + side
            neutral, coloured = min(_HUE[hue, hue_set], dull), min(_HUE[hue, hue_set], vivid)
            weights[block, 0] += min(neutral, bright)
            weights[block, 1] += min(neutral, medium)
            weights[block, 2] += min(neutral, dim) + min(coloured, dim)
            strength = min(coloured, medium) + min(coloured, bright)
            for shade in range(3):
                colours[block, 3 + 3 * side + shade] = _PALE[hue_set] + shade
                weights[block, 3 + 3 * side + shade] = strength * shades[shade]
