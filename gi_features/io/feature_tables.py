"""Feature tables: parquet files with the settings that produced them in their metadata."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gi_features.errors import InputError
from gi_features.io.atomic import atomic_path
from gi_features.io.inputs import existing

if TYPE_CHECKING:
    import pandas as pd

LEADING_TYPES = {
    "path": pa.string(),
    "frame": pa.int64(),
    "seconds": pa.float64(),
    "label": pa.string(),
    "group": pa.string(),
}
_SETTINGS_KEY = b"gi_features"
_GROUPS_KEY = b"gi_features.groups"
_ROW_GROUP_BYTES = 2**25


class FeatureTableWriter:
    """Stream rows into a feature table, which appears when the ``with`` block succeeds.

    Parameters
    ----------
    path : str or Path
    columns : sequence of str
        The names of the feature columns.
    settings : dict or None
        JSON values that say how the features were made.
    groups : mapping or None
        Each path's group, which is kept in the metadata.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        columns: Sequence[str],
        settings: dict[str, Any] | None,
        groups: Mapping[Any, Any] | None = None,
    ) -> None:
        self._path = path
        self._columns = [str(column) for column in columns]
        self._metadata = {} if settings is None else {_SETTINGS_KEY: json.dumps(settings)}
        pairs = ((_valid_text(file), _valid_text(group)) for file, group in (groups or {}).items())
        if shared := {file: group for file, group in pairs if group != file}:
            self._metadata[_GROUPS_KEY] = json.dumps(shared)
        self._writer: pq.ParquetWriter | None = None
        self._leading: dict[str, list[Any]] = {"path": []}
        self._values: list[np.ndarray] = []

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._temporary = self._stack.enter_context(atomic_path(self._path))
        return self

    def __exit__(self, *failure: Any) -> None:
        if failure[0] is not None:
            self._stack.__exit__(*failure)
            return
        with self._stack:
            if self._values or self._writer is None:
                self._flush()

    def write(self, leading: Mapping[str, Sequence[Any]], values: np.ndarray) -> None:
        """Add rows.

        Parameters
        ----------
        leading : mapping
            ``path``, and any of ``frame``, ``seconds``, ``label`` and ``group``: the same columns
            in every call.
        values : ndarray
            Rows x features.
        """
        shapes = {(len(cells), len(self._columns)) for cells in leading.values()}
        if shapes != {values.shape}:
            raise ValueError(f"expected values of shape {shapes}, not {values.shape}")
        for name, cells in leading.items():
            if LEADING_TYPES[name] == pa.string():
                cells = [None if cell is None else _valid_text(cell) for cell in cells]
            self._leading.setdefault(name, []).extend(cells)
        self._values.append(np.array(values, np.float32))
        if len(self._leading["path"]) * len(self._columns) * 4 >= _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        values = np.concatenate([np.empty((0, len(self._columns)), np.float32), *self._values])
        leading = [pa.array(cells, LEADING_TYPES[name]) for name, cells in self._leading.items()]
        table = pa.table(
            [*leading, *values.T], names=[*self._leading, *self._columns], metadata=self._metadata
        )
        if self._writer is None:
            self._writer = pq.ParquetWriter(
                self._temporary,
                table.schema,
                use_dictionary=False,
                write_statistics=False,
                write_page_checksum=True,
            )
            self._stack.enter_context(self._writer)
        self._writer.write_table(table)
        self._leading = {name: [] for name in self._leading}
        self._values = []


def read_feature_table(path: str | os.PathLike[str]) -> tuple[pd.DataFrame, dict[str, Any] | None]:
    """Read a feature parquet file.

    Returns
    -------
    table : DataFrame
        Those of ``path``, ``frame``, ``seconds``, ``label`` and ``group`` that the file has, then
        its ``<descriptor>__<part>`` columns as float32. If no column is named so, all the
        others are the features.
    settings : dict or None
        None if the table was not written by this package.
    """
    import pandas as pd

    try:
        with pq.ParquetFile(existing(path), page_checksum_verification=True) as file:
            stored = file.read(use_threads=False)
        metadata = stored.schema.metadata or {}
        settings, groups = (
            json.loads(metadata.get(key, "null")) for key in (_SETTINGS_KEY, _GROUPS_KEY)
        )
        leading = pa.table(
            {
                name: stored[name].cast(LEADING_TYPES[name])
                for name in stored.column_names
                if name in LEADING_TYPES
            }
        )
    except (OSError, pa.ArrowException, json.JSONDecodeError, UnicodeError) as error:
        raise InputError(f"{path}: not a readable parquet file ({error})") from error
    if groups and "path" in leading.column_names and "group" not in leading.column_names:
        cells = [groups.get(name, name) for name in leading["path"].to_pylist()]
        leading = leading.append_column("group", pa.array(cells, pa.string()))
    columns = feature_columns(stored.column_names)
    if not columns:
        raise InputError(f"{path}: the table has no feature columns")
    values = np.empty((len(columns), len(stored)), np.float32)
    for row, name in zip(values, columns, strict=True):
        try:
            row[:] = stored[name].cast(pa.float32(), safe=False).to_numpy()
        except pa.ArrowException as error:
            raise InputError(f"{path}: column {name!r} does not hold numbers") from error
        if not np.isfinite(row).all():
            first = np.flatnonzero(~np.isfinite(row))[0] + 1
            raise InputError(f"{path}: column {name!r} is empty or not finite in row {first}")
    features = pd.DataFrame(values.T, columns=columns, copy=False)
    return pd.concat([leading.to_pandas(), features], axis=1), settings


def feature_columns(names: Sequence[str]) -> list[str]:
    """Pick the features among a table's column names."""
    # Names that start with two underscores are pandas' stored index.
    others = [name for name in names if name not in LEADING_TYPES and not name.startswith("__")]
    return [name for name in others if "__" in name] or others


def _valid_text(cell: Any) -> str:
    # A file name may hold bytes that are not UTF-8, which parquet cannot store.
    return str(cell).encode(errors="backslashreplace").decode()
