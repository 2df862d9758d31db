"""Describe images and videos into a feature table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.extraction.stream import FeatureStream
from gi_features.io.datasets import TABLE_NAMES, Dataset, load_dataset
from gi_features.io.feature_tables import FeatureTableWriter
from gi_features.io.inputs import find_inputs, is_video
from gi_features.io.label_tables import TABLE_SUFFIXES
from gi_features.model.options import Options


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
    files, labels, groups = _list_inputs(inputs)
    stream = FeatureStream(plan, files, every, options.cache, options.n_jobs)
    with (
        FeatureTableWriter(out, plan.columns, plan.to_json(), groups=groups) as table,
        stages("Describe", None if stream.has_video else len(files)) as stream.advance,
    ):
        for chunk in stream:
            leading: dict[str, list[Any]] = {"path": chunk.paths}
            if stream.has_video:
                leading |= {"frame": chunk.frames, "seconds": chunk.seconds}
            if labels:
                leading["label"] = [labels.get(path) for path in chunk.paths]
            table.write(leading, chunk.values)
    return stream.failures


def _list_inputs(inputs: Sequence[Path]) -> tuple[list[str], dict[str, str], dict[str, str]]:
    files: list[str] = []
    labels: dict[str, str] = {}
    groups: dict[str, str] = {}
    for path in inputs:
        if (data := _labelled_images(path)) is None:
            files += map(str, find_inputs([path]))
            continue
        files += data.paths.tolist()
        labels |= zip(data.paths, data.labels.tolist(), strict=True)
        groups |= {p: g for p, g in zip(data.paths, data.groups.tolist(), strict=True) if p != g}
    return list(dict.fromkeys(files)), labels, groups


def _labelled_images(path: Path) -> Dataset | None:
    """Load a label table, or a folder that has one or has only class folders of images."""
    if not path.is_dir():
        return load_dataset(path) if path.suffix.lower() in TABLE_SUFFIXES else None
    if not any(file.name.lower() in TABLE_NAMES for file in path.iterdir()):
        files = find_inputs([path])
        if any(is_video(file) or file.parent == path for file in files):
            return None
    return load_dataset(path)
