"""Keeping the garbage collector away from modules, which last as long as the process."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

from gi_features._collector import collection_paused


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Pause collection during large imports, and skip the searches for garbage at exit."""
    atexit.register(gc.freeze)
    with collection_paused():
        yield
