"""From a folder to a trained model, against a script of OpenCV, mahotas and scikit-learn."""

from collections.abc import Iterator

import joblib
import numpy as np

import gi_features as gi
from benchmarks import stock_peer
from benchmarks.harness import Bench, Row
from benchmarks.variations import N_CLASSES, varied_files, write_variations
from gi_features.evaluate.near_duplicates import find_pairs


def run(bench: Bench) -> Iterator[Row]:
    """Train both on all cores with an empty feature cache, then score both on other sources."""
    count, sources, folder = 8000 if bench.full else 800, varied_files(bench), bench.scratch / "job"
    cut = len(sources) * 7 // 8
    train = write_variations(folder / "train", sources[:cut], count)
    test = gi.load_dataset(write_variations(folder / "test", sources[cut:], 160, seed=1))

    def command(name: str) -> list[object]:
        files = ["-o", folder / f"{name}.gi", "--cache", folder / f"{name}-cache"]
        return ["-m", "gi_features", "train", folder / name, *files]

    bench.python(*command("test"))  # compiles the kernels
    ours = bench.python(*command("train"))
    stock = bench.python("-m", stock_peer.__name__, train, folder / "stock.joblib")
    our_labels = gi.load_model(folder / "train.gi").predict(test.paths)
    stock_labels = joblib.load(folder / "stock.joblib").predict(stock_peer.describe_all(test.paths))
    scores = [np.mean(labels == test.labels) for labels in (our_labels, stock_labels)]
    yield Row(
        f"Folder of {count:,} images to a trained model",
        stock.seconds / ours.seconds,
        "x",
        f"{ours}, accuracy {scores[0]:.2f}; stock script {stock}, {scores[1]:.2f}",
        at_least=3 if bench.full else 2,
        correct=min(scores) > 2 / N_CLASSES,
    )
    pairs = find_pairs(gi.load_dataset(train).paths.tolist(), cache=folder / "train-cache")
    share = len(set(pairs.families)) / count
    yield Row("Its independent groups, per image", share, "", at_least=0.9)
