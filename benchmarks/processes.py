"""The time and peak memory of a new Python process."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

# Started from a small process, since a child's peak counts the memory of the one that forked it.
_LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Cost(NamedTuple):
    """Wall-clock seconds and peak resident megabytes."""

    seconds: float
    megabytes: float


def run_python(*arguments: object, **environment: str) -> Cost:
    """Run Python with these arguments and further environment variables; it must succeed."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(seconds, int(done.stdout) / (2**20 if sys.platform == "darwin" else 2**10))
