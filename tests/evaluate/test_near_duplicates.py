import csv

import cv2
import numpy as np
import pytest

from gi_features.evaluate import alignment, candidates, fingerprint
from gi_features.evaluate.families import cut_chains
from gi_features.evaluate.fingerprint import Fingerprint, unpack
from gi_features.evaluate.near_duplicates import find_pairs, match_fingerprints
from gi_features.io.demo import DEMO_CLASSES, draw_frame
from gi_features.preprocess.frame import Frame
from tests.evaluate.scenes import COPIES, as_bytes, bend, jpeg, scene, warp


def linked(pairs):
    return set(map(frozenset, zip(pairs.first.tolist(), pairs.second.tolist(), strict=True)))


def records(*images):
    return unpack(np.array([Fingerprint()(Frame(image)) for image in images]))


@pytest.mark.parametrize("change", COPIES)
def test_copies_are_paired_with_their_originals_alone(change):
    images = [scene(seed) for seed in range(12)]
    pairs = find_pairs([*images, *map(COPIES[change], images[:4])])
    assert linked(pairs) == {frozenset((row, 12 + row)) for row in range(4)}
    assert ((pairs.similarity >= alignment.COPY_SIMILARITY) & (pairs.similarity < 1)).all()
    assert len(set(pairs.families)) == 12


def test_bent_tissue_counts_only_if_the_view_and_colour_stay():
    first = scene(0)
    later = bend(first, 4)
    (similarity,) = find_pairs([first, later]).similarity
    assert alignment.NEIGHBOUR_SIMILARITY <= similarity < alignment.COPY_SIMILARITY
    assert not len(find_pairs([first, later[::-1]]))
    assert not len(find_pairs([first, as_bytes(later * (0.7, 1.2, 1))]))


