"""Paths, arrays and frames as one kind of input: its name, its content key and its pixels."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from gi_features.errors import InputError
from gi_features.extraction.identity import identity
from gi_features.io.images import decode_image, read_bytes
from gi_features.preprocess.frame import Frame
from gi_features.preprocess.reduced_decoding import ReducedDecoding
from gi_features.preprocess.step import Deferred, Step


def as_image_list(images: Any) -> list[Any]:
    """Turn a list, array, series or one-column table of images into a list."""
    if is_single_image(images):
        raise InputError("expected a list of paths or arrays; put a single image in a list")
    if hasattr(images, "to_numpy"):
        images = images.to_numpy()
    if isinstance(images, np.ndarray) and images.ndim == 2:
        if images.shape[1] != 1 or images.dtype.kind not in "OU":
            raise InputError(
                f"expected a list of paths or arrays, not a table of shape {images.shape}; "
                "put a single image in a list"
            )
        images = images[:, 0]
    return list(images)


def is_single_image(images: Any) -> bool:
    """Tell a path or a colour image from a collection of images."""
    if isinstance(images, np.ndarray):
        return images.ndim == 3 and images.shape[2] in (3, 4)
    return isinstance(images, str | os.PathLike | Frame | Deferred) or hasattr(images, "getbands")


class Source:
    """One image, read but not yet decoded, so that its key is that of the pixels it gives."""

    def __init__(self, image: Any) -> None:
        deferred = Deferred.of(image)
        self._steps = deferred.steps
        self._path = path_of(deferred)
        self._content: bytes | Frame
        if self._path is not None:
            self._content = read_bytes(self._path)
        else:
            given = deferred.source
            # A frame of our own, so that the caller's does not keep every shared plane alive.
            self._content = (
                Frame(given.pixels, given.mask, given.no_tissue)
                if isinstance(given, Frame)
                else Frame(given)
            )

    def key(self) -> bytes:
        """Return 16 bytes that stand for the content and its queued steps."""
        digest = xxhash.xxh3_128()
        if isinstance(frame := self._content, Frame):
            digest.update(repr((frame.pixels.shape, frame.no_tissue)).encode())
            digest.update(frame.pixels.data)
            if frame.mask is not None:
                digest.update(frame.mask.data)
        else:
            digest.update(frame)
        for step in self._steps:
            digest.update(identity(step))
        return digest.digest()

    def frame(self, steps: Sequence[Step] = ()) -> Frame:
        """Decode the image, then apply its own steps and the given ones."""
        frame, steps = self._content, (*self._steps, *steps)
        if not isinstance(frame, Frame):
            least = steps[0].reduced if steps and isinstance(steps[0], ReducedDecoding) else None
            frame = Frame(decode_image(frame, str(self._path), least))
        for step in steps:
            frame = step.apply(frame)
        return frame


def path_of(image: Any) -> str | None:
    """Return the file that an image comes from, if it does."""
    source = image.source if isinstance(image, Deferred) else image
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def name_failure(image: Any, index: int, error: InputError) -> str:
    """Word an error so that it names the image once."""
    name = path_of(image) or f"image {index}"
    return str(error) if name in str(error) else f"{name}: {error}"


def anchor(image: Any) -> Any:
    """Make a relative path survive the trip to a worker that runs in another folder."""
    if (path := path_of(image)) is None:
        return image
    return Deferred(_AnchoredPath(path), Deferred.of(image).steps)


class _AnchoredPath(str):
    """A path that stays as the user typed it, but is absolute once pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(Path(self).absolute()),)
