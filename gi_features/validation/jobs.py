"""Running fits side by side."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from joblib import Parallel, delayed
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_running: list[None] = []
_blas_limit = ExitStack()


def run_jobs(jobs: Iterable[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    """Call each job under the caller's scikit-learn settings, in threads or the active backend.

    scikit-learn's own ``Parallel`` also swaps the warning filters, which threads can leave empty.
    """
    config = get_config()
    # Its input checks edit the filters too, and threads that overlap leave the edits behind.
    with warnings.catch_warnings(), _one_blas_thread():
        # A fold of small classes is no regression problem, as scikit-learn would suspect.
        warnings.filterwarnings("ignore", "The number of unique classes is greater")
        return Parallel(n_jobs=n_jobs, prefer="threads")(delayed(_run)(job, config) for job in jobs)


def _run(job: Callable[[], Any], config: dict[str, Any]) -> Any:
    with config_context(**config):
        return job()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Leave the cores to ``n_jobs``: BLAS's own threads would fight ours, and change last digits.

    The limit holds for the whole process, so the last of several callers lifts it.
    """
    with _lock:
        if not _running:
            _blas_limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _running.append(None)
    try:
        yield
    finally:
        with _lock:
            _running.pop()
            if not _running:
                _blas_limit.close()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
