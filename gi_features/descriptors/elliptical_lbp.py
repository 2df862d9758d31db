"""Elliptical binary patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from gi_features.descriptors.lbp_base import PatternHistograms, as_list
from gi_features.descriptors.lbp_sampling import Neighbourhood, ellipse


@dataclass
class EllipticalLBP(PatternHistograms):
    """Elliptical LBP: ``lbp`` with its points on an ellipse, for texture that has a direction.

    As defined by Liao and Chung, with ``t = 2 pi p / points``, point ``p`` lies ``radius * cos(t)``
    along the first axis and ``aspect * radius * sin(t)`` along the second. The first axis points
    ``angle`` degrees anticlockwise from the right. Each radius and angle gives a histogram that
    sums to 1. A pixel counts only if the smallest rectangle around it that holds its points lies
    inside the image and the mask. Sampling is as for ``lbp``.

    Parameters
    ----------
    points, method, channels
        As for ``lbp``.
    radius : float or list of float
        Half the length of the first axis, in pixels.
    aspect : float
        The length of the second axis over that of the first, from 0.1 to 1.
    angle : float or list of float
        In degrees; by default one ellipse lies and one stands.
    """

    name: ClassVar[str] = "elliptical_lbp"
    radius: float | Sequence[float] = 2
    aspect: float = 0.5
    angle: float | Sequence[float] = (0, 90)

    def check(self) -> None:
        """Check ``aspect`` and ``angle``."""
        super().check()
        self._check_range("aspect", 0.1, 1)
        self._check_distinct("angle", -360, 360)

    def rings(self) -> dict[str, Neighbourhood]:
        """Return an ellipse for each radius and angle."""
        return {
            f"r{radius:g}_a{angle:g}": ellipse(
                int(self.points), radius, radius * self.aspect, angle
            )
            for radius in as_list(self.radius)
            for angle in as_list(self.angle)
        }
