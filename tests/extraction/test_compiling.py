import subprocess

import numba
import pytest

from gi_features.extraction.compiling import compiling_ahead
from gi_features.extraction.plan import Plan

PLAN = Plan.of([], ["color_layout"])


@pytest.fixture
def started(monkeypatch):
    processes, start = [], subprocess.Popen

    def record(*arguments, **options):
        processes.append(start(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", record)
    return processes


def compile_something():
    assert numba.njit(lambda x: x + 1)(1) == 2


def test_the_first_compilation_starts_one_process_that_fills_the_cache(
    started, tmp_path, monkeypatch
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with compiling_ahead(PLAN, 2):
        assert not started
        compile_something()
        compile_something()
        (process,) = started
        assert process.wait() == 0
    assert list(tmp_path.rglob("*_fill_planes*.nbc"))


def test_the_process_ends_with_the_block(started):
    with compiling_ahead(PLAN, 2):
        compile_something()
    assert started[0].poll() is not None


def test_one_job_means_one_process(started):
    with compiling_ahead(PLAN, 1):
        compile_something()
    assert not started
