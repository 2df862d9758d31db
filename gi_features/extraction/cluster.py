"""Run joblib's work on a Dask cluster, in a way that survives the loss of a worker."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import xxhash
from joblib import ParallelBackendBase, parallel_config
from joblib.parallel import AutoBatchingMixin, SequentialBackend

from gi_features.errors import InputError

_CONNECT_SECONDS = 10
_SHARED_BYTES = 2**16  # larger arguments travel once, and not with every task


@contextmanager
def use_cluster(address: str) -> Iterator[None]:
    """Send extraction, cross-validation and genetic searches to a Dask cluster.

    Workers need this package, and must see the images under the same absolute paths. The cache
    and all outputs stay on this machine. Work with ``n_jobs=1`` stays here too.

    Parameters
    ----------
    address : str
        The scheduler, such as ``"tcp://127.0.0.1:8786"``.
    """
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise InputError('a cluster needs the extra: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from None
    quiet = {"distributed.admin.large-graph-warning-threshold": "1TB"}
    with client, dask.config.set(quiet):
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"{address}: the cluster has no workers") from None
        with parallel_config(backend=_Backend(client), n_jobs=-1):
            yield


class _Shared(NamedTuple):
    """Stands in for a large argument."""

    key: str


class _Backend(AutoBatchingMixin, ParallelBackendBase):
    """joblib's own Dask backend scatters large arguments, and hangs if their worker dies.

    Here each is the result of a task, which the scheduler can run again.
    """

    MIN_IDEAL_BATCH_DURATION = 0.2
    MAX_IDEAL_BATCH_DURATION = 1.0
    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client
        self._tasks: set[Any] = set()
        self._futures: dict[str, Any] = {}
        self._large_arguments: dict[int, tuple[Any, _Shared]] = {}

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        # joblib would take 1 to mean that the work stays here.
        return 1 if n_jobs == 1 else max(sum(self._client.nthreads().values()), 2)

    def get_nested_backend(self) -> tuple[Any, None]:
        return SequentialBackend(nesting_level=1), None

    def start_call(self) -> None:
        # A search sends the same data for each generation, so keep what the last call used.
        used = {shared.key for _, shared in self._large_arguments.values()}
        self._futures = {key: self._futures[key] for key in used}
        self._large_arguments = {}

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Any:
        from cloudpickle import dumps

        calls = [(f, [*map(self._share, args)], kwargs) for f, args, kwargs in func.items]
        keys = [*{arg.key for _, args, _ in calls for arg in args if isinstance(arg, _Shared)}]
        futures = [self._futures[key] for key in keys]
        task = self._client.submit(_run_calls, dumps(calls), keys, *futures, pure=False)
        self._tasks.add(task)
        task.add_done_callback(callback)
        return task

    def retrieve_result_callback(self, task: Any) -> Any:
        self._tasks.discard(task)
        return task.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self._client.cancel(list(self._tasks))
        self._tasks.clear()

    def _share(self, argument: Any) -> Any:
        from cloudpickle import dumps

        if id(argument) not in self._large_arguments:
            if len(packed := dumps(argument)) < _SHARED_BYTES:
                return argument
            key = xxhash.xxh3_128_hexdigest(packed)
            if key not in self._futures:
                self._futures[key] = self._client.submit(pickle.loads, packed, pure=False)
            self._large_arguments[id(argument)] = argument, _Shared(key)
        return self._large_arguments[id(argument)][1]


def _run_calls(packed: bytes, keys: list[str], *values: Any) -> list[Any]:
    shared = dict(zip(keys, values, strict=True))
    return [
        function(*(shared[a.key] if isinstance(a, _Shared) else a for a in args), **kwargs)
        for function, args, kwargs in pickle.loads(packed)
    ]
