import cv2
import numpy as np
import pytest

import gi_features as gi
from gi_features.errors import InputError
from gi_features.extraction.sources import Source
from gi_features.preprocess.reduced_decoding import ReducedDecoding
from tests.descriptors.lesion_reference import disc, tissue


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((144, 180), (18, 23)),
        ((63, 101), (16, 26)),
        ((30, 300), (30, 300)),
        ((512, 640), (16, 20)),
    ],
)
def test_a_file_and_its_array_come_out_alike(rng, tmp_path, suffix, shape, expected):
    cv2.imwrite(str(file := tmp_path / f"frame{suffix}"), tissue(rng, shape))
    step = ReducedDecoding(16)
    from_file, from_array = Source(file).frame([step]), step(gi.read_image(file))
    assert from_file.shape == from_array.shape == expected
    # The decoder pads a side that does not divide, where resizing stretches it.
    assert np.abs(from_file.pixels.astype(int) - from_array.pixels).mean() < 4
    assert step(from_file) is from_file


def test_the_decoder_does_the_work(rng, tmp_path, monkeypatch):
    cv2.imwrite(str(file := tmp_path / "frame.jpg"), tissue(rng, (64, 96)))
    monkeypatch.delattr(cv2, "resize")
    assert Source(file).frame([ReducedDecoding(16)]).shape == (16, 24)
    assert Source(file).frame().shape == (64, 96)


def test_a_damaged_file_is_still_refused(rng, tmp_path):
    jpeg = cv2.imencode(".jpg", tissue(rng, (128, 128)))[1].tobytes()
    (file := tmp_path / "cut.jpg").write_bytes(jpeg[: len(jpeg) // 2])
    with pytest.raises(InputError, match="damaged"):
        Source(file).frame([ReducedDecoding(16)])


def test_nothing_outside_a_mask_is_read(rng):
    rgb, mask = tissue(rng, (64, 64)), disc((64, 64), 25)
    one, other = (ReducedDecoding(32)(gi.Frame(x, mask)) for x in (rgb, rgb * mask[..., None]))
    np.testing.assert_array_equal(one.pixels[one.mask], other.pixels[other.mask])
