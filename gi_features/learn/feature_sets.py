"""Which columns belong to which feature set."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gi_features.errors import InputError


def columns_by_set(names: Sequence[str]) -> dict[str, np.ndarray]:
    """Group column numbers by the text before ``__`` in their names, in order of appearance."""
    sets = np.array([name.partition("__")[0] for name in names])
    return {name: np.flatnonzero(sets == name) for name in dict.fromkeys(sets.tolist())}


def resolve_feature_sets(
    feature_sets: Any, names: Sequence[str] | None, n_columns: int
) -> dict[str, np.ndarray]:
    """Turn a ``feature_sets`` setting into column numbers for each set.

    None gives one set of all columns, ``"each"`` gives `columns_by_set`, and a mapping lists each
    set's column numbers, column names or descriptor names.
    """
    if feature_sets is None:
        return {"all": np.arange(n_columns)}
    if isinstance(feature_sets, str) and feature_sets == "each":
        if names is None:
            raise InputError(
                "feature_sets='each' needs column names: pass a DataFrame, as a pipeline does "
                "after set_output(transform='pandas'), or map each set to its column numbers"
            )
        return columns_by_set(names)
    if not isinstance(feature_sets, Mapping) or not feature_sets:
        raise InputError(
            f"feature_sets must be None, 'each' or a dict of column lists, not {feature_sets!r}"
        )
    known: dict[Any, Any] = {number: [number] for number in range(n_columns)}
    if names is not None:
        known |= columns_by_set(names) | {name: [number] for number, name in enumerate(names)}
    return {name: _look_up(name, columns, known) for name, columns in feature_sets.items()}


def _look_up(name: str, columns: Any, known: dict[Any, Any]) -> np.ndarray:
    keys = np.atleast_1d(np.array(columns, object))
    if len(keys) == 0:
        raise InputError(f"feature set {name!r} is empty; give it columns or remove it")
    for key in keys:
        if isinstance(key, bool) or key not in known:
            raise InputError(
                f"feature set {name!r} lists {key!r}, which is not a column number, column name "
                "or descriptor name of this table"
            )
    return np.concatenate([known[key] for key in keys])
