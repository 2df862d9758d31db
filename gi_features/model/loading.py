"""Load a model file and predict with it, without scikit-learn."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gi_features.errors import InputError
from gi_features.extraction.engine import CacheFolder, extract
from gi_features.extraction.plan import Plan
from gi_features.extraction.sources import as_image_list, is_single_image
from gi_features.learn.decision import decide
from gi_features.model.archive import Archive, check_size
from gi_features.model.network_files import read_networks
from gi_features.model.runtime import Classifier

if TYPE_CHECKING:
    from collections.abc import Iterator

    from gi_features.model.streaming import Answer

_LISTED_COLUMNS = 3


def load_model(
    path: str | os.PathLike[str],
    n_jobs: int | None = None,
    cache: CacheFolder = None,
    device: str = "auto",
) -> SavedModel:
    """Read a file that ``save_model`` wrote. No code from the file is run.

    Parameters
    ----------
    path : path
    n_jobs : int, optional
        Workers that describe images; -1 uses every core.
    cache : path, optional
        The folder of the parquet cache of features.
    device : {"auto", "cpu", "cuda", "cuda:N"}
        Where its networks run; ``"auto"`` takes a GPU if the ``deep`` extra sees one.

    Returns
    -------
    SavedModel
    """
    try:
        check_size(Path(path).stat().st_size)
        return SavedModel(Path(path).read_bytes(), n_jobs, cache, device)
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot load the model {path}: {cause}") from error
    except Exception as error:  # zipfile, zlib, json, protobuf and ONNX Runtime share no base
        raise InputError(
            f"cannot load the model {path}: it is damaged, or not a file that save_model wrote"
        ) from error


class SavedModel:
    """A trained model from ``load_model``. It can be pickled, and shared between threads.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the probabilities.
    thresholds_ : ndarray or None
        GA-Boost's threshold for each class.
    plan : Plan or None
        The preprocessing and the descriptors in use; None if the model takes only tables.
    columns : list of str
        The features that it needs, in order: some or all of ``plan.columns``.
    info : JSON value
        What was given to ``save_model``.
    """

    def __init__(
        self,
        packed: bytes,
        n_jobs: int | None = None,
        cache: CacheFolder = None,
        device: str = "auto",
    ) -> None:
        archive = Archive.unpack(packed)
        header = archive.header
        self._packed, self.n_jobs, self.cache = packed, n_jobs, cache
        self._device = device
        self.info = header["info"]
        if (label_type := np.dtype(header["class_type"])).kind not in "biufOU":
            raise InputError(f"its labels are of type {label_type}, not numbers or text")
        self.classes_ = np.array(header["classes"], str if label_type.kind == "U" else label_type)
        thresholds = header["thresholds"]
        self.thresholds_ = None if thresholds is None else np.array(thresholds, float)
        self.columns: list[str] = header["columns"]
        self._table = header["table"]
        self.plan = None
        if header["plan"] is not None:
            self.plan = Plan.from_json(header["plan"], archive.states, read_networks(archive)).on(
                device
            )
            self._places_in_plan = _places(self.columns, self.plan.columns, "its descriptors lack")
            if lacking := [label for label, state in self.plan.states().items() if not state]:
                raise InputError(f"it lacks what {lacking[0]} learnt from the training images")
        self._classifier = Classifier(archive.graph)
        trial = self._classifier(np.zeros((1, len(self.columns)), np.float32))
        if trial.shape[1:] != self.classes_.shape or np.shape(thresholds) not in (
            (),
            trial.shape[1:],
        ):
            raise InputError("its graph, classes and thresholds do not match")

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give a row of class probabilities for each image or table row.

        Parameters
        ----------
        X : images or a feature table
            A list of paths or arrays; one path or array; a DataFrame, whose columns are matched by
            name; or a float matrix with the training table's columns, or with ``columns``.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        if (features := self._table_features(X)) is None:
            features = self._image_features(X)
        return self.proba_from_features(features)

    def predict(self, X: Any) -> np.ndarray:
        """Give a label for each image or table row; ``X`` is as for ``predict_proba``."""
        return self.decide(self.predict_proba(X))

    def stream(
        self, frames: Any, *, smooth: float = 0.0, fps: float | None = None
    ) -> Iterator[Answer]:
        """Answer each frame of a live source before asking it for the next.

        Parameters
        ----------
        frames : iterable or path
            RGB arrays, image paths or ``(seconds, image)`` pairs; or a video file.
        smooth : float
            Average the probabilities over this many past seconds.
        fps : float, optional
            Gives times to frames that have none; by default they get their times of arrival.

        Yields
        ------
        Answer
            With ``frame``, ``seconds``, ``label``, ``probabilities`` and ``no_tissue``.
        """
        from gi_features.model.streaming import stream_answers

        return stream_answers(self, frames, smooth, fps)

    def score(self, X: Any, y: Any) -> float:
        """Give the share of right labels."""
        predicted, truth = self.predict(X), np.asarray(y)
        if truth.shape != predicted.shape or not len(truth):
            raise InputError(f"there are {len(predicted)} rows, but y has shape {truth.shape}")
        return float(np.mean(predicted == truth))

    def proba_from_features(self, features: np.ndarray) -> np.ndarray:
        """Give probabilities for a finite float matrix that has exactly ``columns``."""
        if features.ndim != 2 or features.shape[1] != len(self.columns):
            raise InputError(f"expected rows of {len(self.columns)} values, not {features.shape}")
        if not len(features):
            return np.empty((0, len(self.classes_)))
        if not (finite := np.abs(features) <= np.finfo(np.float32).max).all():
            row, column = np.argwhere(~finite)[0]
            raise InputError(
                f"row {row} has {features[row, column]} for {self.columns[column]}; "
                "features must be finite in float32"
            )
        probabilities = self._classifier(features)
        if not (defined := np.isfinite(probabilities).all(axis=1)).all():
            raise InputError(
                f"row {defined.argmin()} lies outside what the model's transformers take, "
                "as a negative value does for a square root"
            )
        return probabilities

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Turn rows of probabilities into labels, by the thresholds if there are any."""
        if self.thresholds_ is None:
            return self.classes_[probabilities.argmax(axis=1)]
        return self.classes_[decide(probabilities, self.thresholds_)]

    def _table_features(self, X: Any) -> np.ndarray | None:
        """Pick ``columns`` out of a table; give None if ``X`` holds images."""
        if hasattr(X, "columns"):
            if self._table["named"] and (X.shape[1] > 1 or self.columns[0] in X.columns):
                return _floats(X.iloc[:, _places(self.columns, X.columns, "the table lacks")])
            X = X.to_numpy()
        elif isinstance(X, list | tuple) and len(X) and _is_row(X[0]):
            X = _floats(X)
        if not isinstance(X, np.ndarray) or X.ndim != 2:
            return None
        if X.shape[1] == 1 and X.dtype.kind in "OU":  # a column of paths
            return None
        if self.plan is not None and _is_grey_image(X):
            return None
        if X.shape[1] == self._table["width"]:
            return _floats(X[:, self._table["places"]])
        if X.shape[1] != len(self.columns):
            raise InputError(
                f"the matrix has {X.shape[1]} columns, but the model was trained on "
                f"{self._table['width']}" + ("; put a grey image in a list" if self.plan else "")
            )
        return _floats(X)

    def _image_features(self, X: Any) -> np.ndarray:
        if self.plan is None:
            raise InputError(
                "this model takes only 2-D feature tables, because it was trained on a table "
                "that does not say how its features were computed"
            )
        images = [X] if is_single_image(X) or _is_grey_image(X) else as_image_list(X)
        extraction = extract(self.plan, images, cache=self.cache, n_jobs=self.n_jobs)
        extraction.raise_failures()
        return extraction.values[:, self._places_in_plan]

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedModel, (self._packed, self.n_jobs, self.cache, self._device)

    def __repr__(self) -> str:
        source = ", ".join(self.plan.descriptors) if self.plan else "a table"
        return (
            f"<SavedModel: {len(self.classes_)} classes, {len(self.columns)} columns of {source}>"
        )


def _is_grey_image(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype in (np.uint8, np.uint16)


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple | np.ndarray) and np.ndim(item) == 1


def _floats(table: Any) -> np.ndarray:
    """Convert as scikit-learn does: float32 stays, and everything else becomes float64."""
    try:
        values = np.asarray(table)
        return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"features must be a table of numbers: {error}") from error


def _places(wanted: list[str], available: Any, complaint: str) -> np.ndarray:
    places = {name: place for place, name in enumerate(available)}
    if missing := [name for name in wanted if name not in places]:
        listed = ", ".join(missing[:_LISTED_COLUMNS]) + ", ..." * (len(missing) > _LISTED_COLUMNS)
        raise InputError(f"{complaint} {len(missing)} of the model's columns: {listed}")
    return np.array([places[name] for name in wanted])
