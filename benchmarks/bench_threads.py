"""How the default recipe's extraction and prediction scale with threads."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from joblib import cpu_count

import gi_features as gi
from benchmarks.harness import Bench, Row
from gi_features.evaluate.stages import Stages
from gi_features.extraction.engine import extract
from gi_features.io.demo import write_demo
from gi_features.model.options import Options
from gi_features.model.training import train_and_save

_FILES_PER_THREAD = 250  # enough that four workers or more are processes


def run(bench: Bench) -> Iterator[Row]:
    """Time 720x576 JPEG files on 1, 2, 4 and more threads, up to the number of cores."""
    demo = gi.load_dataset(write_demo(bench.scratch / "threads"))
    train_and_save(demo, file := bench.scratch / "threads.gi", Options(), Stages())
    plan, model = Options().plan(), gi.load_model(file)

    def predict(files: list[str], n_jobs: int) -> np.ndarray:
        model.n_jobs = n_jobs
        return model.predict_proba(files)

    yield from _scaling(bench, "extraction", lambda f, n: extract(plan, f, n_jobs=n).values)
    yield from _scaling(bench, "predict", predict)


def _scaling(bench: Bench, name: str, job: Callable[[list[str], int], Any]) -> Iterator[Row]:
    distinct = list(map(os.fspath, bench.files))
    expected, alone = job(distinct, 1), 0.0
    for threads in (2**power for power in range(cpu_count().bit_length())):
        rows = np.arange(_FILES_PER_THREAD * threads) % len(distinct)
        timed = partial(_timed, job, [distinct[row] for row in rows], threads)
        seconds, busy, values = min((timed() for _ in range(2)), key=lambda one: one[0])
        rate = len(rows) / seconds
        alone = alone or rate
        yield Row(
            f"default recipe, {name}, {threads} thread(s)",
            rate,
            "FPS",
            f"{rate / alone:.1f}x one thread; {busy / seconds:.1f} cores busy",
            correct=np.allclose(values, expected[rows], atol=1e-6),
        )


def _timed(job: Callable[..., Any], *arguments: Any) -> tuple[float, float, Any]:
    start, cpu_start = time.perf_counter(), time.process_time()
    values = job(*arguments)
    return time.perf_counter() - start, time.process_time() - cpu_start, values
