"""A classifier of images that balances its training classes with augmented copies."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from gi_features.errors import InputError
from gi_features.extraction.extractor import FeatureExtractor
from gi_features.extraction.sources import as_image_list
from gi_features.preprocess.augment import Augment, balance
from gi_features.preprocess.field_of_view import FieldOfView
from gi_features.preprocess.step import Step
from gi_features.validation.routing import fit_clone


def _wrapped_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class AugmentedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a pipeline on the training images and augmented copies that balance the classes.

    Only ``fit`` augments, so under cross-validation no copy reaches a test fold. A copy shares its
    original's group, and the groups go to every nested step that takes them. If the pipeline has a
    ``FieldOfView``, a copy's field is found before it is rotated.

    Parameters
    ----------
    estimator : classifier of images
        Usually a pipeline that starts with a ``FeatureExtractor``. A nested scikit-learn search
        needs a splitter that keeps groups whole, such as ``cv=StratifiedGroupKFold()``.
    ratio : float
        Each class is filled up to this multiple of the largest.
    augment : Augment, optional
        The settings of the copies, apart from the seed.
    random_state : int, optional
        Fixes the copies, which also lets the extractor's cache serve them again.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone of ``estimator``.
    classes_ : ndarray
    n_copies_ : int
        How many copies were added.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        estimator: Any,
        *,
        ratio: float = 1.0,
        augment: Augment | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.ratio = ratio
        self.augment = augment
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Add the copies and fit a clone of the estimator."""
        parts = [self.estimator, *self.estimator.get_params().values()]
        for part in parts:
            _refuse_ungrouped_splits(part)
        images, labels, groups, is_copy = balance(
            as_image_list(X),
            y,
            groups,
            ratio=self.ratio,
            seed=self.random_state,
            before=[step for step in _steps_in(parts) if isinstance(step, FieldOfView)][:1],
            augment=self.augment,
        )
        self.estimator_ = fit_clone(self.estimator, images, labels, groups)
        self.classes_ = self.estimator_.classes_
        self.n_copies_ = int(is_copy.sum())
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Label images, which are not augmented."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @_wrapped_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of ``classes_``."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @_wrapped_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the wrapped classifier's scores."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


def _steps_in(parts: list[Any]) -> Iterator[Step]:
    for part in parts:
        if isinstance(part, FeatureExtractor):
            yield from part.make_plan().steps
        elif isinstance(part, Step):
            yield part


def _refuse_ungrouped_splits(part: Any) -> None:
    if not (hasattr(part, "cv") and hasattr(part, "fit")) or has_fit_parameter(part, "groups"):
        return
    if not get_routing_for_object(part.cv).consumes("split", ["groups"]):
        raise InputError(
            f"{type(part).__name__} would split augmented copies from their originals; "
            "give it cv=StratifiedGroupKFold()"
        )
