"""The scikit-learn transformer from images to features."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from gi_features._configurable import Configurable
from gi_features.errors import InputError
from gi_features.extraction.describe import DescriptorChoice
from gi_features.extraction.engine import CacheFolder, extract
from gi_features.extraction.learning import fit_plan
from gi_features.extraction.plan import Plan, label_of, unique_labels
from gi_features.extraction.registry import make_descriptor
from gi_features.extraction.sources import as_image_list
from gi_features.preprocess.step import Step


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Turn image files or arrays into a float32 feature matrix.

    Parameters
    ----------
    descriptors : str, Descriptor or a list of them
        Names from ``list_descriptors()``, or objects from ``make_descriptor``. Their settings are
        parameters of the extractor, as ``lbp__radius``. A repeated name becomes ``lbp-2``.
    preprocess : list of Step, optional
        Applied to each image first, such as ``[FieldOfView(), WorkingSize(224)]``. Their settings
        are parameters too, as ``working_size__size``.
    cache : path, optional
        The folder of the parquet cache.
    n_jobs : int, optional
        Threads across images; -1 uses every core.
    on_error : {"raise", "nan"}
        What an unusable image gives, once all others are done and cached: an ``InputError`` whose
        ``extraction.values`` keeps the other rows, or a row of NaN.
    device : {"auto", "cpu", "cuda", "cuda:N"}
        Where networks such as ``mobilenet_v2`` run; ``"auto"`` takes a GPU if torch sees one.

    Attributes
    ----------
    plan_ : Plan
        The steps and descriptors, with what they learnt in ``fit``.

    Examples
    --------
    >>> images = [np.zeros((32, 32, 3), np.uint8)] * 2
    >>> FeatureExtractor(["jcd", "lbp"]).fit_transform(images).shape
    (2, 178)
    """

    def __init__(
        self,
        descriptors: DescriptorChoice = ("jcd", "lbp", "haralick"),
        *,
        preprocess: Sequence[Step] | None = None,
        cache: CacheFolder = None,
        n_jobs: int | None = None,
        on_error: str = "raise",
        device: str = "auto",
    ) -> None:
        self.descriptors = descriptors
        self.preprocess = preprocess
        self.cache = cache
        self.n_jobs = n_jobs
        self.on_error = on_error
        self.device = device

    @classmethod
    def from_plan(cls, plan: Plan) -> Self:
        """Return a fitted extractor that computes a plan's columns."""
        extractor = cls(list(plan.descriptors.values()), preprocess=list(plan.steps))
        extractor.plan_ = plan
        return extractor

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings, and let learnt descriptors learn from the images ``X``."""
        self.plan_ = fit_plan(self.make_plan(), as_image_list(X), self.n_jobs)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Describe paths, arrays or frames: one row each, in order."""
        if self.on_error not in ("raise", "nan"):
            raise InputError(f"on_error must be 'raise' or 'nan', not {self.on_error!r}")
        plan = self._fitted_plan().on(self.device)
        extraction = extract(plan, as_image_list(X), cache=self.cache, n_jobs=self.n_jobs)
        if self.on_error == "raise":
            extraction.raise_failures()
        return extraction.values

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, then describe the same images."""
        images = as_image_list(X)  # X may be a generator
        # With pandas output, scikit-learn takes the index from what transform is given.
        return self.fit(images).transform(X if hasattr(X, "index") else images)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the column names, ``<descriptor>__<part>``."""
        return np.array(self._fitted_plan().columns, object)

    def make_plan(self) -> Plan:
        """Return the checked steps and descriptors, not yet fitted."""
        return Plan.of(self._listed("preprocess"), self.descriptors)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with ``deep``, also those of descriptor and step objects."""
        params = super().get_params(deep=False)
        for parameter in ("descriptors", "preprocess") if deep else ():
            for label, item in self._labelled(parameter).items():
                if isinstance(item, Configurable):
                    params |= {f"{label}__{key}": v for key, v in item.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, also those of descriptors and steps, such as ``lbp__radius``."""
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        for key, value in params.items():
            if "__" not in key:
                continue
            label, _, setting = key.partition("__")
            parameter = "preprocess" if label in self._labelled("preprocess") else "descriptors"
            items = self._labelled(parameter)
            if label not in items:
                raise InputError(f"cannot set {key}: the descriptors are {', '.join(items)}")
            item = items[label]
            item = make_descriptor(item) if isinstance(item, str) else copy.copy(item)
            items[label] = item.set_params(**{setting: value})
            setattr(self, parameter, list(items.values()))
        return self

    def _listed(self, parameter: str) -> list[Any]:
        items = getattr(self, parameter)
        return (
            [] if items is None else [items] if isinstance(items, str | Configurable) else [*items]
        )

    def _labelled(self, parameter: str) -> dict[str, Any]:
        items = self._listed(parameter)
        names = [label_of(item) for item in items]
        return dict(zip(unique_labels(names), items, strict=True))

    def _fitted_plan(self) -> Plan:
        if hasattr(self, "plan_"):
            return self.plan_
        plan = self.make_plan()
        if learners := plan.states():
            raise NotFittedError(f"{', '.join(learners)} must learn from images: call fit first")
        return plan

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        tags.requires_fit = False
        return tags
