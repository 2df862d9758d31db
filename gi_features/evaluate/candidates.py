"""Find the few pairs of fingerprints that are worth aligning, without looking at all pairs."""

import numpy as np

from gi_features._jit import kernel
from gi_features.evaluate.fingerprint import BLOBS, HALF, PATTERN_NORM

_SORTINGS = 4
_WINDOW = 12
_BITS = 32
_CHUNK = 1 << 14
_LEAST_LIKENESS = int(0.75 * PATTERN_NORM**2)
_PER_IMAGE = 3


class BlobIndex:
    """The blobs of many fingerprints.

    Blobs are sorted by the signs of random projections, which brings like patterns together. Each
    then votes for the image of the likest blob that it met. Sums are of small integers and so
    exact: the votes are the same on every processor.
    """

    def __init__(self, records: np.ndarray) -> None:
        present = records["patterns"].any(axis=2)
        self._patterns = records["patterns"][present]
        self._images = (np.flatnonzero(present) // BLOBS).astype(np.int32)
        self._count = len(records)
        self._rng = np.random.default_rng(0)

    def candidates(self, camps: np.ndarray) -> np.ndarray:
        """Give likely pairs of images from different camps, as ``low * count + high``.

        Each call sorts afresh, and so may find what earlier ones missed.
        """
        likeness = np.full(len(self._images), _LEAST_LIKENESS, np.int32)
        choice = np.full(len(self._images), -1, np.int32)
        for _ in range(_SORTINGS if len(self._images) else 0):
            order = self._sorted()
            images = self._images[order]
            met = likeness[order], choice[order]
            _meet_neighbours(self._patterns.take(order, axis=0), images, camps[images], *met)
            likeness[order], choice[order] = met
        voted = choice >= 0
        voters, chosen = self._images[voted].astype(np.int64), choice[voted]
        pairs = np.minimum(voters, chosen) * self._count + np.maximum(voters, chosen)
        pairs, which, votes = np.unique(pairs, return_inverse=True, return_counts=True)
        weights = np.bincount(which, likeness[voted] - _LEAST_LIKENESS)
        return self._best_of_each_image(pairs[votes > 1], weights[votes > 1])

    def _sorted(self) -> np.ndarray:
        directions = self._rng.integers(-8, 9, (HALF, _BITS)).astype(np.float32)
        sample = self._patterns[:: len(self._patterns) // 512 + 1, :HALF]
        middle = np.rint(sample.mean(axis=0)).astype(np.float32) @ directions
        keys = np.arange(len(self._patterns), dtype=np.uint64)
        for start in range(0, len(keys), _CHUNK):
            signs = self._patterns[start : start + _CHUNK, :HALF] @ directions > middle
            keys[start : start + _CHUNK] |= np.packbits(signs).view(">u4").astype(np.uint64) << 32
        keys.sort()
        return (keys & 0xFFFFFFFF).astype(np.intp)

    def _best_of_each_image(self, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        images = np.concatenate(np.divmod(pairs, self._count))
        order = np.lexsort((-np.tile(weights, 2), images))
        ranks = np.arange(len(order)) - np.searchsorted(images[order], images[order])
        return np.unique(np.tile(pairs, 2)[order[ranks < _PER_IMAGE]])


@kernel
def _meet_neighbours(
    patterns: np.ndarray,
    images: np.ndarray,
    camps: np.ndarray,
    likeness: np.ndarray,
    choice: np.ndarray,
) -> None:
    """Keep for each blob the likest of its neighbours in this order, mirrored or not."""
    for i in range(len(patterns)):
        for j in range(i + 1, min(i + 1 + _WINDOW, len(patterns))):
            if camps[i] == camps[j]:
                continue
            even, odd = np.int32(0), np.int32(0)
            for k in range(HALF):
                even = np.int32(even + patterns[i, k] * patterns[j, k])
                odd = np.int32(odd + patterns[i, HALF + k] * patterns[j, HALF + k])
            value = even + abs(odd)
            if value > likeness[i]:
                likeness[i], choice[i] = value, images[j]
            if value > likeness[j]:
                likeness[j], choice[j] = value, images[i]
