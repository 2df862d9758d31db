"""The speed and score of a model that was trained for a least frame rate."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.metrics import matthews_corrcoef

import gi_features as gi
from benchmarks.bench_startup import default_model
from benchmarks.harness import Bench, Row
from gi_features.evaluate.stages import Stages
from gi_features.io.demo import write_demo
from gi_features.model.options import Options
from gi_features.model.speed import frames_per_second
from gi_features.model.training import train_and_save

_STOCK_MCC = 0.333
_SPEED_UP = 2.5


def run(bench: Bench) -> Iterator[Row]:
    """Ask for a multiple of the default model's rate on the training images; time 720x576 files."""
    if bench.data:
        train, test = (gi.load_dataset(bench.data / "capsule" / part) for part in ("train", "test"))
    else:
        train, test = (
            gi.load_dataset(write_demo(bench.scratch / f"rate-{seed}", seed=seed))
            for seed in (0, 1)
        )
    wanted = _SPEED_UP * frames_per_second(gi.load_model(default_model(bench)), train.paths)
    train_and_save(train, file := bench.scratch / "rate.gi", Options(min_fps=wanted), Stages())
    model = gi.load_model(file, n_jobs=1)
    one_by_one = np.concatenate([model.predict(one) for one in bench.files])
    row = bench.against_decoding(
        "JPEG file to label, --min-fps model",
        model.predict,
        bench.files,
        at_most=1.3,
        correct=np.array_equal(one_by_one, model.predict(bench.files)),
    )
    yield replace(row, detail=f"{row.detail}; trained for {wanted:.0f} FPS on its own images")
    chosen = model.info["min_fps"]
    yield Row(
        f"That model on {'capsule' if bench.data else 'drawn images'}",
        matthews_corrcoef(test.labels, model.predict(test.paths)),
        "MCC",
        ", ".join(chosen["descriptors"] + chosen["shortcuts"]),
        at_least=_STOCK_MCC if bench.data else None,
    )
