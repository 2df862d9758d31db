import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import gi_features as gi
from gi_features.evaluate.stages import Stages
from gi_features.segment.pairs import read_pair
from gi_features.segment.training import separate
from tests.segment.conftest import scene, write, write_folder

CVC = ("Original", "Ground Truth")


def stems(data):
    return "".join(Path(path).stem for path in data.paths)


@pytest.mark.parametrize(
    ("lists", "training", "testing"),
    [
        ({}, "abcd", ""),
        ({"train": "ab", "val": "c"}, "ab", "c"),
        ({"train": ["a.png", "images/b.png"]}, "ab", "cd"),
        ({"test": "a"}, "bcd", "a"),
        ({"train": "a", "val": "b", "test": "c"}, "ab", "c"),
    ],
)
def test_lists_choose_the_sides(tmp_path, lists, training, testing):
    data = gi.load_masks(write_folder(tmp_path, "abcd", **lists))
    assert (stems(data.for_training()), stems(data.for_testing())) == (training, testing)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"train": [1, 99]}, "no image named 99"),
        ({"train": [1], "val": [1]}, "1 is on another list"),
        ({"train": [1], "val": [25]}, "sequence 1 into both"),
        ({"val": []}, "val.txt: the list is empty"),
    ],
)
def test_faulty_lists_are_refused(tmp_path, lists, message):
    with pytest.raises(gi.InputError, match=message):
        gi.load_masks(write_folder(tmp_path, [1, 25, 26], CVC, **lists))


@pytest.mark.parametrize(
    "text",
    [
        "frame,sequence\n1,2\n2,2\n3,1\n",
        "Export\n\nFrame;Sequence\n1.png;2\n2.png;2\nimages\\3.png;1\n",
        "sequence\tframe\n2\t1\n2\t2\n1\t3\n",
    ],
)
def test_sequences_are_read_as_spreadsheets_save_them(tmp_path, text):
    (write_folder(tmp_path, "123") / "sequences.csv").write_text(text)
    assert gi.load_masks(tmp_path).groups.tolist() == ["2", "2", "1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,sequence\n1,a\n2,a\n1,b\n", "row 4: 1 is in a and in b"),
        ("frame,sequence\n1,a\n", "give frame,sequence for 2 too"),
        ("1,a\n2,a\n", "no header row with the columns frame,sequence$"),
    ],
)
def test_faulty_sequences_are_refused(tmp_path, text, message):
    (write_folder(tmp_path, "12") / "sequences.csv").write_text(text)
    with pytest.raises(gi.InputError, match=message):
        gi.load_masks(tmp_path)


def test_an_unlisted_frame_follows_its_sequence_into_the_test_side(tmp_path):
    data = gi.load_masks(write_folder(tmp_path, [1, 2, 26], CVC, test=[1]))
    assert stems(data.for_training()) == "26"


def test_a_missing_or_wrongly_sized_mask_is_named(tmp_path):
    data = gi.load_masks(write_folder(tmp_path, "abc"))
    write(tmp_path / "masks/b.png", np.ones((5, 7), bool))
    with pytest.raises(gi.InputError, match=r"b\.png: the mask is 7x5, but .*b\.png is 128x96"):
        gi.PolypSegmenter().fit(data.paths, data.masks)
    (tmp_path / "masks/b.png").unlink()
    with pytest.raises(gi.InputError, match=r"no mask for .*b\.png"):
        gi.load_masks(tmp_path)
    with pytest.raises(gi.InputError, match="expected the folders images and masks"):
        gi.load_masks(tmp_path / "images")


def test_a_mask_is_the_same_as_jpeg_and_as_either_png(tmp_path):
    rgb, mask = scene(0)
    for name, pixels in {"a.jpg": mask, "b.png": mask, "c.png": mask.view(np.uint8)}.items():
        assert np.array_equal(read_pair(rgb, write(tmp_path / name, pixels))[1], mask)


def test_a_copy_of_a_test_image_is_not_trained_on(tmp_path):
    write_folder(tmp_path, "abcd", val="d")
    shutil.copy(tmp_path / "images/d.png", tmp_path / "images/a.png")
    data = gi.load_masks(tmp_path)
    given = data.for_training(), data.for_testing(), Stages()
    assert stems(separate(*given).train) == "bc"
    kept = separate(*given, keep_copies=True)
    assert stems(kept.train) == "abc" and "too good" in kept.notes[0]


def test_the_public_data_sets(shared_data, tmp_path):
    kvasir = gi.load_masks(shared_data / "kvasir-seg")
    assert (len(kvasir.for_training()), len(kvasir.for_testing())) == (880, 120)
    for name in CVC:
        (tmp_path / name).symlink_to(shared_data / "cvc-clinicdb" / name)
    by_number = gi.load_masks(tmp_path)
    with (shared_data / "cvc-clinicdb/sequences.csv").open() as file:
        listed = dict(csv.reader(file))
    assert by_number.groups.tolist() == [listed[Path(path).stem] for path in by_number.paths]
    tiffs = gi.load_masks(shared_data / "formats/cvc-tiff")
    assert 0 < read_pair(tiffs.paths[0], tiffs.masks[0])[1].mean() < 0.5
