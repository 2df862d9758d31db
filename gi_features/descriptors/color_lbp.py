"""Multi-scale colour local binary patterns."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.lbp_base import PatternHistograms, as_list
from gi_features.errors import InputError
from gi_features.preprocess.color import plane_names
from gi_features.preprocess.frame import Frame

# A plane is floor((a R + b G + c B + offset) / divisor), with R + G + B for a divisor of 0.
_FORMULAS = {
    "opponent_1": (1, -1, 0, 255, 2),
    "opponent_2": (1, 1, -2, 510, 4),
    "opponent_3": (1, 1, 1, 0, 3),
    "nopponent_1": (255, 0, 127.5, 0, 0),
    "nopponent_2": (255, 255, 0, 0, 0),
    "nrgb_r": (255, 0, 0, 0, 0),
    "nrgb_g": (0, 255, 0, 0, 0),
}
_SPACES = {
    space: [plane for plane in _FORMULAS if plane.startswith(space)]
    for space in ("opponent", "nopponent", "nrgb")
}


@dataclass
class ColorLBP(PatternHistograms):
    """Multi-scale colour LBP: ``lbp`` at several radii, in colour spaces that discount lighting.

    These are the operators of Zhu, Bichot and Chen. Each plane is stretched to 0..255 and rounded
    down. ``"opponent"`` has the planes ``R - G``, ``R + G - 2B`` and ``R + G + B``; ``"nopponent"``
    divides the first two by the third; ``"nrgb"`` divides ``R`` and ``G`` by ``R + G + B``. Black
    counts as grey in these ratios. ``"rgb"`` and ``"hsv_h"`` give their RGB and hue operators;
    their transformed-colour operator has the same codes as RGB. Masks are as for ``lbp``.

    Parameters
    ----------
    points, radius, method
        As for ``lbp``, but with radii 1, 2 and 3 by default.
    channels : str or list of str
        ``"opponent"``, ``"nopponent"``, ``"nrgb"``, or any choice that ``lbp`` takes.
    """

    name: ClassVar[str] = "color_lbp"
    radius: float | Sequence[float] = (1, 2, 3)
    _: KW_ONLY
    channels: str | Sequence[str] = "opponent"

    def check(self) -> None:
        """Check the settings as ``lbp`` does, allowing the further colour spaces."""
        self._planes()
        PatternHistograms.check(replace(self, channels="grey"))

    def parts(self) -> list[str]:
        """Name each value, prefixed with its plane."""
        parts = self.plane_parts()
        return [f"{plane}_{part}" for plane in self._planes() for part in parts]

    def compute(self, frame: Frame) -> np.ndarray:
        """Join the descriptions of the chosen planes."""
        planes = (
            frame.shared(_mixed_plane, name) if name in _FORMULAS else frame.plane(name)
            for name in self._planes()
        )
        return np.concatenate([self.compute_plane(plane, frame) for plane in planes])

    def _planes(self) -> list[str]:
        try:
            choices = [str(choice).lower() for choice in as_list(self.channels) or [None]]
            planes = [_SPACES.get(choice) or plane_names(choice) for choice in choices]
        except InputError as error:
            raise InputError(f"{error}; {self.name} also takes {', '.join(_SPACES)}") from None
        return list(dict.fromkeys(plane for group in planes for plane in group))


def _mixed_plane(frame: Frame, name: str) -> np.ndarray:
    red, green, blue = (frame.plane(plane).ravel() for plane in plane_names("rgb"))
    mixed = np.empty(frame.shape, np.uint8)
    _mix(red, green, blue, np.array(_FORMULAS[name], np.float32), mixed.ravel())
    return mixed


@kernel
def _mix(
    red: np.ndarray, green: np.ndarray, blue: np.ndarray, formula: np.ndarray, out: np.ndarray
) -> None:
    """Apply a formula; its terms are small enough for float32 to round down exactly."""
    of_red, of_green, of_blue = formula[0], formula[1], formula[2]
    offset, divisor = formula[3], formula[4]
    for x in range(len(out)):
        r, g, b = np.float32(red[x]), np.float32(green[x]), np.float32(blue[x])
        total = r + g + b
        value = of_red * r + of_green * g + of_blue * b + offset
        if divisor == 0 and total == 0:
            value, total = of_red + of_green + of_blue, np.float32(3)
        out[x] = np.int32(value / (divisor if divisor else total))
