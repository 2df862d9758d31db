"""The speed and score of a model that was trained for a least frame rate."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from sklearn.metrics import matthews_corrcoef

import gi_features as gi
from benchmarks.harness import Bench, Row
from gi_features.evaluate.stages import Stages
from gi_features.io.demo import write_demo
from gi_features.model.frame_rate import fit_for_rate
from gi_features.model.options import Options
from gi_features.model.survey import survey
from gi_features.model.tables import recipe_plan

_NAME = "JPEG file to label, --min-fps model"
_MOST_D, _STOCK_MCC = 1.3, 0.333
_ASKED_D = 1.36  # the search keeps 5 % in hand


def run(bench: Bench) -> Iterator[Row]:
    """Learn from capsule frames, but ask for the rate on 720x576 files, as the target does."""
    if bench.data:
        folders = [bench.data / "capsule" / part for part in ("train", "test")]
    else:
        folders = [write_demo(bench.scratch / f"rate-{seed}", seed=seed) for seed in (0, 1)]
    train, test = map(gi.load_dataset, folders)
    jpegs = [np.fromfile(file, np.uint8) for file in bench.files]
    (decoding,) = bench.seconds((lambda jpeg: cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), jpegs))
    wanted = 1 / (_ASKED_D * decoding)
    options = Options(min_fps=wanted, cache=bench.scratch / "rate-cache")
    (usable,) = survey([train], recipe_plan(options, train), options, Stages())
    try:
        trained = fit_for_rate(usable, wanted, options, Stages(), np.array(bench.files, object))
    except gi.InputError as refusal:
        yield Row(_NAME, math.inf, "D", str(refusal), at_most=_MOST_D)
        return
    trained.save(file := bench.scratch / "rate.gi")
    model = gi.load_model(file, n_jobs=1)
    predicted = model.predict(test.paths)
    same = np.mean(predicted == trained.predict(test, options)) > 0.99
    yield bench.against_decoding(
        _NAME, model.predict, bench.files, at_most=_MOST_D, correct=bool(same)
    )
    chosen = model.info["min_fps"]
    yield Row(
        f"That model on {'capsule' if bench.data else 'drawn images'}",
        matthews_corrcoef(test.labels, predicted),
        "MCC",
        ", ".join(chosen["descriptors"] + chosen["shortcuts"]),
        at_least=_STOCK_MCC if bench.data else None,
    )
