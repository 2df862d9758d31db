"""The thesis's small fully connected network, trained with NumPy."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from gi_features._jit import kernel
from gi_features.errors import InputError
from gi_features.learn.checks import check_number, encode_classes
from gi_features.learn.seeding import draw_seed
from gi_features.validation.splits import Split, group_ids, holdout_split

_FLOATS = [np.float64, np.float32]
_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-7
_NEGLIGIBLE = 1e-25  # keeps unused weights and their moments out of the slow subnormal range
_LEAST_IMPROVEMENT = 1e-4
_LEAST_EPOCH_STEPS = 16  # smaller tables are passed over several times in an epoch
_LEAST_VALIDATION_ROWS = 20


class NetworkClassifier(ClassifierMixin, BaseEstimator):
    """Two layers of 64 rectified units and a sigmoid output for each class, trained by Nadam.

    Columns are scaled to 0..1, and values outside their training range are clipped. The loss is
    binary cross-entropy, and the probabilities are the outputs divided by their sum. Training
    stops when the log loss on held-out groups stops falling, and the best epoch's weights are kept.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int
    learning_rate : float
    weight_decay : float
        Each step shrinks the weights by this share of the learning rate.
    batch_size : int
    max_epochs : int
        An epoch is one pass over the rows, or 16 batches if that is more.
    validation_share : float
        The share of each class to hold out. With 0, or where that would be under 20 rows, all
        rows are trained on and their own loss ends the training.
    patience : int
        Epochs without improvement before stopping.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    scaler_ : MinMaxScaler
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, inputs by outputs, and biases.
    validation_rows_ : ndarray
        The rows that judged the epochs.
    validation_losses_ : list of float
        Their log loss after each epoch.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] = (64, 64),
        *,
        learning_rate: float = 1e-3,
        weight_decay: float = 0.1,
        batch_size: int = 64,
        max_epochs: int = 200,
        validation_share: float = 0.15,
        patience: int = 12,
        random_state: Any = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.validation_share = validation_share
        self.patience = patience
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train; rows that share a group are all trained on or all held out."""
        self._check_settings()
        values, y = validate_data(self, X, y, dtype=_FLOATS)
        self.classes_, codes = encode_classes(np.asarray(y))
        seed = draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        train, self.validation_rows_ = self._split(codes, group_ids(groups, len(codes)), seed)
        self.scaler_ = MinMaxScaler(clip=True).set_output(transform="default").fit(values)
        inputs = np.asarray(self.scaler_.transform(values), np.float32, order="C")
        # Centred inputs train much faster; the shift is folded into the first biases afterwards.
        inputs -= (centre := inputs[train].mean(axis=0))
        targets = np.eye(len(self.classes_), dtype=np.float32)[codes]
        sizes = [values.shape[1], *np.ravel(self.hidden_layer_sizes).tolist(), len(self.classes_)]
        trainer = _Trainer(sizes, targets[train].mean(axis=0), rng)
        held_inputs, held_codes = inputs[self.validation_rows_], codes[self.validation_rows_]
        passes = math.ceil(_LEAST_EPOCH_STEPS / math.ceil(len(train) / self.batch_size))

        self.validation_losses_: list[float] = []
        best, least_loss, best_epoch = trainer.parameters.copy(), math.inf, 0
        for epoch in range(self.max_epochs):
            for _ in range(passes):
                order = rng.permutation(train)
                for batch in gen_batches(len(order), self.batch_size):
                    trainer.backpropagate(inputs[order[batch]], targets[order[batch]])
                    trainer.step(self.learning_rate, self.weight_decay)
            loss = _log_loss(_forward(held_inputs, trainer.weights, trainer.biases)[-1], held_codes)
            self.validation_losses_.append(loss)
            if loss < least_loss - _LEAST_IMPROVEMENT:
                best, least_loss, best_epoch = trainer.parameters.copy(), loss, epoch
            elif epoch - best_epoch >= self.patience:
                break
        self.coefs_, self.intercepts_ = _layers(best.astype(np.float64), sizes)
        self.intercepts_[0] -= centre @ self.coefs_[0]
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Give the outputs divided by their sum, a column for each of ``classes_``."""
        check_is_fitted(self)
        inputs = self.scaler_.transform(validate_data(self, X, dtype=_FLOATS, reset=False))
        return softmax(log_expit(_forward(inputs, self.coefs_, self.intercepts_)[-1]), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _check_settings(self) -> None:
        for size in np.ravel(self.hidden_layer_sizes).tolist():
            check_number("each of hidden_layer_sizes", size, 1, whole=True)
        for name in ("batch_size", "max_epochs", "patience"):
            check_number(name, getattr(self, name), 1, whole=True)
        check_number("learning_rate", self.learning_rate, 1e-8, 1)
        check_number("weight_decay", self.weight_decay, 0, 1)
        check_number("validation_share", self.validation_share, 0, 0.5)

    def _split(self, codes: np.ndarray, groups: np.ndarray, seed: int) -> Split:
        rows = np.arange(len(codes))
        if self.validation_share * len(rows) < _LEAST_VALIDATION_ROWS:
            return rows, rows
        try:
            return holdout_split(codes, groups, self.validation_share, seed)
        except InputError:  # each class is one group
            return rows, rows


class _Trainer:
    """Float32 weights, gradients and moments, each in one array so that a step is one loop."""

    def __init__(self, sizes: list[int], priors: np.ndarray, rng: np.random.Generator) -> None:
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        self.parameters, self.gradient, *self._moments = np.zeros((4, count), np.float32)
        self.weights, self.biases = _layers(self.parameters, sizes)
        self._weight_gradients, self._bias_gradients = _layers(self.gradient, sizes)
        self._n_weights = sum(matrix.size for matrix in self.weights)
        self._steps = 0
        for matrix in self.weights:  # Glorot's rule
            matrix[:] = rng.uniform(-1, 1, matrix.shape) * math.sqrt(6 / sum(matrix.shape))
        self.biases[-1][:] = np.log(priors / (1 - priors))

    def backpropagate(self, inputs: np.ndarray, targets: np.ndarray) -> None:
        """Set ``gradient`` to that of the rows' mean binary cross-entropy, summed over classes."""
        *activations, logits = _forward(inputs, self.weights, self.biases)
        errors = (expit(logits.clip(-30, 30)) - targets) / len(inputs)
        for layer in reversed(range(len(self.weights))):
            np.matmul(activations[layer].T, errors, out=self._weight_gradients[layer])
            errors.sum(axis=0, out=self._bias_gradients[layer])
            if layer:
                errors = (errors @ self.weights[layer].T) * (activations[layer] > 0)

    def step(self, rate: float, decay: float) -> None:
        """Move the parameters by Nadam with constant momentum (Dozat 2016)."""
        self._steps += 1
        factors = [
            1 - rate * decay,
            rate * _BETA1 / (1 - _BETA1 ** (self._steps + 1)),
            rate * (1 - _BETA1) / (1 - _BETA1**self._steps),
            1 / (1 - _BETA2**self._steps),
        ]
        _nadam(
            self.parameters,
            self.gradient,
            *self._moments,
            self._n_weights,
            np.array(factors, np.float32),
        )


@kernel
def _nadam(
    parameters: np.ndarray,
    gradient: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    n_decayed: int,
    factors: np.ndarray,
) -> None:
    keep, mean_rate, gradient_rate, square_scale = factors[0], factors[1], factors[2], factors[3]
    tiny, zero = np.float32(_NEGLIGIBLE), np.float32(0)
    for i in range(len(parameters)):
        slope = gradient[i]
        mean = np.float32(_BETA1) * means[i] + np.float32(1 - _BETA1) * slope
        square = np.float32(_BETA2) * squares[i] + np.float32(1 - _BETA2) * slope * slope
        spread = np.sqrt(square * square_scale) + np.float32(_EPSILON)
        value = parameters[i] * keep if i < n_decayed else parameters[i]
        value -= (mean_rate * mean + gradient_rate * slope) / spread
        parameters[i] = value if abs(value) > tiny else zero
        means[i] = mean if abs(mean) > tiny else zero
        squares[i] = square if square > tiny else zero


def _layers(flat: np.ndarray, sizes: list[int]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """View a flat array as all weight matrices, then all biases."""
    shapes = [*pairwise(sizes), *((size,) for size in sizes[1:])]
    pieces = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
    views = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
    return views[: len(sizes) - 1], views[len(sizes) - 1 :]


def _forward(
    inputs: np.ndarray, weights: list[np.ndarray], biases: list[np.ndarray]
) -> list[np.ndarray]:
    """Give the inputs, each hidden layer's activations, and the logits."""
    values = [inputs]
    for matrix, bias in zip(weights[:-1], biases[:-1], strict=True):
        values.append(np.maximum(values[-1] @ matrix + bias, 0))
    return [*values, values[-1] @ weights[-1] + biases[-1]]


def _log_loss(logits: np.ndarray, codes: np.ndarray) -> float:
    logarithms = log_softmax(log_expit(logits), axis=1)
    return float(-logarithms[np.arange(len(codes)), codes].mean())
