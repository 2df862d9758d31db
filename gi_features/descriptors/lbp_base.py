"""The settings, checks and column names that the local binary patterns share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gi_features.descriptors.base import GreyDescriptor
from gi_features.descriptors.lbp_mappings import (
    MAX_POINTS,
    MAX_TABLE_POINTS,
    METHODS,
    bin_values,
    histogram,
    join_bytes,
    map_codes,
)
from gi_features.descriptors.lbp_sampling import Neighbourhood, circle
from gi_features.errors import InputError
from gi_features.preprocess.color import plane_names
from gi_features.preprocess.frame import Frame

MIN_RADIUS, MAX_RADIUS = 0.1, 1000
_MAX_RAW_CODE_POINTS = 32


def as_list(setting: Any) -> list[Any]:
    """Return the values of a setting that is a number or a list of numbers."""
    return list(setting) if isinstance(setting, list | tuple | range | np.ndarray) else [setting]


@dataclass
class CircularDescriptor(GreyDescriptor):
    """A description of the points around each pixel, repeated over radii and channels.

    A subclass supplies ``ring_parts`` and ``compute_ring``.
    """

    points: int = 8
    radius: float | Sequence[float] = 1

    def ring_parts(self) -> list[str]:
        """Name the values of one radius."""
        raise NotImplementedError

    def compute_ring(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> np.ndarray:
        """Describe one plane at one radius; ``inside`` marks the centres that count."""
        raise NotImplementedError

    def rings(self) -> dict[str, Neighbourhood]:
        """Return the neighbourhoods by the name that starts their columns."""
        return {f"r{r:g}": circle(int(self.points), r) for r in as_list(self.radius)}

    def check(self) -> None:
        """Check ``points`` and ``radius``."""
        super().check()
        self._check_range("points", 2, MAX_POINTS, whole=True)
        self._check_distinct("radius", MIN_RADIUS, MAX_RADIUS)

    def min_side(self) -> int:
        """Return the width of the largest neighbourhood."""
        return 2 * math.ceil(max(as_list(self.radius))) + 1

    def plane_parts(self) -> list[str]:
        """Name the values of each radius in turn."""
        parts = self.ring_parts()
        return [f"{ring}_{part}" for ring in self.rings() for part in parts]

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Join the descriptions at each radius."""
        rings = self.rings().values()
        return np.concatenate([self.compute_ring(plane, r, r.inside(frame)) for r in rings])

    def _check_distinct(self, setting: str, low: float, high: float) -> None:
        self._check_range(setting, low, high, many=True)
        values = as_list(getattr(self, setting))
        if len({f"{value:g}" for value in values}) < len(values):
            raise self._refusal(setting, "a list without repeats", values)

    def _check_even_points(self, most: int) -> None:
        if self.points % 2 or self.points > most:
            raise self._refusal("points", f"an even number up to {most}", self.points)


@dataclass
class PatternHistograms(CircularDescriptor):
    """Histograms of one or more binary codes a pixel.

    A subclass names its codes in ``code_names`` and supplies ``encode``.
    """

    code_names: ClassVar[tuple[str, ...]] = ("",)
    method: str = "uniform"

    def encode(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> list[np.ndarray]:
        """Return a code plane for each of ``code_names``; by default, the plain signs."""
        return [ring.signs(plane)]

    def check(self) -> None:
        """Check that ``method`` is known and has a manageable number of bins."""
        self._check_codes(MAX_TABLE_POINTS)

    def ring_parts(self) -> list[str]:
        """Name each bin after the mapped code that it counts."""
        values = bin_values(int(self.points), self.method)
        return [f"{code}_{value}".lstrip("_") for code in self.code_names for value in values]

    def compute_ring(
        self, plane: np.ndarray, ring: Neighbourhood, inside: np.ndarray
    ) -> np.ndarray:
        """Join the histograms of the codes."""
        planes, points = self.encode(plane, ring, inside), int(self.points)
        return np.concatenate([histogram(codes, inside, points, self.method) for codes in planes])

    def _check_codes(self, most_raw_points: int) -> None:
        super().check()
        self._check_choice("method", METHODS)
        if self.method in ("default", "ror") and self.points > most_raw_points:
            raise InputError(
                f"{self.name}: method {self.method!r} has too many codes for {self.points} points; "
                f"use at most {most_raw_points} points, or 'uniform' or 'nri_uniform'"
            )


def code_images(descriptor: PatternHistograms, frame: Frame) -> list[np.ndarray]:
    """Return a descriptor's mapped codes as images, with -1 where a pixel has no code."""
    descriptor._check_range("radius", MIN_RADIUS, MAX_RADIUS)
    descriptor._check_codes(_MAX_RAW_CODE_POINTS)
    (ring,), (name, *others) = descriptor.rings().values(), plane_names(descriptor.channels)
    if others:
        raise InputError(f"a code image shows one channel, such as {name!r}, not several")
    inside, points = ring.inside(frame), int(descriptor.points)
    images = []
    for codes in descriptor.encode(frame.plane(name), ring, inside):
        values = map_codes(join_bytes(codes), points, descriptor.method)
        image = values.astype(np.int32 if points < 32 else np.int64)
        image[inside == 0] = -1
        images.append(image.reshape(frame.shape))
    return images
