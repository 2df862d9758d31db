"""Feature tables for the benchmarks of learners."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.harness import Bench


class Tables(NamedTuple):
    """Training and test features with their labels; ``real`` is false for generated ones."""

    train: pd.DataFrame
    train_labels: np.ndarray
    test: pd.DataFrame
    test_labels: np.ndarray
    real: bool


def load_tables(bench: Bench) -> Tables:
    """Give the Kvasir tables, or generated ones if there is no real data."""
    if bench.data is None:
        table, labels = generated_table(2000, 120)
        return Tables(table[:1000], labels[:1000], table[1000:], labels[1000:], False)
    parts: list[Any] = []
    for name in ("train", "test"):
        table = pd.read_parquet(bench.data / "kvasir-tables" / f"{name}.parquet")
        parts += [table.select_dtypes("number").astype(np.float32), table["label"].to_numpy()]
    return Tables._make([*parts, True])


def generated_table(n_rows: int, n_columns: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Give 8 classes that differ in the first 20 columns alone."""
    values, labels = make_classification(
        n_rows,
        n_columns,
        n_informative=20,
        n_redundant=0,
        n_classes=8,
        n_clusters_per_class=1,
        shuffle=False,
        random_state=0,
    )
    order = np.random.default_rng(0).permutation(n_rows)
    return pd.DataFrame(values[order].astype(np.float32)).add_prefix("drawn__"), labels[order]
