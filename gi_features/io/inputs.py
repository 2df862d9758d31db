"""Finding images and videos on disk, in an order that depends on their names alone."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from gi_features.errors import InputError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp")
VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".m4v", ".webm", ".mpg", ".mpeg", ".wmv")
_SYSTEM_FOLDERS = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")


def is_image(path: str | os.PathLike[str]) -> bool:
    """Tell whether a file is named as an image."""
    return os.fspath(path).lower().endswith(IMAGE_SUFFIXES)


def is_video(path: str | os.PathLike[str]) -> bool:
    """Tell whether a file is named as a video."""
    return os.fspath(path).lower().endswith(VIDEO_SUFFIXES)


def find_inputs(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """List the given files, and the images and videos anywhere under the given folders.

    A file that is reached twice by the same path is listed once. Files are not opened.

    Raises
    ------
    InputError
        If a path does not exist, or a folder holds no image or video.
    """
    found: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir():
            inside = [
                folder / name
                for folder, _, names in walk(path)
                for name in names
                if is_image(name) or is_video(name)
            ]
            if not inside:
                raise InputError(f"{path}: this folder holds no images or videos")
            found += inside
        else:
            found.append(existing(path))
    return list(dict.fromkeys(found))


def existing(path: str | os.PathLike[str]) -> Path:
    """Give ``path`` as a `Path`, or raise an `InputError` if nothing is there."""
    if not Path(path).exists():
        raise InputError(f"{path}: no such file or folder")
    return Path(path)


def walk(
    folder: Path, _above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Yield each folder with the sorted names of its visible subfolders and files.

    Links are followed, except one that leads back to a folder above it.
    """
    above = (*_above, folder.resolve())
    try:
        with os.scandir(folder) as listing:
            entries = [
                entry
                for entry in listing
                if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS
            ]
        files = sorted(entry.name for entry in entries if not entry.is_dir())
        subfolders = sorted(
            entry.name
            for entry in entries
            if entry.is_dir()
            and not any(seen.is_relative_to(Path(entry).resolve()) for seen in above)
        )
    except OSError as error:
        raise InputError(f"{error.filename or folder}: {error.strerror}") from error
    yield folder, subfolders, files
    for name in subfolders:
        yield from walk(folder / name, above)
