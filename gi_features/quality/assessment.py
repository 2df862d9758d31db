"""Assess recordings, and write the table of frames, the scores and the report."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

from joblib import cpu_count

from gi_features.errors import InputError
from gi_features.evaluate.results import write_metrics
from gi_features.evaluate.stages import Stages
from gi_features.extraction.read_ahead import read_ahead
from gi_features.io.csv_output import write_csv
from gi_features.io.labels import first_few
from gi_features.io.video_output import write_video
from gi_features.quality.agreement import agreement
from gi_features.quality.boston import Rating, read_ratings
from gi_features.quality.evidence import overlay_frame
from gi_features.quality.examination import Examination
from gi_features.quality.field import FieldTracker
from gi_features.quality.model import QualityModel
from gi_features.quality.recordings import Shot, find_recordings
from gi_features.quality.regions import REGIONS
from gi_features.quality.report import write_quality_report
from gi_features.quality.segments import check_boundaries

_READ_AHEAD_BYTES = 2**23


def assess_quality(
    inputs: Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    model: QualityModel | None = None,
    *,
    segments: Sequence[Sequence[float]] = (),
    boston: str | os.PathLike[str] | None = None,
    overlay: bool = False,
    fps: float = 25.0,
    n_jobs: int = 1,
    stages: Stages | None = None,
) -> dict[str, Any]:
    """Write ``frames.csv``, ``metrics.json`` and ``report.html`` for colonoscopy recordings.

    Parameters
    ----------
    inputs : list of paths
        Videos, and folders of frames.
    out : path
        The folder to write.
    model : QualityModel, optional
        By default, the built-in colour model.
    segments : list of lists of float
        The seconds between segments: one list for all recordings, or one for each.
    boston : path, optional
        A table of Boston scores, or folders of frames named 0 to 3.
    overlay : bool
        Also write each recording as a painted video.
    fps : float
        The frame rate of a folder's images.
    n_jobs : int
        Threads; -1 uses every core.
    stages : Stages, optional
        Shows progress.

    Returns
    -------
    dict
        The contents of ``metrics.json``. What could not be read or scored is in ``failures``.
    """
    out, model, stages = Path(out), model or QualityModel(), stages or Stages()
    if not 0.001 <= fps <= 1000:
        raise InputError(f"fps must be from 0.001 to 1000, not {fps}")
    examinations = _prepare(inputs, segments, fps)
    recordings = [examination.recording for examination in examinations]
    n_segments = [len(examination.segments) for examination in examinations]
    ratings, unmatched = read_ratings(boston, recordings, n_segments) if boston else ([], [])
    threads = n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)
    overlays = [_overlay_path(out, at, examinations) for at in range(overlay * len(examinations))]
    if reused := {path.resolve() for path in overlays} & {one.path.resolve() for one in recordings}:
        raise InputError(f"{reused.pop()} is also an input; choose another output folder")
    with_paths = len(recordings) > 1 or bool(recordings[0].images)

    def rows(advance: Callable[[int], None]) -> Generator[list[Any]]:
        for at, examination in enumerate(examinations):
            shots = examination.recording.shots(fps, threads)
            video = overlays[at] if overlay else None
            for shot, cells in _examine(examination, shots, model, video, ahead=threads > 1):
                advance(1)
                yield [*cells, shot.path] if with_paths else cells
        if not any(examination.total.frames for examination in examinations):
            raise InputError("\n".join(chain.from_iterable(one.failures for one in examinations)))

    header = ["frame", "seconds", *REGIONS, "valid", *["path"] * with_paths]
    with stages("Read frames") as advance, closing(rows(advance)) as table:
        write_csv(out / "frames.csv", header, table)
    metrics: dict[str, Any] = {
        "model": model.name,
        "recordings": [examination.to_json() for examination in examinations],
        "boston": None,
        "overlays": [
            str(path) for path, one in zip(overlays, examinations, strict=False) if one.total.frames
        ],
        "notes": [note for one in examinations for note in one.notes],
        "failures": [failure for one in examinations for failure in one.failures],
    }
    if ratings:
        metrics["boston"] = _compare(ratings, unmatched, examinations, metrics["notes"])
    write_metrics(out, metrics)
    write_quality_report(out / "report.html", examinations, metrics)
    return metrics


def _examine(
    examination: Examination,
    shots: Generator[Shot],
    model: QualityModel,
    overlay: Path | None = None,
    ahead: bool = False,
) -> Iterator[tuple[Shot, list[Any]]]:
    """Feed a recording's frames to its examination, and yield each with its row of the table."""
    tracker = None if examination.recording.images else FieldTracker()
    with ExitStack() as stack:
        stream: Iterable[Shot] = stack.enter_context(closing(shots))
        if ahead:
            batches = read_ahead(shots, lambda shot: shot.rgb.nbytes, _READ_AHEAD_BYTES)
            stream = chain.from_iterable(stack.enter_context(closing(batches)))
        video = None
        for shot in stream:
            reading = model.read(shot.rgb, tracker)
            examination.add(shot, reading)
            if overlay:
                video = video or stack.enter_context(write_video(overlay))
                video.write(overlay_frame(shot, reading), shot.start)
            shares = reading.shares.round(6).tolist()
            yield shot, [shot.frame, round(shot.start, 6), *shares, not reading.fault]
    examination.finish()


def _prepare(
    inputs: Iterable[str | os.PathLike[str]], segments: Sequence[Sequence[float]], fps: float
) -> list[Examination]:
    recordings = find_recordings(inputs)
    if not recordings:
        raise InputError("there is no video or folder to assess")
    if len(segments) <= 1:
        segments = [segments[0] if segments else []] * len(recordings)
    if len(segments) != len(recordings):
        raise InputError(
            f"there are {len(segments)} lists of segments for {len(recordings)} recording(s); give "
            "one for all or one for each, with commas between its times"
        )
    return [
        Examination(recording, check_boundaries(boundaries), fps)
        for recording, boundaries in zip(recordings, segments, strict=True)
    ]


def _overlay_path(out: Path, place: int, examinations: Sequence[Examination]) -> Path:
    stem = examinations[place].recording.path.resolve().stem[:60]
    return out / ("overlay.mp4" if len(examinations) == 1 else f"overlay-{place + 1}-{stem}.mp4")


def _compare(
    ratings: Sequence[Rating],
    unmatched: Sequence[str],
    examinations: Sequence[Examination],
    notes: list[str],
) -> dict[str, Any]:
    """Compare with the ratings that have a score of ours, and add notes on the others."""
    used, shares, unscored = [], [], []
    for rating in ratings:
        examination = examinations[rating.recording]
        if rating.image:
            found, name = examination.stills.get(rating.image), rating.image.name
        else:
            found = examination.segments[rating.segment].shares
            name = f"{examination.recording.name} segment {rating.segment + 1}"
        if found is None:
            unscored.append(name)
        else:
            used.append(rating)
            shares.append(found)
    for names, why in ((unmatched, "are not inputs"), (unscored, "have no score")):
        if names:
            notes.append(f"Boston scores are left out for these, which {why}: {first_few(names)}.")
    return agreement([one.boston for one in used], shares, [one.group for one in used])
