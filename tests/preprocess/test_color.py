import colorsys

import numpy as np
import pytest
from skimage import color

from gi_features import InputError, convert_color


@pytest.fixture
def rgb(rng):
    image = rng.integers(0, 256, (30, 40, 3), np.uint8)
    image[0, :5] = [(0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)]
    return image


def cmyk(rgb):
    peak = rgb.max(axis=2, keepdims=True).astype(float)
    return np.dstack([255 * (peak - rgb) / np.maximum(peak, 1), 255 - peak])


def hsl(rgb):
    return (
        np.apply_along_axis(lambda p: colorsys.rgb_to_hls(*p), 2, rgb / 255)[..., [0, 2, 1]] * 255
    )


REFERENCES = {
    "grey": lambda rgb: rgb @ [[0.299], [0.587], [0.114]],
    "rgb": lambda rgb: rgb,
    "hsv": lambda rgb: color.rgb2hsv(rgb) * 255,
    "hsl": hsl,
    "lab": lambda rgb: color.rgb2lab(rgb) * (2.55, 1, 1) + (0, 128, 128),
    "yuv": lambda rgb: np.clip(color.rgb2yuv(rgb) * 255 + (0, 128, 128), 0, 255),
    "ycbcr": lambda rgb: color.rgb2ypbpr(rgb) * 255 + (0, 128, 128),
    "cmyk": cmyk,
}


@pytest.mark.parametrize("space", REFERENCES)
def test_spaces_match_independent_formulas(space, rgb):
    error = np.abs(convert_color(rgb, space).astype(float) - REFERENCES[space](rgb))
    if space in ("hsv", "hsl"):
        error[..., 0] = np.minimum(error[..., 0], 256 - error[..., 0])  # hue is an angle
    assert error.max() <= 2


def test_single_channels_pairs_and_lists(rgb):
    np.testing.assert_array_equal(convert_color(rgb, "RB"), rgb[..., [0, 2]])
    expected = np.dstack([convert_color(rgb, "lab")[..., 1], rgb[..., 1]])
    np.testing.assert_array_equal(convert_color(rgb, ["lab_a", "g"]), expected)


def test_grey_images_have_no_saturation(rgb):
    assert not convert_color(rgb[..., 0], "hsv_s").any()


@pytest.mark.parametrize("channels", ["xyz", [], None])
def test_unknown_channels_are_refused(channels, rgb):
    with pytest.raises(InputError, match="unknown channels"):
        convert_color(rgb, channels)
