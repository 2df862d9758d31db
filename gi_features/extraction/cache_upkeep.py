"""Show and prune the parquet cache."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

# Nothing but what the cache itself writes is listed or deleted, whatever folder is named.
_FOLDER = re.compile(r"(.+)-[0-9a-f]{32}")
_FILE = re.compile(r"([0-9a-f]{32}|\.[0-9a-f]{32}\.partial)\.(parquet|safetensors)")


@dataclass
class Entry:
    """The cached rows of one descriptor with one choice of settings and preprocessing."""

    descriptor: str
    folder: Path
    files: list[Path]
    n_rows: int = 0
    n_bytes: int = 0
    last_used: float = 0.0


def list_entries(root: Path) -> list[Entry]:
    """List the entries, the most recently used first."""
    entries = []
    for folder in root.glob("*/"):
        if not (name := _FOLDER.fullmatch(folder.name)):
            continue
        entry = Entry(name[1], folder, [f for f in folder.iterdir() if _FILE.fullmatch(f.name)])
        for file in entry.files:
            with contextlib.suppress(OSError, pa.ArrowException):  # a checkpoint, damaged or gone
                status = file.stat()
                entry.n_bytes += status.st_size
                entry.last_used = max(entry.last_used, status.st_mtime)
                entry.n_rows += pq.read_metadata(file).num_rows
        entries.append(entry)
    return sorted(entries, key=lambda entry: -entry.last_used)


def prune(root: Path, *, used_since: float = 0, max_bytes: float = float("inf")) -> list[Entry]:
    """Delete the entries last used before a time, then the oldest until the rest fit; list them."""
    removed, kept_bytes = [], 0
    for entry in list_entries(root):
        kept_bytes += entry.n_bytes
        if entry.last_used < used_since or kept_bytes > max_bytes:
            for file in entry.files:
                file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # it holds something else too
                entry.folder.rmdir()
            removed.append(entry)
    return removed
