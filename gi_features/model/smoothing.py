"""Means over time, in which a frame counts for as long as it is the nearest one."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from gi_features.errors import InputError

_LEAST_SECONDS = 1e-6  # a shorter window would divide rounding errors


class _Sample(NamedTuple):
    time: float
    values: np.ndarray
    integral: np.ndarray  # from the first sample to this one


class Smoother:
    """The mean of a row of values over the last ``seconds``: ``smoother(values, time)``.

    The cost of a frame does not depend on the window's length.
    """

    def __init__(self, seconds: float) -> None:
        if not 0 <= seconds < math.inf:
            raise InputError(f"the smoothing window must be 0 seconds or more, not {seconds}")
        self.seconds = seconds
        self._samples: deque[_Sample] = deque()

    def __call__(self, values: np.ndarray, time: float) -> np.ndarray:
        """Add a row, and give the mean of the window that ends with it."""
        self.add(values, time)
        mean = self.mean(time - self.seconds, time)
        return self._samples[-1].values.copy() if mean is None else mean

    def add(self, values: np.ndarray, time: float) -> None:
        """Add a row. A time that goes back counts as the one before."""
        values = np.array(values, float)
        integral = np.zeros_like(values)
        if self._samples:
            last = self._samples[-1]
            time = max(time, last.time)
            integral = last.integral + (last.values + values) * ((time - last.time) / 2)
        self._samples.append(_Sample(time, values, integral))

    def mean(self, start: float, end: float) -> np.ndarray | None:
        """Give the mean over what the rows cover of a window, or None if that has no length.

        ``start`` may not go back between calls, nor ``end`` lie before the last row but one.
        """
        samples = self._samples
        while len(samples) > 2 and samples[1].time <= start:
            samples.popleft()
        start, end = max(start, samples[0].time), min(end, samples[-1].time)
        if end - start < _LEAST_SECONDS:
            return None
        to_end = _integral_to(end, samples[-2], samples[-1])
        return (to_end - _integral_to(start, samples[0], samples[1])) / (end - start)


def _integral_to(time: float, before: _Sample, after: _Sample) -> np.ndarray:
    if time - before.time < after.time - time:
        return before.integral + before.values * (time - before.time)
    return after.integral - after.values * (after.time - time)
