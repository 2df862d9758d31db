"""One frame's shares of the four regions, and whether the frame counts."""

from typing import NamedTuple

import numpy as np

from gi_features._jit import kernel
from gi_features.quality.regions import (
    ARTEFACT,
    ARTEFACT_ABOVE,
    LUMEN,
    LUMEN_BELOW,
    OUTSIDE,
    REGIONS,
)

FAULTS = ("artefacts", "narrow band", "no picture")
MOST_ARTEFACTS = 0.34
# Narrow-band light turns bright tissue pale green, and takes the red out of the rest.
_LEAST_GREEN_SHARE, _MOST_REDNESS = 0.05, 15
_GREEN_A, _MOST_GREEN_B = -4, 28


class Reading(NamedTuple):
    """What a frame shows.

    Attributes
    ----------
    labels : ndarray of uint8
        The grid of samples: 0 mucosa, 1 residue, 2 artefact, 3 lumen, 5 outside the field of view.
    shares : ndarray
        The four regions' shares of the field of view.
    fault : {"artefacts", "narrow band", "no picture"} or None
        Why the frame is not valid.
    """

    labels: np.ndarray
    shares: np.ndarray
    fault: str | None


def read_labels(lab: np.ndarray, labels: np.ndarray, inside: np.ndarray, lit: bool) -> Reading:
    """Finish a model's labels in place with the limits on L and the field, and judge the frame."""
    counts = np.zeros(OUTSIDE + 1, np.int64)
    toned, green, redness = _finish(lab.reshape(-1), inside.reshape(-1), labels.reshape(-1), counts)
    shares = counts[: len(REGIONS)] / (labels.size - counts[OUTSIDE])
    fault = None
    if not lit or shares[LUMEN] == 1:
        fault = "no picture"
    elif green >= _LEAST_GREEN_SHARE * toned and redness < _MOST_REDNESS * toned:
        fault = "narrow band"
    elif shares[ARTEFACT] >= MOST_ARTEFACTS:
        fault = "artefacts"
    return Reading(labels, shares, fault)


@kernel
def _finish(
    lab: np.ndarray, inside: np.ndarray, labels: np.ndarray, counts: np.ndarray
) -> tuple[int, int, int]:
    """Count the labels. Within the limits on L, count all samples and green ones, and sum a."""
    toned = green = redness = 0
    for at in range(labels.size):
        light, a, b = lab[3 * at], int(lab[3 * at + 1]) - 128, int(lab[3 * at + 2]) - 128
        if not inside[at]:
            labels[at] = OUTSIDE
        elif light < LUMEN_BELOW:
            labels[at] = LUMEN
        elif light > ARTEFACT_ABOVE:
            labels[at] = ARTEFACT
        else:
            toned += 1
            redness += a
            # Hues from 104 to 207 degrees: beyond yellow residue, and short of blue dye.
            green += a <= _GREEN_A and a < 2 * b and b < min(-4 * a, _MOST_GREEN_B)
        counts[labels[at]] += 1
    return toned, green, redness
