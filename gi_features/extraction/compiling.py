"""Shorten the first run after installing: a second process compiles from the other end of a plan.

Numba compiles one kernel at a time in a process, but processes share its cache on disk.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from joblib import effective_n_jobs
from numba.core import event

from gi_features.descriptors.base import Descriptor
from gi_features.extraction.plan import Plan
from gi_features.preprocess.frame import Frame

_SIDE = 224


@contextmanager
def compiling_ahead(plan: Plan, n_jobs: int | None) -> Iterator[None]:
    """Start that process if a kernel turns out not to be cached; it ends with the block."""
    ours = [
        descriptor
        for label, descriptor in plan.descriptors.items()
        if type(descriptor).__module__.startswith("gi_features.") and label not in plan.backbones
    ]
    if not ours or effective_n_jobs(n_jobs) < 2:
        yield
        return
    starter = _Starter(ours[::-1])
    try:
        with event.install_listener("numba:compile", starter):
            yield
    finally:
        if starter.process:
            starter.process.kill()
            starter.process.wait()


class _Starter(event.Listener):
    """Starts the process at the first compilation. If it fails, this one compiles everything."""

    def __init__(self, descriptors: list[Descriptor]) -> None:
        self.descriptors = descriptors
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, _: event.Event) -> None:
        if self.process is None:
            with suppress(OSError):
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, pickle.dumps(self.descriptors).hex()],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )

    def on_end(self, _: event.Event) -> None:
        pass


def _compile(descriptors: list[Descriptor]) -> None:
    pixels = np.random.default_rng(0).integers(256, size=(_SIDE, _SIDE, 3), dtype=np.uint8)
    frame = Frame(pixels, np.tri(_SIDE, dtype=bool))
    for descriptor in descriptors:
        descriptor(frame)


if __name__ == "__main__":
    _compile(pickle.loads(bytes.fromhex(sys.argv[1])))
