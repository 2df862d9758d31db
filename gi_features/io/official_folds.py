"""Published folds that name their images, as HyperKvasir's ``2_fold_split.csv`` does."""

import os
from collections import Counter, defaultdict
from pathlib import PureWindowsPath

import numpy as np

from gi_features.errors import InputError
from gi_features.io.datasets import Dataset, make_dataset
from gi_features.io.inputs import existing, find_inputs
from gi_features.io.label_tables import HEADINGS, read_records
from gi_features.io.labels import Labelled, first_few

_FOLD_HEADINGS = ("fold", "splitindex", "split")


def read_official_folds(
    split_file: str | os.PathLike[str], images_folder: str | os.PathLike[str]
) -> tuple[Dataset, np.ndarray]:
    """Join a split file to the images of those names, anywhere under a folder.

    Parameters
    ----------
    split_file : str or Path
        A table with the columns ``file-name``, ``class-name`` and ``split-index`` (or ``fold``).
        The labels come from here, not from the folders.
    images_folder : str or Path
        Images that the table does not list are ignored.

    Returns
    -------
    Dataset
        In the order of the table's rows.
    ndarray of int
        Each row's fold, numbered from 0 in the order of the folds' names.
    """
    table, folder = existing(split_file), existing(images_folder)
    records = read_records(table, {**HEADINGS, "group": _FOLD_HEADINGS}).values()
    fold_names = sorted({row.group or "" for row in records}, key=lambda name: (len(name), name))
    if len(fold_names) < 2:
        found = f"only the fold {fold_names[0]}" if fold_names[0] else "no folds"
        raise InputError(f"{table}: it has {found}; a column split-index must give at least 2")
    names = [PureWindowsPath(row.path).name for row in records]  # either kind of slash
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table}: listed more than once: {first_few(repeated)}")

    files = defaultdict(list)
    for file in find_inputs([folder]):
        files[file.name].append(str(file))
    if missing := [name for name in names if name not in files]:
        raise InputError(f"{folder}: lacks images that {table.name} lists: {first_few(missing)}")
    if clashes := [file for name in names if len(files[name]) > 1 for file in files[name]]:
        raise InputError(
            f"{folder}: {table.name} cannot tell apart images of one name: {first_few(clashes)}"
        )
    rows = [
        Labelled(files[name][0], row.label, None) for name, row in zip(names, records, strict=True)
    ]
    number = {name: index for index, name in enumerate(fold_names)}
    return make_dataset(rows, folder), np.array([number[row.group or ""] for row in records])
