"""Tables of Boston scores, matched to recordings, segments and single frames."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gi_features.errors import InputError
from gi_features.io.inputs import existing
from gi_features.io.label_tables import HEADINGS, read_records
from gi_features.io.labels import Labelled, clean_label, first_few
from gi_features.quality.recordings import Recording

_HEADINGS = {
    "path": (*HEADINGS["path"], "video", "videofile", "videoname", "recording"),
    "label": ("boston", "bostonscore", "bbps", "bbpsscore", "score", *HEADINGS["label"]),
}


class Rating(NamedTuple):
    """A Boston score for one segment (from 0) of a recording, or else for one of its images."""

    recording: int
    segment: int
    image: Path | None
    boston: int
    group: str


def read_ratings(
    source: str | os.PathLike[str], recordings: Sequence[Recording], n_segments: Sequence[int]
) -> tuple[list[Rating], list[str]]:
    """Read a table, or folders named 0 to 3. Also give the paths in it that are not inputs."""
    source = existing(source)
    files = _Files(recordings, source.parent)
    ratings: dict[tuple[int, int, Path | None], Rating] = {}
    unmatched = []
    for place, (path, label, patient), segment in _rows(source):
        try:
            boston = _number(label, range(4), "a Boston score for one segment")
            if (found := files.find(path)) is None:
                unmatched.append(path)
                continue
            recording, image = found
            count = 1 if image else n_segments[recording]
            if segment is None and count > 1:
                raise InputError(f"{path} has {count} segments, so a segment column is needed")
            number = _number(segment or "1", range(1, count + 1), f"a segment of {path}")
            group = patient or str(image or recordings[recording].path)
            rating = Rating(recording, number - 1, image, boston, group)
            if (earlier := ratings.setdefault(rating[:3], rating).boston) != boston:
                raise InputError(f"it is scored {earlier} and {boston}; give one rater at a time")
        except InputError as error:
            raise InputError(f"{source}: {place}: {error}") from None
    if not ratings:
        raise InputError(f"{source}: none of its paths is an input: {first_few(unmatched)}")
    return list(ratings.values()), list(dict.fromkeys(unmatched))


def _rows(source: Path) -> list[tuple[str, Labelled, str | None]]:
    """Give each row's place for messages, its record with any patient, and its segment."""
    if source.is_dir():
        from gi_features.io.datasets import load_dataset

        data = load_dataset(source)
        rows = zip(data.paths, data.labels, data.groups, strict=True)
        return [(row[0], Labelled(*map(str, row)), None) for row in rows]
    segments = read_records(source, {**_HEADINGS, "group": ("segment",)})
    records = read_records(source, {**HEADINGS, **_HEADINGS}, blank_groups=True)
    return [(f"row {row}", record, segments[row].group) for row, record in records.items()]


def _number(text: str, allowed: range, meaning: str) -> int:
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))) in allowed:
            return int(number)
    raise InputError(f"{text!r} is not {meaning}; give {allowed[0]} to {allowed[-1]}")


class _Files:
    """Find an input by its path from the table's folder or the current one, or by its bare name."""

    def __init__(self, recordings: Sequence[Recording], folder: Path) -> None:
        self._folder = folder
        self._by_path: dict[str, tuple[int, Path | None]] = {}
        self._by_name: dict[str, set[tuple[int, Path | None]]] = defaultdict(set)
        for number, recording in enumerate(recordings):
            for image in (None, *recording.images):
                path = image or recording.path
                self._by_path[os.path.realpath(path)] = (number, image)
                for name in (path.name, path.stem):
                    self._by_name[clean_label(name)].add((number, image))

    def find(self, text: str) -> tuple[int, Path | None] | None:
        path = text.replace("\\", "/").replace("\0", "")
        for folder in (self._folder, Path()):
            if found := self._by_path.get(os.path.realpath(folder / path)):
                return found
        named = self._by_name.get(clean_label(path), set())
        if len(named) > 1:
            raise InputError(f"{len(named)} inputs are named {text}; give its path")
        return next(iter(named), None)
