"""JCD, the joint composite descriptor."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features.descriptors.lire.base import LireDescriptor
from gi_features.descriptors.lire.cedd import CEDD
from gi_features.descriptors.lire.fcth import FCTH
from gi_features.descriptors.lire.palette import COLOURS
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame


@dataclass
class JCD(LireDescriptor):
    """Joint composite descriptor: ``cedd`` and ``fcth`` merged into 7 textures, 168 values.

    With Ct and Ft the 24 colours of class t in ``cedd`` and ``fcth``, the groups are
    (F0 + F4 + C0) / 2, (F1 + F5 + C2) / 2, C4, (F2 + F6 + C3) / 2, C5, F3 + F7 and C1. Under a
    mask, only blocks wholly inside count.

    Parameters
    ----------
    quantize : bool
        Merge the quantised vectors, which gives LIRE's multiples of 0.5 as published with Kvasir.
    """

    name: ClassVar[str] = "jcd"
    length: ClassVar[int] = 168

    def compute(self, frame: Frame) -> np.ndarray:
        """Merge the two histograms."""
        try:
            f = FCTH(self.quantize)(frame).reshape(-1, COLOURS)
            c = CEDD(self.quantize)(frame).reshape(-1, COLOURS)
        except InputError as error:
            raise InputError(f"{self.name}, through {error}") from None
        f = f[:4] + f[4:]
        return np.concatenate(
            [(f[0] + c[0]) / 2, (f[1] + c[2]) / 2, c[4], (f[2] + c[3]) / 2, c[5], f[3], c[1]]
        )
