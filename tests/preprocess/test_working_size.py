import numpy as np
import pytest
from PIL import Image

from gi_features import FieldOfView, Frame, InputError, WorkingSize, describe
from tests.preprocess.scenes import mask_of, scene


@pytest.mark.parametrize("shape", [(57, 72, 3), (20, 131), (60, 40, 3), (7, 13, 3), (300, 9)])
def test_matches_pillows_anti_aliased_bilinear(shape, rng):
    image = rng.integers(0, 256, shape, np.uint8)
    expected = Image.fromarray(image).resize((20, 20), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(WorkingSize(20)(image).pixels, np.array(expected, int), atol=2)


def test_fine_stripes_do_not_alias():
    stripes = np.indices((576, 720))[1] % 2 == 0
    assert np.ptp(WorkingSize()(stripes).pixels[:, 1:-1]) < 25  # plain area averaging leaves 60


def test_a_fitting_frame_is_passed_on():
    frame = Frame(np.zeros((224, 224), np.uint8))
    assert WorkingSize()(frame) is frame


@pytest.mark.parametrize("size", [16, 100, 300])
@pytest.mark.parametrize("region", ["disc", "line", "dot"])
def test_nothing_bleeds_in_from_outside_the_mask(size, region, rng):
    y, x = np.mgrid[:211, :173]
    mask = {"disc": np.hypot(x - 80, y - 99) < 70, "line": x == y, "dot": (x == 9) & (y == 50)}
    image = rng.integers(0, 256, (211, 173, 3), np.uint8)
    image[mask[region]] = (200, 90, 7)
    frame = WorkingSize(size)(Frame(image, mask[region]))
    assert (frame.pixels[frame.mask] == (200, 90, 7)).all()


def test_the_mask_loses_only_its_rim():
    rgb, inside = scene("round")
    assert WorkingSize()(Frame(rgb, inside)).mask.mean() == pytest.approx(inside.mean(), rel=0.03)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 1, 3), (2, 3, 3)])
@pytest.mark.parametrize("size", [1, 3, 224])
def test_odd_shapes(shape, size):
    mask = np.zeros(shape[:2], bool)
    mask.flat[mask.size // 2] = True
    for given in (None, mask):
        frame = WorkingSize(size)(Frame(np.full(shape, 77, np.uint8), given))
        assert frame.pixels.shape == (size, size, *shape[2:])
        assert (frame.pixels[mask_of(frame)] == 77).all()


def test_two_formats_of_one_scene_give_like_features():
    frames = [
        WorkingSize()(FieldOfView()(scene("octagon", *s)[0])) for s in ((720, 576), (1920, 1072))
    ]
    for name in ("lbp", "rgb_histogram"):
        small, large = (describe(frame.pixels, name, mask=frame.mask) for frame in frames)
        assert np.abs(small - large).sum() < 0.05 * small.sum()


@pytest.mark.parametrize("size", [0, 2.5, "224", 10**6])
def test_bad_sizes_are_refused(size):
    with pytest.raises(InputError, match="size must be a whole number from 1"):
        WorkingSize(size).fit([])


@pytest.mark.parametrize("grey", [False, True])
def test_a_crop_is_resized_in_place_like_its_copy(grey):
    rgb, _ = scene()
    window = FieldOfView()(rgb[..., 1] if grey else rgb)
    direct = WorkingSize()(window)
    copied = WorkingSize()(Frame(window.pixels, window.mask))
    np.testing.assert_array_equal(direct.pixels, copied.pixels)
    np.testing.assert_array_equal(direct.mask, copied.mask)
