"""Interruptions, a full disk, the cache command and a cluster."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest

from gi_features.extraction.cache_upkeep import list_entries
from tests.commands.conftest import succeed

ROOT = Path(__file__).parents[2]
# Saves after every batch, and sends itself a signal during the 40th image.
INTERRUPTED = """
import itertools, os, signal, sys
from gi_features.cli.main import main
from gi_features.descriptors.lbp import LBP
from gi_features.extraction import engine
engine._SECONDS_BETWEEN_SAVES = 0
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
stop, calls, compute = int(sys.argv.pop()), itertools.count(1), LBP.compute
def interrupted(self, frame):
    if next(calls) == 40:
        os.kill(os.getpid(), stop)
    return compute(self, frame)
LBP.compute = interrupted
main()
"""
DISK_FULL = """
import resource
from gi_features.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
main()
"""


def run_script(script, *arguments):
    command = [sys.executable, "-B", "-c", script, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_job_leaves_no_output_and_continues(images, tmp_path, stop):
    out, cache = tmp_path / "f.parquet", tmp_path / "cache"
    arguments = [*images.glob("*/*.jpg"), "-o", out, "--features", "lbp", "--cache", cache, "-j", 1]
    outcome = run_script(INTERRUPTED, "extract", *arguments, stop.value)
    assert outcome.returncode != 0
    assert "Traceback" not in outcome.stderr
    assert not out.exists()
    assert [entry.n_rows for entry in list_entries(cache)] == [32]
    succeed("extract", *arguments)
    assert [entry.n_rows for entry in list_entries(cache)] == [60]
    assert len(pd.read_parquet(out)) == 60


def test_a_full_disk_keeps_the_earlier_output(images, tmp_path):
    arguments = [*images.glob("*/*.jpg"), "-o", tmp_path / "f.parquet", "--features", "jcd"]
    succeed("extract", *arguments)
    before = (tmp_path / "f.parquet").read_bytes()
    outcome = run_script(DISK_FULL, "extract", *arguments, "--no-cache")
    assert outcome.returncode == 1
    assert "f.parquet: File too large" in outcome.stderr
    assert "Traceback" not in outcome.stderr
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_the_cache_is_shown_and_pruned_and_other_files_are_spared(images, tmp_path):
    cache = tmp_path / "cache"
    arguments = [*images.glob("*/*.jpg"), "-o", cache / "mine" / "f.parquet", "--cache", cache]
    succeed("extract", *arguments, "--features", "lbp,jcd,color_layout")
    for shard in cache.glob("*-*/*"):
        os.utime(shard, (0, time.time() - 10 * 86400))
    succeed("extract", *arguments, "--features", "lbp,jcd")
    assert succeed("cache", cache).count(" 60 ") == 3
    succeed("cache", cache, "--older-than", 5)
    assert {entry.descriptor for entry in list_entries(cache)} == {"lbp", "jcd"}
    succeed("cache", cache, "--max-size", 0.01)
    assert sum(entry.n_bytes for entry in list_entries(cache)) <= 10_000
    succeed("cache", cache, "--clear")
    assert [file.name for file in cache.rglob("*")] == ["mine", "f.parquet"]


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as running:
        yield running


def test_a_cluster_that_loses_a_worker_gives_the_local_result(
    cluster, images, tmp_path, monkeypatch
):
    monkeypatch.chdir(images.parent)  # the workers were started in another folder
    arguments = ["--data", images.name, "--features", "lbp,jcd", "--select", "--no-cache"]
    succeed("pipelines.kvasir_v2", *arguments, "-o", tmp_path / "local")
    killed, finished = [], threading.Event()

    def kill_a_busy_worker():
        while not killed and not finished.wait(0.005):
            scheduler = cluster.scheduler
            for worker in list(scheduler.workers.values()):
                if worker.processing and scheduler.n_tasks > 25 and not killed:
                    killed.append(worker.pid)
                    os.kill(worker.pid, signal.SIGKILL)

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    remote = ["-o", tmp_path / "remote", "--scheduler", cluster.scheduler_address]
    succeed("pipelines.kvasir_v2", *arguments, *remote)
    finished.set()
    assert killed
    local, remote = (pd.read_csv(tmp_path / n / "predictions.csv") for n in ("local", "remote"))
    pd.testing.assert_frame_equal(local, remote, atol=1e-5)
