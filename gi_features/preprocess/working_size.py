"""Anti-aliased resizing of a frame and its mask to one size."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.step import Step
from gi_features.preprocess.window import Window

MAX_SIZE = 8192
# Weights sum to 256, so what is added before the division chooses the rounding.
_DOWN, _NEAREST = 0, 128


@dataclass
class WorkingSize(Step):
    """Resize every frame to one square, so that features do not depend on the recorder's format.

    Resizing is bilinear, with the filter widened when shrinking so that nothing aliases. The aspect
    ratio is not kept, because video formats stretch one scene differently. A new pixel is inside
    the mask only if every pixel that it draws on is. A mask too thin for that keeps each new pixel
    that it touches, averaged over its inside pixels alone.

    Parameters
    ----------
    size : int
        The width and height of the result.
    """

    name: ClassVar[str] = "working_size"
    size: int = 224

    def check(self) -> None:
        """Refuse a size that is not a whole number within the limit."""
        self._check_range("size", 1, MAX_SIZE, whole=True)

    def apply(self, frame: Frame) -> Frame:
        """Return the resized frame, or the same one if it has the size already."""
        return resize_frame(frame, (self.size, self.size))


def resize_frame(frame: Frame, shape: tuple[int, int]) -> Frame:
    """Resize pixels and mask to ``(height, width)`` by the rules of ``WorkingSize``."""
    if frame.shape == shape:
        return frame
    mask = None
    if frame.mask is not None:
        inside = frame.mask.view(np.uint8)
        mask = resize_pixels(inside, shape, _DOWN)
        if not cv2.hasNonZero(mask):
            return _resize_thin(frame.pixels, inside, shape, frame.no_tissue)
    whole, corner = (
        (frame.whole, frame.corner) if isinstance(frame, Window) else (frame.pixels, (0, 0))
    )
    resized = Frame(_resize(whole, corner, frame.shape, shape, _NEAREST), None, frame.no_tissue)
    resized.mask = None if mask is None else mask.view(bool)  # 0 and 1, and not empty
    return resized


def resize_pixels(
    pixels: np.ndarray, shape: tuple[int, int], rounding: int = _NEAREST
) -> np.ndarray:
    """Resize a contiguous uint8 image to ``(height, width)``."""
    return _resize(pixels, (0, 0), pixels.shape, shape, rounding)


def _resize(
    pixels: np.ndarray,
    corner: tuple[int, int],
    old: tuple[int, ...],
    new: tuple[int, int],
    rounding: int,
) -> np.ndarray:
    """Resize the rectangle of shape ``old`` whose top left is ``corner``."""
    channels = pixels.shape[2:]
    depth, (top, left) = math.prod(channels), corner
    rows, start = pixels.reshape(len(pixels), -1)[top:], left * depth
    # Mixing whole rows vectorises, so columns are mixed as the rows of the transpose. Bytes
    # transpose faster than pixels do, and the second turn puts the channels together again.
    short = np.empty((new[0], old[1] * depth), np.uint8)
    _mix_rows(rows, start, *_taps(old[0], new[0]), rounding, short)
    columns = cv2.transpose(short).reshape(old[1], -1)
    narrow = np.empty((new[1], depth * new[0]), np.uint8)
    _mix_rows(columns, 0, *_taps(old[1], new[1]), rounding, narrow)
    return cv2.transpose(narrow.reshape(-1, new[0])).reshape(*new, *channels)


def _resize_thin(
    pixels: np.ndarray, inside: np.ndarray, shape: tuple[int, int], no_tissue: bool
) -> Frame:
    def average(values: np.ndarray) -> np.ndarray:
        # One axis at a time: OpenCV stops averaging if the other axis grows.
        for size in ((values.shape[1], shape[0]), shape[::-1]):
            values = cv2.resize(np.asarray(values, np.float32), size, interpolation=cv2.INTER_AREA)
        return values

    total, share = average(cv2.copyTo(pixels, inside)), average(inside)
    mean = (total.T / np.maximum(share, 1e-20).T).T
    return Frame(np.rint(mean).astype(np.uint8), share > 0, no_tissue)


@lru_cache(maxsize=256)
def _taps(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each new row's first old row, and the weights from there on."""
    reach = max(old / new, 1.0)
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    firsts = np.maximum(np.ceil(centres - reach), 0).astype(np.int64)
    rows = firsts[:, None] + np.arange(int(2 * reach) + 1)
    tent = np.maximum(reach - np.abs(rows - centres[:, None]), 0) * (rows < old)
    running = np.rint(256 * tent.cumsum(axis=1) / tent.sum(axis=1, keepdims=True))
    return firsts, np.diff(running, prepend=0).astype(np.uint16)


@kernel
def _mix_rows(
    rows: np.ndarray,
    start: int,
    firsts: np.ndarray,
    weights: np.ndarray,
    rounding: int,
    out: np.ndarray,
) -> None:
    length = out.shape[1]
    total = np.empty(length, np.uint16)
    for y in range(out.shape[0]):
        for x in range(length):
            total[x] = rounding
        for tap in range(weights.shape[1]):
            weight = weights[y, tap]
            if weight:
                source = rows[firsts[y] + tap, start:]
                for x in range(length):
                    total[x] += weight * source[x]
        for x in range(length):
            out[y, x] = total[x] >> 8
