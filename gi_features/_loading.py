"""Load a model file of either kind."""

import os
from typing import Any

from gi_features.extraction.engine import CacheFolder
from gi_features.model import loading
from gi_features.model.archive import SEGMENTER_FORMAT, format_of


def load_model(
    path: str | os.PathLike[str],
    n_jobs: int | None = None,
    cache: CacheFolder = None,
    device: str = "auto",
) -> Any:
    """Read a saved classifier or segmenter. No code from the file is run.

    Parameters
    ----------
    path : path
    n_jobs : int, optional
        A classifier's workers that describe images; -1 uses every core.
    cache : path, optional
        The folder of a classifier's parquet cache of features.
    device : {"auto", "cpu", "cuda", "cuda:N"}
        Where a classifier's networks run; ``"auto"`` takes a GPU if the ``deep`` extra sees one.

    Returns
    -------
    SavedModel or Segmenter
    """
    if format_of(path) != SEGMENTER_FORMAT:
        return loading.load_model(path, n_jobs, cache, device)
    from gi_features.segment.model import load_segmenter

    return load_segmenter(path)
