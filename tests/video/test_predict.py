import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from gi_features.extraction import frame_cache, stream, video_rows
from gi_features.io.video import read_frames
from gi_features.model.timeline import class_color
from tests.commands.conftest import invoke, read_csv
from tests.video.scenes import MARKUP, clip, scene

LABELS = ["red"] * 10 + ["yellow"] + ["red"] * 9 + [None] * 5 + [MARKUP] * 10


@pytest.fixture
def predict(model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stream, "_CHUNK_FRAMES", 8)

    def run(*arguments, status=0):
        outcome = invoke("predict", model_file, *arguments, "-o", "p.csv", "--cache", "cache")
        assert outcome.status == status, outcome.output
        return outcome.output if status else read_csv(tmp_path / "p.csv")

    return run


@pytest.fixture
def video(tmp_path):
    return clip(tmp_path / "息肉 $1$.mkv", LABELS)


def intervals(path):
    return [
        (r["label"], float(r["start_seconds"]), float(r["end_seconds"])) for r in read_csv(path)
    ]


def test_findings_are_runs_of_one_label_with_tissue(predict, video, tmp_path):
    rows = predict(video, "--findings", "f.csv")
    runs = [("red", 0, 0.4), ("yellow", 0.4, 0.44), ("red", 0.44, 0.8), ("'" + MARKUP, 1, 1.4)]
    assert intervals(tmp_path / "f.csv") == runs
    first, shares = read_csv(tmp_path / "f.csv")[0], [float(row["p_red"]) for row in rows[:10]]
    assert (first["first_frame"], first["last_frame"], first["n_frames"]) == ("0", "9", "10")
    assert float(first["mean_probability"]) == pytest.approx(np.mean(shares), abs=1e-6)
    assert float(first["peak_seconds"]) == np.argmax(shares) / 25
    predict(video, "--findings", "f.csv", "--shortest", 0.4, "--ignore", MARKUP)
    assert intervals(tmp_path / "f.csv") == runs[:1]


@pytest.mark.parametrize("every", [1, 5])
def test_smoothing_removes_a_flicker_and_shifts_nothing(predict, tmp_path, every):
    video = clip(tmp_path / "a.mkv", LABELS[:20] + ["red"] * 10 + ["yellow"] * 21)
    predict(video, "--smooth", 0.8, "--every", every, "--findings", "f.csv")
    assert intervals(tmp_path / "f.csv") == [("red", 0, 1.2), ("yellow", 1.2, 2.04)]


def test_the_annotated_video_keeps_every_frame_and_time(predict, model, tmp_path):
    times = [0, 40, 80, 500, 510, 1900, 1940]
    video = clip(tmp_path / "a.mkv", ["red"] * 3 + ["yellow"] * 4, times)
    predict(video, "--every", 2, "--annotate", "copy.mp4")
    copies = list(read_frames(tmp_path / "copy.mp4"))
    np.testing.assert_allclose([frame.seconds * 1000 for frame in copies], times)
    for copy, source in zip(copies, read_frames(video), strict=True):
        assert np.abs(copy.rgb[:97, :131].astype(int) - source.rgb).mean() < 6
        place = model.classes_.tolist().index("red" if copy.index < 4 else "yellow")
        np.testing.assert_allclose(copy.rgb[-10, 8] / 255, to_rgb(class_color(place)), atol=0.06)


def test_several_videos_get_a_file_each_and_are_smoothed_apart(predict, video, tmp_path):
    (tmp_path / "more").mkdir()
    other = clip(tmp_path / "more" / video.name, ["yellow"] * 2)
    cv2.imwrite("a.png", scene("red")[..., ::-1])
    rows = predict(video, other, "a.png", "--smooth", 9, "--timeline", "t", "--annotate", "t")
    assert [(r["frame"], r["label"]) for r in rows[-3:]] == [
        ("0", "yellow"),
        ("1", "yellow"),
        ("", "red"),
    ]
    names = {video.stem + end for end in (".png", ".mp4", "-2.png", "-2.mp4")}
    assert {file.name for file in (tmp_path / "t").iterdir()} == names


def test_a_cut_video_keeps_its_good_part(predict, video, tmp_path):
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert "damaged after frame" in predict(video, "--annotate", "a.mp4", status=1)
    count = len(list(read_frames(tmp_path / "a.mp4")))
    assert 10 < len(read_csv(tmp_path / "p.csv")) == count < len(LABELS)


def test_an_interrupted_video_continues_from_the_cache(predict, video, tmp_path, monkeypatch):
    described, extract, limit = [], video_rows.extract, 12

    def counted(plan, images, **settings):
        if len(described) >= limit:
            raise KeyboardInterrupt
        described.extend(images)
        return extract(plan, images, **settings)

    monkeypatch.setattr(video_rows, "extract", counted)
    monkeypatch.setattr(video_rows, "_MOST_WAITING_BYTES", 2**20)
    monkeypatch.setattr(frame_cache, "_SEARCHED_FRAMES", 10)
    predict(video, "--annotate", "a.mp4", status=130)
    assert {file.name for file in tmp_path.iterdir()} == {video.name, "cache"}
    limit = 1000
    rows = predict(video)
    assert predict(video, "--every", 3) == rows[::3]
    assert len(described) == len(LABELS)
    clip(video, ["yellow"] * 2)
    assert [row["label"] for row in predict(video)] == ["yellow"] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.png", "--smooth", 1], "needs a video"),
        (["a.parquet", "--findings", "f.csv"], "needs a video"),
        (["a.mkv", "--smooth", "inf"], "window"),
        (["a.mkv", "--annotate", "b.avi"], "ends in .mp4"),
        (["a.mkv", "b.mp4", "--timeline", "t.png"], "give a folder"),
        ([".", "--annotate", "."], "also an input"),
        (["a.mkv", "--findings", "p.csv"], "another output"),
        (["a.mkv", "--shortest", 1], "add --findings"),
        (["a.mkv", "--findings", "f.csv", "--ignore", "green"], "no class 'green'"),
    ],
)
def test_useless_options_are_refused_before_any_work(predict, tmp_path, arguments, message):
    names = {"a.png", "a.parquet", "a.mkv", "b.mp4"}
    for name in names:
        (tmp_path / name).touch()
    assert message in predict(*arguments, status=2 if arguments[0] == "." else 1)
    assert {file.name for file in tmp_path.iterdir()} == names


def test_a_copy_never_replaces_a_video_found_in_a_folder(predict, tmp_path):
    (tmp_path / "a.mp4").write_text("source")
    assert "also an input" in predict(".", "--annotate", "a.mp4", status=2)


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        (["--help"], "numpy numba cv2 flask av"),
        (
            ["predict", "MODEL", "a.png", "-o", "p.csv"],
            "sklearn pandas pyarrow matplotlib av torch",
        ),
    ],
)
def test_a_start_imports_only_what_it_needs(model_file, tmp_path, command, unused):
    cv2.imwrite(str(tmp_path / "a.png"), scene("red"))
    arguments = [model_file if word == "MODEL" else word for word in command]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gi_features", *arguments],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & set(unused.split())
