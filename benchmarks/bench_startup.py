"""The wall-clock time of new processes, once kernels are cached."""

import csv
import statistics
from collections.abc import Iterator
from pathlib import Path

import gi_features as gi
from benchmarks.harness import Bench, Row
from benchmarks.processes import run_python
from gi_features.io.demo import write_demo


def run(bench: Bench) -> Iterator[Row]:
    """Time the help, and one image through the default recipe's model."""
    yield Row("gi-features --help", _seconds(bench, "--help"), "s", at_most=0.3)
    model, out = default_model(bench), bench.scratch / "one.csv"
    seconds = _seconds(bench, "predict", model, bench.files[0], "-o", out)
    same = labels_in(out) == gi.load_model(model).predict(bench.frames[:1]).tolist()
    yield Row("One image predicted by a new process", seconds, "s", at_most=1.5, correct=same)


def default_model(bench: Bench) -> Path:
    """Train the default recipe on drawn images, once in a run."""
    model = bench.scratch / "drawn-default.gi"
    if not model.exists():
        images = write_demo(bench.scratch / "drawn-default", per_class=30)
        run_python("-m", "gi_features", "train", images, "-o", model, "--no-cache")
    return model


def labels_in(predictions: Path) -> list[str]:
    """Read the labels of a predictions file."""
    with predictions.open(encoding="utf-8", newline="") as file:
        return [row["label"] for row in csv.DictReader(file)]


def _seconds(bench: Bench, *arguments: object) -> float:
    runs = [run_python("-m", "gi_features", *arguments) for _ in range(1 + bench.repeats)]
    return statistics.median(cost.seconds for cost in runs[1:])
