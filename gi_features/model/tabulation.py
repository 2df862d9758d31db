"""Describe images and videos into a feature table."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.extraction.stream import FeatureStream
from gi_features.io.datasets import TABLE_NAMES, Dataset, load_dataset
from gi_features.io.feature_tables import FeatureTableWriter
from gi_features.io.inputs import find_inputs, is_video
from gi_features.io.label_tables import TABLE_SUFFIXES
from gi_features.model.options import Options
from gi_features.model.survey import Survey, survey


def extract_to_table(
    plan: Plan, inputs: Sequence[Path], out: Path, options: Options, stages: Stages, every: int = 1
) -> list[str]:
    """Write a row for each image or video frame; return what could not be used.

    Labels and groups are kept for the inputs that are labelled data sets.
    """
    if learnt := list(plan.states()):
        raise InputError(
            f"{learnt[0]} learns from training images, so a table of it would leak across a later "
            "split; name it in `train --features`, or use FeatureExtractor in a pipeline"
        )
    sources = [_labelled_images(path) or path for path in inputs]
    files: list[str] = []
    labels: dict[str, str] = {}
    for source in sources:
        if isinstance(source, Dataset):
            files += source.paths.tolist()
            labels |= zip(source.paths, source.labels.tolist(), strict=True)
        else:
            files += map(str, find_inputs([source]))
    files = list(dict.fromkeys(files))
    # Labelled images are described before the table is opened, since it begins with their groups.
    with options.with_cache() if labels else nullcontext(options) as options:
        groups = _groups(
            [one for one in sources if isinstance(one, Dataset)], plan, options, stages
        )
        stream = FeatureStream(plan, files, every, options.cache, options.n_jobs)
        with (
            FeatureTableWriter(out, plan.columns, plan.to_json(), groups=groups) as table,
            stages("Write the table", None if stream.has_video else len(files)) as stream.advance,
        ):
            for chunk in stream:
                leading: dict[str, list[Any]] = {"path": chunk.paths}
                if stream.has_video:
                    leading |= {"frame": chunk.frames, "seconds": chunk.seconds}
                if labels:
                    leading["label"] = [labels.get(path) for path in chunk.paths]
                table.write(leading, chunk.values)
    return stream.failures


def _groups(
    datasets: list[Dataset], plan: Plan, options: Options, stages: Stages
) -> dict[str, str]:
    """Give the group of each image that has one, with near-duplicates joined.

    A table has no pixels, so this is the last chance to find those.
    """
    if not datasets:
        return {}
    usable = Survey.join(survey(datasets, plan, options, stages))
    ids, data = usable.groups, usable.data
    names = data.groups[np.unique(ids, return_index=True)[1]][ids].tolist()
    return {path: name for path, name in zip(data.paths, names, strict=True) if name != path}


def _labelled_images(path: Path) -> Dataset | None:
    """Load a label table, or a folder that has one or has only class folders of images."""
    if not path.is_dir():
        return load_dataset(path) if path.suffix.lower() in TABLE_SUFFIXES else None
    if any(file.name.lower() in TABLE_NAMES for file in path.iterdir()):
        return load_dataset(path)
    if any(is_video(file) or file.parent == path for file in find_inputs([path])):
        return None
    try:
        return load_dataset(path)
    except InputError as error:  # any folder of images can be described
        warnings.warn(f"the images of {path} get no labels: {error}", stacklevel=1)
        return None
