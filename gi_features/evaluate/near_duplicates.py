"""Identical and near-identical images, found from their pixels alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from gi_features.evaluate.alignment import similarities
from gi_features.evaluate.candidates import BlobIndex
from gi_features.evaluate.families import components, cut_chains
from gi_features.evaluate.fingerprint import DIGEST_VALUES, OUTSIDE, Fingerprint, unpack
from gi_features.extraction.engine import Advance, CacheFolder, extract
from gi_features.extraction.plan import Plan
from gi_features.preprocess.field_of_view import FieldOfView
from gi_features.preprocess.working_size import WorkingSize

_MOST_SIMILARITY = 0.999  # 1 is kept for identical images
_ROUNDS = 3
_THOROUGH_ROUNDS = 10
_SHIFTS = (3, 14)  # the least and greatest, in pixels of a thumbnail
_SELF_SIMILARITY = 0.65


@dataclass
class Pairs:
    """Related images, by their rows in the input.

    A large family is linked by a few pairs for each image, not by every possible pair.

    Attributes
    ----------
    first, second : ndarray of int
    similarity : ndarray of float
        1 for identical pixels; otherwise the correlation of fine detail, once aligned.
    families : ndarray of int
        A number for each image, shared by those that pairs connect. Only a long chain through a
        large share of the images, as a video makes, is cut into several families.
    kinds : ndarray of int
        A number for each image, shared by identical ones. Only the first of them is paired with
        other images.
    failures : dict of int to str
        Why an image could not be read, by row. It is a family of its own.
    """

    first: np.ndarray
    second: np.ndarray
    similarity: np.ndarray
    families: np.ndarray
    kinds: np.ndarray
    failures: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.first)


def fingerprint_plan() -> Plan:
    """Return what `find_pairs` extracts; a pass with the same steps can cache it beforehand."""
    return Plan((FieldOfView(), WorkingSize(224)), {Fingerprint.name: Fingerprint()})


def find_pairs(
    paths: Sequence[Any],
    *,
    cache: CacheFolder = None,
    n_jobs: int | None = None,
    advance: Advance | None = None,
    sides: np.ndarray | None = None,
    thorough: bool = False,
) -> Pairs:
    """Find copies, also flipped, turned, zoomed, cropped or re-encoded, and neighbouring frames.

    The result does not depend on the order of the images.

    Parameters
    ----------
    paths : sequence of paths or arrays
    cache, n_jobs, advance
        As for `extract`.
    sides : ndarray of int, optional
        Each image's side of a split. Pairs across it are then sought in their own right, even
        between images that other pairs connect already.
    thorough : bool
        Search about three times as long.
    """
    described = extract(fingerprint_plan(), paths, cache=cache, n_jobs=n_jobs, advance=advance)
    pairs = match_fingerprints(described.values, sides=sides, thorough=thorough)
    pairs.failures = described.failures
    return pairs


def match_fingerprints(
    values: np.ndarray, *, sides: np.ndarray | None = None, thorough: bool = False
) -> Pairs:
    """Do the work of `find_pairs` on rows of `Fingerprint` values; a row of NaN matches nothing."""
    usable = np.flatnonzero(~np.isnan(values[:, 0]))
    # Each distinct image is searched once, in the order of the digests.
    firsts, kinds = _distinct(values[usable, :DIGEST_VALUES])
    camps = np.zeros(len(firsts), np.int64)
    if sides is not None:
        np.maximum.at(camps, kinds, np.asarray(sides)[usable])
    rounds = _THOROUGH_ROUNDS if thorough else _ROUNDS
    links, similarity = _search(unpack(values[usable[firsts]]), camps, rounds)

    numbers = np.tile(2 * len(firsts) + np.arange(len(values)), (2, 1))  # failures stand alone
    numbers[:, usable] = cut_chains(len(firsts), links)[kinds], kinds
    pairs = np.concatenate([_copies(firsts, kinds), firsts[links]])
    return Pairs(
        usable[pairs[:, 0]],
        usable[pairs[:, 1]],
        np.concatenate([np.ones(len(pairs) - len(links)), similarity.clip(max=_MOST_SIMILARITY)]),
        families=np.unique(numbers[0], return_inverse=True)[1],
        kinds=np.unique(numbers[1], return_inverse=True)[1],
    )


def repeats_itself(fingerprint: np.ndarray) -> bool:
    """Tell whether an image matches shifted copies of itself, as stripes and grids do."""
    thumbnail = unpack(fingerprint[None].copy())["thumbnail"][0]
    known = (thumbnail != OUTSIDE).astype(np.float32)
    detail, (near, far) = thumbnail * known, _SHIFTS

    def by_shift(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return cv2.matchTemplate(np.pad(first, far), second, cv2.TM_CCORR)

    energy = by_shift(detail**2, known) * by_shift(known, detail**2)
    judged = by_shift(known, known) > known.sum() / 2
    judged[far - near + 1 : far + near, far - near + 1 : far + near] = False
    correlation = by_shift(detail, detail) / np.sqrt(np.maximum(energy, 1))
    return bool((correlation[judged] > _SELF_SIMILARITY).any())


def match_rows(features: np.ndarray) -> Pairs:
    """Pair the identical rows of a feature table."""
    firsts, kinds = _distinct(features)
    first, second = _copies(firsts, kinds).T
    return Pairs(first, second, np.ones(len(first)), kinds, kinds)


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the first row of each kind, and each row's kind, in the order of their bytes."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _copies(firsts: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    later = np.flatnonzero(firsts[kinds] != np.arange(len(kinds)))
    return np.stack([firsts[kinds[later]], later], axis=1)


def _search(records: np.ndarray, sides: np.ndarray, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the similar pairs of distinct images, and their similarities."""
    index, count = BlobIndex(records), len(records)
    tried = np.empty(0, np.int64)
    links, similarity = np.empty((0, 2), np.int64), np.empty(0)
    for round_ in range(2 * rounds if sides.any() else rounds):
        # Looking only outside an image's family keeps its closest copies from hiding the others.
        camps = components(count, links) if round_ < rounds else sides
        new = np.setdiff1d(index.candidates(camps), tried, assume_unique=True)
        tried = np.concatenate([tried, new])
        pairs = np.stack(np.divmod(new, count), axis=1)
        measured = similarities(records, pairs)
        similar = measured > 0
        links = np.concatenate([links, pairs[similar]])
        similarity = np.concatenate([similarity, measured[similar]])
    return links, similarity
