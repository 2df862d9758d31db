"""Lay one fingerprint over another, and measure how well they then agree."""

import math

import numpy as np

from gi_features._jit import kernel
from gi_features.evaluate.fingerprint import (
    BLOBS,
    FULL_DETAIL,
    HALF,
    OUTSIDE,
    PATTERN_NORM,
    SIDE,
    THUMBNAIL,
)

_LEAST_LIKENESS = 0.6 * PATTERN_NORM**2
_LEAST_MATCHES = 3
_LEAST_OVERLAP = 0.35  # of the image that is better covered
_LEAST_PIXELS = 300
_LEAST_DETAIL = 0.35 * FULL_DETAIL  # flatter overlaps lose similarity in proportion
_MOST_AREA_RATIO = 6


def similarities(records: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Give the correlation of each pair's aligned thumbnails; 0 where no alignment is found."""
    result = np.zeros(len(pairs))
    scratch = np.empty((2 * HALF + 2, BLOBS), np.float32), np.empty((BLOBS, 9)), np.empty(6)
    _compare(records["places"], records["patterns"], records["thumbnail"], pairs, *scratch, result)
    return result


@kernel
def _compare(
    places: np.ndarray,
    patterns: np.ndarray,
    thumbnails: np.ndarray,
    pairs: np.ndarray,
    columns: np.ndarray,
    matches: np.ndarray,
    affine: np.ndarray,
    result: np.ndarray,
) -> None:
    for index in range(len(pairs)):
        one, other = pairs[index, 0], pairs[index, 1]
        count = _match_blobs(places, patterns, one, other, columns, matches)
        if _fit_affine(matches, count, affine):
            result[index] = _correlate(thumbnails[one], thumbnails[other], affine)


@kernel
def _match_blobs(
    places: np.ndarray,
    patterns: np.ndarray,
    one: int,
    other: int,
    columns: np.ndarray,
    matches: np.ndarray,
) -> int:
    """Pair each blob with its likest in the other image, and count the matches.

    A match is a place in each image, the 2 x 2 map between the blobs' axes, and a free weight.
    """
    even, odd = 2 * HALF, 2 * HALF + 1  # the rows of `columns` after the other's patterns
    for j in range(BLOBS):
        for k in range(2 * HALF):
            columns[k, j] = patterns[other, j, k]
    count = 0
    for i in range(BLOBS):
        for half in range(2):
            total = columns[even + half]
            for j in range(BLOBS):
                total[j] = 0
            for k in range(half * HALF, half * HALF + HALF):
                value = np.float32(patterns[one, i, k])
                for j in range(len(total)):
                    total[j] += value * columns[k, j]
        best, most = -1, _LEAST_LIKENESS
        for j in range(BLOBS):
            likeness = columns[even, j] + abs(columns[odd, j])
            if likeness > most:
                best, most = j, likeness
        if best < 0:
            continue
        here, there = places[one, i], places[other, best]
        mirror = 1.0 if columns[odd, best] >= 0 else -1.0
        area = here[2] * here[5] - here[3] * here[4]
        for axis in range(2):
            along, across = there[2 + 2 * axis] / area, mirror * there[3 + 2 * axis] / area
            matches[count, axis], matches[count, 2 + axis] = here[axis], there[axis]
            matches[count, 4 + 2 * axis] = along * here[5] - across * here[4]
            matches[count, 5 + 2 * axis] = across * here[2] - along * here[3]
        count += 1
    return count


@kernel
def _agree(seed: np.ndarray, match: np.ndarray) -> bool:
    """Tell whether a match has about the seed's map, and lies about where that map puts it."""
    difference, size = 0.0, 0.0
    for k in range(4, 8):
        difference += (seed[k] - match[k]) * (seed[k] - match[k])
        size += seed[k] * seed[k]
    x, y = match[0] - seed[0], match[1] - seed[1]
    u, v = match[2] - seed[2], match[3] - seed[3]
    miss_u, miss_v = seed[4] * x + seed[5] * y - u, seed[6] * x + seed[7] * y - v
    return difference < 0.3 * size and miss_u * miss_u + miss_v * miss_v < 6 + 0.15 * (
        u * u + v * v
    )


@kernel
def _fit_affine(matches: np.ndarray, count: int, affine: np.ndarray) -> bool:
    """Fit ``[a, b, c, d, shift x, shift y]`` to the largest set of matches that agree."""
    seed, most = matches[0], 0
    for i in range(count):
        support = 0
        for j in range(count):
            support += _agree(matches[i], matches[j])
        if support > most:
            seed, most = matches[i], support
    if most < _LEAST_MATCHES:
        return False
    for j in range(count):
        matches[j, 8] = 1.0 if _agree(seed, matches[j]) else 0.0
    total = 0.0
    for round_ in range(6):  # least squares, ever less tolerant of misses
        total, mean_x, mean_y = 1e-9, 0.0, 0.0
        for j in range(count):
            total += matches[j, 8]
            mean_x += matches[j, 8] * matches[j, 0]
            mean_y += matches[j, 8] * matches[j, 1]
        mean_x, mean_y = mean_x / total, mean_y / total
        for axis in range(2):
            # The seed's own map settles what points along one line leave open.
            xx, xy, yy, mean = 10.0, 0.0, 10.0, 0.0
            with_x, with_y = xx * seed[4 + 2 * axis], yy * seed[5 + 2 * axis]
            for j in range(count):
                x, y, weight = matches[j, 0] - mean_x, matches[j, 1] - mean_y, matches[j, 8]
                target = weight * matches[j, 2 + axis]
                xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
                with_x, with_y, mean = with_x + target * x, with_y + target * y, mean + target
            a = (with_x * yy - with_y * xy) / (xx * yy - xy * xy)
            b = (with_y * xx - with_x * xy) / (xx * yy - xy * xy)
            affine[2 * axis], affine[2 * axis + 1] = a, b
            affine[4 + axis] = mean / total - a * mean_x - b * mean_y
        tolerance = 6 + 64 / (1 << 2 * round_)
        for j in range(count):
            x, y = matches[j, 0], matches[j, 1]
            miss_u = affine[0] * x + affine[1] * y + affine[4] - matches[j, 2]
            miss_v = affine[2] * x + affine[3] * y + affine[5] - matches[j, 3]
            closeness = tolerance / (tolerance + miss_u * miss_u + miss_v * miss_v)
            matches[j, 8] = closeness * closeness
    return total > _LEAST_MATCHES - 0.5


@kernel
def _correlate(one: np.ndarray, other: np.ndarray, affine: np.ndarray) -> float:
    """Correlate two thumbnails where they overlap, unless that is too little of both."""
    area_ratio = abs(affine[0] * affine[3] - affine[1] * affine[2])
    if not 1 / _MOST_AREA_RATIO < area_ratio < _MOST_AREA_RATIO:
        return 0.0
    middle, scale = (THUMBNAIL - 1) / 2, THUMBNAIL / SIDE
    shared, known_one, known_other = 0, 0, 0
    product, power_one, power_other = 0.0, 0.0, 0.0
    for y in range(THUMBNAIL):
        for x in range(THUMBNAIL):
            known_other += other[y, x] != OUTSIDE
            value = one[y, x]
            if value == OUTSIDE:
                continue
            known_one += 1
            u = affine[0] * (x - middle) + affine[1] * (y - middle) + affine[4] * scale + middle
            v = affine[2] * (x - middle) + affine[3] * (y - middle) + affine[5] * scale + middle
            if not (0 <= u < THUMBNAIL - 1 and 0 <= v < THUMBNAIL - 1):
                continue
            column, row = int(u), int(v)
            a, b = other[row, column], other[row, column + 1]
            c, d = other[row + 1, column], other[row + 1, column + 1]
            if min(a, b, c, d) == OUTSIDE:
                continue
            top, bottom = a + (u - column) * (b - a), c + (u - column) * (d - c)
            sample = top + (v - row) * (bottom - top)
            shared += 1
            product += value * sample
            power_one += value * value
            power_other += sample * sample
    overlap = max(shared / known_one, shared * area_ratio / known_other)
    if shared * min(area_ratio, 1.0) < _LEAST_PIXELS or overlap < _LEAST_OVERLAP:
        return 0.0
    return product / max(math.sqrt(power_one * power_other), shared * _LEAST_DETAIL**2)
