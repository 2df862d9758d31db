"""What the LIRE descriptors share: the ``quantize`` setting, part names and output levels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gi_features._jit import kernel
from gi_features.descriptors.base import Descriptor
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame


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


def mask_bytes(frame: Frame) -> np.ndarray:
    """Return the mask as 0 and 1, or an empty array if there is none: one type for kernels."""
    return np.empty((0, 0), np.uint8) if frame.mask is None else frame.mask.view(np.uint8)


def level_bounds(levels: np.ndarray) -> np.ndarray:
    """Turn each bin's row of ascending levels into the bounds that ``nearest_level`` takes."""
    return (levels[:, :-1] + levels[:, 1:]) / 2


def nearest_level(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the index of each value's nearest level, the lower one on a tie."""
    levels = np.empty(values.size)
    _count_passed(values, bounds, levels)
    return levels


@kernel
def _count_passed(values: np.ndarray, bounds: np.ndarray, passed: np.ndarray) -> None:
    for index in range(values.size):
        level = 0
        while level < bounds.shape[1] and values[index] > bounds[index, level]:
            level += 1
        passed[index] = level
