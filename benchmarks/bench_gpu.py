"""MobileNetV2 and the `lire-cnn` recipe on a GPU; nothing without one."""

import os
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib import cpu_count
from PIL import Image

import gi_features as gi
from benchmarks.harness import Bench, Row
from gi_features.deep.device import device_name, resolve_device

_FILES_PER_CORE = 256
_SINGLE_FRAMES = 500


def run(bench: Bench) -> Iterator[Row]:
    """Measure agreement, throughput on all cores, and the delay of one frame."""
    if resolve_device() == "cpu":
        return
    yield from _throughput(bench)
    yield from _latency(bench)


def _throughput(bench: Bench) -> Iterator[Row]:
    from benchmarks.deep_peer import timm_inputs, timm_mobilenet

    card, peer = device_name(), timm_mobilenet()
    squares = [gi.WorkingSize(224)(frame).rgb for frame in bench.frames]
    rows = np.arange(_FILES_PER_CORE * cpu_count()) % len(bench.files)
    exact = peer(timm_inputs(peer, squares)).numpy()[rows]
    files = [os.fspath(bench.files[row]) for row in rows]
    extractor = gi.FeatureExtractor("mobilenet_v2", n_jobs=-1)
    cosine = _least_cosine(extractor.transform(files), exact)
    yield Row(f"{card}: least cosine with timm in float32", cosine, "", f"{cosine:.6f}", 0.999)

    loader = _TimmLoader(peer, files)
    peer_cosine = _least_cosine(loader(), exact)  # Pillow resizes a little differently
    jobs = (lambda _: extractor.transform(files), [None]), (lambda _: loader(), [None])
    ours, theirs = (len(files) / seconds for seconds in bench.seconds(*jobs))
    name, correct = f"{card}: JPEG files to mobilenet_v2", cosine > 0.999 and peer_cosine > 0.9
    yield Row(name, ours, "FPS", f"{cpu_count()} cores", at_least=8000, correct=correct)
    detail = f"timm with a DataLoader {theirs:,.0f} FPS"
    yield Row(f"{name}, against timm", ours / theirs, "x", detail, at_least=2, correct=correct)


def _latency(bench: Bench) -> Iterator[Row]:
    from benchmarks.deep_peer import lire_cnn_model

    for name, features in {"lire-cnn's network alone": ["mobilenet_v2"], "lire-cnn": None}.items():
        model, learnt = lire_cnn_model(bench.scratch / name, "cuda", features)
        delays = []
        for index in range(-len(bench.files), _SINGLE_FRAMES):
            start = time.perf_counter()
            model.predict([bench.files[index % len(bench.files)]])
            delays.append(1e3 * (time.perf_counter() - start))
        median, slow = np.percentile(delays[-_SINGLE_FRAMES:], [50, 99])
        title = f"{device_name()}: one file to its label, {name}, 99th percentile"
        yield Row(title, slow, "ms", f"median {median:.2f} ms", at_most=5, correct=learnt)


class _TimmLoader:
    """The usual way, tuned: lasting workers on all cores, pinned batches, half precision."""

    def __init__(self, network: Any, files: list[str]) -> None:
        import timm.data
        import torch

        settings = timm.data.resolve_model_data_config(network)
        squash = {"crop_pct": 1.0, "crop_mode": "squash", "interpolation": "bilinear"}
        images = _Images(files, timm.data.create_transform(**settings | squash))
        self._network = network.to("cuda", torch.half, memory_format=torch.channels_last)
        with warnings.catch_warnings(action="ignore"):
            self._batches = torch.utils.data.DataLoader(
                images, 64, num_workers=cpu_count(), pin_memory=True, persistent_workers=True
            )

    def __call__(self) -> np.ndarray:
        import torch

        outputs = []
        for batch in self._batches:
            inputs = batch.cuda(non_blocking=True).to(torch.half, memory_format=torch.channels_last)
            outputs.append(self._network(inputs))
        return torch.cat(outputs).float().cpu().numpy()


class _Images:
    def __init__(self, files: list[str], transform: Any) -> None:
        self._files, self._transform = files, transform

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, row: int) -> Any:
        return self._transform(Image.open(self._files[row]).convert("RGB"))


def _least_cosine(one: np.ndarray, other: np.ndarray) -> float:
    lengths = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
    return float(((one * other).sum(axis=1) / lengths).min())
