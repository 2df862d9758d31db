import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import f1_score, matthews_corrcoef

import gi_features as gi
from gi_features.evaluate.comparison import holm
from gi_features.io.label_tables import write_label_table
from tests.commands.conftest import invoke, read_csv, succeed

QUICK = ["--features", "lbp,color_moments"]


def kvasir(out, *arguments):
    succeed("pipelines.kvasir_v2", "--out", out, *arguments)
    return results(out)


def results(out):
    return json.loads((out / "metrics.json").read_text()), read_csv(out / "predictions.csv")


def test_the_demo_says_what_it_is_and_its_files_agree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output, out = succeed("pipelines.kvasir_v2"), tmp_path / "runs" / "demo"
    metrics, rows = results(out)
    for text in (output, (out / "report.html").read_text()):
        assert "mean nothing clinically" in text
        assert "--download" in text
    truth, answers = ([row[key] for row in rows] for key in ("true_label", "label"))
    assert metrics["mcc"] == pytest.approx(matthews_corrcoef(truth, answers))
    assert metrics["macro_f1"] == pytest.approx(f1_score(truth, answers, average="macro"))
    assert metrics["mcc"] > 0.5
    assert metrics["fps"] > 0
    assert gi.load_model(out / "model.gi").predict([r["path"] for r in rows]).tolist() == answers
    assert invoke("pipelines.kvasir_v2", "--out", out).status == 2


def test_the_split_keeps_groups_and_copies_together_in_any_order(images, tmp_path, rng):
    folder = shutil.copytree(images, tmp_path / "data")
    data = gi.load_dataset(folder)
    copies = [shutil.copy(path, path + ".copy.jpg") for path in data.paths]
    paths, labels = np.array([*data.paths, *copies]), np.tile(data.labels, 2)
    groups = np.array([f"g{row // 2}" for row in range(len(data))] + copies)
    tested = []
    for run in "ab":
        order = rng.permutation(len(paths))
        write_label_table(tmp_path / "l.csv", paths[order], labels[order], groups[order])
        tested.append(kvasir(tmp_path / run, "--data", tmp_path / "l.csv", *QUICK)[1])
    assert tested[0] == tested[1]
    in_test = np.isin(paths, [row["path"] for row in tested[0]]).reshape(2, -1, 2)
    assert 0.1 < in_test.mean() < 0.4
    assert (in_test.all(axis=(0, 2)) == in_test.any(axis=(0, 2))).all()


def test_copies_of_test_images_are_left_out_of_training(images, other_images, tmp_path):
    test = shutil.copytree(other_images, tmp_path / "test")
    original = next(images.glob("*/*.jpg"))
    shutil.copy(original, test / original.parent.name / "copy.jpg")
    metrics, rows = kvasir(tmp_path / "a", "--data", images, "--test-data", test, *QUICK)
    assert (metrics["split"]["train_images"], len(rows)) == (59, 31)
    assert "1 training images were left out" in metrics["notes"][0]
    outcome = invoke(
        "pipelines.kvasir_v2", "--data", test, "--test-data", test, "-o", tmp_path / "b"
    )
    assert (outcome.status, "every training image" in outcome.output) == (1, True)


def test_a_bad_file_is_reported_and_changes_nothing_else(images, tmp_path):
    folder = shutil.copytree(images, tmp_path / "data")
    clean = kvasir(tmp_path / "a", "--data", folder, *QUICK)[1]
    (min(folder.iterdir()) / "0000-bad.jpg").write_text("no picture")
    outcome = invoke("pipelines.kvasir_v2", "--data", folder, "-o", tmp_path / "b", *QUICK)
    assert (outcome.status, "0000-bad.jpg" in outcome.output) == (1, True)
    assert results(tmp_path / "b")[1] == clean


def test_folds_score_every_image_once_and_shuffled_labels_at_chance(images, tmp_path, rng):
    data = gi.load_dataset(images)
    write_label_table(tmp_path / "l.csv", data.paths, rng.permutation(data.labels), range(60))
    metrics, rows = kvasir(
        tmp_path / "a", "--data", tmp_path / "l.csv", "--folds", 3, "--select", *QUICK
    )
    assert sorted(row["path"] for row in rows) == sorted(data.paths)
    assert len(metrics["folds"]) == 3
    assert abs(metrics["mcc"]) < 0.2


