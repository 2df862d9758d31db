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
_SATURATION = _memberships(256, (10, 75))
_VALUE = _memberships(256, (10, 75), (180, 220))
_SHADE = _memberships(256, (68, 188))


def palette_weights(sums: np.ndarray, pixels: int) -> np.ndarray:
    """Turn blocks' RGB sums into weights: white, grey, black, then 7 hues as pale, full, dark."""
    weights = np.zeros((*sums.shape[:2], COLOURS))
    _weigh((sums // pixels).reshape(-1, 3), weights.reshape(-1, COLOURS))
    return weights


@kernel
def _weigh(means: np.ndarray, weights: np.ndarray) -> None:
    for block in range(len(means)):
        red, green, blue = means[block, 0], means[block, 1], means[block, 2]
        value, least = max(red, green, blue), min(red, green, blue)
        saturation = int(255 - 255 * (least / value)) if value else 0
        # The offsets, one less than usual, are LIRE's.
        if value == red:
            offset, swing = (0 if green >= blue else 359), green - blue
        elif value == green:
            offset, swing = 119, blue - red
        else:
            offset, swing = 239, red - green
        hue = int(offset + 60 * swing / max(value - least, 1))

        dull, vivid = _SATURATION[saturation, 0], _SATURATION[saturation, 1]
        dim, medium, bright = _VALUE[value, 0], _VALUE[value, 1], _VALUE[value, 2]
        weak, strong = _SHADE[saturation, 0], _SHADE[saturation, 1]
        low, high = _SHADE[value, 0], _SHADE[value, 1]
        for hue_set in range(_FIRST_HUE_SET[hue], _FIRST_HUE_SET[hue] + 2):
            neutral, coloured = min(_HUE[hue, hue_set], dull), min(_HUE[hue, hue_set], vivid)
            weights[block, 0] += min(neutral, bright)
            weights[block, 1] += min(neutral, medium)
            weights[block, 2] += min(neutral, dim) + min(coloured, dim)
            strength = min(coloured, medium) + min(coloured, bright)
            pale = 3 if hue_set == 7 else 3 + 3 * hue_set
            weights[block, pale] += strength * min(weak, high)
            weights[block, pale + 1] += strength * min(strong, high)
            weights[block, pale + 2] += strength * (min(weak, low) + min(strong, low))
