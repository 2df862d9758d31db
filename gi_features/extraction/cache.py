"""The parquet cache: a folder for each descriptor with its preprocessing, holding shards of rows.

A shard is named after the digest of its bytes and never changed, so processes can share a cache
without locks, and damage is always noticed.
"""

import contextlib
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from gi_features.descriptors.base import Descriptor
from gi_features.extraction.identity import identity
from gi_features.io.atomic import atomic_path
from gi_features.preprocess.step import Step

_SMALL_SHARD_BYTES = 1 << 20
_MAX_SMALL_SHARDS = 32


class Rows(NamedTuple):
    """Described images: their content keys, float32 values and ``no_tissue`` flags."""

    keys: list[bytes]
    values: np.ndarray
    no_tissue: np.ndarray


class DescriptorCache:
    """The cached rows of one descriptor after given preprocessing."""

    def __init__(
        self, root: str | os.PathLike[str], steps: Sequence[Step], descriptor: Descriptor
    ) -> None:
        # OpenCV's release counts, because decoding and resizing may round differently in another.
        identities = [cv2.__version__.encode(), *map(identity, (*steps, descriptor))]
        digest = xxhash.xxh3_128_hexdigest(b"".join(identities))
        self.folder = Path(root).expanduser() / f"{descriptor.name}-{digest}"
        self._writable = True

    def shards(self) -> list[Path]:
        """List the finished shards."""
        return sorted(self.folder.glob("[0-9a-f]*.parquet"))

    def find(self, wanted: Mapping[bytes, object]) -> Iterator[Rows]:
        """Yield the rows of every shard that holds a wanted key."""
        for shard in self.shards():
            # Another process may have merged the shard away.
            with contextlib.suppress(OSError):
                if _may_hold(shard, wanted) and (rows := _read(shard)):
                    yield rows
                    os.utime(shard)  # pruning spares what was used lately

    def add(self, keys: list[bytes], values: np.ndarray, no_tissue: np.ndarray) -> None:
        """Store rows. If the cache cannot be written, warn once and carry on without."""
        if not self._writable:
            return
        try:
            self._write(Rows(keys, values, no_tissue))
            self._merge_small_shards()
        except OSError as error:
            self._writable = False
            warnings.warn(
                f"{self.folder.parent}: features are not being cached ({error.strerror})",
                stacklevel=1,
            )

    def _write(self, rows: Rows) -> Path:
        values = pa.FixedSizeListArray.from_arrays(_arrow(rows.values), rows.values.shape[1])
        keys = _arrow(np.frombuffer(b"".join(rows.keys), "S16"), pa.binary(16))
        flags = _arrow(rows.no_tissue.astype(np.uint8))
        table = pa.Table.from_arrays([keys, flags, values], ["key", "no_tissue", "values"])
        buffer = pa.BufferOutputStream()
        pq.write_table(
            table, buffer, compression=None, use_dictionary=False, write_statistics=False
        )
        content = memoryview(buffer.getvalue())
        shard = self.folder / f"{xxhash.xxh3_128_hexdigest(content)}.parquet"
        with atomic_path(shard) as temporary:
            temporary.write_bytes(content)
        return shard

    def _merge_small_shards(self) -> None:
        """Keep many small calls from leaving as many files to search."""
        with contextlib.suppress(FileNotFoundError):  # another process is merging
            small = [shard for shard in self.shards() if shard.stat().st_size < _SMALL_SHARD_BYTES]
            if len(small) <= _MAX_SMALL_SHARDS or not (parts := [*filter(None, map(_read, small))]):
                return
            keys, values, flags = zip(*parts, strict=True)
            all_keys = [key for part in keys for key in part]
            merged = self._write(Rows(all_keys, np.concatenate(values), np.concatenate(flags)))
            for shard in set(small) - {merged}:
                shard.unlink(missing_ok=True)


def _arrow(array: np.ndarray, kind: pa.DataType | None = None) -> pa.Array:
    # pyarrow.array would import pandas, which takes longer than a small job.
    buffer = pa.py_buffer(np.ascontiguousarray(array))
    return pa.Array.from_buffers(
        kind or pa.from_numpy_dtype(array.dtype), array.size, [None, buffer]
    )


def _may_hold(shard: Path, wanted: Mapping[bytes, object]) -> bool:
    try:
        with pq.ParquetFile(shard) as file:
            keys = file.read(["key"], use_threads=False)["key"].to_pylist()
    except pa.ArrowException, OSError, KeyError, ValueError:
        return True  # reading it whole finds the damage
    return not wanted.keys().isdisjoint(keys)


def _read(shard: Path) -> Rows | None:
    """Read a shard, or delete it if it is damaged."""
    content = shard.read_bytes()
    if xxhash.xxh3_128_hexdigest(content) != shard.stem:
        shard.unlink(missing_ok=True)
        return None
    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    values = np.from_dlpack(table["values"].combine_chunks().flatten())
    flags = np.from_dlpack(table["no_tissue"].combine_chunks())
    return Rows(table["key"].to_pylist(), values.reshape(len(table), -1), flags.astype(bool))
