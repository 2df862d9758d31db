"""Running fits side by side."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

from joblib import Parallel, delayed
from sklearn import config_context, get_config


def run_jobs(jobs: Iterable[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    """Call each job under the caller's scikit-learn settings, in threads or the active backend.

    scikit-learn's own ``Parallel`` also swaps the warning filters, which threads can leave empty.
    """
    config = get_config()
    # Its input checks edit the filters too, and threads that overlap leave the edits behind.
    with warnings.catch_warnings():
        # A fold of small classes is no regression problem, as scikit-learn would suspect.
        warnings.filterwarnings("ignore", "The number of unique classes is greater")
        return Parallel(n_jobs=n_jobs, prefer="threads")(delayed(_run)(job, config) for job in jobs)


def _run(job: Callable[[], Any], config: dict[str, Any]) -> Any:
    with config_context(**config):
        return job()
