"""Fitting any estimator with the groups and the kind of labels that it takes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import clone, config_context
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter


def fit_clone(estimator: Any, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Any:
    """Fit a clone, handing the groups to it or to whichever nested step or splitter takes them.

    This works whether or not the caller has switched scikit-learn's metadata routing on.
    """
    model = clone(estimator)
    if groups is None:
        return model.fit(X, y)
    if has_fit_parameter(model, "groups"):
        return model.fit(X, y, groups=groups)
    with config_context(enable_metadata_routing=True):
        if _routes_groups(model):
            return model.fit(X, y, groups=groups)
    return model.fit(X, y)


def labels_for(estimator: Any, y: np.ndarray) -> np.ndarray:
    """Number the labels from 0 for XGBoost, which takes nothing else; the classes keep their order.

    Other estimators get the labels themselves, which a ``class_weight`` may refer to.
    """
    parts = [estimator, *estimator.get_params().values()]
    if any(hasattr(part, "get_booster") for part in parts):
        return np.unique(y, return_inverse=True)[1]
    return y


def _routes_groups(model: Any) -> bool:
    """Make every nested estimator that takes groups ask for them; say whether anything does."""
    for part in model.get_params().values():
        if hasattr(part, "set_fit_request") and has_fit_parameter(part, "groups"):
            part.set_fit_request(groups=True)
    try:
        return bool(get_routing_for_object(model).consumes("fit", ["groups"]))
    except NotImplementedError:  # AdaBoost, for one, routes nothing
        return False
