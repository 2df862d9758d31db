import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from gi_features.errors import InputError
from gi_features.io.video import read_frames
from gi_features.model.archive import Archive
from gi_features.model.loading import load_model
from gi_features.quality.model import QualityModel
from gi_features.quality.regions import MUCOSA, OUTSIDE, REGIONS, RESIDUE, UNKNOWN, sample, to_lab
from tests.commands.conftest import invoke, read_csv, succeed
from tests.quality.scenes import COLORS, draw, film, frame, narrow_band, regions, save

CLEAN, FAIR, POOR = frame(), frame(residue=0.3), frame(residue=0.6)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    frames = [POOR] * 10 + [FAIR] * 8 + [narrow_band(), frame(artefact=0.6)] + [CLEAN] * 10
    return film(tmp_path_factory.mktemp("video") / "exam.mp4", frames)


def metrics(out):
    return json.loads((out / "metrics.json").read_text())


def scores(out, recording=0):
    return [one["score"] for one in metrics(out)["recordings"][recording]["segments"]]


def test_a_video_from_end_to_end(video, tmp_path):
    output = succeed("quality", video, "-o", tmp_path, "--segments", "0:01,0:02", "--overlay")
    rows = read_csv(tmp_path / "frames.csv")
    assert ",".join(rows[0]) == "frame,seconds,mucosa,residue,artefact,lumen,valid"
    assert [row["frame"] for row in rows if row["valid"] == "False"] == ["18", "19"]
    assert [float(row["seconds"]) for row in rows] == pytest.approx(np.arange(30) / 10)
    assert [sum(float(row[name]) for name in REGIONS) for row in rows] == pytest.approx(
        [1] * 30, abs=1e-5
    )
    assert scores(tmp_path) == [1, 2, 3]
    middle = metrics(tmp_path)["recordings"][0]["segments"][1]
    assert middle["shares"]["residue"] == pytest.approx(0.3, abs=0.02)
    assert middle["not_valid"] == {"artefacts": 1, "narrow band": 1, "no picture": 0}
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for text in (page, output):
        assert "not the Boston" in text
    assert "image/svg+xml" in page
    assert page.count("data:image/jpeg") >= 3
    painted = list(read_frames(tmp_path / "overlay.mp4"))
    assert len(painted) == 30
    assert (painted[0].rgb[60, 80].argmax(), painted[-1].rgb[60, 80].argmax()) == (1, 0)


def test_threads_change_nothing(video, tmp_path):
    for jobs in "12":
        succeed("quality", video, "-o", tmp_path / jobs, "--jobs", jobs)
    assert read_csv(tmp_path / "1/frames.csv") == read_csv(tmp_path / "2/frames.csv")


def test_a_changing_frame_rate_weights_by_time(tmp_path):
    times = [0, 0.1, 0.2, 0.3, 9.8, 9.9]
    clip = film(tmp_path / "v.mkv", [POOR] * 3 + [CLEAN] + [POOR] * 2, times)
    succeed("quality", clip, "-o", tmp_path)
    assert scores(tmp_path) == [3]
    assert metrics(tmp_path)["recordings"][0]["shares"]["residue"] == pytest.approx(0.03, abs=0.005)


@pytest.mark.parametrize("segments", ["0:01,5:45", "0:03"])
def test_a_boundary_outside_the_video_gives_no_score(video, tmp_path, segments):
    outcome = invoke("quality", video, "-o", tmp_path, "--segments", segments)
    assert outcome.status == 1
    assert "outside the recording, which ends at 0:03" in outcome.output
    assert set(scores(tmp_path)) == {None}


def test_a_segment_without_a_valid_frame_has_no_score(video, tmp_path):
    output = succeed("quality", video, "-o", tmp_path, "--segments", "1.8,2")
    assert "segment 2 has no score: no valid frame" in output
    assert scores(tmp_path) == [2, None, 3]


def test_a_recording_without_a_valid_frame_fails(tmp_path):
    outcome = invoke("quality", save(tmp_path / "in/1.png", CLEAN * 0), "-o", tmp_path)
    assert (outcome.status, scores(tmp_path)) == (1, [None])
    assert "no frame is valid" in outcome.output


