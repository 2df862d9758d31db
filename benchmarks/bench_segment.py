"""File to mask with the default network, against the same network in eager torch."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch

import gi_features as gi
from benchmarks.harness import Bench, Row
from gi_features.evaluate.stages import Stages
from gi_features.segment.prediction import predict_to_folder

_CORES = 2
_FILES = 12


def run(bench: Bench) -> Iterator[Row]:
    """Yield the rows. Speed does not depend on what was learnt, so the training is a token one."""
    bench = replace(bench, clock=time.perf_counter)  # the work is on other threads
    frames, files = bench.frames[:4], bench.files[:_FILES]
    masks = [frame[..., 0] > frame[..., 0].mean() for frame in frames]
    trained = gi.PolypSegmenter(epochs=2, device="cpu").fit(frames, masks)
    trained.save(bench.scratch / "segmenter.gi")
    saved, threads = gi.load_model(bench.scratch / "segmenter.gi"), torch.get_num_threads()
    try:
        for flips in (True, False):
            yield from _rows(
                bench, files, saved.with_flips(flips), trained.model_.with_flips(flips)
            )
    finally:
        torch.set_num_threads(threads)


def _rows(
    bench: Bench, files: list[Any], saved: gi.Segmenter, eager: gi.Segmenter
) -> Iterator[Row]:
    def in_torch(file: Any) -> np.ndarray:
        return eager.predict(cv2.imread(str(file), cv2.IMREAD_COLOR_RGB))[0]

    def side_by_side(function: Callable[[Any], Any]) -> None:
        torch.set_num_threads(1)
        with ThreadPoolExecutor(_CORES) as pool:
            list(pool.map(function, files))

    def in_turn(function: Callable[[Any], Any]) -> None:
        torch.set_num_threads(_CORES)
        list(map(function, files))

    def to_disk(out: Any) -> None:
        predict_to_folder(saved, files, out, Stages(), n_jobs=_CORES)

    name = f"File to mask, two cores, {'flips' if saved.members[0].flips else 'no flips'}"
    same = np.mean([saved.predict(file)[0] == in_torch(file) for file in files[:1]]) > 0.99
    ours, written, *peers = bench.seconds(
        (side_by_side, [saved.predict]),
        (to_disk, [bench.scratch / "masks"]),
        (side_by_side, [in_torch]),
        (in_turn, [in_torch]),
    )
    detail = f"{len(files) / written:.0f} FPS with the PNG files and the table"
    yield Row(name, len(files) / ours, "FPS", detail, at_least=30, correct=same)
    detail = f"eager torch at its faster use of the cores, {len(files) / min(peers):.0f} FPS"
    yield Row(f"{name}, against torch", min(peers) / ours, "x", detail, at_least=2, correct=same)
