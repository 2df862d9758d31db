"""What the LIRE descriptors share: the ``quantize`` setting, part names and output levels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features.descriptors.base import Descriptor
from gi_features.errors import InputError


@dataclass
class LireDescriptor(Descriptor):
    """A descriptor of ``length`` numbered values, raw or quantised as in LIRE."""

    length: ClassVar[int]
    quantize: bool = False

    def check(self) -> None:
        """Check ``quantize``."""
        self._check_choice("quantize", (False, True))

    def parts(self) -> list[str]:
        """Name the values by their position in LIRE's vector."""
        return [str(index) for index in range(self.length)]

    def _mask_too_small(self, needed: str) -> InputError:
        return InputError(f"{self.name}: the mask holds no {needed}; use a larger mask")


def level_bounds(levels: np.ndarray) -> np.ndarray:
    """Turn each bin's row of ascending levels into the bounds that ``nearest_level`` takes."""
    return np.ascontiguousarray((levels[:, :-1] + levels[:, 1:]).T / 2)


def nearest_level(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the index of each value's nearest level, the lower one on a tie."""
    return (values > bounds).sum(axis=0, dtype=np.float64)