def test_damage_leaves_only_the_segments_before_it_scored(tmp_path):
    clip = film(tmp_path / "cut.mkv", [draw(regions(), seed) for seed in range(40)])
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    outcome = invoke("quality", clip, "-o", tmp_path, "--segments", "0.5,3.5")
    assert (outcome.status, scores(tmp_path)) == (1, [3, None, None])
    assert "cut.mkv: damaged after frame" in outcome.output
    assert 5 < len(read_csv(tmp_path / "frames.csv")) < 35


def test_an_unreadable_video_writes_nothing_alone_and_does_not_stop_others(video, tmp_path):
    (bad := tmp_path / "bad.mp4").write_text("not a video")
    outcome = invoke("quality", bad, "-o", tmp_path / "out", "--overlay")
    assert (outcome.status, list(tmp_path.glob("out/*"))) == (1, [])
    assert "bad.mp4: not a readable video" in outcome.output
    assert invoke("quality", bad, video, "-o", tmp_path, "--overlay").status == 1
    assert (scores(tmp_path, 0), scores(tmp_path, 1)) == ([None], [2])
    assert [path.name for path in tmp_path.glob("overlay*")] == ["overlay-2-exam.mp4"]


def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path):
    folder = tmp_path / "<b>息肉"
    for number, rgb in {1: POOR, 2: POOR, 10: CLEAN}.items():
        save(folder / f"f{number}.png", rgb)
    (folder / "f3.png").write_text("not an image")
    outcome = invoke("quality", folder, "-o", tmp_path, "--fps", 2, "--segments", 1)
    assert (outcome.status, scores(tmp_path)) == (1, [1, 3])
    assert "f3.png" in outcome.output
    rows = read_csv(tmp_path / "frames.csv")
    assert [row["seconds"] for row in rows] == ["0.0", "0.5", "1.5"]
    assert rows[-1]["path"] == str(folder / "f10.png")
    assert "&lt;b&gt;息肉" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("options", [["--segments", "2:10;5:45"], ["--cubes"], ["--fps", "0"]])
def test_wrong_usage(video, tmp_path, options):
    assert invoke("quality", video, "-o", tmp_path, *options).status == 2


def test_an_overlay_never_replaces_its_input(tmp_path):
    clip = film(tmp_path / "overlay.mp4", [CLEAN] * 2)
    assert "is also an input" in invoke("quality", clip, "-o", tmp_path, "--overlay").output


def test_boston_scores_of_segments(video, tmp_path):
    other = film(tmp_path / "other.mp4", [CLEAN] * 3)
    table = tmp_path / "boston.csv"
    table.write_text(
        "Video;Segment;BBPS\nexam;1;0\nexam;2;2,0\nexam.mp4;3;3\nother.mp4;1;3\nx;1;1\n"
    )
    segments = ["--segments", "1,2", "--segments", ""]
    output = succeed("quality", video, other, "-o", tmp_path, *segments, "--boston", table)
    found = metrics(tmp_path)["boston"]
    assert (found["n_pairs"], found["n_groups"]) == (4, 2)
    assert found["spearman"]["score"] == found["kappa"] == {"value": 1, "interval": None}
    assert "which are not inputs: x." in output


def test_boston_scores_from_folder_names_leave_out_frames_that_are_not_valid(tmp_path):
    for name, rgb in {"0/a": CLEAN, "2/b": FAIR, "3/c": POOR, "3/d": narrow_band()}.items():
        save(tmp_path / f"in/{name}.png", rgb)
    output = succeed("quality", tmp_path / "in", "-o", tmp_path, "--boston", tmp_path / "in")
    assert metrics(tmp_path)["boston"]["spearman"]["score"]["value"] == pytest.approx(-1)
    assert "have no score: d.png" in output
    assert metrics(tmp_path)["recordings"][0]["name"] == "in/0"


@pytest.mark.parametrize(
    "text, message",
    [
        ("video,segment,boston\nexam,1,7", "row 2: '7' is not a Boston score"),
        ("video,segment,boston\nexam,3,1", "'3' is not a segment of exam; give 1 to 2"),
        ("video,boston\nexam,1", "a segment column is needed"),
        ("video,segment,boston\nexam,1,1\nexam,1,2", "row 3: it is scored 1 and 2"),
        ("video,segment,boston\nelse,1,1", "none of its paths is an input: else"),
        ("video,right,left\nexam,1,1", "path,boston[,segment]"),
    ],
)
def test_a_bad_boston_table_stops_the_run_before_it_starts(video, tmp_path, text, message):
    (table := tmp_path / "b.csv").write_text(text)
    outcome = invoke("quality", video, "-o", tmp_path / "out", "--segments", 1, "--boston", table)
    assert (outcome.status, (tmp_path / "out").exists()) == (1, False)
    assert message in outcome.output


