import numpy as np
import pytest

from gi_features.descriptors.lesion_contrast import LesionContrast
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame
from tests.descriptors import lesion_reference as reference
from tests.descriptors.lesion_reference import disc, tissue


def described(rgb, mask=None, **settings):
    descriptor = LesionContrast(**settings)
    descriptor.check()
    return dict(zip(descriptor.parts(), descriptor(Frame(rgb, mask)), strict=True))


@pytest.mark.parametrize("shape", [(96, 96), (75, 131), (5, 40), (1, 1)])
@pytest.mark.parametrize("masked", [False, True])
def test_lies_within_one_bin_of_the_exact_percentiles(rng, shape, masked):
    rgb = tissue(rng, shape)
    mask = disc(shape, 33) if masked else np.ones(shape, bool)
    percentiles = (0, 0.1, 5.3, 49.7, 98.9, 100)
    values = described(rgb, mask if masked else None, percentiles=percentiles)
    expected = reference.lesion_contrast(rgb, mask, percentiles)
    assert values.keys() == expected.keys()
    for part, (exact, bin_width) in expected.items():
        assert values[part] == pytest.approx(exact, abs=1.05 * bin_width), part


def test_a_small_red_spot_moves_the_upper_tail_and_not_the_median(rng):
    plain = tissue(rng, (224, 224))
    spotted = plain.copy()
    spotted[disc((224, 224), 5)] = (190, 40, 40)
    before, after = described(plain), described(spotted)
    assert after["contrast8_red_p99.9"] > 1.15 * before["contrast8_red_p99.9"]
    assert after["tone_red_p50"] == pytest.approx(before["tone_red_p50"], abs=0.002)


def test_the_edge_of_a_mask_is_no_contrast():
    mask = disc((90, 120), 40)
    values = described(np.where(mask[..., None], (200, 120, 90), 0), mask)
    assert max(abs(value) for part, value in values.items() if "tone" not in part) < 0.02
    assert values["tone_red_p50"] == pytest.approx(np.sqrt(np.log(232 / 152)), abs=0.011)


def test_responses_past_the_histogram_count_in_its_last_bins():
    spot = disc((64, 64), 3)[..., None]
    green, magenta = (0, 255, 0), (255, 0, 255)
    assert described(np.where(spot, green, magenta), percentiles=0)["contrast4_blood_p0"] == -1.5
    assert described(np.where(spot, magenta, green), percentiles=100)["salience4_blood_p100"] == 4


def test_percentiles_are_sorted_and_repeats_dropped(rng):
    rgb = tissue(rng, (40, 40))
    assert described(rgb, percentiles=[99, 1, 99.0]) == described(rgb, percentiles=(1, 99))
    assert len(described(rgb, percentiles=50)) == 36


@pytest.mark.parametrize("percentiles", [[], [101], -1, "high", [float("nan")]])
def test_refuses_bad_percentiles(percentiles):
    with pytest.raises(InputError, match="percentiles must be a number from 0 to 100"):
        LesionContrast(percentiles).check()
