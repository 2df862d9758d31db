"""Masked counting that the colour and texture descriptors share."""

from typing import Any

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame

LANES = 8


def inside_flags(frame: Frame) -> np.ndarray:
    """Return uint8 flags: 1 inside the mask, or everywhere if there is none."""
    return frame.shared(_all_inside) if frame.mask is None else frame.mask.view(np.uint8)


def _all_inside(frame: Frame) -> np.ndarray:
    return np.ones(frame.shape, np.uint8)


def erode_flags(flags: np.ndarray, rows: int, columns: int | None = None) -> np.ndarray:
    """Keep the flags with so many flagged rows and columns (by default as many) on each side."""
    box = np.ones((2 * rows + 1, 2 * (rows if columns is None else columns) + 1), np.uint8)
    return cv2.erode(flags, box, borderType=cv2.BORDER_CONSTANT, borderValue=0)


def no_room(name: str, needed: str) -> InputError:
    """Build the error for a mask that leaves nothing to measure."""
    return InputError(f"{name}: the mask holds no {needed}; use a larger mask")


def whole_numbers(setting: object) -> list[int]:
    """Read a checked setting that is one whole number or several, dropping repeats."""
    return list(dict.fromkeys(np.ravel(np.asarray(setting)).tolist()))


@kernel
def add_codes(codes: np.ndarray, weights: np.ndarray, lanes: np.ndarray) -> None:
    """Add weights to ``LANES`` histograms in turn, so that a run of one code does not stall."""
    for group in range(codes.size // LANES):
        for lane in range(LANES):
            index = np.uintp(LANES * group + lane)
            lanes[lane, codes[index]] += weights[index]
    for rest in range(codes.size // LANES * LANES, codes.size):
        lanes[0, codes[rest]] += weights[rest]


@kernel(inline="always")
def color_cell(first: Any, second: Any, third: Any, cuts: tuple[Any, Any, Any]) -> Any:
    """Number the cell of three 8-bit values, given each one's number of bins."""
    code = np.uint16(first * cuts[0]) >> 8
    code = code * cuts[1] + (np.uint16(second * cuts[1]) >> 8)
    return code * cuts[2] + (np.uint16(third * cuts[2]) >> 8)


@kernel
def color_codes(pixels: np.ndarray, bins: np.ndarray, codes: np.ndarray) -> None:
    """Number the cell of each flat triple of values, with the three channels cut into bins."""
    cuts = bins[0], bins[1], bins[2]
    for index in range(codes.size):
        first, second, third = pixels[3 * index], pixels[3 * index + 1], pixels[3 * index + 2]
        codes[index] = color_cell(first, second, third, cuts)
