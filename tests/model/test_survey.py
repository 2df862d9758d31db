import cv2
import numpy as np
import pandas as pd
import pytest

import gi_features as gi
from gi_features.evaluate.stages import Stages
from gi_features.model.options import Options
from gi_features.model.protocol import make_protocol
from gi_features.model.tabulation import extract_to_table
from tests.evaluate.scenes import as_bytes, scene

OPTIONS = Options(features=["lbp"], n_jobs=1)


def write(folder, classes):
    for label, images in classes.items():
        (folder / label).mkdir(parents=True)
        for number, image in enumerate(images):
            cv2.imwrite(str(folder / label / f"{number:03}.png"), image)
    return folder


def split(folder, classes):
    protocol = make_protocol(gi.load_dataset(write(folder, classes)), OPTIONS, Stages())
    return sorted(protocol.truth), " ".join(protocol.findings.notes)


def noisy(rng, image):
    return [as_bytes(image + rng.normal(0, 3, image.shape)) for _ in range(8)]


def test_a_class_of_stripes_is_split_but_copies_of_one_scene_are_not(tmp_path, rng):
    stripes = 40 * np.sin(np.indices((64, 64, 3))[1] / 3) + (90, 90, 200)
    classes = {
        "copies": noisy(rng, scene(0)),
        "scenes": map(scene, range(1, 9)),
        "stripes": noisy(rng, stripes),
    }
    tested, notes = split(tmp_path, classes)
    assert tested == ["scenes"] * 2 + ["stripes"] * 2
    assert "Images of stripes look so alike" in notes


def test_look_alikes_are_split_with_a_note_if_nothing_else_could_be_scored(tmp_path, rng):
    tested, notes = split(tmp_path, {"a": noisy(rng, scene(0)), "b": noisy(rng, scene(1))})
    assert tested == ["a", "a", "b", "b"]
    assert "too good" in notes


def test_a_cut_chain_is_noted_unless_a_group_keeps_it_whole(tmp_path):
    pan = scene(0, width=224 + 120 * 60)
    frames = [pan[:, 60 * step : 60 * step + 224] for step in range(120)]
    assert "long chain" in split(tmp_path, {"a": frames, "b": map(scene, range(1, 9))})[1]
    data = gi.load_dataset(tmp_path)
    data.groups[data.labels == "a"] = "video"
    assert not make_protocol(data, OPTIONS, Stages()).findings.notes


def test_a_folder_that_is_no_data_set_is_described_without_labels(tmp_path):
    folder = write(tmp_path / "export", {"patient01": [scene(0)], "patient02": [scene(1)]})
    with pytest.warns(UserWarning, match="no labels"):
        extract_to_table(OPTIONS.plan(), [folder], tmp_path / "t.parquet", OPTIONS, Stages())
    table = pd.read_parquet(tmp_path / "t.parquet")
    assert (len(table), "label" in table) == (2, False)


def test_numbered_classes_may_be_nested(tmp_path):
    write(tmp_path, {"upper/class_0": [scene(0)], "lower/class_1": [scene(1)]})
    assert sorted(gi.load_dataset(tmp_path).labels) == ["class_0", "class_1"]
