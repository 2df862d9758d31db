"""The finished fits of a study, so that an interrupted one goes on where it stopped."""

import contextlib
import json
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from gi_features import __version__
from gi_features.io.atomic import atomic_path

Answer = dict[str, np.ndarray]


def digest(*facts: Any) -> str:
    """Digest JSON values and arrays, with this package's version."""
    text = json.dumps([__version__, *facts], default=lambda array: array.tolist())
    return xxhash.xxh3_128_hexdigest(text.encode())


class Journal:
    """A folder of answers, each named by the digest of everything that decides it.

    Attributes
    ----------
    reused : int
        How many answers were found there.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.reused = folder, 0

    def recall(self, key: str) -> Answer | None:
        """Return the stored answer, unless it is absent or damaged."""
        damage = (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile, zlib.error)
        with contextlib.suppress(*damage), (self.folder / f"{key}.npz").open("rb") as file:
            answer = dict(np.load(file))
            self.reused += 1
            return answer
        return None

    def record(self, key: str, fit: Callable[[Path], Answer]) -> Answer:
        """Store what ``fit`` returns. It gets a folder for checkpoints, which lasts until then."""
        checkpoints = self.folder / key
        answer: dict[str, Any] = fit(checkpoints)
        with atomic_path(self.folder / f"{key}.npz") as temporary:
            np.savez_compressed(temporary, **answer)
        shutil.rmtree(checkpoints, ignore_errors=True)
        return answer
