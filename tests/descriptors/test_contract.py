"""What every registered descriptor promises."""

import json
import pickle
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from sklearn.base import clone

import gi_features as gi
from gi_features.extraction.plan import Plan

pytestmark = [
    pytest.mark.parametrize("name", gi.list_descriptors()),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
SHAPE = (120, 136)


def textured(seed):
    noise = np.random.default_rng(seed).normal(size=(*SHAPE, 3))
    blobs = cv2.GaussianBlur(noise, (0, 0), 3)
    return np.clip(128 + 500 * blobs + 6 * noise, 0, 255).astype(np.uint8)


@cache
def fitted(name):
    return gi.FeatureExtractor([name]).fit([textured(seed) for seed in range(4)])


def disc():
    rows, columns = np.indices(SHAPE)
    return np.hypot(rows - 60, columns - 66) < 55


def test_columns_are_unique_and_values_depend_on_the_image(name):
    columns = fitted(name).get_feature_names_out()
    values = fitted(name).transform([textured(5), textured(6)])
    assert values.shape == (2, len(set(columns)))
    assert all(column.startswith(f"{name}__") for column in columns)
    assert not np.array_equal(*values)


def summary(name):
    values = fitted(name).transform([textured(5), gi.Frame(textured(6), disc())]).astype(float)
    weights = np.random.default_rng(0).random((2, values.shape[1])) ** 4
    return [fitted(name).plan_.descriptors[name].version, *(np.abs(values) @ weights.T).ravel()]


def test_values_are_those_that_stored_models_expect(name):
    if fitted(name).plan_.states() and name not in fitted(name).plan_.backbones:
        pytest.skip("a learnt vocabulary is stored with its model")
    pinned = json.loads(Path(__file__).with_name("pinned.json").read_text())
    assert summary(name) == pytest.approx(pinned[name], rel=0.01), summary(name)


def test_flat_and_two_level_frames_give_finite_values(name):
    black = np.zeros((*SHAPE, 3), np.uint8)
    halves = black.copy()
    halves[:, 60:] = 255
    frames = [black, black + 255, halves]
    values = fitted(name).transform(frames + [gi.Frame(frame, disc()) for frame in frames])
    assert np.isfinite(values).all()


def test_repainting_outside_the_mask_changes_nothing(name):
    image, mask = textured(5), disc()
    repainted = np.where(mask[..., None], image, 255 - textured(6))
    frames = [gi.Frame(image, mask), gi.Frame(repainted, mask), image]
    masked, masked_repainted, whole = fitted(name).transform(frames)
    np.testing.assert_allclose(masked, masked_repainted, rtol=1e-6, atol=1e-9)
    assert not np.array_equal(masked, whole)


def test_a_grey_array_equals_its_rgb_copy(name):
    grey = textured(5)[..., 0]
    np.testing.assert_array_equal(*fitted(name).transform([grey, np.dstack([grey] * 3)]))


def test_pixels_and_mask_are_left_alone(name):
    image, mask = textured(5), disc()
    fitted(name).transform([gi.Frame(image, mask)])
    np.testing.assert_array_equal(image, textured(5))
    np.testing.assert_array_equal(mask, disc())


def test_copies_give_the_same_values(name):
    extractor, image = fitted(name), textured(5)
    expected = extractor.transform([image])
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(extractor)).transform([image]), expected
    )
    stored = Plan.from_json(extractor.plan_.to_json(), extractor.plan_.states())
    values = gi.describe(image, stored.descriptors[name])
    np.testing.assert_array_equal(values.astype(np.float32), expected[0])
    assert clone(stored.descriptors[name]).to_json() == stored.descriptors[name].to_json()


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 70), (70, 3), (9, 9), (17, 33), (5, 1500)])
def test_small_images_work_or_name_the_size_that_would(name, shape, rng):
    descriptor = fitted(name).plan_.descriptors[name]
    image = rng.integers(0, 256, (*shape, 3), np.uint8)
    if min(shape) < (side := descriptor.min_side()):
        with pytest.raises(gi.InputError, match=f"at least {side}x{side}"):
            gi.describe(image, descriptor)
        image = rng.integers(0, 256, (side, side, 3), np.uint8)
    values = gi.describe(image, descriptor)
    assert len(values) == len(descriptor.parts())
    assert np.isfinite(values).all()