def decorate(rgb):
    rgb = rgb.copy()
    rgb[-80:, :80] = scene(99)[:80, :80, ::-1]
    for y in range(20, 80, 18):
        cv2.putText(rgb, "ID 1234", (8, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    rgb = cv2.copyMakeBorder(rgb, *[14] * 4, cv2.BORDER_CONSTANT, value=(90, 140, 200))
    return cv2.circle(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2), 118, (250, 250, 250), 3)


def patch(rng, side, spread):
    return as_bytes(rng.normal((200, 90, 80), spread, (side, side, 3)))


UNRELATED = {
    "shared overlay": lambda n, rng: decorate(scene(n)),
    "plain under an overlay": lambda n, rng: decorate(patch(rng, 224, 4)),
    "plain in a frame": lambda n, rng: np.pad(patch(rng, 48, 8), [(8, 8), (8, 8), (0, 0)]) | 64,
    "tiny noise": lambda n, rng: patch(rng, 8, 25),
    "faint noise": lambda n, rng: jpeg(patch(rng, 64, 5), 90),
    "demo": lambda n, rng: draw_frame(DEMO_CLASSES[n % 2], (160, 128), rng),
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_images_stay_apart(kind, rng):
    assert not len(find_pairs([UNRELATED[kind](n, rng) for n in range(40)], thorough=True))


def test_a_copy_is_found_under_a_shared_overlay():
    images = [decorate(scene(seed)) for seed in range(8)]
    assert linked(find_pairs([*images, jpeg(images[3])])) == {frozenset((3, 8))}


def test_the_order_of_the_images_changes_nothing(rng):
    images = [scene(seed) for seed in range(10)]
    images += [change(images[n % 3]) for n, change in enumerate(COPIES.values())]
    order = rng.permutation(len(images))
    straight, shuffled = find_pairs(images), find_pairs([images[n] for n in order], n_jobs=2)
    assert len(straight) >= len(COPIES)
    assert np.array_equal(shuffled.families, straight.families[order])
    assert np.array_equal(order[shuffled.first], straight.first)
    assert np.array_equal(shuffled.similarity, straight.similarity)


def test_thousands_of_identical_and_blank_images_make_one_pair_each():
    images = [scene(0), np.zeros((224, 224), np.uint8), np.full((224, 224), 255, np.uint8)]
    values = np.tile([Fingerprint()(Frame(image)) for image in images], (2000, 1))
    pairs = match_fingerprints(values)
    assert len(pairs) == len(values) - 3
    assert (pairs.similarity == 1).all()
    assert np.bincount(pairs.families).tolist() == [2000] * 3


def test_close_copies_do_not_hide_a_distant_one(rng):
    sources = [scene(0), COPIES["sheared, unequal zoom"](scene(0))]
    images = [as_bytes(rgb + rng.normal(0, 1, rgb.shape[1:])) for rgb in sources for _ in range(40)]
    pairs = find_pairs(images)
    assert len(set(pairs.families)) == 1
    assert len(pairs) < 10 * len(images)


def test_files_are_cached_and_bad_ones_stand_alone(tmp_path, monkeypatch):
    paths = [tmp_path / name for name in ("a.png", "bad.png", "a.bmp", "b.jpg", "gone.png")]
    for path in (paths[0], paths[2], paths[3]):
        cv2.imwrite(str(path), scene(0))
    paths[1].write_text("no image")
    cold = find_pairs(paths, cache=tmp_path / "cache")
    monkeypatch.setattr(Frame, "__init__", None)  # nothing can be decoded now
    for pairs in (cold, find_pairs(paths, cache=tmp_path / "cache")):
        assert set(pairs.failures) == {1, 4}
        assert pairs.families.tolist() == [0, 1, 0, 0, 2]
        assert pairs.kinds[0] == pairs.kinds[2] != pairs.kinds[3]


@pytest.mark.parametrize("images", [[], ["absent.png"], [np.zeros((1, 1), np.uint8)]])
def test_too_little_to_pair(images):
    pairs = find_pairs(images)
    assert (len(pairs), len(pairs.families)) == (0, len(images))


def test_a_long_chain_is_cut_but_a_large_family_is_not():
    chain = np.c_[np.arange(999), np.arange(1, 1000)]
    families = cut_chains(1000, chain)
    assert np.bincount(families).tolist() == [100] * 10
    assert np.count_nonzero(np.diff(families)) == 9
    tree = np.c_[np.arange(1, 1000), np.arange(999) // 6]
    assert not cut_chains(1000, tree).any()
    assert np.bincount(cut_chains(20_000, chain)).max() == 1000  # a small share of the images


def test_blobs_are_found_where_they_were_drawn():
    y, x = np.indices((224, 224)) - 111.5
    centres = [(-40, 20), (30, 50), (10, -60)]
    spots = sum(np.exp(-((x - u) ** 2 + (y - v) ** 2) / 50) for u, v in centres)
    (record,) = records(as_bytes(120 + 0.1 * x + 80 * spots))
    assert sorted(map(tuple, 2 * record["places"][:3, :2].astype(int))) == sorted(centres)


def test_a_mirror_negates_half_of_each_pattern():
    one, other = records(scene(0, 224), scene(0, 224)[:, ::-1])
    signs = np.repeat([1, -1], fingerprint.HALF)
    likeness = (one["patterns"] * signs) @ other["patterns"].T / fingerprint.PATTERN_NORM**2
    assert np.median(likeness.max(axis=1)) > 0.98


def test_repainting_outside_the_mask_leaves_the_thumbnail_and_blobs():
    rgb, mask = scene(0, 224), np.zeros((224, 224), bool)
    mask[21:200, 35:190] = True
    one, other = unpack(
        np.array([Fingerprint()(Frame(x, mask)) for x in (rgb, rgb * mask[..., None])])
    )
    assert one["patterns"].any()
    for name in ("tint", "places", "patterns", "thumbnail"):
        assert np.array_equal(one[name], other[name])


def test_alignment_recovers_the_map():
    linear = [[0.9, 0.5], [0.45, -1.0]]
    pair = records(scene(0, 224), warp(scene(0, 224), linear))
    _, (affine,) = alignment._align(pair[:1], pair[1:])
    assert np.allclose(affine[:, :2], linear, atol=0.03)
    assert np.allclose(affine[:, 2], 0, atol=1)


def test_blobs_meet_their_neighbours_as_a_plain_search_does(rng):
    patterns = rng.integers(-63, 64, (60, 32)).astype(np.int8)
    images, camps = np.arange(60, dtype=np.int32), rng.integers(5, size=60)
    likeness, choice = np.zeros(60, np.int32), np.full(60, -1, np.int32)
    candidates._meet_neighbours(patterns, images, camps, likeness, choice)
    even, odd = (half @ half.T for half in np.split(patterns.astype(int), 2, axis=1))
    may_meet = (abs(images[:, None] - images) <= candidates._WINDOW) & (camps[:, None] != camps)
    expected = (even + abs(odd)) * may_meet
    assert np.array_equal(likeness, expected.max(axis=1))
    assert np.array_equal(choice, expected.argmax(axis=1))


def test_augmented_cytology_fields_stay_together(shared_data):
    folder = shared_data / "cytology" / "train"
    with (folder / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    families = find_pairs([folder / row["path"] for row in rows]).families
    originals = np.array([row["original"] for row in rows])
    siblings, joined = (np.triu(one[:, None] == one, 1) for one in (originals, families))
    assert joined[siblings].mean() > 0.97
    assert joined[~siblings].sum() <= 3
