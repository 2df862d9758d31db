import numpy as np
import pytest

from gi_features.descriptors.lesion_contrast import LesionContrast
from gi_features.descriptors.tissue_covariance import UNITS, TissueCovariance
from gi_features.errors import InputError
from gi_features.preprocess.frame import Frame
from tests.descriptors import lesion_reference as reference
from tests.descriptors.lesion_reference import disc, tissue


def described(rgb, mask=None, **settings):
    descriptor = TissueCovariance(**settings)
    descriptor.check()
    return dict(zip(descriptor.parts(), descriptor(Frame(rgb, mask)), strict=True))


@pytest.mark.parametrize("shape", [(96, 96), (75, 131), (250, 270), (5, 40), (1, 1)])
@pytest.mark.parametrize("masked", [False, True])
def test_equals_the_reference(rng, shape, masked):
    rgb = tissue(rng, shape)
    mask = disc(shape, 33) if masked else np.ones(shape, bool)
    values = described(rgb, mask if masked else None)
    expected = reference.tissue_covariance(rgb, mask, UNITS)
    assert values == pytest.approx({part: expected[part] for part in values}, abs=0.01)


def test_the_red_regions_find_a_small_spot(rng):
    plain = tissue(rng, (224, 224))
    spotted = plain.copy()
    spotted[disc((224, 224), 6)] = (190, 40, 40)
    before, after = described(plain), described(spotted)
    assert after["all_red"] == pytest.approx(before["all_red"], abs=0.05)
    assert after["red_red"] > before["red_red"] + 0.2
    assert after["spots_red"] > before["spots_red"] + 0.2


def test_transposing_changes_nothing(rng):
    rgb, mask = tissue(rng, (70, 101)), disc((70, 101), 40, centre=(20, 60))
    turned = described(rgb.swapaxes(0, 1), mask.T)
    assert turned == pytest.approx(described(rgb, mask), abs=0.01)


def test_flat_tissue_varies_in_radius_alone():
    mask = disc((90, 120), 40)
    values = described(np.where(mask[..., None], (200, 120, 90), 0), mask)
    for name in UNITS.keys() - {"radius"}:
        assert values[f"all_{name}_by_{name}"] == pytest.approx(np.log(0.1), abs=0.01)


def test_a_mask_of_one_pixel_gives_its_colour(rng):
    rgb = tissue(rng, (64, 64))
    values = described(rgb, disc((64, 64), 0, centre=(63, 17)))
    assert np.isfinite(list(values.values())).all()
    light = np.log((rgb[63, 17, 1] + 32.0) / 160)
    assert values["spots_light"] * UNITS["light"] == pytest.approx(light, abs=1e-4)


def test_regions_are_independent(rng):
    rgb = tissue(rng, (48, 48))
    spots = described(rgb, regions="spots")
    assert len(spots) == 434
    assert spots.items() <= described(rgb).items()


def test_leaves_the_shared_pyramid_as_it_was(rng):
    frame = Frame(tissue(rng, (48, 48)), disc((48, 48), 20))
    before = LesionContrast()(frame)
    TissueCovariance()(frame)
    np.testing.assert_array_equal(LesionContrast()(frame), before)


@pytest.mark.parametrize("regions", [[], "blue", ["all", 3], None])
def test_refuses_unknown_regions(regions):
    with pytest.raises(InputError, match="regions must be one or more of all, red, spots"):
        TissueCovariance(regions).check()
