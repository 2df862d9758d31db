"""What every descriptor shares: settings, column names and the checks around its kernel."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from gi_features._configurable import Configurable
from gi_features.errors import InputError
from gi_features.preprocess.color import plane_names
from gi_features.preprocess.frame import Frame


@dataclass
class Descriptor(Configurable):
    """A fixed-length description of a frame.

    A subclass is a dataclass whose fields are its settings. It sets ``name`` and supplies ``parts``
    and ``compute``. Instances are shared between threads, so ``compute`` must not change them.
    """

    def parts(self) -> list[str]:
        """Name each value; a column is called ``<descriptor>__<part>``."""
        raise NotImplementedError

    def compute(self, frame: Frame) -> np.ndarray:
        """Return the values for the pixels inside ``frame.mask`` as a 1-D array."""
        raise NotImplementedError

    def min_side(self) -> int:
        """Return the least width and height that these settings need."""
        return 1

    def __call__(self, frame: Frame) -> np.ndarray:
        """Describe a frame."""
        return self.compute(self.large_enough(frame))

    def large_enough(self, frame: Frame) -> Frame:
        """Return the frame, or refuse it if it is too small."""
        if min(frame.shape) < (side := self.min_side()):
            height, width = frame.shape
            raise InputError(
                f"{self.name} needs at least {side}x{side} pixels with these settings, "
                f"but the image is {width}x{height}"
            )
        return frame


@dataclass
class GreyDescriptor(Descriptor):
    """A descriptor of one 8-bit plane, repeated over ``channels``.

    A subclass supplies ``plane_parts`` and ``compute_plane``.
    """

    _: KW_ONLY
    channels: str | Sequence[str] = "grey"

    def plane_parts(self) -> list[str]:
        """Name the values of one plane."""
        raise NotImplementedError

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Describe one uint8 plane; the frame gives the mask and shared intermediates."""
        raise NotImplementedError

    def check(self) -> None:
        """Check ``channels``."""
        plane_names(self.channels)

    def parts(self) -> list[str]:
        """Name each value, prefixed with its plane unless that is grey."""
        parts = self.plane_parts()
        return [
            part if plane == "grey" else f"{plane}_{part}"
            for plane in plane_names(self.channels)
            for part in parts
        ]

    def compute(self, frame: Frame) -> np.ndarray:
        """Join the descriptions of the chosen planes."""
        planes = map(frame.plane, plane_names(self.channels))
        return np.concatenate([self.compute_plane(plane, frame) for plane in planes])


@dataclass
class LearntDescriptor(Descriptor):
    """A descriptor with a vocabulary that ``FeatureExtractor.fit`` learns from training images.

    The extractor calls ``sample`` on at most ``max_fit_images`` frames and stores what ``learn``
    returns in ``state_``, which the cache key and the model file then include.
    """

    max_fit_images: ClassVar[int] = 1000

    def sample(self, frame: Frame) -> np.ndarray:
        """Return the little that ``learn`` needs from one training frame."""
        raise NotImplementedError

    def learn(self, samples: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """Return the state, as named numeric arrays."""
        raise NotImplementedError

    def __post_init__(self) -> None:
        self.state_: dict[str, np.ndarray] = {}

    def __call__(self, frame: Frame) -> np.ndarray:
        """Describe a frame, once the state is learnt."""
        if not self.state_:
            raise InputError(
                f"{self.name} learns from training images: "
                f"use FeatureExtractor([{self.name!r}]).fit(images)"
            )
        return super().__call__(frame)
