import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

import gi_features as gi
from gi_features.io.video import read_frames
from gi_features.io.video_output import write_video
from gi_features.segment.designs import DESIGNS, Design
from gi_features.view.segmentation import SegmenterView
from gi_features.view.server import make_app
from tests.commands.conftest import invoke, read_csv, succeed
from tests.segment.conftest import scene, write, write_folder


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_predict_writes_masks_overlays_and_polyps(rule_file, tmp_path):
    rgb, mask = scene(0, (487, 333))
    write(tmp_path / "a.b.jpg", rgb)
    write(tmp_path / "none.png", np.zeros_like(rgb))
    (tmp_path / "broken.png").write_text("words")
    out = tmp_path / "out"
    for _ in range(2):  # the second run must not take the first one's outputs for inputs
        outcome = invoke("segment", "predict", rule_file, tmp_path, "-o", out, "--overlays")
        assert outcome.status == 1 and "broken.png" in outcome.output
    assert {f.name for f in out.iterdir()} == {"a.b.png", "none.png", "overlays", "polyps.csv"}
    written = cv2.imread(str(out / "a.b.png"), cv2.IMREAD_UNCHANGED)
    assert np.unique(written).tolist() == [0, 255] and ((written > 0) == mask).mean() > 0.99
    assert gi.read_image(out / "overlays/a.b.jpg").shape == rgb.shape
    (row,) = read_csv(out / "polyps.csv")
    found = [int(row[key]) for key in ("x", "y", "width", "height", "area")]
    assert found == [*cv2.boundingRect(written), np.count_nonzero(written)]


def test_no_mask_replaces_an_input_or_another_mask(rule_file, tmp_path):
    first, second = (write(tmp_path / name / "1.png", scene(0)[0]) for name in "ab")
    succeed("segment", "predict", rule_file, first, second, "-o", tmp_path / "out")
    assert (tmp_path / "out/a/1.png").exists() and (tmp_path / "out/b/1.png").exists()
    assert (
        "also an input" in invoke("segment", "predict", rule_file, first, "-o", first.parent).output
    )
    write(first.with_suffix(".jpg"), scene(1)[0])
    outcome = invoke("segment", "predict", rule_file, first.parent, "-o", tmp_path / "out")
    assert outcome.status == 1 and "would both give" in outcome.output


def test_a_video_gives_an_overlay_clip(rule_file, tmp_path):
    with write_video(tmp_path / "clip.mkv") as video:
        for index in range(6):
            video.write(scene(index)[0], index / 10)
    (tmp_path / "bad.mp4").write_text("words")
    outcome = invoke("segment", "predict", rule_file, tmp_path, "-o", tmp_path / "o", "--every", 2)
    assert outcome.status == 1 and "bad.mp4" in outcome.output
    frames = list(read_frames(tmp_path / "o/clip.mp4"))
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.2, 0.4])
    rgb, mask = scene(2)
    assert (frames[1].rgb[mask].mean(0) - rgb[mask].mean(0))[2] > 15
    assert [row["frame"] for row in read_csv(tmp_path / "o/polyps.csv")] == ["0", "2", "4"]


def test_evaluate_scores_the_test_list(rule_file, tmp_path):
    data = write_folder(tmp_path / "data", "abcde", train="a", val="bcde")
    write(data / "masks/d.png", ~scene(3)[1])
    write(data / "masks/e.png", np.ones((5, 5), bool))
    outcome = invoke("segment", "evaluate", rule_file, data, "-o", tmp_path / "out")
    assert outcome.status == 1 and "e.png: the mask is 5x5" in outcome.output
    metrics = metrics_in(tmp_path / "out")
    assert metrics["n_images"] == 3 and metrics["dice"] == pytest.approx(2 / 3, abs=0.02)
    dice = [float(row["dice"]) for row in read_csv(tmp_path / "out/predictions.csv")]
    assert dice == pytest.approx([1, 1, 0], abs=0.03)
    page = (tmp_path / "out/report.html").read_text()
    assert page.index("Worst cases") < page.index("d.png: Dice") < page.index("Best cases")


@pytest.mark.parametrize(("names", "lists"), [("abcd", {}), ("abcdef", {"val": "ef"})])
def test_train_vote_and_evaluate(tiny, rule_file, tmp_path, names, lists):
    data, model = write_folder(tmp_path / "data", names, **lists), tmp_path / "m.gi"
    options = [
        part for key, value in tiny.items() for part in (f"--{key.replace('_', '-')}", value)
    ]
    assert "on 3 images" in succeed("segment", "train", data, "-o", model, "--epochs", 1, *options)
    assert {file.name for file in tmp_path.iterdir()} == {"data", "m.gi"}
    assert invoke("segment", "train", data, "-o", model).status == 2
    assert invoke("segment", "train", data, "-o", tmp_path / "n.gi", "--size", 70).status == 2
    succeed("segment", "vote", model, rule_file, rule_file, "-o", tmp_path / "vote.gi")
    output = succeed(
        "segment", "evaluate", tmp_path / "vote.gi", data, "-o", tmp_path / "o", "--all"
    )
    assert f"4 of these {len(names)} images are in the model's training data" in output
    assert metrics_in(tmp_path / "o")["dice"] > 0.95


def test_the_pipeline_compares_networks_flips_and_a_vote(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("gi_features.segment.networks.find_weights", lambda *_: tiny["weights"])
    for name in "abc":
        monkeypatch.setitem(DESIGNS, name, Design("light", tiny["encoder"], 64, 1))
    data, out = write_folder(tmp_path / "data", "abcdefgh"), tmp_path / "out"
    succeed("pipelines.polyp_segmentation", "--data", data, "--networks", "a,b,c", "-o", out)
    variants = [row["variant"] for row in read_csv(out / "results.csv")]
    assert variants[:2] == ["a", "a, flips"] and variants[-1] == "vote of a, b, c, flips"
    split = metrics_in(out)["split"]
    assert (split["train_images"], split["test_images"]) == (6, 2)
    assert isinstance(gi.load_model(out / "models/c.gi"), gi.Segmenter)


def test_the_wrong_kind_of_file_is_explained(rule_file, tmp_path):
    image, out = write(tmp_path / "a.png", scene(0)[0]), tmp_path / "out"
    assert "segmenter', not a classifier" in invoke("predict", rule_file, image, "-o", out).output
    (tmp_path / "cut.gi").write_bytes(rule_file.read_bytes()[:-50])
    assert "damaged" in invoke("segment", "predict", tmp_path / "cut.gi", image, "-o", out).output


def test_prediction_needs_no_torch(rule_file, tmp_path):
    absent = "import sys; sys.modules.update(torch=None, timm=None, sklearn=None)"
    code = f"{absent}; from gi_features.cli.main import main; main()"
    arguments = ["predict", rule_file, write(tmp_path / "a.jpg", scene(0)[0]), "-o", tmp_path / "o"]
    subprocess.run([sys.executable, "-c", code, "segment", *arguments], check=True)
    assert gi.read_mask(tmp_path / "o/a.png").any()


def test_the_viewer_shows_the_mask(rule_file, tmp_path):
    client = make_app(SegmenterView(gi.load_model(rule_file)), "m.gi").test_client()
    for rgb, headline in ((scene(0)[0], "1 polyp"), (np.zeros((9, 9, 3), np.uint8), "No polyp")):
        answer = client.post(
            "/analyse?name=a.png", data=write(tmp_path / "a.png", rgb).read_bytes()
        )
        frame = json.loads(answer.text.splitlines()[0])
        assert (frame["headline"], frame["overlays"][0]["name"]) == (headline, "Polyp")
