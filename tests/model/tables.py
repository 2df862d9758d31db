"""A small feature table for tests of learners and model files."""

import numpy as np
import pandas as pd


def make_table(n_rows, n_classes, seed=0):
    """Give descriptor ``a``, which has few distinct values as LIRE's do, ``b``, and noise ``c``."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n_rows) % n_classes
    rates = rng.uniform(1, 8, (n_classes, 8))[labels]
    blocks = {
        "a": rng.poisson(rates[:, :4]) / 7,
        "b": rng.gamma(rates[:, 4:]) * [1e-3, 1, 10, 1e4],
        "c": rng.random((n_rows, 4)),
    }
    columns = {f"{name}__{k}": block[:, k] for name, block in blocks.items() for k in range(4)}
    return pd.DataFrame(columns), labels
