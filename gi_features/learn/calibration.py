"""Temperature scaling: one exponent that makes probabilities as sure as they deserve to be."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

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


def recalibrated(probabilities: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Fit an exponent and a factor for each class to these rows, and give their new probabilities.

    Unlike an exponent alone, this corrects a model that favours some classes.
    """
    logs = np.log(probabilities + PROBABILITY_FLOOR)
    labels = np.eye(logs.shape[1])[codes]

    def log_probabilities(parameters: np.ndarray) -> np.ndarray:
        return log_softmax((1 + parameters[0]) * logs + parameters[1:], axis=1)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = log_probabilities(parameters)
        errors = np.exp(fitted) - labels
        gradient = np.r_[(errors * logs).sum(), errors.sum(axis=0)]
        return parameters @ parameters / 2 - (fitted * labels).sum(), gradient + parameters

    best = minimize(loss, np.zeros(1 + logs.shape[1]), jac=True, method="L-BFGS-B", tol=1e-7)
    return np.exp(log_probabilities(best.x))
