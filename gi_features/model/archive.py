"""The zip container of a model file: a JSON header, ONNX graphs, arrays and weights."""

import io
import json
import math
import os
import zipfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gi_features.errors import InputError

FORMAT = "gi_features model"
SEGMENTER_FORMAT = "gi_features segmenter"
QUALITY_FORMAT = "gi_features quality model"
FORMAT_VERSION = 1
MAX_BYTES = 2**31 - 1  # unpacked; also the most that an ONNX graph can hold
_MAX_HEADER_BYTES = 2**26
_HEADER, _GRAPH, _STATES = "header.json", "classifier.onnx", "states/"
_NETWORKS = "networks/"
_COMMANDS = {
    FORMAT: "'gi-features predict' or 'evaluate'",
    SEGMENTER_FORMAT: "'gi-features segment'",
    QUALITY_FORMAT: "'gi-features quality --model'",
}


@dataclass
class Archive:
    """What a model file holds; ``states`` has each learnt descriptor's arrays, by label.

    ``networks`` has the graphs and weights of the descriptors that are networks, by file name.
    """

    header: dict[str, Any]
    graph: bytes
    states: dict[str, dict[str, np.ndarray]]
    networks: dict[str, bytes] = field(default_factory=dict)

    def pack(self) -> bytes:
        """Return the file's bytes, which depend on the content alone."""
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, **self.header}
        members = {_HEADER: json.dumps(header, indent=1).encode(), _GRAPH: self.graph}
        for label, arrays in sorted(self.states.items()):
            for name, array in sorted(arrays.items()):
                if np.asarray(array).dtype.hasobject:
                    raise InputError(f"the state {name!r} of {label} must be a numeric array")
                np.save(stored := io.BytesIO(), array, allow_pickle=False)
                members[f"{_STATES}{label}/{name}.npy"] = stored.getvalue()
        members |= {_NETWORKS + name: content for name, content in sorted(self.networks.items())}
        _check_sizes(len(members[_HEADER]), sum(map(len, members.values())))
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in members.items():
                member = zipfile.ZipInfo(name)  # dated 1980
                member.create_system, member.external_attr = 3, 0o644 << 16
                # Weights hardly shrink, and inflating them would slow every load.
                method = zipfile.ZIP_STORED if name.startswith(_NETWORKS) else zipfile.ZIP_DEFLATED
                archive.writestr(member, content, method, compresslevel=1)
        return packed.getvalue()

    @classmethod
    def unpack(cls, packed: bytes, kind: str = FORMAT, version: int = FORMAT_VERSION) -> Archive:
        """Read a file's bytes, checking its format, its sizes and each member's checksum.

        Other kinds of model name their own ``format`` and ``format_version`` in the header.
        """
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            sizes = [member.file_size for member in archive.infolist()]
            _check_sizes(archive.getinfo(_HEADER).file_size, sum(sizes))
            header = json.loads(_read(archive, _HEADER))
            if header["format"] != kind:
                wanted = "classifier" if kind == FORMAT else repr(kind)
                advice = f"; give it to {use}" if (use := _COMMANDS.get(header["format"])) else ""
                raise InputError(f"it holds a {header['format']!r}, not a {wanted}{advice}")
            if header["format_version"] > version:
                raise InputError(
                    f"it has format version {header['format_version']} and this release reads up "
                    f"to {version}; upgrade gi_features"
                )
            states: dict[str, dict[str, np.ndarray]] = {}
            for member in archive.namelist():
                if member.startswith(_STATES) and member.endswith(".npy"):
                    label, _, name = member[len(_STATES) : -len(".npy")].partition("/")
                    states.setdefault(label, {})[name] = _read_array(_read(archive, member))
            networks = {
                member.removeprefix(_NETWORKS): _read(archive, member)
                for member in archive.namelist()
                if member.startswith(_NETWORKS)
            }
            return cls(header, _read(archive, _GRAPH), states, networks)


def format_of(path: str | os.PathLike[str]) -> str | None:
    """Name the kind of model in a file from its header alone; None if that cannot be read."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_sizes(archive.getinfo(_HEADER).file_size, 0)
            return json.loads(_read(archive, _HEADER))["format"]
    except Exception:  # loading the file then names the cause
        return None


def check_size(size: int) -> None:
    """Refuse a model past the limit."""
    if size > MAX_BYTES:
        raise InputError(f"it takes {size:,} bytes, which is past the limit of {MAX_BYTES:,}")


def _check_sizes(header: int, total: int) -> None:
    check_size(total)
    if header > _MAX_HEADER_BYTES:
        raise InputError(f"its header is past the limit of {_MAX_HEADER_BYTES:,} bytes")


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    # zipfile keeps to the stated size only for these methods, and only in a sized read.
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not deflated")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _read_array(stored: bytes) -> np.ndarray:
    # np.load would allocate whatever shape the array's own header claims.
    np.lib.format.read_magic(file := io.BytesIO(stored))
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if math.prod(shape) * dtype.itemsize > len(stored):
        raise ValueError("an array is cut short")
    return np.load(io.BytesIO(stored), allow_pickle=False)
