"""Checks of settings and labels that the estimators share."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from gi_features.errors import InputError


def check_number(
    name: str, value: Any, least: float, most: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse a setting that is not a number from ``least`` to ``most``."""
    if not (isinstance(value, Integral if whole else Real) and least <= float(value) <= most):
        kind = "a whole number" if whole else "a number"
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be {kind} {span}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a setting that is not one of the choices."""
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def encode_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the sorted classes and each row's class number."""
    if y.dtype.kind != "U":  # text is never a regression target, however small its classes
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) == 0:
        raise InputError("there are no rows to train on")
    if len(classes) == 1:
        raise InputError(
            f"the labels hold only one class, {classes[0]}; training needs two or more"
        )
    return classes, codes
