"""Folders of images with masks."""

import os
from bisect import bisect_right
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.io.images import read_bytes
from gi_features.io.inputs import existing, is_image, walk
from gi_features.io.label_tables import HEADINGS, read_records
from gi_features.io.labels import first_few

_LAYOUTS = {"images": "masks", "original": "ground truth"}
_LISTS = ("train", "val", "test")
_SEQUENCE_HEADINGS = {
    "path": ("frame", "frameid", "name", *HEADINGS["path"]),
    "label": ("sequence", "sequenceid", "video", *HEADINGS["group"]),
}
# The first frame of each of CVC-ClinicDB's 29 sequences, then the end.
_CVC_STARTS = (
    *(1, 26, 51, 68, 79, 104, 127, 152, 178, 200, 206, 228, 253, 278, 298),
    *(318, 343, 364, 384, 409, 429, 448, 467, 479, 504, 529, 547, 572, 592, 613),
)


@dataclass(frozen=True)
class MaskDataset:
    """Images with their masks.

    Attributes
    ----------
    paths, masks : ndarray of str
    groups : ndarray of str
        Each image's sequence, or its own name.
    parts : ndarray of str
        ``train``, ``validation`` or ``test``, by the folder's lists; empty for an unlisted image.
    source : Path
    """

    paths: np.ndarray
    masks: np.ndarray
    groups: np.ndarray
    parts: np.ndarray
    source: Path

    def __len__(self) -> int:
        return len(self.paths)

    def subset(self, rows: Any) -> MaskDataset:
        """Give the chosen rows."""
        columns = ("paths", "masks", "groups", "parts")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def for_training(self) -> MaskDataset:
        """Give the images listed for training and validation; without such a list, all but test."""
        return self.subset(self._trainable())

    def for_testing(self) -> MaskDataset:
        """Give the images listed for testing; without such a list, any that are not trained on."""
        listed = self.parts == "test"
        return self.subset(listed if listed.any() else ~self._trainable())

    def _trainable(self) -> np.ndarray:
        listed = (self.parts == "train").any()
        return (self.parts != "test") & ((self.parts != "") | ~listed)


def load_masks(path: str | os.PathLike[str]) -> MaskDataset:
    """Read a folder with ``images/`` and ``masks/``, or ``Original/`` and ``Ground Truth/``.

    An image and its mask share a name, but for the extension. ``train.txt``, ``val.txt`` and
    ``test.txt`` may list names; without ``test.txt``, ``val.txt`` is the test list, as in
    Kvasir-SEG. ``sequences.csv`` may have the columns ``frame,sequence``. CVC-ClinicDB's
    sequences are known from its frame numbers.

    Returns
    -------
    MaskDataset

    Raises
    ------
    InputError
        If an image has no mask, a list names no image, or the lists split a sequence.
    """
    source = existing(path)
    image_folder, mask_folder = _find_folders(source)
    images, masks = _by_name(image_folder), _by_name(mask_folder)
    if not images:
        raise InputError(f"{image_folder}: this folder holds no images")
    if lacking := [file for name, file in images.items() if name not in masks]:
        raise InputError(f"{mask_folder}: there is no mask for {first_few(lacking)}")
    names = list(images)
    groups, parts = _sequences(source, image_folder, names), _parts(source, images)
    sides: dict[str, str] = {}
    for name, group, part in zip(names, groups, parts, strict=True):
        if part and sides.setdefault(group, part) != part:
            raise InputError(
                f"{source}: the lists put sequence {group} into both {sides[group]} and {part} "
                f"({name}); keep each sequence on one list"
            )
    # An unlisted frame must not carry a test sequence into training.
    parts = [p or "test" * (sides.get(g) == "test") for g, p in zip(groups, parts, strict=True)]
    columns = (list(images.values()), [masks[name] for name in names], groups, parts)
    paths, mask_paths, sequences, lists = (np.array(column, object) for column in columns)
    return MaskDataset(paths, mask_paths, sequences, lists, source)


def _find_folders(source: Path) -> tuple[Path, Path]:
    inside = {name.lower(): source / name for name in next(walk(source))[1]}
    for images, masks in _LAYOUTS.items():
        if images in inside and masks in inside:
            return inside[images], inside[masks]
    raise InputError(
        f"{source}: expected the folders images and masks, or Original and Ground Truth, in it"
    )


def _by_name(top: Path) -> dict[str, str]:
    files: dict[str, str] = {}
    for folder, _, names in walk(top):
        for file in (folder / name for name in names if is_image(name)):
            name = file.relative_to(top).with_suffix("").as_posix()
            if files.setdefault(name, str(file)) != str(file):
                raise InputError(f"{files[name]} and {file} have the same name; keep one")
    return files


def _lines(file: Path) -> list[str]:
    lines = read_bytes(file).decode("utf-8-sig", "surrogateescape").splitlines()
    return [line.strip() for line in lines if line.strip()]


def _name(entry: str) -> str:
    """Drop the extension and the images folder from a listed file."""
    entry = entry.replace("\\", "/")
    first, _, rest = entry.partition("/")
    entry = rest if rest and first.lower() in _LAYOUTS else entry
    return entry.rpartition(".")[0] if is_image(entry) else entry


def _parts(source: Path, images: dict[str, str]) -> list[str]:
    files = {name: file for name in _LISTS if (file := source / f"{name}.txt").is_file()}
    parts: dict[str, str] = {}
    for title, file in files.items():
        part = title if title != "val" else "validation" if "test" in files else "test"
        names = [line if line in images else _name(line) for line in _lines(file)]
        if not names:
            raise InputError(f"{file}: the list is empty; fill it or remove it")
        if unknown := [name for name in names if name not in images]:
            raise InputError(f"{file}: there is no image named {first_few(unknown)}")
        if twice := [name for name in names if parts.setdefault(name, part) != part]:
            raise InputError(f"{file}: {first_few(twice)} is on another list too")
    return [parts.get(name, "") for name in images]


def _sequences(source: Path, image_folder: Path, names: list[str]) -> list[str]:
    if (table := source / "sequences.csv").is_file():
        given: dict[str, str] = {}
        for row, (frame, sequence, _) in read_records(table, _SEQUENCE_HEADINGS).items():
            if (earlier := given.setdefault(_name(frame), sequence)) != sequence:
                raise InputError(f"{table}: row {row}: {frame} is in {earlier} and in {sequence}")
        if lacking := [name for name in names if name not in given]:
            raise InputError(f"{table}: give frame,sequence for {first_few(lacking)} too")
        return [given[name] for name in names]
    if image_folder.name.lower() == "original" and all(
        name.isdecimal() and 0 < int(name) < _CVC_STARTS[-1] for name in names
    ):
        return [str(bisect_right(_CVC_STARTS, int(name))) for name in names]
    return [name.rpartition("/")[0] or name for name in names]
