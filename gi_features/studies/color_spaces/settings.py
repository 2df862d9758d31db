"""What a colour-space study compares, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from gi_features._configurable import Configurable
from gi_features.preprocess.color import plane_names


@dataclass
class ColorStudy(Configurable):
    """The settings of a study; each mode has its own values for those left as None.

    Parameters
    ----------
    mode : {"descriptors", "cnn", "segmentation"}
    spaces : list of str, optional
        Channels as for ``convert_color``, or mixes such as ``lab_a+hsv_s``. The others are tested
        against the first.
    folds, repeats : int, optional
        Each repeat deals the groups to the folds anew.
    max_images : int, optional
        Use a sample of about this many.
    normal : list of str, optional
        Merge these classes into ``normal``, and the rest into ``abnormal``.
    field_of_view : bool, optional
        Mask out borders and insets; by default, if most images have a dark border.
    networks : list of str, optional
        The segmenters, named as for ``PolypSegmenter``.
    size : int, optional
        The side of the square that is described or that a network sees.
    batch_size : int, optional
    learning_rate : float, optional
    """

    name: ClassVar[str] = "colour-space study"
    mode: str = "descriptors"
    spaces: Sequence[str] | None = None
    folds: int | None = None
    repeats: int | None = None
    max_images: int | None = None
    normal: Sequence[str] | None = None
    field_of_view: bool | None = None
    networks: Sequence[str] | None = None
    size: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None

    def check(self) -> None:
        """Refuse a number out of range, or fewer than two different spaces."""
        limits = {
            "folds": (2, 100),
            "repeats": (1, 100),
            "max_images": (4, 10**9),
            "size": (32, 1024),
        }
        for setting, (low, high) in limits.items():
            if getattr(self, setting) is not None:
                self._check_range(setting, low, high, whole=True)
        if self.spaces is not None and len(planes_by_space(self.spaces)) < 2:
            raise self._refusal("spaces", "at least two different ones", self.spaces)


def planes_by_space(spaces: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Give each space's planes, leaving out one that repeats another, as gray does grey."""
    names: dict[tuple[str, ...], str] = {}
    for space in spaces:
        parts = [plane for part in space.split("+") for plane in plane_names(part.strip())]
        names.setdefault(tuple(dict.fromkeys(parts)), space.lower())
    return {name: planes for planes, name in names.items()}
