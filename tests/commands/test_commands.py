import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gi_features as gi
from gi_features.io.label_tables import write_label_table
from gi_features.model import loading
from tests.commands.conftest import invoke, read_csv, succeed


def probabilities(rows):
    return np.array([[float(v) for key, v in row.items() if key[:2] == "p_"] for row in rows])


def test_predict_gives_the_loaded_models_answers(model, other_images, tmp_path):
    succeed("predict", model, other_images, "-o", tmp_path / "p.csv")
    rows, saved = read_csv(tmp_path / "p.csv"), gi.load_model(model)
    paths = [row["path"] for row in rows]
    assert list(rows[0]) == ["path", "label", *(f"p_{c}" for c in saved.classes_), "no_tissue"]
    assert [row["label"] for row in rows] == saved.predict(paths).tolist()
    arrays = [gi.read_image(path) for path in paths]
    np.testing.assert_allclose(probabilities(rows), saved.predict_proba(arrays), atol=1e-5)
    assert np.mean([Path(row["path"]).parent.name == row["label"] for row in rows]) > 0.5


def test_predict_lists_bad_files_flags_black_frames_and_finishes(model, images, tmp_path):
    folder = tmp_path / "Bærum"
    folder.mkdir()
    good = next(images.glob("*/*.jpg"))
    shutil.copy(good, folder / "息肉 1.JPG")
    (folder / "half.jpg").write_bytes(good.read_bytes()[:2000])
    Image.new("RGB", (200, 160)).save(folder / "black.png")
    outcome = invoke("predict", model, folder, "-o", tmp_path / "p.csv")
    assert outcome.status == 1
    assert "half.jpg" in outcome.output
    flags = {Path(row["path"]).name: row["no_tissue"] for row in read_csv(tmp_path / "p.csv")}
    assert flags == {"black.png": "True", "息肉 1.JPG": "False"}


def test_predicting_loads_no_heavy_library(model, images, tmp_path):
    script = (
        "import atexit, sys; from gi_features.cli.main import main; "
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    arguments = ["predict", model, next(images.glob("*/*.jpg")), "-o", tmp_path / "p.csv"]
    command = [sys.executable, "-c", script, *arguments, "--cache", tmp_path]
    loaded = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).split()
    assert "onnxruntime" in loaded
    assert not {"sklearn", "pandas", "matplotlib", "torch", "xgboost"} & set(loaded)


def test_a_table_trains_the_same_model_as_its_images(model, images, other_images, tmp_path):
    for folder, name in ((images, "train.parquet"), (other_images, "test.parquet")):
        succeed("extract", folder, "-o", tmp_path / name)
    table = pd.read_parquet(tmp_path / "test.parquet")
    assert list(table)[:2] == ["path", "label"]
    assert set(table.dtypes.iloc[2:]) == {np.dtype("float32")}
    succeed("predict", model, tmp_path / "test.parquet", "-o", tmp_path / "p.csv")
    expected = gi.load_model(model).predict_proba(table["path"])
    np.testing.assert_allclose(probabilities(read_csv(tmp_path / "p.csv")), expected, atol=1e-5)
    succeed("train", tmp_path / "train.parquet", "-o", tmp_path / "m.gi")
    assert gi.load_model(tmp_path / "m.gi").score(table["path"], table["label"]) > 0.5


def test_extract_takes_settings_and_raw_pixels(images, tmp_path):
    path = next(images.glob("*/*.jpg"))
    features = "JCD(quantize=True), lbp(radius=[1, 2], method=ror)"
    succeed("extract", path, "-o", tmp_path / "f.parquet", "--raw", "--features", features)
    rgb = gi.read_image(path)
    expected = [
        gi.describe(rgb, "jcd", quantize=True),
        gi.describe(rgb, "lbp", radius=[1, 2], method="ror"),
    ]
    table = pd.read_parquet(tmp_path / "f.parquet").set_index("path")
    np.testing.assert_array_equal(table.iloc[0], np.concatenate(expected).astype(np.float32))


def test_groups_survive_a_feature_table(images, tmp_path):
    data = gi.load_dataset(images)
    patients = np.arange(len(data)) % 4
    write_label_table(tmp_path / "l.csv", data.paths, data.labels, patients)
    succeed("extract", tmp_path / "l.csv", "-o", tmp_path / "f.parquet", "--features", "lbp")
    groups = gi.load_dataset(tmp_path / "f.parquet").groups
    np.testing.assert_array_equal(groups[:, None] == groups, patients[:, None] == patients)


def test_features_made_another_way_are_refused(model, images, tmp_path):
    succeed("extract", images, "-o", tmp_path / "raw.parquet", "--raw")
    outcome = invoke("evaluate", model, tmp_path / "raw.parquet", "-o", tmp_path)
    assert outcome.status == 1
    assert "raw.parquet: its features were not computed with the model's" in outcome.output


def test_a_model_from_a_foreign_table_takes_only_tables(images, tmp_path, rng):
    table = pd.DataFrame(rng.random((40, 3)), columns=["jcd__0", "jcd__1", "lbp__0"])
    table.insert(0, "label", np.where(table["jcd__0"] > 0.5, "a", "b"))
    table.to_parquet(tmp_path / "t.parquet")
    succeed("train", tmp_path / "t.parquet", "-o", tmp_path / "m.gi", "--features", "jcd")
    assert gi.load_model(tmp_path / "m.gi").columns == ["jcd__0", "jcd__1"]
    outcome = invoke("predict", tmp_path / "m.gi", images, "-o", tmp_path / "p.csv")
    assert outcome.status == 1
    assert "only feature tables" in outcome.output
    assert not (tmp_path / "p.csv").exists()


