"""A trained segmenter, a vote of several, and their file. Running one needs no torch."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from gi_features.deep.runtime import OnnxNetwork
from gi_features.errors import InputError
from gi_features.extraction.sources import as_image_list, is_single_image
from gi_features.io.atomic import atomic_path
from gi_features.io.images import read_bytes
from gi_features.model.archive import SEGMENTER_FORMAT, Archive
from gi_features.model.runtime import check_plain
from gi_features.segment.pairs import read_rgb
from gi_features.segment.preparation import Preparation

_VERSION = 1
THRESHOLD = 0.5


class SavedNetwork:
    """An ONNX graph from pixels to probabilities, which survives pickling."""

    def __init__(self, graph: bytes) -> None:
        check_plain(graph)
        self.graph, self._run = graph, OnnxNetwork(graph)

    def __call__(self, squares: np.ndarray) -> np.ndarray:
        """Give N x H x W probabilities."""
        return self._run(squares)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.graph,)

    def export(self) -> SavedNetwork:
        """Give the network in the form that is saved, which it has already."""
        return self


@dataclass(frozen=True)
class Member:
    """One network with its preparation; ``info`` says how it was trained, as JSON values."""

    network: Any
    preparation: Preparation
    flips: bool
    info: dict[str, Any]

    def probabilities(self, rgb: np.ndarray) -> np.ndarray:
        """Give each pixel's probability of being polyp, at the image's size."""
        square = self.preparation.convert(self.preparation.shrink(rgb)[None])[0]
        small = self.network(square[None])[0]
        if self.flips:
            for axis in (0, 1):
                small += cv2.flip(
                    self.network(np.atleast_3d(cv2.flip(square, axis))[None])[0], axis
                )
            small /= 3
        return cv2.resize(small, rgb.shape[1::-1], interpolation=cv2.INTER_LINEAR)


class Segmenter:
    """A trained network, or a vote of several. It can be pickled, and shared between threads.

    ``load_model`` gives one for a file from ``PolypSegmenter.save`` or ``segment train``.

    Attributes
    ----------
    members : list of Member
    """

    def __init__(self, members: Sequence[Member]) -> None:
        self.members = list(members)

    @classmethod
    def vote(cls, models: Sequence[Segmenter]) -> Segmenter:
        """Join models by a per-pixel majority of their networks.

        A vote's probability is its members' median, so a tie goes to the surer side.
        """
        if not models:
            raise InputError("a vote needs at least one model")
        return cls([member for model in models for member in model.members])

    def with_flips(self, flips: bool | None) -> Segmenter:
        """Give a copy that does or does not average over flips; None changes nothing."""
        return self if flips is None else Segmenter([replace(m, flips=flips) for m in self.members])

    def probabilities(self, image: Any) -> np.ndarray:
        """Give one path's or array's H x W probabilities of polyp."""
        rgb = read_rgb(image)
        return median([member.probabilities(rgb) for member in self.members])

    def predict_proba(self, X: Any) -> list[np.ndarray]:
        """Give float32 probabilities for each path or array, at its own size."""
        return list(self._each(X))

    def predict(self, X: Any) -> list[np.ndarray]:
        """Give a boolean mask for each path or array, at its own size."""
        return [probabilities > THRESHOLD for probabilities in self._each(X)]

    def export(self) -> Segmenter:
        """Give the same model with its networks as ONNX graphs."""
        return Segmenter([replace(m, network=m.network.export()) for m in self.members])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file."""
        first, *others = (member.network.graph for member in self.export().members)
        members = [
            {"preparation": m.preparation.to_json(), "flips": bool(m.flips), "info": m.info}
            for m in self.members
        ]
        graphs = {str(n): np.frombuffer(graph, np.uint8) for n, graph in enumerate(others, 1)}
        header = {"format": SEGMENTER_FORMAT, "format_version": _VERSION, "members": members}
        with atomic_path(path) as temporary:
            temporary.write_bytes(Archive(header, first, {"graphs": graphs}).pack())

    def _each(self, X: Any) -> Iterator[np.ndarray]:
        for index, image in enumerate([X] if is_single_image(X) else as_image_list(X)):
            yield self.probabilities(read_rgb(image, index))


def load_segmenter(path: str | os.PathLike[str]) -> Segmenter:
    """Read a file that ``Segmenter.save`` wrote. No code from the file is run."""
    packed = read_bytes(path)
    try:
        archive = Archive.unpack(packed, SEGMENTER_FORMAT, _VERSION)
        members = [_read_member(archive, n) for n in range(len(archive.header["members"]))]
        if not members:
            raise InputError("it holds no network")
    except Exception as error:  # zipfile, zlib, json, protobuf and ONNX Runtime share no base
        known = isinstance(error, InputError)
        cause = error if known else "it is damaged, or not a file that 'segment train' wrote"
        raise InputError(f"cannot load the model {path}: {cause}") from error
    return Segmenter(members)


def median(maps: Sequence[np.ndarray]) -> np.ndarray:
    """Give the per-pixel median. Sorting whole planes pairwise is far faster than ``np.median``."""
    ranked = list(maps)
    for end in range(len(ranked) - 1, 0, -1):
        for place in range(end):
            pair = ranked[place : place + 2]
            ranked[place : place + 2] = np.minimum(*pair), np.maximum(*pair)
    middle, odd = divmod(len(ranked), 2)
    return ranked[middle] if odd else (ranked[middle - 1] + ranked[middle]) / 2


def _read_member(archive: Archive, number: int) -> Member:
    entry = archive.header["members"][number]
    preparation = Preparation(**entry["preparation"]["settings"])
    preparation.check()
    graph = archive.states["graphs"][str(number)].tobytes() if number else archive.graph
    network, black = SavedNetwork(graph), np.zeros((1, *[preparation.size] * 2, 3), np.uint8)
    answer = network(preparation.convert(black))
    if answer.shape != black.shape[:3] or answer.dtype != np.float32:
        raise InputError("its network does not give a probability for each pixel")
    return Member(network, preparation, entry["flips"], dict(entry["info"]))
