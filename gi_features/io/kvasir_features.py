"""Kvasir's published ``.features`` files: a text file per image, a line per descriptor."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gi_features.errors import InputError
from gi_features.io.images import read_bytes

if TYPE_CHECKING:
    import pandas as pd

_OUR_NAMES = {
    "jcd": "jcd",
    "tamura": "lire_tamura",
    "colorlayout": "color_layout",
    "edgehistogram": "edge_histogram",
    "autocolorcorrelogram": "correlogram",
    "phog": "phog",
}


def is_features_file(name: str) -> bool:
    """Tell whether a file is named as one of Kvasir's feature files."""
    return name.lower().endswith(".features")


def read_features_files(paths: Sequence[str]) -> pd.DataFrame:
    """Read files into one float32 row each, with the columns named as ours (``jcd__0``, ...)."""
    import pandas as pd

    lengths = {name: len(values) for name, values in _read_file(paths[0]).items()}
    table = np.empty((len(paths), sum(lengths.values())), np.float32)
    for row, path in zip(table, paths, strict=True):
        descriptors = _read_file(path)
        for name in sorted(lengths.keys() | descriptors.keys()):
            found, expected = len(descriptors.get(name, ())), lengths.get(name, 0)
            if found != expected:
                raise InputError(f"{path}: {found} values of {name}, but {paths[0]} has {expected}")
        row[:] = np.concatenate([descriptors[name] for name in lengths])
    columns = [f"{name}__{part}" for name, length in lengths.items() for part in range(length)]
    return pd.DataFrame(table, columns=columns, copy=False)


def _read_file(path: str) -> dict[str, np.ndarray]:
    descriptors = {}
    lines = read_bytes(path).decode("utf-8-sig", "replace").splitlines()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        name, _, cells = line.partition(":")
        name = name.strip().lower()
        try:
            values = np.array(cells.strip().rstrip(",").split(","), np.float32)
            if not np.isfinite(values).all():
                raise ValueError(values)
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: expected a name and finite numbers, as in JCD:0.5,2.0"
            ) from error
        descriptors[_OUR_NAMES.get(name, name)] = values
    if not descriptors:
        raise InputError(f"{path}: the file is empty")
    return descriptors
