"""The search for near-duplicates: its cost, its growth, and what it finds."""

import csv
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, Row
from gi_features.evaluate.audit import audit_data
from gi_features.evaluate.fingerprint import PATTERN_NORM, Fingerprint, unpack
from gi_features.evaluate.near_duplicates import find_pairs, fingerprint_plan, match_fingerprints
from gi_features.extraction.sources import Source
from gi_features.io.datasets import load_dataset
from gi_features.preprocess.frame import Frame

_FEW, _MANY = 1_000, 20_000


def run(bench: Bench) -> Iterator[Row]:
    """Measure the fingerprint, the search, and the audit of an augmented data set."""
    images = [*bench.frames, *(rgb[:, ::-1] for rgb in bench.frames)]
    frames = [Source(rgb).frame(fingerprint_plan().steps) for rgb in images]
    values = np.array([Fingerprint()(frame) for frame in frames])
    yield bench.against_decoding(
        "Fingerprint of a prepared frame",
        lambda frame: Fingerprint()(Frame(frame.pixels, frame.mask)),
        frames,
        at_most=0.7,
        correct=_mirrors_found(match_fingerprints(values).families, len(values)),
    )
    yield from _growth(bench, values)
    if bench.data is not None:
        yield from _cytology(bench.data / "cytology", bench.scratch)


def _mirrors_found(families: np.ndarray, count: int) -> bool:
    return np.array_equal(families[: count // 2], families[count // 2 : count])


def _among_strangers(values: np.ndarray, count: int) -> np.ndarray:
    """Follow real fingerprints with made-up ones, whose blobs are distributed like theirs."""
    rng = np.random.default_rng(0)
    crowd = np.resize(values, (count, values.shape[1]))
    records = unpack(crowd)
    known = records["patterns"][: len(values)].reshape(-1, records["patterns"].shape[-1])
    mean, mixing = known.mean(axis=0), np.linalg.cholesky(np.cov(known.T)).T
    for record in records[len(values) :]:
        drawn = mean + rng.standard_normal(record["patterns"].shape) @ mixing
        drawn *= PATTERN_NORM / np.linalg.norm(drawn, axis=1, keepdims=True)
        record["patterns"], record["digest"] = drawn.clip(-63, 63), rng.integers(64, size=16)
    return (crowd.view(np.int8) + 64).view(np.float32)


def _growth(bench: Bench, values: np.ndarray) -> Iterator[Row]:
    few, many = (_among_strangers(values, count) for count in (_FEW, _MANY))
    (seconds,) = bench.seconds((match_fingerprints, [few]))
    start = bench.clock()
    families = match_fingerprints(many).families
    per_image = (bench.clock() - start) / _MANY
    yield Row(
        f"Search time per image, {_MANY:,} against {_FEW:,}",
        per_image / (seconds / _FEW),
        "x",
        f"{per_image * 1e3:.2f} ms; {seconds / _FEW * 1e3:.2f} ms",
        at_most=1.5,
        correct=_mirrors_found(families, len(values))
        and int(np.bincount(families).max()) <= len(values),
    )
    tracemalloc.start()
    match_fingerprints(many[: _MANY // 2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Row("Search memory per image", peak / (_MANY // 2) / 1e3, "kB", at_most=15)


def _cytology(folder: Path, cache: Path) -> Iterator[Row]:
    originals: dict[Path, str] = {}
    for side in ("train", "test"):
        with (folder / side / "labels.csv").open(encoding="utf-8") as file:
            originals |= {folder / side / r["path"]: r["original"] for r in csv.DictReader(file)}
    audit = audit_data(load_dataset(folder / "train"), load_dataset(folder / "test"), cache=cache)
    names = np.array([originals[Path(path)] for path in audit.rows.paths])
    found = {test for test, train, _ in audit.leaks if names[test] == names[train]}
    false = {test for test, train, _ in audit.leaks if names[test] != names[train]}
    leaked = np.isin(names[audit.is_test], names[~audit.is_test]).sum()
    yield Row(
        "Cytology: leaked test images found", len(found), "images", f"of {leaked}", at_least=68
    )
    yield Row("Cytology: false alarms", len(false), "images", at_most=3)
    families = find_pairs(audit.rows.paths.tolist(), cache=cache).families
    siblings = np.triu(names[:, None] == names, 1)
    together = (families[:, None] == families)[siblings].mean()
    yield Row("Cytology: sibling pairs that splits keep together", 100 * together, "%", at_least=95)
