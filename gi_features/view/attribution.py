"""How much each descriptor moves a model's probabilities, as Shapley values."""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np

_MOST_EXACT_GROUPS = 7
_SAMPLED_ORDERS = 12


class Attribution:
    """Share out the change from a reference row's probabilities to a real row's.

    Starting from the reference, the descriptors' columns get their real values one descriptor at a
    time. A descriptor's share is the change that it makes, averaged over all orders (over a fixed
    sample of them beyond seven descriptors). The shares add up to the whole change.

    Attributes
    ----------
    descriptors : list of str
    """

    def __init__(
        self, columns: Sequence[str], classify: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        names, groups = np.unique(
            [name.partition("__")[0] for name in columns], return_inverse=True
        )
        self.descriptors: list[str] = names.tolist()
        self._classify = classify
        turns = _turns(len(names))
        real = turns[:, None, :] < np.arange(len(names) + 1)[:, None]  # order, step, descriptor
        mixtures, steps = np.unique(real.reshape(-1, len(names)), axis=0, return_inverse=True)
        steps = steps.reshape(len(turns), -1)
        self._real_columns = mixtures[:, groups]
        self._weights = np.zeros((len(names), len(mixtures)))
        for step, sign in ((turns, -1), (turns + 1, 1)):
            reached = np.take_along_axis(steps, step, axis=1)
            np.add.at(self._weights, (np.arange(len(names)), reached), sign / len(turns))

    def __call__(self, row: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the reference's probabilities, and the shares as descriptors x classes."""
        probabilities = self._classify(np.where(self._real_columns, row, reference))
        return probabilities[0], self._weights @ probabilities


def _turns(count: int) -> np.ndarray:
    """Give, for each order, the step at which each descriptor has its turn."""
    if count <= _MOST_EXACT_GROUPS:
        return np.array(list(permutations(range(count))))
    drawn = np.random.default_rng(0).random((_SAMPLED_ORDERS, count)).argsort(axis=1)
    return np.concatenate([drawn, count - 1 - drawn])  # reversed orders cancel much of the error
