"""Temperature scaling: one exponent that makes probabilities as sure as they deserve to be."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

# Forests and hard votes give exact zeros, which no exponent could lift.
PROBABILITY_FLOOR = 1e-4
_LOG_POWER_RANGE = (-5.0, 3.0)


def apply_power(probabilities: np.ndarray, power: float) -> np.ndarray:
    """Give ``softmax(power * log(probabilities + PROBABILITY_FLOOR))``; the ranking is kept."""
    return softmax(power * np.log(probabilities + PROBABILITY_FLOOR), axis=1)


def fit_power(probabilities: np.ndarray, codes: np.ndarray) -> float:
    """Find the exponent with the least log loss on out-of-fold probabilities and class numbers."""
    if len(codes) == 0:
        return 1.0
    rows = np.arange(len(codes))

    def loss(log_power: float) -> float:
        of_truth = apply_power(probabilities, np.exp(log_power))[rows, codes]
        # The prior keeps a handful of rows, all right, from claiming certainty.
        return log_power**2 - np.log(of_truth).sum()

    return float(np.exp(minimize_scalar(loss, bounds=_LOG_POWER_RANGE).x))
