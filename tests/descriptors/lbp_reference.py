"""Slow, plain local patterns: samples are exact 64-bit integers, codes are lists of bits."""

import math
from collections import Counter
from functools import cache

import numpy as np

STEP = 10**5  # positions per pixel
LEVEL = STEP**2  # sample values per grey level


def offsets(points, major, minor=None, angle=0):
    minor, turn = major if minor is None else minor, math.radians(angle)
    for point in range(points):
        along = major * math.cos(2 * math.pi * point / points)
        aside = minor * math.sin(2 * math.pi * point / points)
        up = along * math.sin(turn) + aside * math.cos(turn)
        right = along * math.cos(turn) - aside * math.sin(turn)
        yield round(-up * STEP), round(right * STEP)


def counted(mask, rows, columns):
    padded = np.pad(mask, ((rows, rows), (columns, columns)))
    box = (2 * rows + 1, 2 * columns + 1)
    return np.lib.stride_tricks.sliding_window_view(padded, box).all(axis=(2, 3))


def sample(image, mask, points, radius, minor=None, angle=0):
    """Return the counted pixels' differences (pixels x points) and centres, in 1 / LEVEL."""
    positions = list(offsets(points, radius, minor, angle))
    reach = np.ceil(np.abs(positions).max(axis=0) / STEP) if minor else np.ceil([radius, radius])
    mask = np.ones(image.shape, bool) if mask is None else mask
    rows, columns = np.nonzero(counted(mask, *reach.astype(int)))
    padded, samples = np.pad(image.astype(np.int64), (0, 1)), []
    for down, right in positions:
        (y, fy), (x, fx) = divmod(rows * STEP + down, STEP), divmod(columns * STEP + right, STEP)
        top = (STEP - fx) * padded[y, x] + fx * padded[y, x + 1]
        bottom = (STEP - fx) * padded[y + 1, x] + fx * padded[y + 1, x + 1]
        samples.append((STEP - fy) * top + fy * bottom)
    centres = padded[rows, columns, None] * LEVEL
    return np.transpose(samples) - centres, centres


def sixty_fourths(values):
    """Keep multiples of 1/32 of a grey level, and put the rest half-way between two of them."""
    steps, rest = np.divmod(values, LEVEL // 32)
    return 2 * steps + (rest > 0)


@cache
def label(bits, method):
    points, ones = len(bits), sum(bits)
    turns = [bits[-turn:] + bits[:-turn] for turn in range(points)]
    numbers = [sum(bit << place for place, bit in enumerate(turned)) for turned in turns]
    if method in ("default", "ror"):
        return numbers[0] if method == "default" else min(numbers)
    uniform = sum(bits[point] != bits[point - 1] for point in range(points)) <= 2
    if method == "uniform":
        return ones if uniform else points + 1
    if not uniform:
        return points * (points - 1) + 2
    return 0 if ones == 0 else 1 + (ones - 1) * points + numbers.index(2**ones - 1)


def labels(bits, method):
    return [label(tuple(row), method) for row in bits.tolist()]


@cache
def bins(points, method):
    if method in ("default", "ror"):
        every_code = np.arange(2**points)[:, None] >> np.arange(points) & 1
        return sorted(set(labels(every_code, method)))
    return range(points + 2 if method == "uniform" else points * (points - 1) + 3)


def histogram(bits, method):
    counts = Counter(labels(bits, method))
    return np.array([counts[value] for value in bins(bits.shape[1], method)]) / len(bits)


def histograms(method, *codes):
    return np.concatenate([histogram(bits, method) for bits in codes])


def scene(rng, shape=(36, 45)):
    """Faint noise full of ties, beside full-range noise and black-and-white noise."""
    image = rng.integers(120, 124, shape)
    image[: shape[0] // 2, : shape[1] // 2] += rng.integers(-8, 8, np.floor_divide(shape, 2))
    image[:, -8:] = rng.integers(0, 256, (shape[0], 8))
    image[-7:] = 255 * rng.integers(0, 2, (7, shape[1]))
    return image.astype(np.uint8)


def holed_mask(shape):
    rows, columns = np.indices(shape)
    return (rows + columns > 9) & (np.hypot(rows - 20, columns - 14) > 2)