# An endoscope whose residue is red enough for the built-in model to take it for mucosa.
OWN = COLORS | {MUCOSA: (200, 110, 120), RESIDUE: (150, 80, 50)}


@pytest.fixture(scope="module")
def patches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patches")
    for name, region in (("Mucosa", MUCOSA), ("residues", RESIDUE)):
        save(folder / name / "1.png", draw(np.full((12, 12), region), colors=OWN))
    return folder


@pytest.fixture(scope="module")
def fitted(patches, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    for seed in range(3):
        labels = regions(residue=0.2 + 0.1 * seed, lumen=0.1, artefact=0.05)
        save(folder / f"frames/{seed}.png", draw(labels, seed, OWN))
    model = folder / "own.gi"
    succeed("quality", "fit", patches, folder / "frames", "-o", model, "--steps", 80)
    return model


@pytest.mark.parametrize("network", [True, False])
def test_a_fitted_model_classifies_what_the_cubes_do_not_know(fitted, network):
    truth = regions(residue=0.4, lumen=0.1, size=(111, 87)).T.copy()
    rgb, model = draw(truth, 9, OWN), QualityModel.load(fitted, network)
    assert model.name == ("network" if network else "colour cubes")
    assert (model.cubes.label(to_lab(sample(rgb))) == UNKNOWN).mean() > 0.2
    labels = model.label_pixels(rgb)
    assert (labels == truth)[labels != OUTSIDE].mean() > 0.97
    assert QualityModel().read(rgb).shares[RESIDUE] < 0.1


def test_the_network_runs_without_torch(fitted, tmp_path):
    image = save(tmp_path / "in/1.png", draw(regions(residue=0.6), 5, OWN))
    script = (
        "import sys; sys.modules['torch'] = None; from gi_features.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "quality", image, "-o", tmp_path, "--model", fitted]
    subprocess.run(command, check=True, capture_output=True)
    assert (metrics(tmp_path)["model"], scores(tmp_path)) == ("network", [1])


def test_the_model_file_is_plain_versioned_and_checked(fitted, tmp_path):
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(fitted).namelist()} == {
        "json",
        "onnx",
        "npy",
    }
    with pytest.raises(InputError, match=r"quality model.*not a classifier.*quality --model"):
        load_model(fitted)
    whole = Archive.unpack(fitted.read_bytes(), "gi_features quality model")
    small = {"cubes": {"exact": np.zeros(3, np.uint8), "nearest": np.zeros(3, np.uint8)}}
    for content, message in (
        (fitted.read_bytes()[:-99], "it is damaged"),
        (Archive(whole.header | {"format_version": 2}, b"", {}).pack(), "upgrade"),
        (Archive({}, b"", {}).pack(), "not a 'gi_features quality model'"),
        (Archive(whole.header, b"", small).pack(), "cubes are damaged"),
    ):
        (tmp_path / "m.gi").write_bytes(content)
        with pytest.raises(InputError, match=message):
            QualityModel.load(tmp_path / "m.gi")


def test_fitting_without_frames_and_with_unusable_input(patches, tmp_path):
    model = tmp_path / "m.gi"
    assert "(colour cubes)" in succeed("quality", "fit", patches, "-o", model)
    assert invoke("quality", "fit", patches, "-o", model).status == 2
    foreign = save(tmp_path / "frames/1.png", CLEAN)
    outcome = invoke("quality", "fit", patches, foreign, "-o", model, "--overwrite")
    assert "show no colour of the mucosa patches" in outcome.output
    for name, message in (("lumen", "no patches of residue"), ("stool", "'stool' is not a region")):
        for folder in ("mucosa", name):
            save(tmp_path / name / folder / "1.png", CLEAN)
        assert message in invoke("quality", "fit", tmp_path / name, "-o", tmp_path / "n.gi").output
