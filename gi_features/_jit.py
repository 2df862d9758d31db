"""The one place where Numba's settings are chosen."""

import contextlib
import hashlib
import inspect
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted, register_jitable

from gi_features._collector import collection_paused

_SHARED = {"error_model": "numpy"}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function: serial, without the GIL, cached on disk, no fast-math.

    Use it as ``@kernel``, or as ``@kernel(fastmath=...)`` with further ``numba.njit`` options.
    A helper from another file must be imported by name, so that edits to it are noticed.
    """
    if function is None:
        return partial(kernel, **options)
    # Numba watches only the kernel's own file. It names cache files after the qualified name, so
    # a digest of the helpers' files in that name retires code that was built from older helpers.
    if helper_files := _helper_files(function):
        digest = hashlib.sha256(b"".join(map(_file_digest, sorted(helper_files))))
        function.__qualname__ += f"_{digest.hexdigest()[:8]}"
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_SHARED, **options)(function)
    if is_jitted(compiled):  # not under NUMBA_DISABLE_JIT
        compiled.source_files = helper_files | {inspect.getfile(function)}
        # Collecting garbage would take a tenth of the compiler's time.
        compiled.compile = collection_paused()(compiled.compile)
        with contextlib.suppress(RuntimeError):  # no writable folder: run uncached
            compiled.enable_caching()
    return compiled


def helper(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Mark a function that only kernels call; it compiles sooner than a kernel would."""
    if function is None:
        return partial(helper, **options)
    files = _helper_files(function) | {inspect.getfile(function)}
    vars(function)["source_files"] = files
    return register_jitable(**_SHARED, **options)(function)


def _helper_files(function: Callable[..., Any]) -> set[str]:
    """Find the other files whose kernels and helpers the function's module can reach."""
    helpers = [
        one for one in function.__globals__.values() if is_jitted(one) or inspect.isfunction(one)
    ]
    files = {file for one in helpers for file in getattr(one, "source_files", ())}
    return files - {inspect.getfile(function)}


@cache
def _file_digest(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()
