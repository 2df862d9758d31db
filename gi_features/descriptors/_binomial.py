"""Blurring, halving and doubling stacks of float32 planes with the filter (1, 4, 6, 4, 1) / 16.

The results are those of OpenCV's pyramids, whose cost for planes this small is in the many calls.
"""

import numpy as np

from gi_features._jit import helper, kernel

_FOUR, _SIX = np.float32(4), np.float32(6)


def blur(planes: np.ndarray, out: np.ndarray | None = None, step: int = 1) -> np.ndarray:
    """Blur each plane, mirrored at its edges, and keep every cell or every second one."""
    count, height, width = planes.shape
    if out is None:
        out = np.empty((count, -(-height // step), -(-width // step)), np.float32)
    _blur(planes, step, np.empty(width + 4, np.float32), out)
    return out


def double(planes: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Interpolate planes back to the shape that was halved, which ``out`` has."""
    _double(planes, np.empty(planes.shape[2] + 2, np.float32), out)
    return out


@helper
def _mirrored(index: int, length: int) -> int:
    return min(abs(length - 1 - abs(length - 1 - abs(index))), length - 1)


@kernel
def _blur(planes: np.ndarray, step: int, row: np.ndarray, out: np.ndarray) -> None:
    count, height, width = planes.shape
    for plane in range(count):
        for y in range(out.shape[1]):
            c = step * y
            a, b = _mirrored(c - 2, height), _mirrored(c - 1, height)
            d, e = _mirrored(c + 1, height), _mirrored(c + 2, height)
            for x in range(width):
                far = planes[plane, a, x] + planes[plane, e, x]
                near = planes[plane, b, x] + planes[plane, d, x]
                row[x + 2] = (far + _FOUR * near + _SIX * planes[plane, c, x]) / np.float32(256)
            for x in range(2):
                row[x] = row[2 + _mirrored(x - 2, width)]
                row[width + 2 + x] = row[2 + _mirrored(width + x, width)]
            if step == 1:  # a known stride vectorises
                for x in range(width):
                    far, near = row[x] + row[x + 4], row[x + 1] + row[x + 3]
                    out[plane, y, x] = far + _FOUR * near + _SIX * row[x + 2]
            else:
                for x in range(out.shape[2]):
                    at, one = np.uint64(2 * x), np.uint64(1)
                    far = row[at] + row[at + np.uint64(4)]
                    near = row[at + one] + row[at + np.uint64(3)]
                    out[plane, y, x] = far + _FOUR * near + _SIX * row[at + one + one]


@kernel
def _double(planes: np.ndarray, row: np.ndarray, out: np.ndarray) -> None:
    count, height, width = planes.shape
    for plane in range(count):
        for y in range(out.shape[1]):
            b, c = y // 2, min(y // 2 + 1, height - 1)
            if y & 1:  # midway between rows b and c
                a, outer, inner = c, np.float32(2 / 64), np.float32(4 / 64)
            else:
                a, outer, inner = _mirrored(b - 1, height), np.float32(1 / 64), np.float32(6 / 64)
            for x in range(width):
                sides = planes[plane, a, x] + planes[plane, c, x]
                row[x + 1] = outer * sides + inner * planes[plane, b, x]
            row[0], row[width + 1] = row[min(2, width)], row[width]
            for x in range(out.shape[2] // 2):
                out[plane, y, np.uint64(2 * x)] = row[x] + _SIX * row[x + 1] + row[x + 2]
                out[plane, y, np.uint64(2 * x + 1)] = _FOUR * (row[x + 1] + row[x + 2])
            if out.shape[2] & 1:
                out[plane, y, -1] = row[width - 1] + _SIX * row[width] + row[width + 1]
