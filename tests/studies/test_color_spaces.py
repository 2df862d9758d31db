import json
import shutil
from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef
from sklearn.pipeline import Pipeline

import gi_features as gi
from gi_features.io.demo import write_demo
from gi_features.model.options import Options
from gi_features.studies.color_spaces.descriptors import DescriptorMode
from gi_features.studies.color_spaces.settings import ColorStudy
from gi_features.studies.color_spaces.study import run_color_study
from tests.commands.conftest import invoke, read_csv, succeed
from tests.studies.conftest import write_slides

STUDY = ColorStudy(spaces=["rgb", "b"], repeats=1, size=32)
OPTIONS = Options(features=["color_moments"], n_jobs=1)
QUICK = ("--features", "color_moments", "--size", 32, "--repeats", 1, "-j", 1)


def test_the_default_study_scores_thirteen_spaces_on_the_same_grouped_folds(slides, tmp_path):
    arguments = ["--data", slides, "--size", 32, "--repeats", 2, "--cache", tmp_path / "cache"]
    output = succeed("pipelines.color_spaces", *arguments, "-j", 1, "-o", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    results = {row["space"]: row for row in metrics["results"]}
    assert " ".join(results) == "rgb cmyk hsv hsl lab yuv grey rg rb gb r g b"
    assert results["r"]["mcc"] > results["b"]["mcc"] + 0.3
    assert "There are 3 folds" in output
    assert len(read_csv(tmp_path / "results.csv")) == 13

    folds, homes = defaultdict(list), defaultdict(set)
    for row in read_csv(tmp_path / "predictions.csv"):
        folds[row["repeat"], row["fold"]].append((row["true_label"], row["lab"]))
        homes[row["repeat"], row["group"]].add(row["fold"])
    assert sum(map(len, folds.values())) == 2 * 36
    assert [len(home) for home in homes.values()] == [1] * 2 * 9
    each = [matthews_corrcoef(*zip(*fold, strict=True)) for fold in folds.values()]
    assert results["lab"]["mcc"] == pytest.approx(np.mean(each))


def test_a_space_gets_exactly_its_own_planes_columns(slides, tmp_path, monkeypatch):
    seen, fit = [], Pipeline.fit
    monkeypatch.setattr(Pipeline, "fit", lambda self, X, y: seen.append(X) or fit(self, X, y))
    study = replace(STUDY, spaces=["rgb", "lab_a+g"])
    run_color_study([slides], tmp_path, study, replace(OPTIONS, features=["color_moments", "lbp"]))
    rows = [row for row in read_csv(tmp_path / "predictions.csv") if row["fold"] != "3"]
    extractor = gi.FeatureExtractor(
        [
            gi.make_descriptor(name, channels=plane)
            for plane in ("lab_a", "g")
            for name in ("color_moments", "lbp")
        ],
        preprocess=[gi.WorkingSize(32)],
    )
    expected = extractor.fit_transform([row["path"] for row in rows])
    assert sorted(seen[-1].tolist()) == sorted(expected.tolist())


def test_pooled_sets_share_groups_and_copies_and_their_order_is_no_matter(slides, tmp_path):
    more = write_slides(tmp_path / "more", seed=1, slides=4, per_slide=1)
    shutil.copy(slides / "mild0.png", more / "mild3.png")
    metrics = run_color_study([slides, more], tmp_path / "out", STUDY, OPTIONS)
    assert (metrics["split"]["images"], metrics["split"]["groups"]) == (48, 11)
    again = run_color_study([more, slides, more], tmp_path / "out", STUDY, OPTIONS)
    assert (again["results"], again["reused_fits"]) == (metrics["results"], 6)


def test_merged_classes_keep_the_folds(slides, tmp_path):
    run_color_study([slides], tmp_path / "all", STUDY, OPTIONS)
    run_color_study([slides], tmp_path / "two", replace(STUDY, normal=["healthy"]), OPTIONS)
    original, merged = (read_csv(tmp_path / name / "predictions.csv") for name in ("all", "two"))
    for before, after in zip(original, merged, strict=True):
        assert (before["path"], before["fold"]) == (after["path"], after["fold"])
        assert after["true_label"] == (
            "normal" if before["true_label"] == "healthy" else "abnormal"
        )
    assert {row["rgb"] for row in merged} == {"normal", "abnormal"}


def test_an_interrupted_study_resumes_to_the_same_results(slides, tmp_path, monkeypatch):
    whole = run_color_study([slides], tmp_path / "whole", STUDY, OPTIONS)
    fit, fitted = DescriptorMode.fit, []

    def fit_four(*arguments, **more):
        fitted.append(1)
        if len(fitted) == 5:
            raise KeyboardInterrupt
        return fit(*arguments, **more)

    monkeypatch.setattr(DescriptorMode, "fit", fit_four)
    with pytest.raises(KeyboardInterrupt):
        run_color_study([slides], tmp_path, STUDY, OPTIONS)
    damaged = next((tmp_path / "progress").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:100])
    resumed = run_color_study([slides], tmp_path, STUDY, OPTIONS)
    assert (resumed["reused_fits"], len(fitted)) == (3, 5 + 3)
    assert resumed["results"] == whole["results"]


