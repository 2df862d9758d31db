"""Large jobs: growth up to 100,000 images, and a local Dask cluster."""

import importlib.util
import time
from collections.abc import Iterator

import cv2
import numpy as np
import pyarrow.parquet as pq

import gi_features as gi
from benchmarks.harness import Bench, Row
from gi_features.extraction.engine import extract
from gi_features.model.recipes import get_recipe


def run(bench: Bench) -> Iterator[Row]:
    """Run the extract command on many small files, and extraction on one and two workers."""
    yield from _growth(bench)
    if importlib.util.find_spec("distributed"):
        yield _cluster(bench)


def _growth(bench: Bench) -> Iterator[Row]:
    """Use distinct 64x64 crops and wide, cheap rows, so that bookkeeping is what is timed."""
    counts = (10_000, 100_000) if bench.full else (1_000, 10_000)
    rng, seconds, folders = np.random.default_rng(0), [], []
    for thousand in range(max(counts) // 1000):
        folders.append(bench.scratch / "many" / str(thousand))
        folders[-1].mkdir(parents=True)
        for index, (top, left) in enumerate(rng.integers(40, 470, (1000, 2))):
            crop = bench.frames[index % len(bench.frames)][top : top + 64, left + 130 : left + 194]
            cv2.imwrite(str(folders[-1] / f"{index}.jpg"), crop)
    for count in counts:
        out, cache = bench.scratch / "many.parquet", bench.scratch / f"cache-{count}"
        options = ["--raw", "--features", "correlogram,phog,jcd,lbp", "--cache", cache, "-o", out]
        cost = bench.python("-m", "gi_features", "extract", *folders[: count // 1000], *options)
        seconds.append(cost.seconds / count)
        stored = pq.read_metadata(out)
        name = f"Peak memory of `extract`, {count:,} images"
        detail = f"{cost.seconds:.0f} s; {stored.num_columns - 1:,} features"
        yield Row(
            name, cost.megabytes, "MB", detail, at_most=2048, correct=stored.num_rows == count
        )
    name = f"Its time per image, {counts[1]:,} over {counts[0]:,}"
    yield Row(name, seconds[1] / seconds[0], "x", at_most=1.2)


def _cluster(bench: Bench) -> Row:
    from distributed import LocalCluster

    plan, files = get_recipe("default").plan(), bench.files * 150
    expected, seconds, same = extract(plan, bench.files).values, [], True
    for workers in (1, 2):
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        )
        with cluster, gi.use_cluster(cluster.scheduler_address):
            extract(plan, files[:200])  # loads the kernels
            start = time.perf_counter()
            values = extract(plan, files).values
            seconds.append(time.perf_counter() - start)
        same &= np.array_equal(values[-len(expected) :], expected)
    detail = " against ".join(f"{len(files) / spent:.0f}" for spent in seconds[::-1]) + " FPS"
    return Row(
        "Two Dask workers against one", seconds[0] / seconds[1], "x", detail, 1.6, correct=same
    )
