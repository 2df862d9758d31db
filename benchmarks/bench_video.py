"""Predicting a video against JPEG files of the same frames, and memory against its length."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import gi_features as gi
from benchmarks.bench_startup import default_model, labels_in
from benchmarks.harness import Bench, Row
from benchmarks.processes import run_python
from gi_features.evaluate.stages import Stages
from gi_features.io.video import read_frames
from gi_features.io.video_output import write_video
from gi_features.model.prediction import predict_to_csv

_FRAMES = 150
_FRAMES_PER_SCENE = 25
_LENGTHS = (1500, 6000)  # a shorter video ends before its buffers have reached their size


def run(bench: Bench) -> Iterator[Row]:
    """Use a video that pans over the frames, and the real clips if there are any."""
    panning = _panning_video(bench, _FRAMES)
    for video in [panning, *sorted(bench.data.glob("video/*.mp4") if bench.data else [])]:
        yield from _against_jpegs(bench, video)
    short, long = (_peak(bench, _panning_video(bench, count)) for count in _LENGTHS)
    name = f"Peak memory with every video output, {_LENGTHS[1]:,} frames against {_LENGTHS[0]:,}"
    yield Row(name, long / short, "x", f"{long:.0f} against {short:.0f} MB", at_most=1.15)


def _against_jpegs(bench: Bench, video: Path) -> Iterator[Row]:
    folder, out = bench.scratch / f"{video.stem}-frames", bench.scratch / "video.csv"
    folder.mkdir()
    for frame in read_frames(video):
        cv2.imwrite(str(folder / f"{frame.index:05}.jpg"), frame.rgb[..., ::-1])
    model = gi.load_model(default_model(bench))
    expected = [answer.label for answer in model.stream(video)]

    def predict(source: Path) -> None:
        predict_to_csv(model, [source], out, Stages())

    for model.n_jobs, cores in ((1, "one job and its decoder"), (-1, "all cores")):
        as_files, as_video = bench.seconds((predict, [folder]), (predict, [video]))
        detail = f"{len(expected) / as_video:.0f} against {len(expected) / as_files:.0f} FPS"
        name = f"{video.name} against its frames as JPEG files, {cores}"
        yield Row(name, as_files / as_video, "x", detail, 0.8, correct=labels_in(out) == expected)


def _panning_video(bench: Bench, count: int) -> Path:
    path = bench.scratch / f"panning-{count}.mp4"
    with write_video(path) as video:
        for number in range(count):
            scene, shift = divmod(number, _FRAMES_PER_SCENE)
            rgb = bench.frames[scene % len(bench.frames)]
            video.write(np.roll(rgb, shift - _FRAMES_PER_SCENE // 2, axis=1), number / 25)
    return path


def _peak(bench: Bench, video: Path) -> float:
    out = bench.scratch / "video-outputs"
    files = ["-o", out / "p.csv", "--findings", out / "f.csv", "--timeline", out, "--annotate", out]
    command = ["-m", "gi_features", "predict", default_model(bench), video, "--no-cache"]
    return run_python(*command, "--smooth", 1, *files).megabytes
