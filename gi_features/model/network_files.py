"""A plan's networks as members of a model file."""

from typing import Any

from gi_features.deep.stored import StoredNetwork
from gi_features.extraction.plan import Plan
from gi_features.model.archive import Archive
from gi_features.model.runtime import check_plain

_SHAPE = ("backbone", "size", "classes", "width")


def add_networks(archive: Archive, plan: Plan) -> None:
    """Store each network's graph for the CPU, and its name and weights for a GPU."""
    for label, backbone in plan.backbones.items():
        for number, network in enumerate(backbone.networks()):
            shape = {key: getattr(network, key) for key in _SHAPE}
            archive.header.setdefault("networks", {}).setdefault(label, []).append(shape)
            archive.networks[f"{label}/{number}.onnx"] = network.graph
            archive.networks[f"{label}/{number}.safetensors"] = network.weights


def read_networks(archive: Archive) -> dict[str, list[StoredNetwork]]:
    """Return the stored networks by label, once their graphs are known to be plain."""
    return {
        label: [_network(archive, f"{label}/{n}", shape) for n, shape in enumerate(shapes)]
        for label, shapes in archive.header.get("networks", {}).items()
    }


def _network(archive: Archive, stem: str, shape: dict[str, Any]) -> StoredNetwork:
    graph, weights = (archive.networks[f"{stem}.{kind}"] for kind in ("onnx", "safetensors"))
    check_plain(graph)
    if not (0 <= shape["classes"] <= shape["width"] <= len(graph)):
        raise ValueError(f"{stem} cannot have so many outputs")
    return StoredNetwork(**shape, graph=graph, weights=weights)
