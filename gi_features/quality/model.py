"""A model that labels every pixel, and its file. Running one needs no torch."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.io.atomic import atomic_path
from gi_features.io.images import read_bytes
from gi_features.io.inputs import existing
from gi_features.model.archive import QUALITY_FORMAT, Archive, check_size
from gi_features.preprocess.frame import Frame
from gi_features.quality.color_rules import label_by_rules
from gi_features.quality.cubes import ColorCubes
from gi_features.quality.field import FieldTracker
from gi_features.quality.reading import Reading, read_labels
from gi_features.quality.regions import GRID, LUMEN, sample, stretch, to_lab

_VERSION = 1


class QualityModel:
    """Label the field of view as mucosa, residue, artefact or lumen.

    Without arguments this is the built-in colour model.

    Parameters
    ----------
    cubes : ColorCubes, optional
    graph : bytes
        The ONNX graph of a network that was trained on the cubes' labels, and is used instead.
    info : dict, optional
        What the model was fitted on, as JSON values.
    """

    def __init__(
        self,
        cubes: ColorCubes | None = None,
        graph: bytes = b"",
        info: dict[str, Any] | None = None,
    ) -> None:
        self.cubes, self.graph, self.info = cubes, graph, info or {}
        if graph:
            from gi_features.deep.runtime import OnnxNetwork

            self._network = OnnxNetwork(graph)
            trial = self._network(np.zeros((1, GRID, GRID + 1, 3), np.uint8))
            if trial.shape != (1, GRID, GRID + 1) or trial.dtype != np.uint8:
                raise InputError("its network does not label pixels")

    @property
    def name(self) -> str:
        """What labels the pixels."""
        return (
            "network" if self.graph else "colour cubes" if self.cubes else "built-in colour model"
        )

    def read(self, image: Any, tracker: FieldTracker | None = None) -> Reading:
        """Give an RGB array's shares and validity. The frames of a video may share a tracker."""
        rgb = Frame(image).rgb
        lab = to_lab(sample(rgb))
        found = (tracker or FieldTracker())(rgb, lab)
        inside = np.ones(lab.shape[:2], np.uint8) if found is None else found
        if self.graph:
            labels = self._network(lab[None])[0].clip(max=LUMEN)
        elif self.cubes:
            labels = self.cubes.label(lab, complete=True)
        else:
            labels = label_by_rules(lab, inside)
        return read_labels(lab, labels, inside, lit=found is not None)

    def label_pixels(self, image: Any) -> np.ndarray:
        """Give an RGB array's labels at its own size, numbered as in ``read(image).labels``."""
        return stretch(self.read(image).labels, np.shape(image))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a fitted model as a zip of a JSON header, arrays and an ONNX graph."""
        if self.cubes is None:
            raise InputError("the built-in colour model needs no file")
        states = {"cubes": {"exact": self.cubes.exact, "nearest": self.cubes.nearest}}
        header = {"format": QUALITY_FORMAT, "format_version": _VERSION, "info": self.info}
        with atomic_path(path) as temporary:
            temporary.write_bytes(Archive(header, self.graph, states).pack())

    @classmethod
    def load(cls, path: str | os.PathLike[str], network: bool = True) -> QualityModel:
        """Read a file that ``save`` wrote; without ``network``, only its cubes. No code is run."""
        size = existing(path).stat().st_size
        try:
            check_size(size)
            archive = Archive.unpack(read_bytes(Path(path)), QUALITY_FORMAT, _VERSION)
            cubes = ColorCubes(**archive.states["cubes"])
            return cls(cubes, archive.graph if network else b"", archive.header["info"])
        except Exception as error:  # zipfile, zlib, json and ONNX Runtime share no base
            known = isinstance(error, InputError)
            cause = error if known else "it is damaged, or not a file that 'quality fit' wrote"
            raise InputError(f"cannot load the quality model {path}: {cause}") from error
