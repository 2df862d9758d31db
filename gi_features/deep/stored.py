"""A network as bytes, which runs on the CPU without torch and on a GPU with it."""

import contextlib
import os
import threading
import zipfile
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from gi_features.deep.device import require_extra
from gi_features.deep.weights import find_weights
from gi_features.errors import InputError
from gi_features.io.atomic import atomic_path

_EXPORT_VERSION = 1
_building = threading.RLock()


@dataclass(eq=False)
class StoredNetwork:
    """A timm network that takes squares of ``size`` pixels and gives ``width`` outputs.

    With ``classes``, the outputs are that many scores; with 0 they are pooled features. ``graph``
    is in the ONNX format and ``weights`` in safetensors.
    """

    backbone: str
    size: int
    classes: int
    width: int
    graph: bytes = field(repr=False)
    weights: bytes = field(repr=False)

    def __post_init__(self) -> None:
        self._runners: dict[str, Any] = {}

    @classmethod
    def of(cls, module: Any, backbone: str, size: int, classes: int = 0) -> StoredNetwork:
        """Export a module that ``load_backbone`` built."""
        import torch

        from gi_features.deep.export import export_onnx
        from gi_features.deep.networks import weights_of

        example = np.random.default_rng(0).integers(0, 256, (1, size, size, 3), np.uint8)
        try:
            with torch.no_grad():
                outputs = module.eval()(torch.tensor(example, device=module.scale.device))
        except (AssertionError, RuntimeError) as error:
            wanted = module.body.pretrained_cfg["input_size"][-1]
            raise InputError(f"{backbone} cannot take {size} pixels; set size={wanted}") from error
        graph = export_onnx(module, example)
        return cls(backbone, size, classes, outputs.shape[1], graph, weights_of(module))

    @cached_property
    def weights_digest(self) -> str:
        """Stands for the weights."""
        return xxhash.xxh3_128_hexdigest(self.weights)

    @cached_property
    def graph_digest(self) -> str:
        """Stands for the graph, which may differ between releases of torch."""
        return xxhash.xxh3_128_hexdigest(self.graph)

    def module(self) -> Any:
        """Build the torch module, on the CPU."""
        from gi_features.deep.networks import restore_backbone

        return restore_backbone(self.backbone, self.weights, self.classes)

    def runner(self, device: str) -> Any:
        """Return the ``OnnxNetwork`` for ``cpu``, or the ``GpuNetwork`` for ``cuda:N``."""
        if device not in self._runners:
            with _building:
                if device not in self._runners:
                    self._runners[device] = self._build_runner(device)
        return self._runners[device]

    def _build_runner(self, device: str) -> Any:
        if device == "cpu":
            from gi_features.deep.runtime import OnnxNetwork

            return OnnxNetwork(self.graph)
        from gi_features.deep.gpu import GpuNetwork

        return GpuNetwork(self.module(), device)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredNetwork, tuple(getattr(self, one.name) for one in fields(self))


def pretrained(backbone: str, weights: str | os.PathLike[str] | None, size: int) -> StoredNetwork:
    """Return a backbone without its last layer. The export is kept in the user's cache folder."""
    file = find_weights(backbone, weights)
    status = file.stat()
    with _building:
        return _pretrained(
            backbone,
            None if weights is None else file.absolute(),
            size,
            status.st_mtime_ns,
            status.st_size,
        )


@lru_cache(maxsize=8)
def _pretrained(backbone: str, weights: Path | None, size: int, *_changes: int) -> StoredNetwork:
    from platformdirs import user_cache_path

    digest = xxhash.xxh3_128(repr((backbone, size, _EXPORT_VERSION)).encode())
    digest.update(find_weights(backbone, weights).read_bytes())
    kept = user_cache_path("gi_features") / "networks" / f"{digest.hexdigest()}.zip"
    with contextlib.suppress(OSError, zipfile.BadZipFile, KeyError), zipfile.ZipFile(kept) as parts:
        width = int(parts.read("width"))
        return StoredNetwork(backbone, size, 0, width, parts.read("graph"), parts.read("weights"))
    require_extra(f"the network {backbone}")
    from gi_features.deep.networks import load_backbone

    network = StoredNetwork.of(load_backbone(backbone, weights), backbone, size)
    with (
        contextlib.suppress(OSError),  # a read-only home: export again next time
        atomic_path(kept) as temporary,
        zipfile.ZipFile(temporary, "w") as parts,
    ):
        parts.writestr("width", str(network.width))
        parts.writestr("graph", network.graph)
        parts.writestr("weights", network.weights)
    return network
