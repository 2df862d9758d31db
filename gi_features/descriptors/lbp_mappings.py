"""From binary codes to labels and histograms, numbered as scikit-image numbers them."""

from functools import cache

import numpy as np

from gi_features._jit import helper, kernel

METHODS = ("default", "ror", "uniform", "nri_uniform")
MAX_POINTS = 64
MAX_TABLE_POINTS = 16  # "default" and "ror" have about 2**points bins
_BLOCK = 2**15  # pixels labelled at a time, so that the intermediate arrays stay in the cache
_STRIP = 640
_SPAN = 8 * _STRIP  # the same inside a kernel, for the first-level cache
_NO_LABEL = 128
_TALLIES = 8


def map_codes(codes: np.ndarray, points: int, method: str) -> np.ndarray:
    """Return scikit-image's value for each code, given as an unsigned integer."""
    if method == "default":
        return codes
    if method == "ror":
        least = codes
        for _ in range(points - 1):
            codes = _rotate(codes, points)
            least = np.minimum(least, codes)
        return least
    ones = np.bitwise_count(codes)
    run_starts = codes & ~_rotate(codes, points)
    before_start = run_starts - 1
    several_runs = (run_starts & before_start) != 0
    if method == "uniform":
        return np.maximum(ones, several_runs * np.uint8(points + 1))
    start = np.bitwise_count(before_start).astype(np.int16)
    turn = (points - start) * ((start > 0) & (start < points))
    labels = np.maximum((ones.astype(np.int16) - 1) * points + 1 + turn, 0)
    return np.maximum(labels, several_runs * np.int16(points * (points - 1) + 2))


@cache
def bin_values(points: int, method: str) -> np.ndarray:
    """Return the value of ``map_codes`` that each bin counts."""
    if method in ("default", "ror"):
        return np.unique(map_codes(np.arange(2**points, dtype=np.uint32), points, method))
    return np.arange(points + 2 if method == "uniform" else points * (points - 1) + 3)


def join_bytes(codes: np.ndarray) -> np.ndarray:
    """Turn a code plane into one unsigned integer a pixel."""
    joined = codes[-1].astype(np.min_scalar_type(256 ** len(codes) - 1))
    for row in codes[-2::-1]:
        joined <<= 8
        joined |= row
    return joined


def bin_numbers(codes: np.ndarray, points: int, method: str) -> np.ndarray:
    """Return the bin of each pixel of a code plane."""
    numbers = np.empty(codes.shape[1], np.int32)
    for start in range(0, len(numbers), _BLOCK):
        numbers[start : start + _BLOCK] = _bins(codes[:, start : start + _BLOCK], points, method)
    return numbers


def histogram(codes: np.ndarray, inside: np.ndarray, points: int, method: str) -> np.ndarray:
    """Return the share of a code plane's inside pixels in each bin."""
    bins = len(bin_values(points, method))
    if method == "uniform":
        counts, total = np.zeros(bins, np.int64), np.count_nonzero(inside.view(bool))
        _count_uniform(codes, inside, np.empty((3, _SPAN), np.uint8), counts[:-1])
        counts[-1] = total - sum(counts.tolist())
        return counts / total
    if points > 8:
        return shares(bin_numbers(codes, points, method), inside, bins)
    return np.bincount(_bin_table(points, method), shares(codes[0], inside, 2**points), bins)


def shares(labels: np.ndarray, inside: np.ndarray, bins: int) -> np.ndarray:
    """Return the share of inside pixels that has each label below ``bins``."""
    tallies = np.zeros((_TALLIES, bins + 16), np.int32)  # padded against cache conflicts
    _tally(labels, inside, tallies)
    counts = tallies.sum(axis=0)[:bins]
    return counts / counts.sum()


def _rotate(codes: np.ndarray, points: int) -> np.ndarray:
    return ((codes << 1) | (codes >> (points - 1))) & (2**points - 1)


def _bins(codes: np.ndarray, points: int, method: str) -> np.ndarray:
    if method == "ror":
        return _bin_table(points, method).take(join_bytes(codes))
    return map_codes(join_bytes(codes), points, method)


@cache
def _bin_table(points: int, method: str) -> np.ndarray:
    values = map_codes(np.arange(2**points, dtype=np.uint32), points, method)
    return np.searchsorted(bin_values(points, method), values)


@kernel
def _tally(labels: np.ndarray, inside: np.ndarray, tallies: np.ndarray) -> None:
    """Count neighbouring pixels in different rows, so that equal labels need not wait in turn."""
    groups = len(labels) // _TALLIES
    for group in range(groups):
        for row in range(_TALLIES):
            x = group * _TALLIES + row
            tallies[row, np.uint32(labels[x])] += inside[x]
    for x in range(groups * _TALLIES, len(labels)):
        tallies[0, labels[x]] += inside[x]


@helper(forceinline=True)
def _ones(byte: np.uint8) -> np.uint8:
    pairs = np.uint8(byte - ((byte >> 1) & 0x55))
    nibbles = np.uint8((pairs & 0x33) + ((pairs >> 2) & 0x33))
    return np.uint8(np.uint8(nibbles + (nibbles >> 4)) & 0x0F)


@kernel
def _count_uniform(
    codes: np.ndarray, inside: np.ndarray, scratch: np.ndarray, counts: np.ndarray
) -> None:
    """Count the "uniform" labels, which are so few that a vector pass for each beats a tally."""
    points, ones, runs, sums = len(counts) - 1, scratch[0], scratch[1], scratch[2]
    for start in range(0, len(inside), _SPAN):
        counted = inside[start : start + _SPAN]
        for x in range(len(counted)):
            ones[x], runs[x] = 0 if counted[x] else _NO_LABEL, 0
        for byte in range(len(codes)):
            row, before = codes[byte][start:], codes[byte - 1][start:]
            carry = np.uint8(1 << (7 if byte else (points - 1) & 7))
            for x in range(len(counted)):
                rotated = np.uint8(row[x] << 1) | np.uint8(np.uint8(before[x] & carry) != 0)
                ones[x] += _ones(row[x])
                runs[x] += _ones(np.uint8(row[x] & ~rotated))
        for x in range(_SPAN):
            ones[x] |= np.uint8(_NO_LABEL) if runs[x] > 1 else np.uint8(0)
        for x in range(len(counted), _SPAN):
            ones[x] = _NO_LABEL
        for label in range(points + 1):
            for x in range(_STRIP):  # bytes are added first, as twice as many fit in a vector
                matches = np.uint8(0)
                for strip in range(0, _SPAN, _STRIP):
                    matches = np.add(matches, np.uint8(ones[strip + x] == np.uint8(label)))
                sums[x] = matches
            count = np.uint16(0)
            for x in range(_STRIP):
                count = np.add(count, np.uint16(sums[x]))
            counts[label] += count
