"""Descriptions of the public data sets, shipped in the ``data_manifests`` package."""

import json
from dataclasses import dataclass
from importlib import resources

from gi_features.errors import InputError


@dataclass(frozen=True)
class Manifest:
    """What a public data set holds, where it is, and the terms of its use.

    Attributes
    ----------
    name, title : str
    homepage : str
    url : str or None
        The address of the zip archive; None if none is known.
    size_bytes : int or None
        The size of the archive; None if it is not known exactly.
    sha256 : str or None
    checksum_source : str
        Where the sum came from, or that it is unknown.
    folder : str
        The name of the unpacked folder.
    layout : str
    classes : dict
        The number of images in each class.
    terms, citation, notes : str
    """

    name: str
    title: str
    homepage: str
    url: str | None
    size_bytes: int | None
    sha256: str | None
    checksum_source: str
    folder: str
    layout: str
    classes: dict[str, int]
    terms: str
    citation: str
    notes: str


def list_manifests() -> list[str]:
    """Give the names of the described data sets."""
    files = (file.name for file in resources.files("data_manifests").iterdir())
    return sorted(file.removesuffix(".json") for file in files if file.endswith(".json"))


def load_manifest(name: str) -> Manifest:
    """Read the manifest of a data set that ``list_manifests`` names, such as ``kvasir-v2``."""
    if name not in list_manifests():
        raise InputError(f"unknown data set {name!r}; choose from {', '.join(list_manifests())}")
    file = resources.files("data_manifests") / f"{name}.json"
    return Manifest(name=name, **json.loads(file.read_bytes()))
