"""Worker processes for long jobs on many cores, where threads would queue for Python's lock."""

import os
import pickle
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from gi_features.extraction.plan import Plan
from gi_features.extraction.sources import path_of
from gi_features.preprocess.step import Deferred

LEAST_WORKERS = 4
LEAST_FILES = 1000  # starting the workers takes a second or two
_LEAST_FILES_ONCE_STARTED = 128
_IDLE_SECONDS = 60
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_last_use = [-np.inf]


def count_workers(plan: Plan, images: Sequence[Any], n_jobs: int | None) -> int:
    """Return how many processes should describe these images; 0 leaves them to joblib.

    Arrays are not worth copying to a process, and a user's own classes may not survive it.
    """
    started = time.monotonic() - _last_use[0] < _IDLE_SECONDS
    if n_jobs == 1 or len(images) < (_LEAST_FILES_ONCE_STARTED if started else LEAST_FILES):
        return 0
    from multiprocessing import current_process

    from joblib.parallel import LokyBackend, cpu_count, effective_n_jobs, get_active_backend

    backend, _ = get_active_backend(prefer="processes")
    if not isinstance(backend, LokyBackend) or current_process().daemon:
        return 0  # the user chose a backend, or this is a worker already
    workers = min(effective_n_jobs(n_jobs), cpu_count())
    if workers < LEAST_WORKERS or not all(map(path_of, images)):
        return 0
    queued = [step for image in images if isinstance(image, Deferred) for step in image.steps]
    kinds = set(map(type, (*plan.steps, *plan.descriptors.values(), *queued)))
    return workers if all(kind.__module__.startswith("gi_features.") for kind in kinds) else 0


def map_in_processes[T](
    function: Callable[..., T],
    common: Any,
    jobs: Iterable[tuple[Any, ...]],
    workers: int,
    buffer_bytes: int,
) -> Iterator[tuple[T, np.ndarray]]:
    """Yield ``function(common, buffer, *job)`` for each job in order, with the buffer it filled.

    ``common`` travels once. A buffer is shared memory, valid until the next result is asked for.
    """
    from joblib.externals.loky import BrokenProcessPool

    pool, window = _pool(workers, os.getpid()), 2 * workers
    pending: deque[tuple[Any, np.ndarray]] = deque()
    with TemporaryDirectory(prefix="gi_features-", ignore_cleanup_errors=True) as folder:
        Path(folder, "common").write_bytes(pickle.dumps(common))
        shape = (window, max(buffer_bytes, 1))
        buffers = np.asarray(np.lib.format.open_memmap(f"{folder}/buffers", "w+", np.uint8, shape))
        try:
            for number, job in enumerate(jobs):
                if len(pending) == window:
                    yield _oldest(pending)
                slot = number % window
                pending.append((pool.submit(_call, function, folder, slot, job), buffers[slot]))
            while pending:
                yield _oldest(pending)
        except BrokenProcessPool:
            _pool.cache_clear()
            raise
        finally:
            for future, _ in pending:
                future.cancel()


def _oldest(pending: deque[tuple[Any, np.ndarray]]) -> tuple[Any, np.ndarray]:
    future, buffer = pending.popleft()
    result = future.result()
    _last_use[0] = time.monotonic()
    return result, buffer


@lru_cache(maxsize=1)
def _pool(workers: int, _owner: int) -> Any:
    # Not joblib's Parallel, which runs ahead without limit when results are taken slowly.
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, initializer=_begin, env=_ONE_THREAD)


def _begin() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers an interruption
    cv2.setNumThreads(1)
    np.empty(30 << 20, np.uint8)  # makes glibc keep its heap, which saves page faults


def _call[T](function: Callable[..., T], folder: str, slot: int, job: tuple[Any, ...]) -> T:
    common, buffers = _open(folder)
    return function(common, buffers[slot], *job)


@lru_cache(maxsize=1)
def _open(folder: str) -> tuple[Any, np.ndarray]:
    common = pickle.loads(Path(folder, "common").read_bytes())  # written by the parent, just now
    return common, np.asarray(np.load(f"{folder}/buffers", "r+"))
