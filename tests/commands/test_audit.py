import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from gi_features.io.datasets import load_dataset
from gi_features.io.label_tables import write_label_table
from tests.commands.conftest import invoke, read_csv, succeed
from tests.evaluate.scenes import COPIES, scene


def save(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", np.ascontiguousarray(rgb[..., ::-1]))[1].tobytes())


def metrics(out):
    return json.loads((out / "metrics.json").read_text())


def leaks(out):
    rows = read_csv(out / "leaks.csv")
    assert all(list(row) == ["test_path", "train_path", "similarity"] for row in rows)
    return {(Path(row["test_path"]).stem, Path(row["train_path"]).stem) for row in rows}


@pytest.fixture
def train(tmp_path):
    for seed in range(6):
        save(tmp_path / "train" / "ab"[seed % 2] / f"{seed}.png", scene(seed))
    return tmp_path / "train"


def test_leaks_conflicts_and_groups_are_reported(train, tmp_path):
    test, out = tmp_path / "test", tmp_path / "out"
    save(test / "a" / "same.png", scene(0))
    for name in ("mirror", "mirror-again"):
        save(test / "b" / f"{name}.png", COPIES["mirrored"](scene(1)))
    save(test / "b" / "&lt;息肉.png", COPIES["cropped"](scene(2)))
    save(test / "a" / "new.png", scene(50))
    save(train / "a" / "turned.png", np.rot90(scene(4)))
    assert "This split leaks" in succeed("audit", train, "--test-data", test, "-o", out)
    assert leaks(out) == {("same", "0"), ("mirror", "1"), ("mirror-again", "1"), ("&lt;息肉", "2")}
    expected = {"leaked_test_images": 4, "identical_pairs": 2, "conflicting_pairs": 1}
    assert expected.items() <= metrics(out).items()
    table = load_dataset(out)
    group = {Path(path).stem: name for path, name in zip(table.paths, table.groups, strict=True)}
    assert (len(table), len(set(table.groups))) == (12, 7)
    assert group["turned"] == group["4"]
    assert group["mirror-again"] == group["1"]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == 4 + 1 + 2
    assert "&amp;lt;息肉" in page


def test_given_groups_are_joined_by_copies(train, tmp_path):
    save(train / "a" / "6.png", COPIES["darker"](scene(0)))
    paths = sorted(train.glob("*/*"), key=lambda path: path.name)
    groups = ["p0", "p0", "p1", "p1", "p2", "p2", "p2"]
    write_label_table(train / "labels.csv", paths, [path.parent.name for path in paths], groups)
    assert "random split" in succeed("audit", train, "-o", train / "audit")
    assert load_dataset(train / "audit").groups.tolist() == ["p0", "p0", "p1", "p1", *["p0"] * 3]


def test_the_demo_is_clean(images, other_images, tmp_path):
    assert "No leak was found." in succeed(
        "audit", images, "--test-data", other_images, "-o", tmp_path
    )
    assert (leaks(tmp_path), metrics(tmp_path)["notes"]) == (set(), [])


def give_away(cue, rgb, marked):
    if cue == "size":
        return cv2.resize(rgb, None, fx=1 + marked, fy=1 + marked)
    if cue == "borders":
        mask = np.zeros(rgb.shape[:2], np.uint8)
        return rgb * cv2.circle(mask, (128, 112), 110 + 30 * marked, 1, cv2.FILLED)[..., None]
    if marked:
        rgb[-70:, :80] = (0, 160, 130)
    return rgb


@pytest.mark.parametrize("cue", ["size", "borders", "insets"])
def test_the_cue_that_gives_the_class_away_is_named(cue, tmp_path):
    for seed in range(24):
        rgb = give_away(cue, scene(seed), seed % 2)
        save(tmp_path / "data" / "ab"[seed % 2] / f"{seed}.png", rgb)
    assert "can be guessed" in succeed("audit", tmp_path / "data", "-o", tmp_path / "out")
    cues = metrics(tmp_path / "out")["cues"]
    assert [name for name in cues if cues[name]["reveals_class"]] == [cue]
    assert cues[cue]["balanced_accuracy"] > 0.9


def test_a_cue_of_the_group_is_not_taken_for_one_of_the_class(tmp_path):
    paths = [tmp_path / f"{seed}.png" for seed in range(48)]
    groups = np.arange(48) // 4
    for seed, path in enumerate(paths):
        save(path, scene(seed, 48 + groups[seed], 48))
    write_label_table(tmp_path / "labels.csv", paths, groups % 2, groups)
    succeed("audit", tmp_path, "-o", tmp_path / "out")
    assert metrics(tmp_path / "out")["cues"]["size"]["balanced_accuracy"] <= 0.5


def test_unreadable_images_are_listed_and_the_rest_is_audited(train, tmp_path):
    (train / "a" / "00.png").write_text("no image")
    shutil.copy(train / "b" / "5.png", train / "b" / "copy.png")
    outcome = invoke("audit", train, "-o", tmp_path / "out")
    assert outcome.status == 1
    assert "00.png" in outcome.output
    (pair,) = read_csv(tmp_path / "out" / "pairs.csv")
    assert (Path(pair["path"]).stem, Path(pair["other_path"]).stem) == ("5", "copy")
    assert len(load_dataset(tmp_path / "out")) == 7


def test_a_users_table_is_never_replaced(train, tmp_path):
    out = tmp_path / "out"
    for inside in (train, train / "audit"):
        assert invoke("audit", train, "-o", inside).status == 2
    assert not list(train.rglob("*.csv"))
    for _ in range(2):
        succeed("audit", train, "-o", out)
    assert invoke("audit", out / "labels.csv", "-o", out).status == 2
    edited = (out / "labels.csv").read_text().replace(",a,", ",c,")
    (out / "labels.csv").write_text(edited)
    assert "your own table" in invoke("audit", train, "-o", out).output
    assert (out / "labels.csv").read_text() == edited


def test_feature_tables_give_identical_rows_and_shared_groups(train, tmp_path):
    def table(name, first, groups, columns):
        rows = {"path": [f"{name}{n}" for n in range(3)], "label": list("aba"), "group": groups}
        values = {"f__x": np.arange(first, first + 3, dtype="f4"), "f__y": np.ones(3, "f4")}
        pd.DataFrame(rows | {key: values[key] for key in columns}).to_parquet(
            tmp_path / f"{name}.pq"
        )
        return tmp_path / f"{name}.pq"

    data, out = table("t", 0, list("pqr"), ["f__x", "f__y"]), tmp_path / "out"
    succeed("audit", data, "--test-data", table("u", 2, list("sqt"), ["f__y", "f__x"]), "-o", out)
    assert leaks(out) == {("u0", "t2")}
    assert metrics(out)["shared_groups"] == ["q"]
    for other, cause in {
        train: "both be images",
        table("v", 0, list("xyz"), ["f__x"]): "f__y",
    }.items():
        outcome = invoke("audit", data, "--test-data", other, "-o", out)
        assert outcome.status == 1
        assert cause in outcome.output
