"""Colonoscopy quality: speed against decoding, the network's frame rate, memory, Boston scores."""

import csv
from collections import deque
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.harness import Bench, Row
from benchmarks.processes import run_python
from gi_features.io.csv_output import write_csv
from gi_features.io.video import read_frames
from gi_features.io.video_output import write_video
from gi_features.quality.assessment import assess_quality
from gi_features.quality.fitting import fit_quality_model
from gi_features.quality.model import QualityModel
from gi_features.quality.regions import MUCOSA, OUTSIDE, REGIONS, RESIDUE
from gi_features.quality.report import format_estimate

_CLIP_FRAMES, _FPS = 150, 25
_TIMED_FRAMES = 1000


def run(bench: Bench) -> Iterator[Row]:
    """Time whole runs, from the video file to the report, on looped clips."""
    clip = _clip(bench)
    for source in [clip, *sorted(bench.data.glob("video/*.mp4") if bench.data else [])]:
        yield from _against_decoding(bench, source)
    if find_spec("torch"):
        yield _network(bench, clip)
    if bench.data:
        yield from _nerthus(bench, bench.data / "nerthus")
    yield _memory(bench, clip)


def _against_decoding(bench: Bench, source: Path) -> Iterator[Row]:
    video, count = _looped(bench, source, _TIMED_FRAMES)
    out = bench.scratch / "quality"
    for jobs in (2, 1):
        ours, decoding = bench.seconds(
            (partial(assess_quality, out=out, n_jobs=jobs), [[video]]),
            (partial(_decode, threads=jobs), [video]),
        )
        detail = f"{count / ours:.0f} against {count / decoding:.0f} FPS"
        name = f"Colour model against decoding, {source.name}, {jobs} job(s) each"
        correct = _agrees(out, source, count, QualityModel())
        yield Row(name, decoding / ours, "x", detail, at_least=0.5, correct=correct)


def _decode(video: Path, threads: int) -> None:
    deque(read_frames(video, threads=threads), maxlen=0)


def _network(bench: Bench, clip: Path) -> Row:
    model = fit_quality_model(_patches(bench), bench.files, steps=100, device="cpu")
    video, count = _looped(bench, clip, _TIMED_FRAMES // 2)
    out = bench.scratch / "quality"
    (seconds,) = bench.seconds((lambda path: assess_quality([path], out, model, n_jobs=2), [video]))
    correct = _agrees(out, clip, count, model)
    return Row("Network at 720x576, two jobs", count / seconds, "FPS", "", 100, correct=correct)


def _clip(bench: Bench) -> Path:
    """Move the tissue behind a field of view that stands still, with a new scene every second."""
    path, model = bench.scratch / "moving-720x576.mp4", QualityModel()
    with write_video(path) as video:
        for scene, rgb in enumerate(bench.frames[: _CLIP_FRAMES // _FPS]):
            inside = (model.label_pixels(rgb) != OUTSIDE)[..., None]
            for number in range(_FPS):
                moved = np.where(inside, np.roll(rgb, number - _FPS // 2, axis=1), rgb)
                video.write(moved, scene + number / _FPS)
    return path


def _patches(bench: Bench) -> Path:
    """Gather pixels that the colour model labelled; the speed does not depend on them."""
    folder, model = bench.scratch / "quality-patches", QualityModel()
    labelled = [(rgb, model.label_pixels(rgb)) for rgb in bench.frames]
    for region in (MUCOSA, RESIDUE):
        pixels = np.concatenate([rgb[labels == region] for rgb, labels in labelled])
        pixels = pixels[:: 1 + len(pixels) // 50_000]
        (folder / REGIONS[region]).mkdir(parents=True)
        cv2.imwrite(str(folder / REGIONS[region] / "1.png"), pixels[None, :, ::-1])
    return folder


def _agrees(out: Path, source: Path, count: int, model: QualityModel) -> bool:
    """Compare the table with the clip's frames read one by one, each with its own field of view."""
    table = _shares(out)
    alone = [model.read(frame.rgb).shares for frame in read_frames(source)]
    return len(table) == count and bool(np.abs(table[: len(alone)] - alone).mean() < 0.01)


def _shares(out: Path) -> np.ndarray:
    with (out / "frames.csv").open(encoding="utf-8", newline="") as file:
        return np.array([[row[name] for name in REGIONS] for row in csv.DictReader(file)], float)


def _nerthus(bench: Bench, folder: Path) -> Iterator[Row]:
    table = bench.scratch / "nerthus.csv"
    # The names are like bowel_17_score_3-0_00000023.jpg, where 17 is the video.
    rows = [[one.name, one.parent.name, one.name.split("_")[1]] for one in folder.glob("*/*.jpg")]
    write_csv(table, ["path", "boston", "group"], rows)
    found = assess_quality([folder], bench.scratch / "quality", boston=table)["boston"]
    for name, estimate in (("Spearman", found["spearman"]["score"]), ("Kappa", found["kappa"])):
        detail = f"95 %: {format_estimate(estimate)[1]}; {found['n_pairs']} frames"
        yield Row(f"{name} against Nerthus's Boston scores", estimate["value"], "", detail)


def _memory(bench: Bench, clip: Path) -> Row:
    out, peaks = bench.scratch / "quality", []
    for minutes in (1, 30):
        video, count = _looped(bench, clip, minutes * 60 * _FPS)
        command = ["-m", "gi_features", "quality", video, "-o", out, "--segments", "0:20,0:40"]
        peaks.append(run_python(*command).megabytes)
    name = "Peak memory at 720x576, 30 minutes against one"
    detail, correct = f"{peaks[1]:.0f} against {peaks[0]:.0f} MB", len(_shares(out)) == count
    return Row(name, peaks[1] / peaks[0], "x", detail, at_most=1.1, correct=correct)


def _looped(bench: Bench, source: Path, least_frames: int) -> tuple[Path, int]:
    """Repeat a clip's packets, which costs no encoding; also give the number of frames."""
    path, count, offset = bench.scratch / "looped.mp4", 0, 0
    with av.open(str(path), "w") as looped:
        stream = None
        while count < least_frames:
            with av.open(str(source)) as clip:
                pictures = clip.streams.video[0]
                stream = stream or looped.add_stream_from_template(pictures)
                for packet in clip.demux(pictures):
                    if packet.dts is not None and packet.pts is not None:
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = stream
                        looped.mux(packet)
                        count += 1
                offset += pictures.duration or 0
    return path, count
