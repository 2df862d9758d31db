"""Each command and pipeline in a new process, cold and warm, on one thread and on all."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import gi_features as gi
from benchmarks.bench_startup import labels_in
from benchmarks.harness import Bench, Row
from benchmarks.variations import N_CLASSES, varied_files, write_variations
from gi_features.extraction.cache_upkeep import list_entries
from gi_features.io.csv_output import write_csv

_FLOOR = """
import pathlib, sys, cv2
for file in pathlib.Path(sys.argv[1]).glob("*/*.jpg"):
    cv2.imread(str(file))
"""
_USUAL = {"one thread, no cache": ["--no-cache", "--jobs", 1], "cold cache": [], "warm cache": []}
_WARM: dict[str, list[object]] = {"warm cache": []}


def run(bench: Bench) -> Iterator[Row]:
    """Give each one's time over that of a process that only decodes the files."""
    count, out = 2000 if bench.full else 160, bench.scratch / "commands"
    images = write_variations(out / "images", varied_files(bench), count)
    data, model, split = gi.load_dataset(images), out / "model.gi", out / "split.csv"
    names = [Path(path).name for path in data.paths]
    rows = zip(names, data.labels.tolist(), [row % 2 for row in range(count)], strict=True)
    write_csv(split, ["file-name", "class-name", "split-index"], rows)
    floor = bench.python("-c", _FLOOR, images)
    yield Row(f"Decoding {count:,} files in a new process", floor.seconds, "s", str(floor))

    def learnt(labels: object) -> bool:
        return bool(np.mean(labels == data.labels) > 2 / N_CLASSES)

    def trained(file: Path) -> bool:
        return learnt(gi.load_model(file, cache=out / "train").predict(data.paths))

    def scored(folder: Path) -> bool:
        return bool(_metrics(folder)["accuracy"] > 1 / N_CLASSES)

    def measure(
        name: str,
        arguments: list[object],
        result: Path,
        is_right: Callable[[Path], bool],
        ways: dict,
    ) -> Iterator[Row]:
        command, *options = name.split()
        module = [command] if "." in command else ["gi_features", command]
        cache = ["--cache", out / (command if ways is _USUAL else "train")]
        for way, setting in ways.items():
            usage = bench.python(
                "-m", *module, *arguments, *options, "-o", result, *setting or cache
            )
            ratio = usage.seconds / floor.seconds
            yield Row(f"`{name}`, {way}", ratio, "x decoding", str(usage), correct=is_right(result))

    learning: list[object] = [images, "--overwrite"]
    jobs: list[tuple[str, list[object], Path, Callable[[Path], bool], dict]] = [
        (
            "extract",
            [images],
            out / "f.parquet",
            lambda f: pq.read_metadata(f).num_rows == count,
            _USUAL,
        ),
        ("train", learning, model, trained, _USUAL),
        ("predict", [model, images], out / "p.csv", lambda f: learnt(labels_in(f)), _USUAL),
        ("evaluate", [model, images], out / "scores", scored, _WARM),
        ("audit", [images], out / "audited", lambda f: not _metrics(f)["failures"], _WARM),
        ("pipelines.kvasir_v2", ["--data", *learning], out / "kvasir", scored, _WARM),
    ]
    if bench.full:
        hyperkvasir = ["--split", split, "--data", *learning]
        jobs.append(("pipelines.hyperkvasir", hyperkvasir, out / "hyperkvasir", scored, _WARM))
        for option in ("--select", "--min-fps 100", "--recipe voting", "--recipe treenet"):
            jobs.append((f"train {option}", learning, model, trained, {"shared cache": []}))
    for job in jobs:
        yield from measure(*job)
    usage = bench.python("-m", "gi_features", "cache", out / "train", "--clear")
    yield Row(
        "`cache --clear`", usage.seconds, "s", str(usage), correct=not list_entries(out / "train")
    )


def _metrics(folder: Path) -> dict:
    return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))