def test_hostile_names_stay_text_and_tiny_classes_work(images, tmp_path):
    folder = shutil.copytree(images, tmp_path / "data")
    names = ["<script>alert(1)<.script>", "=1+1", "$x_{$ 息肉"]
    for class_folder, name in zip(sorted(folder.iterdir()), names, strict=False):
        class_folder.rename(folder / name)
    (folder / "single").mkdir()
    Image.new("RGB", (99, 99), "orange").save(folder / "single" / "a.png")
    metrics, rows = kvasir(tmp_path / "a", "--data", folder, *QUICK)
    page = (tmp_path / "a" / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "'=1+1" in {row["true_label"] for row in rows}
    assert "No image of single was scored." in metrics["notes"]


def test_the_recall_reached_is_reported(images, other_images, tmp_path):
    label = min(images.iterdir()).name
    arguments = ["--data", images, "--test-data", other_images, "--min-recall", f"{label}=0.95"]
    metrics, _ = kvasir(tmp_path, *arguments, *QUICK)
    assert metrics["min_recall"]["reached"] == metrics["per_class"][label]["recall"] > 0.6


@pytest.mark.parametrize("recipe", ["voting", "treenet"])
def test_other_recipes_train_save_and_score(images, other_images, tmp_path, recipe):
    metrics, _ = kvasir(
        tmp_path, "--data", images, "--test-data", other_images, "--recipe", recipe, *QUICK
    )
    assert (metrics["recipe"], metrics["mcc"] > 0.15) == (recipe, True)


def test_hyperkvasir_follows_the_split_file(images, tmp_path):
    lines, folder = ["file-name;class-name;split-index"], tmp_path / "labeled-images"
    for number, path in enumerate(sorted(images.glob("*/*.jpg"))):
        target = folder / "tract" / "category" / f"{path.parent.name}s" / f"{number}.jpg"
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
        lines.append(f"{number}.jpg;{path.parent.name};{int(number % 3 == 0)}")
    (tmp_path / "split.csv").write_text("\n".join(lines))
    succeed(
        "pipelines.hyperkvasir",
        "--data",
        folder,
        "--split",
        tmp_path / "split.csv",
        "-o",
        tmp_path / "a",
        *QUICK,
    )
    metrics, rows = results(tmp_path / "a")
    assert [fold["n_images"] for fold in metrics["folds"]] == [40, 20]
    assert all(Path(row["path"]).parent.name == row["true_label"] + "s" for row in rows)


def test_ablation_varies_each_part_against_its_reference(images, tmp_path):
    succeed("pipelines.ablation", "--data", images, "--folds", 2, "-o", tmp_path, *QUICK)
    rows = {row["variant"]: row for row in read_csv(tmp_path / "results.csv")}
    assert {"without field_of_view", "with augmentation", "only lbp", "xgboost"} <= set(rows)
    change = float(rows["only lbp"]["mcc"]) - float(rows["all together"]["mcc"])
    assert float(rows["only lbp"]["mcc_difference"]) == pytest.approx(change)
    assert rows["all together"]["mcc"] == rows["the recipe's steps"]["mcc"] == rows["svm"]["mcc"]


def test_the_learning_curve_ends_at_the_pipelines_score(images, other_images, tmp_path):
    data = ["--data", images, "--test-data", other_images, *QUICK]
    succeed("pipelines.learning_curve", *data, "--sizes", "0.01,0.5,20,900", "-o", tmp_path / "a")
    rows = read_csv(tmp_path / "a" / "results.csv")
    assert [int(row["train_images"]) for row in rows] == [60, 30, 20, 10]
    assert float(rows[0]["mcc"]) == pytest.approx(kvasir(tmp_path / "b", *data)[0]["mcc"])


def test_holm_matches_a_worked_example():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
