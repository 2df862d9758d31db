"""Labelled data sets, from class folders, label tables or feature tables."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gi_features.errors import InputError
from gi_features.io.class_folders import label_by_folder
from gi_features.io.inputs import existing, is_image, walk
from gi_features.io.kvasir_features import is_features_file, read_features_files
from gi_features.io.label_tables import TABLE_SUFFIXES, read_label_table
from gi_features.io.labels import Labelled, first_few

if TYPE_CHECKING:
    import pandas as pd

# Kvasir names the frames of one video <uuid>_<number>.
_VIDEO_FRAME = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})_\d+\.[\w.]+$")
TABLE_NAMES = ("labels.csv", "labels.tsv", "labels.xlsx")


@dataclass(eq=False)
class Dataset:
    """Images, or rows of features, with their labels and groups.

    Attributes
    ----------
    paths : ndarray of str objects
        Files that open from the current folder; for a feature table, the names of its rows.
    labels : ndarray of str
    groups : ndarray of str
        What must stay on one side of a split, such as a patient. An image with no group is its own.
    source : Path
        What was loaded.
    features : DataFrame or None
        The float32 feature columns of a feature table.
    settings : dict or None
        How those features were made, if the table says.
    """

    paths: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    source: Path
    features: pd.DataFrame | None = None
    settings: dict[str, Any] | None = None

    def __len__(self) -> int:
        return len(self.paths)

    def subset(self, indices: np.ndarray | list[int]) -> Dataset:
        """Give the rows at these positions, or where a boolean array is true."""
        rows = np.arange(len(self))[indices]
        features = self.features
        return replace(
            self,
            paths=self.paths[rows],
            labels=self.labels[rows],
            groups=self.groups[rows],
            features=None if features is None else features.iloc[rows].reset_index(drop=True),
        )


def load_dataset(path: str | os.PathLike[str]) -> Dataset:
    """List a labelled data set, without opening its images.

    Parameters
    ----------
    path : str or Path
        A folder of class folders, at any depth; a label table (CSV, TSV or .xlsx, with the columns
        ``path,label[,group]``); a folder that holds such a ``labels.csv``; a feature parquet file;
        or class folders of Kvasir's ``.features`` files.

    Returns
    -------
    Dataset
        In the order of a table's rows, or of the names of folders and files.

    Raises
    ------
    InputError
        If something is missing, or the labels are unclear.
    """
    source = existing(path)
    if source.is_dir():
        return _load_folder(source)
    if source.suffix.lower() in TABLE_SUFFIXES:
        return make_dataset(read_label_table(source), source)
    if source.suffix.lower() in (".parquet", ".pq"):
        return _load_feature_table(source)
    raise InputError(
        f"{source}: not a data set; give a folder of class folders, "
        "a label table (.csv, .tsv, .xlsx) or a feature table (.parquet)"
    )


def _load_folder(source: Path) -> Dataset:
    root = source
    leaves = {}
    inner_tables = []
    for folder, subfolders, names in walk(source):
        tables = [folder / name for name in names if name.lower() in TABLE_NAMES]
        if folder == root and tables:
            return make_dataset(read_label_table(tables[0]), source)
        inner_tables += tables
        files = [name for name in names if is_image(name) or is_features_file(name)]
        if files or not subfolders:
            leaves[folder] = files
        elif folder == root and len(subfolders) == 1:  # a wrapper, as an archive leaves
            root = folder / subfolders[0]
    if inner_tables:
        raise InputError(
            f"{source}: its subfolders have their own label tables ({first_few(inner_tables)}); "
            "give one of them as the data, and any other as the test data"
        )
    if not any(leaves.values()):
        _, _, names = next(walk(source))
        others = [name for name in names if name.lower().endswith((".csv", ".xlsx", ".parquet"))]
        hint = f"; give one of its tables: {first_few(others)}" if others else ""
        raise InputError(f"{source}: this folder holds no images{hint}")
    if root != source and list(leaves) == [root]:  # no wrapper after all, but the only class
        root = root.parent
    has_images = any(is_image(name) for files in leaves.values() for name in files)
    if has_images:
        leaves = {folder: list(filter(is_image, files)) for folder, files in leaves.items()}
    dataset = make_dataset(label_by_folder(root, leaves), source)
    if not has_images:
        dataset.features = read_features_files(dataset.paths.tolist())
    return dataset


def _load_feature_table(source: Path) -> Dataset:
    from gi_features.io.feature_tables import feature_columns, read_feature_table

    table, settings = read_feature_table(source)
    if "label" not in table:
        raise InputError(f"{source}: no label column; extract the features from labelled images")
    if table.empty:
        raise InputError(f"{source}: the table has no rows")
    cells: dict[str, Any] = {
        "path": [f"{source}#{row + 1}" for row in range(len(table))],
        "group": [None] * len(table),
    }
    for field in Labelled._fields:
        if field in table:
            cells[field] = table[field].fillna("").tolist()
            blank = [row for row, cell in enumerate(cells[field], 1) if not cell]
            if blank and field != "group":
                raise InputError(f"{source}: no {field} in row {first_few(blank)}")
    rows = list(map(Labelled, cells["path"], cells["label"], cells["group"], strict=True))
    features = table[feature_columns(list(table.columns))]
    return replace(make_dataset(rows, source), features=features, settings=settings)


def make_dataset(rows: list[Labelled], source: Path) -> Dataset:
    """Gather rows; one with no group gets its own, or that of the video that its name shows."""
    return Dataset(
        paths=np.array([row.path for row in rows], object),
        labels=np.array([row.label for row in rows], str),
        groups=np.array([row.group or _group_by_name(row.path) for row in rows], str),
        source=source,
    )


def _group_by_name(path: str) -> str:
    frame = _VIDEO_FRAME.search(path)
    return frame[1] if frame else path
