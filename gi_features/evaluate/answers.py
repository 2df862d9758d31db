"""The columns of ``predictions.csv`` that hold a model's answer."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def answer_header(classes: np.ndarray) -> list[str]:
    """Name the columns."""
    return ["label", *(f"p_{label}" for label in classes), "no_tissue"]


def answer_cells(
    labels: np.ndarray, probabilities: np.ndarray, no_tissue: np.ndarray
) -> Iterator[list[Any]]:
    """Yield the cells of each row."""
    rounded = probabilities.astype(float).round(8).tolist()
    for label, shares, flag in zip(labels.tolist(), rounded, no_tissue.tolist(), strict=True):
        yield [label, *shares, flag]
