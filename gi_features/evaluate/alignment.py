"""Lay one fingerprint over another, and decide whether they show the same scene."""

import cv2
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

COPY_SIMILARITY = 0.6
# Tissue bends between frames, which lowers the correlation. Less is enough if the view has hardly
# moved, the colour is the same, and the agreement is spread more widely than an overlay's.
NEIGHBOUR_SIMILARITY = 0.3
_NEIGHBOUR_WARP = 0.45
_NEIGHBOUR_SHIFT = 0.15 * SIDE
_NEIGHBOUR_TINT = 3
_NEIGHBOUR_SPREAD = 0.55
_CELL = 8
_AGREEING_CELL = 0.2

_REGISTER_STRETCH = 0.4
_REGISTER_SHIFT = 0.04 * SIDE
_MIDDLE_SIDE = 18
_MIDDLE = slice((THUMBNAIL - _MIDDLE_SIDE) // 2, (THUMBNAIL + _MIDDLE_SIDE) // 2)
_MIDDLE_SHARE = 0.7  # of the whole's correlation
_LEAST_MIDDLE = 0.36  # beyond chance, for so few pixels

_LEAST_LIKENESS = 0.6 * PATTERN_NORM**2
_LEAST_MATCHES = 3
_SQUARED_TOLERANCES = (70, 22, 10, 7, 6)
_SEED_WEIGHT = 10
_LEAST_OVERLAP = 0.35  # of the image that is better covered
_LEAST_PIXELS = 300
_LEAST_DETAIL = 0.6 * FULL_DETAIL  # flatter overlaps lose similarity in proportion
_MOST_AREA_RATIO = 6
_BATCH = 128


def similarities(records: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Give the correlation of each pair's aligned thumbnails, or 0 if they are not related."""
    result = np.zeros(len(pairs))
    for start in range(0, len(pairs), _BATCH):
        one, other = records[pairs[start : start + _BATCH].T]
        rows, affines = _align(one, other)
        if len(rows):
            result[start + rows] = _judge(one[rows], other[rows], affines)
    return result


def _align(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the pairs whose blobs agree on a map from one to the other, and those 2 x 3 maps."""
    here, there, maps, alike = _match_blobs(one, other)
    seeds, agreeing = np.zeros(len(one), np.int64), np.zeros(alike.shape, np.float32)
    _find_consensus(here, there, maps, alike, seeds, agreeing)
    rows = np.flatnonzero(agreeing.sum(axis=1) >= _LEAST_MATCHES)
    seed_maps = maps[rows, seeds[rows]].reshape(-1, 2, 2)
    affines, weights = _fit(here[rows], there[rows], agreeing[rows], alike[rows], seed_maps)
    area_ratio = np.abs(np.linalg.det(affines[:, :, :2]))
    sound = (area_ratio > 1 / _MOST_AREA_RATIO) & (area_ratio < _MOST_AREA_RATIO)
    sound &= weights.sum(axis=1) > _LEAST_MATCHES - 0.5
    return rows[sound], affines[sound]


def _match_blobs(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, ...]:
    """Pair each blob with its likest in the other image.

    Give both positions, the flattened 2 x 2 map between their axes, and whether they are alike.
    """
    ours = one["patterns"].astype(np.float32)
    theirs = other["patterns"].transpose(0, 2, 1).astype(np.float32, order="C")
    odd = ours[..., HALF:] @ theirs[:, HALF:]
    likeness = ours[..., :HALF] @ theirs[:, :HALF]
    likeness += np.abs(odd)
    pair, blob, best = np.arange(len(one))[:, None], np.arange(BLOBS), likeness.argmax(axis=2)
    here, there = one["places"].astype(np.float32), other["places"][pair, best].astype(np.float32)
    there[..., 3::2] *= np.copysign(1, odd[pair, blob, best])[..., None]  # mirror the second axis
    a, b, c, d = np.moveaxis(here[..., 2:], -1, 0)
    e, f, g, h = np.moveaxis(there[..., 2:], -1, 0) / np.maximum(a * d - b * c, 1)
    maps = np.stack([e * d - f * c, f * a - e * b, g * d - h * c, h * a - g * b], axis=-1)
    alike = likeness[pair, blob, best] > _LEAST_LIKENESS
    return here[..., :2].copy(), there[..., :2].copy(), np.ascontiguousarray(maps), alike


@kernel
def _find_consensus(
    here: np.ndarray,
    there: np.ndarray,
    maps: np.ndarray,
    alike: np.ndarray,
    seeds: np.ndarray,
    agreeing: np.ndarray,
) -> None:
    """Find in each pair the match that most others agree with, and mark those.

    They agree if they have about its map, and lie about where that map puts them.
    """
    for pair in range(len(here)):
        most = 0
        for turn in range(BLOBS + 1):  # the last turn repeats the best, to mark it
            seed = turn if turn < BLOBS else seeds[pair]
            if not alike[pair, seed]:
                continue
            a, b = maps[pair, seed, 0], maps[pair, seed, 1]
            c, d = maps[pair, seed, 2], maps[pair, seed, 3]
            support = 0
            for j in range(BLOBS):
                x, y = (
                    here[pair, j, 0] - here[pair, seed, 0],
                    here[pair, j, 1] - here[pair, seed, 1],
                )
                u = there[pair, j, 0] - there[pair, seed, 0]
                v = there[pair, j, 1] - there[pair, seed, 1]
                miss_u, miss_v = a * x + b * y - u, c * x + d * y - v
                e, f = maps[pair, j, 0] - a, maps[pair, j, 1] - b
                g, h = maps[pair, j, 2] - c, maps[pair, j, 3] - d
                same_map = e * e + f * f + g * g + h * h < 0.3 * (a * a + b * b + c * c + d * d)
                in_place = miss_u * miss_u + miss_v * miss_v < 6 + 0.15 * (u * u + v * v)
                agrees = alike[pair, j] & same_map & in_place
                agreeing[pair, j] = agrees
                support += agrees
            if support > most:
                seeds[pair], most = seed, support


def _fit(
    here: np.ndarray, there: np.ndarray, weights: np.ndarray, alike: np.ndarray, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit affine maps by least squares, ever less tolerant of misses; give the last weights too."""
    points = np.concatenate([here, np.ones((*here.shape[:2], 1))], axis=2)
    # The seed's own map settles what points along one line leave open.
    stiffness = np.diag([_SEED_WEIGHT, _SEED_WEIGHT, 1e-9])
    pull = np.pad(_SEED_WEIGHT * seeds.transpose(0, 2, 1), [(0, 0), (0, 1), (0, 0)])
    for tolerance in _SQUARED_TOLERANCES:
        weighted = points.transpose(0, 2, 1) * weights[:, None]
        solution = np.linalg.solve(weighted @ points + stiffness, weighted @ there + pull)
        misses = (points @ solution - there) ** 2
        weights = alike * (tolerance / (tolerance + misses[..., 0] + misses[..., 1])) ** 2
    return solution.transpose(0, 2, 1), weights


def _judge(one: np.ndarray, other: np.ndarray, affines: np.ndarray) -> np.ndarray:
    """Correlate the thumbnails where they overlap, and keep what passes either test."""
    ours, theirs = (
        np.where(record["thumbnail"] == OUTSIDE, np.float32("nan"), record["thumbnail"])
        for record in (one, other)
    )
    our_area, their_area = (np.isfinite(planes).sum(axis=(1, 2)) for planes in (ours, theirs))
    theirs = _pull_back(theirs, affines)
    shared = np.isfinite(ours + theirs)
    ours, theirs = np.where(shared, ours, 0), np.where(shared, theirs, 0)
    moments = np.stack([ours * theirs, ours**2, theirs**2, shared])
    adder = np.eye(THUMBNAIL // _CELL, dtype=np.float32).repeat(_CELL, axis=1)
    cells = (adder @ moments @ adder.T).reshape(len(moments), len(one), -1)
    totals = cells.sum(axis=2)
    correlation, area = _correlation(*totals), totals[3]
    spread = (cells[3] * (_correlation(*cells) > _AGREEING_CELL)).sum(axis=1)

    area_there = area * np.abs(np.linalg.det(affines[:, :, :2]))
    overlaps = (area > _LEAST_OVERLAP * our_area) | (area_there > _LEAST_OVERLAP * their_area)
    overlaps &= np.minimum(area, area_there) >= _LEAST_PIXELS
    neighbours = (
        (correlation >= NEIGHBOUR_SIMILARITY)
        & (np.linalg.norm(affines[:, :, :2] - np.eye(2), axis=(1, 2)) < _NEIGHBOUR_WARP)
        & (np.linalg.norm(affines[:, :, 2], axis=1) < _NEIGHBOUR_SHIFT)
        & (np.abs(one["tint"] - other["tint"]).max(axis=1) <= _NEIGHBOUR_TINT)
        & (spread > _NEIGHBOUR_SPREAD * area)
    )
    related = overlaps & (neighbours | (correlation >= COPY_SIMILARITY))
    return correlation * (related & ~_overlay_alone(moments, affines, correlation))


def _overlay_alone(moments: np.ndarray, affines: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """Tell where only borders, text or insets that no mask caught agree.

    The map then lays one frame's edge on the other's, and the middles differ.
    """
    linear, shift = affines[:, :, :2], np.abs(affines[:, :, 2]).max(axis=1)
    stretch = np.linalg.norm(linear @ linear.transpose(0, 2, 1) - np.eye(2), axis=(1, 2))
    in_register = (stretch < _REGISTER_STRETCH) & (shift < _REGISTER_SHIFT)
    product, our_power, their_power, area = moments[..., _MIDDLE, _MIDDLE].sum(axis=(2, 3))
    least = np.maximum(_MIDDLE_SHARE * correlation, _LEAST_MIDDLE)
    differs = product <= least * np.sqrt(our_power * their_power)
    return in_register & differs & (area > _MIDDLE_SIDE**2 / 4)


def _pull_back(thumbnails: np.ndarray, affines: np.ndarray) -> np.ndarray:
    """Sample each thumbnail where its map points; NaN stands for the outside."""
    middle = np.full(2, (THUMBNAIL - 1) / 2)
    in_pixels = affines.copy()
    in_pixels[:, :, 2] = affines[:, :, 2] * THUMBNAIL / SIDE + middle - affines[:, :, :2] @ middle
    size, flags = (THUMBNAIL, THUMBNAIL), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.stack(
        [
            cv2.warpAffine(plane, affine, size, flags=flags, borderValue=np.nan)
            for plane, affine in zip(thumbnails, in_pixels, strict=True)
        ]
    )


def _correlation(
    product: np.ndarray, our_power: np.ndarray, their_power: np.ndarray, area: np.ndarray
) -> np.ndarray:
    return product / np.maximum(np.sqrt(our_power * their_power), area * _LEAST_DETAIL**2 + 1)