def test_fits_are_reused_only_for_the_same_data_and_settings(tmp_path):
    data = write_slides(tmp_path / "data")

    def reused(study=STUDY, **options):
        return run_color_study([data], tmp_path, study, replace(OPTIONS, **options))["reused_fits"]

    assert (reused(), reused(), reused(replace(STUDY, spaces=["hsv", "b"]))) == (0, 6, 3)
    for change in ({"size": 40}, {"normal": ["mild"]}, {"field_of_view": True}, {"folds": 2}):
        assert reused(replace(STUDY, **change)) == 0, change
    assert reused(seed=1) == 0
    assert [reused(features=[gi.make_descriptor("lbp", radius=r)]) for r in (1, 2)] == [0, 0]
    table = data / "labels.csv"
    table.write_text(table.read_text().replace("mild0.png,mild", "mild0.png,severe"))
    assert reused() == 0
    cv2.imwrite(str(data / "mild1.png"), cv2.imread(str(data / "mild1.png")) + 1)
    assert reused() == 0


def test_the_same_command_finds_its_folder_again(slides, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for spaces in ("rgb,b", "rgb,b", "rgb,g"):
        arguments = ["--data", slides, "--spaces", spaces, "--cache", "cache", *QUICK]
        succeed("pipelines.color_spaces", *arguments)
    runs = [json.loads(file.read_text()) for file in tmp_path.glob("runs/*/metrics.json")]
    assert sorted(run["reused_fits"] for run in runs) == [0, 6]


def test_only_images_with_a_border_are_masked(slides, tmp_path):
    frames = write_demo(tmp_path / "frames", per_class=4)
    study = replace(STUDY, max_images=20, folds=2)
    masked, whole = (run_color_study([one], tmp_path, study, OPTIONS) for one in (frames, slides))
    assert masked["split"]["masking"][0].startswith("field_of_view")
    assert (whole["split"]["masking"], whole["split"]["images"]) == ("none", 20)


def test_a_damaged_image_is_named_and_the_rest_is_studied(tmp_path):
    data = write_slides(tmp_path / "data")
    (data / "healthy0.png").write_bytes(b"no image")
    arguments = ["--data", data, "--spaces", "rgb,b", "--cache", tmp_path / "cache", *QUICK]
    outcome = invoke("pipelines.color_spaces", *arguments, "-o", tmp_path)
    assert outcome.status == 1
    assert "healthy0.png" in outcome.output
    assert len(read_csv(tmp_path / "predictions.csv")) == 35


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--spaces", "rgb,xyz"), "unknown channels 'xyz'"),
        (("--spaces", "grey,GRAY"), "at least two different"),
        (("--normal", "well"), "healthy, mild, severe, not well"),
        (("--normal", "healthy,mild,severe"), "not all"),
        (("--features", "jcd"), "jcd is no fixed description of a single plane"),
        (("--epochs", 3), "the descriptors mode has no use for epochs"),
        (("--folds", 9), "would test a single class"),
        (("--folds", 10), "cannot make 10 folds from 9"),
        (("--size", 5000), "from 32 to 1024"),
    ],
)
def test_bad_settings_are_refused(slides, tmp_path, arguments, message):
    common = ["--data", slides, "--cache", tmp_path, "-o", tmp_path / "out", *QUICK]
    outcome = invoke("pipelines.color_spaces", *common, *arguments)
    assert outcome.status != 0
    assert message in outcome.output
    assert not (tmp_path / "out").exists()
