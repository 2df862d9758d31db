"""The built-in colour model, whose limits were read off frames by a model, not by clinicians.

Haemoglobin makes mucosa red and bile pigments make residue yellow, so the CIELAB hue angle parts
them. Two things also turn mucosa yellow, and are allowed for: overexposure, which clips red first,
and the processor's white balance, which shows in the frame's reddest tissue.
"""

import numpy as np

from gi_features._jit import kernel
from gi_features.quality.regions import ARTEFACT, LUMEN_BELOW, MUCOSA, RESIDUE

# Hues are in degrees; L and chroma are in 8-bit levels.
_BLOWN_OUT = 245
_GREY_CHROMA = 5
_FOREIGN_HUES = (125, 300)  # green to violet: dye, instruments and drawings
_LEAST_B_PER_L = 0.17  # paler yellows are glare
_CLIPPING_STARTS, _HUE_PER_LEVEL = 140, 0.3
_REDDEST_SHARE, _MARGIN = 0.1, 12
_LEAST_LIMIT, _MOST_LIMIT = 56, 66

_FOREIGN = 255


def _hue_table() -> np.ndarray:
    """Give the hue for each a and b: 0 for the purple side of red, or _FOREIGN."""
    a, b = np.ogrid[-128:128, -128:128]
    hue, chroma = np.degrees(np.arctan2(b, a)).round() % 360, np.hypot(a, b)
    foreign = (chroma < _GREY_CHROMA) | ((hue > _FOREIGN_HUES[0]) & (hue < _FOREIGN_HUES[1]))
    return np.select([foreign, hue >= _FOREIGN_HUES[1]], [_FOREIGN, 0], hue).astype(np.uint8)


_HUES = _hue_table()
_DRIFTS = (_HUE_PER_LEVEL * (np.arange(256) - _CLIPPING_STARTS)).clip(0).round().astype(np.int64)


def label_by_rules(lab: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Label CIELAB samples as mucosa, residue or artefact. Those ``inside`` set the hue limit."""
    labels = np.empty(inside.shape, np.uint8)
    counts = np.zeros(256, np.int64)
    _label(lab.reshape(-1), inside.reshape(-1), _HUES, _DRIFTS, counts, labels.reshape(-1))
    return labels


@kernel
def _label(
    lab: np.ndarray,
    inside: np.ndarray,
    hues: np.ndarray,
    drifts: np.ndarray,
    counts: np.ndarray,
    labels: np.ndarray,
) -> None:
    for at in range(labels.size):
        light, a, b = lab[3 * at], lab[3 * at + 1], lab[3 * at + 2]
        hue = int(hues[a, b])
        if hue == _FOREIGN or light > _BLOWN_OUT:
            labels[at] = _FOREIGN
        else:
            hue = max(0, hue - drifts[light])
            labels[at] = min(hue, _LEAST_LIMIT) if b < 128 + _LEAST_B_PER_L * light else hue
            counts[labels[at]] += inside[at] != 0 and light >= LUMEN_BELOW
    total = 0
    for hue in range(_FOREIGN):
        total += counts[hue]
    reddest, redder = 0, counts[0]
    while redder < _REDDEST_SHARE * total:
        reddest += 1
        redder += counts[reddest]
    limit = min(max(reddest + _MARGIN, _LEAST_LIMIT), _MOST_LIMIT)
    for at in range(labels.size):
        hue = labels[at]
        labels[at] = ARTEFACT if hue == _FOREIGN else RESIDUE if hue > limit else MUCOSA
