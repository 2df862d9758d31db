"""Measure how fast a saved model answers."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
from numba.core import event
from threadpoolctl import threadpool_limits

from gi_features.model.loading import SavedModel

_TIMED_ITEMS = 200
_TIMING_SECONDS = 3.0


def frames_per_second(model: SavedModel, paths: Sequence[str] | np.ndarray) -> float:
    """Time the way from file to label: one image at a time, on one thread, with no cache."""
    alone = copy.copy(model)
    alone.cache, alone.n_jobs = None, 1
    return 1 / seconds_each(lambda path: alone.predict([path]), paths)


def classifier_rate(model: SavedModel) -> float:
    """Time the classifier alone, one row at a time."""
    rows = np.random.default_rng(0).random((_TIMED_ITEMS, 1, len(model.columns)), np.float32)
    return 1 / seconds_each(lambda row: model.decide(model.proba_from_features(row)), rows)


def seconds_each(function: Callable[[Any], object], items: Sequence[Any] | np.ndarray) -> float:
    """Give the mean time of a call on one thread, over a sample of the items."""
    # Some kernels are first needed by a later item, and loading or compiling them does not count.
    compiling = event.TimingListener()
    with one_thread():
        function(items[0])
        with event.install_listener("numba:compiler_lock", compiling):
            start, done = time.perf_counter(), 0
            for index in np.random.default_rng(0).permutation(len(items))[:_TIMED_ITEMS]:
                function(items[index])
                done += 1
                seconds = (
                    time.perf_counter() - start - (compiling.duration if compiling.done else 0)
                )
                if seconds > _TIMING_SECONDS:
                    break
    return seconds / done


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep OpenCV and BLAS to one thread for a while."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)
