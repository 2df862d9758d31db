import numpy as np
import pytest
from PIL import Image

import gi_features as gi


@pytest.fixture
def image(rng):
    return rng.integers(0, 256, (20, 24, 3), np.uint8)


FORMS = {
    "float64": lambda a: a / 255,
    "float32": lambda a: a.astype(np.float32) / 255,
    "uint16": lambda a: a.astype(np.uint16) * 257,
    "big-endian": lambda a: (a.astype(np.uint16) * 257).astype(">u2"),
    "int64": lambda a: a.astype(np.int64),
    "rgba": lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)]),
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "pil": Image.fromarray,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pixels(image, form):
    pixels = gi.Frame(FORMS[form](image)).pixels
    np.testing.assert_array_equal(pixels, image)
    assert pixels.dtype == np.uint8
    assert pixels.flags.c_contiguous
    assert pixels.flags.writeable


def test_a_palette_image_gives_its_colours(image):
    palette = Image.fromarray(image).quantize(16)
    np.testing.assert_array_equal(gi.Frame(palette).pixels, np.asarray(palette.convert("RGB")))


def test_the_type_sets_the_range_of_16_bit_pixels_not_their_peak():
    assert gi.Frame(np.array([[0, 200]], np.uint16)).pixels.tolist() == [[0, 1]]
    assert gi.Frame(np.array([[200, 65535]], np.uint16)).pixels.tolist() == [[1, 255]]


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.full((8, 8), 200.0), "divide it by 255"),
        (np.full((8, 8), np.nan), "NaN"),
        (np.full((8, 8), 300), "0..255"),
        (np.zeros((3, 8, 8), np.uint8), "channels last"),
        (np.zeros((0, 8), np.uint8), "shape"),
        (np.broadcast_to(np.uint8(0), (20000, 20000)), "limit"),
        ("polyp.jpg", "read_image"),
    ],
)
def test_unusable_arrays_are_refused_with_the_reason(array, reason):
    with pytest.raises(gi.InputError, match=reason):
        gi.Frame(array)


@pytest.mark.parametrize(("mask", "reason"), [(np.zeros((20, 24)), "empty"), (np.ones(3), "shape")])
def test_unusable_masks_are_refused(image, mask, reason):
    with pytest.raises(gi.InputError, match=reason):
        gi.Frame(image, mask)


def test_masks_hold_the_bytes_0_and_1_and_plain_booleans_are_not_copied(image, rng):
    mask = rng.random(image.shape[:2]) < 0.5
    assert gi.Frame(image, mask).mask is mask
    for given in (Image.fromarray(mask), mask * 255, mask / 2, np.asfortranarray(mask)):
        np.testing.assert_array_equal(gi.Frame(image, given).mask.view(np.uint8), mask)
    with pytest.raises(gi.InputError, match="NaN"):
        gi.Frame(image, np.where(mask, 1, np.nan))


def test_a_mask_narrows_a_frames_own(image, rng):
    own, given = rng.random((2, *image.shape[:2])) < 0.7
    np.testing.assert_array_equal(
        gi.describe(gi.Frame(image, own), "rgb_histogram", mask=given),
        gi.describe(image, "rgb_histogram", mask=own & given),
    )


@pytest.mark.parametrize("choice", [None, [("lbp", {"radius": 2})]])
def test_what_is_no_descriptor_is_refused(image, choice):
    with pytest.raises(gi.InputError, match="make_descriptor"):
        gi.describe(image, choice)
