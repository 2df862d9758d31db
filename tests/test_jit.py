import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core import caching

from gi_features._jit import kernel

HELPER = "from gi_features import _jit\n@_jit.{}\ndef step():\n    return {}\n"
CALLER = """
from gi_features._jit import kernel
from helper import step
@kernel
def add(x):
    return x + step()
print(add(1), sum(add.stats.cache_hits.values()))
"""


@pytest.mark.parametrize("kind", ["kernel", "helper"])
def test_editing_a_helper_in_another_file_retires_the_cached_kernel(tmp_path, kind):
    def run():
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
        command = [sys.executable, "-B", "caller.py"]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "helper.py").write_text(HELPER.format(kind, 1))
    assert run() == ["2", "0"]
    assert run() == ["2", "1"]
    (tmp_path / "helper.py").write_text(HELPER.format(kind, 5))
    assert run() == ["6", "0"]


def test_kernels_run_uncached_when_no_folder_is_writable(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)

    @kernel
    def double(x):
        return 2 * x

    assert double(4) == 8
    assert double.stats.cache_path is None
