"""The rule that turns probabilities and thresholds into a class; it needs only NumPy."""

import numpy as np


def decide(probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Take the most probable class among those that reach their threshold, else the most probable.

    Parameters
    ----------
    probabilities : ndarray of shape (n_rows, n_classes) or (n_classes,)
    thresholds : ndarray of shape (n_classes,)
        Where none is above ``1 / n_classes``, the rule is plain argmax.

    Returns
    -------
    ndarray
        A class number for each row; a tie goes to the first.
    """
    reached = probabilities >= thresholds
    eligible = reached | ~reached.any(axis=-1, keepdims=True)
    return np.where(eligible, probabilities, -1).argmax(axis=-1)
