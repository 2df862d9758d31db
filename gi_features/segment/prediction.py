"""Write masks, overlays and a table of polyps for images and videos."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from joblib import effective_n_jobs

from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.extraction.read_ahead import read_ahead
from gi_features.io.atomic import atomic_path
from gi_features.io.csv_output import write_csv
from gi_features.io.images import read_image
from gi_features.io.inputs import find_inputs, is_video
from gi_features.segment.model import THRESHOLD, Segmenter
from gi_features.segment.polyps import Polyp, draw_mask, find_polyps

TABLE = "polyps.csv"
_OVERLAYS = "overlays"
_PIXELS_AHEAD = 2**23

Row = list[Any]


def predict_to_folder(
    model: Segmenter,
    inputs: Sequence[Path],
    out: Path,
    stages: Stages,
    *,
    overlays: bool = False,
    every: int = 1,
    n_jobs: int | None = None,
) -> list[str]:
    """Write ``<stem>.png`` or an overlay ``<stem>.mp4`` for each input, and ``polyps.csv``.

    Returns
    -------
    list of str
        The inputs that could not be used, with the causes.
    """
    targets = _name_outputs(_without_earlier_outputs(inputs, out), out)
    pool = ThreadPoolExecutor(effective_n_jobs(n_jobs))
    try:
        with stages("Segment", None if any(map(is_video, targets)) else len(targets)) as advance:
            job = _Job(model, targets, out, overlays, every, pool, advance)
            header = ["path", "frame", "seconds", "polyp", *Polyp._fields]
            write_csv(out / TABLE, header, job.rows())
    finally:
        pool.shutdown(cancel_futures=True)
    return job.failures


@dataclass
class _Job:
    model: Segmenter
    targets: dict[Path, Path]
    out: Path
    overlays: bool
    every: int
    pool: ThreadPoolExecutor
    advance: Callable[[int], None]
    failures: list[str] = field(default_factory=list)

    def rows(self) -> Iterator[Row]:
        for videos, files in groupby(self.targets, is_video):
            if videos:
                for file in files:
                    yield from self._video(file)
                continue
            for outcome in self.pool.map(self._image, files):
                self.advance(1)
                if isinstance(outcome, str):
                    self.failures.append(outcome)
                else:
                    yield from outcome

    def _image(self, file: Path) -> list[Row] | str:
        try:
            rgb = read_image(file)
        except InputError as error:
            return str(error)
        probabilities, target = self.model.probabilities(rgb), self.targets[file]
        mask = probabilities > THRESHOLD
        _write_picture(target, mask * np.uint8(255))
        if self.overlays:
            overlay = self.out / _OVERLAYS / target.relative_to(self.out).with_suffix(".jpg")
            _write_picture(overlay, cv2.cvtColor(draw_mask(rgb, mask), cv2.COLOR_RGB2BGR))
        return _rows([file, None, None], find_polyps(probabilities))

    def _video(self, file: Path) -> Iterator[Row]:
        from gi_features.io.video import read_frames
        from gi_features.io.video_output import write_video

        frames = read_frames(file, self.every)
        try:
            with write_video(self.targets[file]) as video:
                try:
                    for batch in read_ahead(frames, lambda one: one.rgb.size // 3, _PIXELS_AHEAD):
                        answers = self.pool.map(self._frame, [frame.rgb for frame in batch])
                        for frame, (drawn, polyps) in zip(batch, answers, strict=True):
                            video.write(drawn, frame.seconds)
                            self.advance(1)
                            yield from _rows([file, frame.index, round(frame.seconds, 6)], polyps)
                except InputError as error:
                    if not video.n_frames:
                        raise
                    self.failures.append(str(error))  # the frames before the fault are kept
        except InputError as error:
            self.failures.append(str(error))

    def _frame(self, rgb: np.ndarray) -> tuple[np.ndarray, list[Polyp]]:
        probabilities = self.model.probabilities(rgb)
        return draw_mask(rgb, probabilities > THRESHOLD), find_polyps(probabilities)


def _rows(place: Row, polyps: list[Polyp]) -> list[Row]:
    return [[*place, number, *polyp] for number, polyp in enumerate(polyps, 1)]


def _write_picture(path: Path, pixels: np.ndarray) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())


def _without_earlier_outputs(inputs: Sequence[Path], out: Path) -> list[Path]:
    """List the files, but for those of an output folder that lies within an input folder."""
    files, target = [], out.resolve()
    for given in inputs:
        found = find_inputs([given])
        if given.resolve() in target.parents:
            found = [file for file in found if not file.resolve().is_relative_to(target)]
        files += found
    return list({os.path.abspath(file): file for file in files}.values())  # noqa: PTH100


def _name_outputs(files: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Name each output by its input's stem. Inputs that share one keep their folders too."""
    names = {file: Path(file.stem + (".mp4" if is_video(file) else ".png")) for file in files}
    if clashing := [file for clash in _clashes(names) for file in clash]:
        folders = [file.parent.resolve() for file in clashing]
        common = os.path.commonpath(folders)
        for file, folder in zip(clashing, folders, strict=True):
            names[file] = folder.relative_to(common) / names[file]
    for first, second, *_ in _clashes(names):
        raise InputError(f"{first} and {second} would both give {out / names[first]}; rename one")
    sources = {file.resolve() for file in files}
    for name in names.values():
        for target in (out / name, out / _OVERLAYS / name.with_suffix(".jpg")):
            if target.resolve() in sources:
                raise InputError(f"{target} is also an input; choose another output folder")
    return {file: out / name for file, name in names.items()}


def _clashes(names: dict[Path, Path]) -> list[list[Path]]:
    sharing = defaultdict(list)
    for file, name in names.items():
        sharing[str(name).casefold()].append(file)
    return [files for files in sharing.values() if len(files) > 1]
