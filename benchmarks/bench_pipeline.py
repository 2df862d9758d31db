"""The whole way from files to labels: speed, threads, the cache, memory and accuracy."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gi_features as gi
from benchmarks.harness import Bench, Row
from benchmarks.processes import run_python
from gi_features.extraction.engine import extract
from gi_features.io.demo import write_demo
from gi_features.model.recipes import get_recipe

_EXTRACT = """
import sys
import gi_features as gi
from gi_features.model.recipes import get_recipe
extractor = gi.FeatureExtractor.from_plan(get_recipe("default").plan()).set_params(n_jobs=2)
extractor.transform(sys.argv[2:] * int(sys.argv[1]))
"""


def run(bench: Bench) -> Iterator[Row]:
    """Train the default recipe through the pipeline, then time the model that it saves."""
    out = bench.scratch / "pipeline"
    if bench.data:
        name, images = "capsule", bench.data / "capsule" / "train"
        arguments = ["--data", images, "--test-data", bench.data / "capsule" / "test"]
    else:
        name, images = "drawn images", write_demo(bench.scratch / "drawn")
        arguments = ["--data", images]
    seconds = run_python("-m", "pipelines.kvasir_v2", *arguments, "-o", out, "--no-cache").seconds
    metrics = json.loads((out / "metrics.json").read_text())
    low, high = metrics["intervals"]["mcc"]
    detail = (
        f"95 %: {low:.3f} to {high:.3f}; accuracy {metrics['accuracy']:.3f}; "
        f"macro F1 {metrics['macro_f1']:.3f}; calibration error {metrics['calibration_error']:.3f}"
    )
    yield Row(
        f"Default recipe on {name}", metrics["mcc"], "MCC", detail, 0.47 if bench.data else None
    )
    yield Row(f"The pipeline on {name}, all cores, no cache", seconds, "s", at_most=180)
    yield from _prediction(bench, out / "model.gi")
    yield _cache(bench, name, gi.load_dataset(images).paths.tolist())
    yield from _memory(bench)


def _prediction(bench: Bench, file: Path) -> Iterator[Row]:
    one, two = gi.load_model(file, n_jobs=1), gi.load_model(file, n_jobs=2)
    same = np.allclose(one.predict_proba(bench.files), one.predict_proba(bench.frames))
    yield bench.against_decoding(
        "JPEG file to label, default model", one.predict, bench.files, at_most=2.5, correct=same
    )
    many = bench.files * 40
    alone, paired = bench.seconds((one.predict, [many]), (two.predict, [many]))
    same = np.array_equal(one.predict_proba(many), two.predict_proba(many))
    detail = f"{len(many) / paired:.0f} against {len(many) / alone:.0f} FPS"
    yield Row(
        "The same in a batch, two threads against one",
        alone / paired,
        "x",
        detail,
        1.8,
        correct=same,
    )


def _cache(bench: Bench, name: str, paths: list[str]) -> Row:
    plan, seconds, values = get_recipe("default").plan(), [], []
    for _ in ("cold", "warm"):
        start = bench.clock()
        values.append(extract(plan, paths, cache=bench.scratch / "cache", n_jobs=1).values)
        seconds.append(bench.clock() - start)
    cold, warm = seconds
    detail = f"{warm:.2f} s against {cold:.2f} s"
    return Row(
        f"Describing {name} from a warm cache",
        cold / warm,
        "x",
        detail,
        10,
        correct=np.array_equal(values[0], values[1]),
    )


def _memory(bench: Bench) -> Iterator[Row]:
    row_megabytes = 4 * len(get_recipe("default").plan().columns) / 2**20
    for repeats in (40, 400):
        count = repeats * len(bench.files)
        peak = run_python("-c", _EXTRACT, repeats, *bench.files).megabytes
        name = f"Peak memory of extraction beyond the table, {count:,} images"
        yield Row(name, peak - count * row_megabytes, "MB", at_most=1024)