def test_evaluate_scores_and_tells_of_training_images(model, images, other_images, tmp_path):
    assert "training data" not in succeed("evaluate", model, other_images, "-o", tmp_path)
    metrics, rows = (
        json.loads((tmp_path / "metrics.json").read_text()),
        read_csv(tmp_path / "predictions.csv"),
    )
    right = [row["label"] == Path(row["path"]).parent.name for row in rows]
    assert metrics["accuracy"] == pytest.approx(np.mean(right))
    assert "60 of these 60 images" in succeed("evaluate", model, images, "-o", tmp_path)


def test_an_earlier_model_or_an_input_is_not_overwritten(model, images):
    before = model.read_bytes()
    assert "--overwrite" in invoke("train", images, "-o", model).output
    assert "also an input" in invoke("predict", model, images, "-o", model).output
    assert model.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--features", "haralik"], "did you mean 'haralick'"),
        (["--features", "lbp(points=0)"], "points"),
        (["--features", "jcd;lbp"], "--features takes"),
        (["--recipe", "best"], "choose from default"),
        (["--min-recall", "polyps=95"], "--min-recall takes"),
        (["--jobs", "0"], "every core"),
    ],
)
def test_wrong_usage_exits_with_2(images, tmp_path, options, cause):
    outcome = invoke("train", images, "-o", tmp_path / "m.gi", *options)
    assert outcome.status == 2
    assert cause in outcome.output


def test_a_missing_folder_or_an_empty_class_is_named(images, tmp_path):
    outcome = invoke("train", tmp_path / "nowhere", "-o", tmp_path / "m.gi")
    assert (outcome.status, "nowhere" in outcome.output) == (1, True)
    shutil.copytree(images, tmp_path / "data")
    (tmp_path / "data" / "ulcer").mkdir()
    outcome = invoke("train", tmp_path / "data", "-o", tmp_path / "m.gi")
    assert (outcome.status, "ulcer" in outcome.output) == (1, True)


def test_min_fps_reduces_decoding_if_nothing_else_is_fast_enough(images, tmp_path, monkeypatch):
    def pretend_seconds(function, items):
        made = function(items[0])
        return 1 if getattr(made, "shape", None) in ((224, 224), (56, 56)) else 0.001

    for module in ("frame_rate", "speed"):
        monkeypatch.setattr(f"gi_features.model.{module}.seconds_each", pretend_seconds)
    arguments = ["-o", tmp_path / "m.gi", "--features", "color_moments", "--min-fps", 50]
    succeed("train", images, *arguments)
    model = gi.load_model(tmp_path / "m.gi")
    first, *_, last = model.plan.steps
    assert (first.name, first.side, last.size) == ("reduced_decoding", 112, 112)
    data = gi.load_dataset(images)
    assert model.score(data.paths, data.labels) > 0.5


def test_min_fps_drops_a_descriptor_that_is_too_slow(images, tmp_path, monkeypatch):
    def pretend_seconds(function, items):
        before = len(calls)
        function(items[0])
        return 0.001 + len(calls) - before  # a second for each call of haralick

    calls, haralick = [], type(gi.make_descriptor("haralick"))
    compute = haralick.compute
    monkeypatch.setattr(haralick, "compute", lambda *given: calls.append(1) or compute(*given))
    for module in ("frame_rate", "speed"):
        monkeypatch.setattr(f"gi_features.model.{module}.seconds_each", pretend_seconds)
    arguments = [images, "-o", tmp_path / "m.gi", "--features", "haralick,color_moments"]
    outcome = invoke("train", *arguments, "--min-fps", 1000)
    assert (outcome.status, "ask for at most 476" in outcome.output) == (1, True)
    succeed("train", *arguments, "--min-fps", 50)
    assert list(gi.load_model(tmp_path / "m.gi").plan.descriptors) == ["color_moments"]


def test_a_name_that_the_terminal_cannot_show_is_no_error(tmp_path):
    (tmp_path / "息肉").mkdir()
    command = [sys.executable, "-m", "gi_features", "cache", tmp_path / "息肉"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], env=ascii_only)
    assert b"0 entries" in output


def test_the_images_and_labels_of_an_input_folder_are_not_overwritten(model, images, tmp_path):
    image = Path(shutil.copy(next(images.glob("*/*.jpg")), tmp_path))
    labels, answers = tmp_path / "labels.csv", tmp_path / "predictions.csv"
    for table in (labels, answers):
        write_label_table(table, [image], ["a"], ["g"])
    before = {file: file.read_bytes() for file in (image, labels, answers)}
    for arguments in (
        ("predict", model, tmp_path, "-o", image),
        ("extract", tmp_path, "-o", labels),
        ("evaluate", model, answers, "-o", tmp_path),
    ):
        assert "also an input" in invoke(*arguments).output
    assert {file: file.read_bytes() for file in before} == before
    succeed("predict", model, tmp_path, "-o", answers)


def test_training_on_one_group_is_refused_plainly(images, tmp_path):
    data = gi.load_dataset(images)
    write_label_table(tmp_path / "t.csv", data.paths, data.labels, ["anna"] * len(data))
    outcome = invoke("train", tmp_path / "t.csv", "-o", tmp_path / "m.gi")
    assert outcome.status == 1
    assert "all 60 training images are one group" in outcome.output


def test_predict_runs_on_the_chosen_device(model, images, tmp_path):
    with mock.patch.object(loading, "load_model", wraps=loading.load_model) as load:
        succeed("predict", model, images, "-o", tmp_path / "p.csv", "--device", "cpu")
    assert load.call_args.kwargs["device"] == "cpu"


def test_a_file_is_no_cache(model):
    assert invoke("cache", model).status == 2
