"""Masked counting that the colour and texture descriptors share."""

import cv2
import numpy as np

from gi_features._jit import kernel
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame


def inside_flags(frame: Frame) -> np.ndarray:
    """Return uint8 flags: 1 inside the mask, or everywhere if there is none."""
    return frame.shared(_all_inside) if frame.mask is None else frame.mask.view(np.uint8)


def _all_inside(frame: Frame) -> np.ndarray:
    return np.ones(frame.shape, np.uint8)


def erode_flags(flags: np.ndarray, radius: int) -> np.ndarray:
    """Keep the flags whose whole square of this radius is flagged and lies in the image."""
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.erode(flags, square, borderType=cv2.BORDER_CONSTANT, borderValue=0)


def no_room(name: str, needed: str) -> InputError:
    """Build the error for a mask that leaves nothing to measure."""
    return InputError(f"{name}: the mask holds no {needed}; use a larger mask")


def whole_numbers(setting: object) -> list[int]:
    """Read a checked setting that is one whole number or several, dropping repeats."""
    return list(dict.fromkeys(np.ravel(np.asarray(setting)).tolist()))


def plane_histogram(frame: Frame, name: str) -> np.ndarray:
    """Count the 256 values of a plane inside the mask; call it through ``frame.shared``."""
    return count_codes(frame.plane(name).ravel(), inside_flags(frame).ravel(), 256)


def color_codes(frame: Frame, planes: list[str], bins: list[int]) -> np.ndarray:
    """Number each pixel's cell, as uint16, when three planes are cut into equal bins."""
    first, second, third = (frame.plane(name).ravel() for name in planes)
    codes = np.empty(frame.shape, np.uint16)
    _color_codes(first, second, third, bins[0], bins[1], bins[2], codes.ravel())
    return codes


def count_codes(codes: np.ndarray, weights: np.ndarray, length: int) -> np.ndarray:
    """Sum flat uint8 weights by code, like a fast ``np.bincount``. Codes must be below length."""
    lanes = np.zeros((4, length), np.int64)
    add_codes(codes, weights, lanes)
    return lanes.sum(axis=0)


@kernel
def add_codes(codes: np.ndarray, weights: np.ndarray, lanes: np.ndarray) -> None:
    """Add weights to four histograms in turn, so that a run of one code does not stall."""
    for group in range(codes.size // 4):
        for lane in range(4):
            lanes[lane, codes[4 * group + lane]] += weights[4 * group + lane]
    for index in range(codes.size // 4 * 4, codes.size):
        lanes[0, codes[index]] += weights[index]


@kernel
def _color_codes(
    first: np.ndarray,
    second: np.ndarray,
    third: np.ndarray,
    first_bins: int,
    second_bins: int,
    third_bins: int,
    codes: np.ndarray,
) -> None:
    for index in range(codes.size):
        code = np.uint16(first[index] * first_bins) >> 8
        code = code * second_bins + (np.uint16(second[index] * second_bins) >> 8)
        codes[index] = code * third_bins + (np.uint16(third[index] * third_bins) >> 8)
