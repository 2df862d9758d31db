import cv2
import numpy as np
import pytest
from skimage import data

import gi_features as gi
from tests.descriptors.texture_samples import clouds, holed_oval, noise


def opencv_bank(wavelengths, orientations):
    for wavelength in wavelengths:
        sigma = 0.56 * wavelength
        size = (2 * int(np.ceil(3 * sigma)) + 1,) * 2
        window = cv2.getGaborKernel(size, sigma, 0, 1e30, 1, 0)
        for angle in np.arange(orientations) * np.pi / orientations:
            even, odd = (
                cv2.getGaborKernel(size, sigma, angle, wavelength, 1, phase)
                for phase in (0, np.pi / 2)
            )
            yield (even - window * even.sum() / window.sum() + 1j * odd) / window.sum()


def filter_every_pixel(grey, mask=None, wavelengths=(4, 6, 9, 13), orientations=6):
    flags = np.ones(grey.shape, np.uint8) if mask is None else mask.astype(np.uint8)
    values = []
    for kernel in opencv_bank(wavelengths, orientations):
        parts = [cv2.filter2D(grey.astype(float), -1, k.copy()) for k in (kernel.real, kernel.imag)]
        valid = cv2.erode(flags, np.ones(kernel.shape, np.uint8), borderValue=0) > 0
        magnitudes = np.hypot(*parts)[valid]
        values += [magnitudes.mean(), magnitudes.std()]
    return np.array(values)


def test_the_published_kernels_are_opencvs():
    kernels = gi.make_descriptor("gabor").kernels()
    for ours, expected in zip(kernels, opencv_bank((4, 6, 9, 13), 6), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-12)


def samples(rng):
    spot, framed = np.zeros((2, 150, 130), np.uint8)
    spot[71, 60] = 255
    framed[17:-9, 11:-20] = 200 + noise(rng, (124, 99)) // 64
    return {
        "noise": noise(rng, (150, 131)),
        "photograph": data.camera()[60:260, 150:330],
        "clouds": clouds(rng, (120, 140), 4),
        "spot": spot,
        "framed": framed,
        "blocks": np.kron(noise(rng, (20, 20)), np.ones((8, 8), np.uint8)),
        "least size": noise(rng, (45, 46)),
        "two strips": noise(rng, (70, 840)),
    }


@pytest.mark.parametrize("name", samples(np.random.default_rng(0)))
def test_within_two_percent_of_filtering_every_pixel(rng, name):
    grey = samples(rng)[name]
    np.testing.assert_allclose(gi.describe(grey, "gabor"), filter_every_pixel(grey), 0.02, 1e-4)


@pytest.mark.parametrize("orientations", [1, 4, 5])
def test_masked_values_equal_filtering_every_pixel(rng, orientations):
    grey, mask = noise(rng, (70, 850)), holed_oval((70, 850))
    settings = {"wavelengths": (2.5, 7), "orientations": orientations}
    values = gi.describe(grey, "gabor", mask=mask, **settings)
    np.testing.assert_allclose(values, filter_every_pixel(grey, mask, **settings), rtol=1e-4)


def test_stripes_excite_their_own_filter():
    y, x = np.indices((100, 100))
    stripes = 0.5 + 0.4 * np.cos(2 * np.pi * (x * np.cos(np.pi / 6) + y / 2) / 9)
    strongest = gi.describe(stripes, "gabor").argmax()
    assert gi.make_descriptor("gabor").parts()[strongest] == "w9_a30_mean"


def test_brightness_alone_gives_no_response():
    assert gi.describe(np.full((60, 60), 255, np.uint8), "gabor").max() < 1e-3


def test_refusals_name_the_size():
    with pytest.raises(gi.InputError, match="45x45"):
        gi.describe(np.zeros((44, 90), np.uint8), "gabor")
    with pytest.raises(gi.InputError, match="no 23x23 square for wavelength 6"):
        gi.describe(np.zeros((60, 60), np.uint8), "gabor", mask=np.pad(np.ones((20, 20)), 20))


def test_a_mask_of_everything_is_no_mask(rng):
    grey = noise(rng, (70, 80))
    whole = gi.describe(grey, "gabor", mask=np.ones(grey.shape))
    np.testing.assert_array_equal(whole, gi.describe(grey, "gabor"))
