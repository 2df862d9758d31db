"""The base of preprocessing steps, and images whose steps are still to be applied."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from gi_features._configurable import Configurable
from gi_features.preprocess.frame import Frame


@dataclass
class Step(Configurable):
    """A stateless scikit-learn transformer of images; subclasses supply ``apply``."""

    def apply(self, frame: Frame) -> Frame:
        """Return the processed frame, leaving the given one unchanged."""
        raise NotImplementedError

    def __call__(self, image: Any) -> Frame:
        """Process one array or frame."""
        self.check()
        return self.apply(image if isinstance(image, Frame) else Frame(image))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings; there is nothing to learn."""
        self.check()
        return self

    def transform(self, X: Iterable[Any]) -> list[Any]:
        """Process images.

        Arrays come back as frames. Files are not read yet: a ``FeatureExtractor`` further down the
        pipeline applies the step to them one at a time, and only if its cache lacks the result.
        """
        self.check()
        return [
            Deferred.of(image, self)
            if isinstance(image, str | os.PathLike | Deferred)
            else self(image)
            for image in X
        ]

    def fit_transform(self, X: Iterable[Any], y: Any = None) -> list[Any]:
        """Process images, as ``transform`` does."""
        return self.transform(X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(two_d_array=False),
            requires_fit=False,
        )


@dataclass(frozen=True, eq=False)
class Deferred:
    """A path, array or frame, with the steps to apply once its pixels are needed."""

    source: Any
    steps: tuple[Step, ...] = ()

    @classmethod
    def of(cls, image: Any, *steps: Step) -> Deferred:
        """Queue steps on an image, after any that it already has."""
        if isinstance(image, Deferred):
            return cls(image.source, image.steps + steps)
        return cls(image, steps)
