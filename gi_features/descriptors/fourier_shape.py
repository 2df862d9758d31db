"""Fourier descriptors of an outline."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from gi_features.descriptors._counting import inside_flags
from gi_features.descriptors.base import GreyDescriptor
from gi_features.preprocess.frame import Frame

_SAMPLES = 1024


@dataclass
class FourierShape(GreyDescriptor):
    """The form of an outline, whatever its position, size and rotation.

    The shape is the mask or, without one, the pixels above Otsu's threshold. The outer contour that
    encloses the most area is sampled at 1,024 equal steps as points ``x + iy``, in the direction
    that makes ``|c(1)| >= |c(-1)|`` for its Fourier coefficients ``c``. The values are ``|c(k)|``
    for ``k`` = -1, 2, -2, 3, -3 and so on, over the largest ``|c(k)|`` with ``k`` not 0, which is
    ``|c(1)|`` for all but contorted shapes. A circle gives zeros, as do a single pixel and an image
    with no shape.

    Parameters
    ----------
    harmonics : int
        The highest ``k``.
    shape : {"mask", "threshold"}
        With ``"threshold"``, a mask only says where to look: the shape is the pixels inside it that
        lie above their own Otsu threshold. Use this when the mask is the field of view.
    channels : str or list of str
        The planes to threshold, as in ``convert_color``.
    """

    name: ClassVar[str] = "fourier_shape"

    harmonics: int = 16
    shape: str = "mask"

    def check(self) -> None:
        """Check the settings."""
        super().check()
        self._check_range("harmonics", 1, _SAMPLES // 4, whole=True)
        self._check_choice("shape", ("mask", "threshold"))

    def plane_parts(self) -> list[str]:
        """Name each coefficient by its frequency."""
        return [f"{'plus' if k > 0 else 'minus'}{abs(k)}" for k in self._frequencies()]

    def compute_plane(self, plane: np.ndarray, frame: Frame) -> np.ndarray:
        """Trace the shape and transform its outline."""
        flags, frequencies = inside_flags(frame), np.array(self._frequencies())
        if frame.mask is None or self.shape == "threshold":
            inside = plane if frame.mask is None else plane[frame.mask]
            threshold, _ = cv2.threshold(inside, 0, 1, cv2.THRESH_OTSU)
            flags = flags & (plane > int(threshold))
        contours, _ = cv2.findContours(flags, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        outline = max(contours, key=cv2.contourArea, default=np.empty(0))
        if len(outline) < 2:
            return np.zeros(frequencies.size)
        corners = np.concatenate([outline, outline[:1]])[:, 0] @ np.array([1, 1j])
        travelled = np.concatenate([[0], np.abs(np.diff(corners)).cumsum()])
        steps = np.linspace(0, travelled[-1], _SAMPLES, endpoint=False)
        sizes = np.abs(np.fft.fft(np.interp(steps, travelled, corners)))
        return sizes[frequencies if sizes[1] >= sizes[-1] else -frequencies] / sizes[1:].max()

    def _frequencies(self) -> list[int]:
        return [sign * k for k in range(1, self.harmonics + 1) for sign in (1, -1)][1:]
