"""What is made from a video's answers beside the predictions: findings, timelines and copies."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass, fields
from itertools import chain, count
from pathlib import Path
from typing import Any

from gi_features.errors import InputError
from gi_features.io.csv_output import write_csv
from gi_features.io.inputs import is_video
from gi_features.model.findings import Finding, FindingList, with_ends
from gi_features.model.loading import SavedModel
from gi_features.model.smoothing import Smoother
from gi_features.model.streaming import Answer, smooth_centred
from gi_features.model.timeline import TIMELINE_SUFFIXES, Timeline


@dataclass(frozen=True)
class VideoOptions:
    """The video options of ``predict``, under the same names."""

    every: int = 1
    smooth: float = 0.0
    findings: Path | None = None
    shortest: float = 0.0
    ignore: Sequence[str] = ()
    timeline: Path | None = None
    annotate: Path | None = None


class VideoOutputs:
    """Checks the options before any work, then passes each video's answers to what they ask for."""

    def __init__(
        self, model: SavedModel, files: Sequence[str], out: Path, options: VideoOptions
    ) -> None:
        self._model, self._options = model, options
        self._classes = model.classes_.tolist()
        self._findings: list[list[Any]] = []
        videos = list(filter(is_video, files))
        check_options(options, model, bool(videos))
        self._timelines = _targets(options.timeline, videos, TIMELINE_SUFFIXES)
        self._copies = {}
        if options.annotate:
            from gi_features.io.video_output import WRITABLE_SUFFIXES

            self._copies = _targets(options.annotate, videos, WRITABLE_SUFFIXES)
        if more := [
            *filter(None, [options.findings, *self._timelines.values(), *self._copies.values()])
        ]:
            _check_distinct(more, [out, *map(Path, files)])

    def follow(self, video: str, answers: Iterable[Answer]) -> Generator[Answer]:
        """Yield one video's answers, smoothed if asked, and write its timeline and its copy."""
        options = self._options
        if options.smooth:
            answers = smooth_centred(self._model, answers, options.smooth)
        findings = FindingList(self._classes, options.shortest, options.ignore)
        timeline = Timeline(self._model)
        with ExitStack() as stack:
            if options.annotate:
                from gi_features.model.annotation import annotated_video

                copy = annotated_video(video, self._copies[video], self._classes, options.every)
                annotate = stack.enter_context(copy)
            for answer, end in with_ends(answers):
                if options.findings:
                    findings.add(answer, end)
                if options.timeline:
                    timeline.add(answer, end)
                if options.annotate:
                    annotate(answer)
                yield answer
        self._findings += [[video, *map(_rounded, astuple(one))] for one in findings.finish()]
        if options.timeline:
            timeline.save(self._timelines[video], Path(video).name)

    def finish(self) -> None:
        """Write the findings of all the videos."""
        if self._options.findings:
            header = ["path", *(field.name for field in fields(Finding))]
            write_csv(self._options.findings, header, self._findings)


def check_options(options: VideoOptions, model: SavedModel, has_video: bool) -> None:
    """Refuse options that could have no effect."""
    classes = list(map(str, model.classes_))
    Smoother(options.smooth)
    for name in ("smooth", "findings", "timeline", "annotate"):
        if getattr(options, name) and not has_video:
            raise InputError(f"--{name} needs a video among the inputs")
    if (options.shortest or options.ignore) and not options.findings:
        raise InputError("--shortest and --ignore choose among findings; add --findings FILE")
    if unknown := [label for label in options.ignore if label not in classes]:
        raise InputError(f"--ignore: no class {unknown[0]!r}; the model has {', '.join(classes)}")


def _targets(path: Path | None, videos: list[str], suffixes: Sequence[str]) -> dict[str, Path]:
    """Name each video's output: ``path`` itself, or a file of the video's name in that folder."""
    if path is None:
        return {}
    if path.suffix and not path.is_dir():
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: give a folder, or a name that ends in {', '.join(suffixes)}")
        if len(videos) > 1:
            raise InputError(f"{path}: there are {len(videos)} videos, so give a folder")
        return {videos[0]: path}
    if path.is_file():
        raise InputError(f"{path}: this is a file; give a folder")
    targets, taken = {}, set()
    for video in videos:
        stem = Path(video).stem
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        name = next(name for name in names if name.casefold() not in taken)
        taken.add(name.casefold())
        targets[video] = path / (name + suffixes[0])
    return targets


def _check_distinct(outputs: list[Path], others: list[Path]) -> None:
    taken = {path.resolve() for path in others}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(f"{path} is also an input or another output; choose another name")
        taken.add(path.resolve())


def _rounded(cell: Any) -> Any:
    return round(cell, 6) if isinstance(cell, float) else cell
