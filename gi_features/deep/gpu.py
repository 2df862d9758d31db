"""Run a network on a GPU: half precision, channels last, pinned memory and CUDA graphs."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gi_features.errors import InputError

MAX_BATCH = 32
_capturing = threading.Lock()  # CUDA records one graph at a time


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensor
    outputs: Tensor


class GpuNetwork:
    """A module on a GPU. Threads may share it: they only queue work under its lock.

    Attributes
    ----------
    max_batch : int
        The most images that are run at once; it is halved whenever memory runs out.
    """

    def __init__(self, module: nn.Module, device: str) -> None:
        for layer in module.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                layer.half()
        self._module, self._device = module.eval().requires_grad_(False), device
        self._stream = torch.cuda.Stream(device)
        self._recordings: dict[int, _Recording] = {}
        self._lock = threading.Lock()
        self.max_batch = MAX_BATCH

    def start(self, images: Sequence[np.ndarray]) -> Callable[[], np.ndarray]:
        """Queue uint8 images of one size, and return a function that waits for their outputs."""
        pinned = torch.empty((len(images), *images[0].shape), dtype=torch.uint8, pin_memory=True)
        np.concatenate(images, out=pinned.numpy().reshape(-1, *images[0].shape[1:]))
        parts, start = [], 0
        finished = torch.cuda.Event(blocking=len(images) > 1)
        with self._lock, torch.cuda.stream(self._stream):
            while start < len(images):
                graph, inputs, outputs = self._recording_for(pinned[start:])
                count = min(len(inputs), len(images) - start)
                inputs[:count].copy_(pinned[start : start + count], non_blocking=True)
                graph.replay()
                parts.append(outputs[:count].to("cpu", non_blocking=True))
                start += count
            finished.record()

        def wait() -> np.ndarray:
            finished.synchronize()
            return np.concatenate([part.numpy() for part in parts])

        return wait

    def _recording_for(self, images: Tensor) -> _Recording:
        """Return the graph for the next power of two, or for as many images as memory allows."""
        while True:
            size = min(2 ** (len(images) - 1).bit_length(), self.max_batch)
            if size in self._recordings:
                return self._recordings[size]
            try:
                with _capturing:
                    self._recordings[size] = self._record((size, *images.shape[1:]))
            except torch.OutOfMemoryError as error:
                if size == 1:
                    raise InputError(
                        f"{self._device} has too little free memory for this network; "
                        "free some, or choose the device cpu"
                    ) from error
                self.max_batch = size // 2

    def _record(self, shape: tuple[int, ...]) -> _Recording:
        self._module.to(self._device, memory_format=torch.channels_last)
        inputs = torch.zeros(shape, dtype=torch.uint8, device=self._device)
        graph = torch.cuda.CUDAGraph()
        with torch.autocast("cuda", cache_enabled=False):
            self._module(inputs)  # lets cuDNN choose its kernels
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                outputs = self._module(inputs).float()
        return _Recording(graph, inputs, outputs)
