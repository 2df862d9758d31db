"""The part of a batch that a GPU describes."""

import copy
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from gi_features.deep.descriptors import Backbone
from gi_features.deep.device import resolve_device
from gi_features.extraction.plan import Plan
from gi_features.preprocess.frame import Frame


def gpu_labels(plan: Plan) -> list[str]:
    """Name the plan's networks that run on a GPU."""
    return [label for label, backbone in plan.backbones.items() if backbone.on_gpu]


def for_workers(plan: Plan, pixels_only: Sequence[str] = ()) -> Plan:
    """Fix the devices as this process sees them, since the cache key depends on them.

    The networks named in ``pixels_only`` lose their weights: a worker only prepares their pixels.
    """
    if not plan.backbones:
        return plan
    fixed = {
        label: Backbone(size=backbone.size)
        if label in pixels_only
        else copy.copy(backbone).set_params(device=resolve_device(backbone.device))
        for label, backbone in plan.backbones.items()
    }
    sent = Plan(plan.steps, plan.descriptors | fixed)
    vars(sent)["parts"] = plan.parts
    return sent


class GpuWork:
    """Collects one batch's frames for the networks with these labels.

    Each worker has a batch of its own, so the others go on decoding while one is on the GPU.
    """

    def __init__(self, plan: Plan, labels: list[str]) -> None:
        self._plan = plan
        self._pixels: dict[str, dict[int, np.ndarray]] = {label: {} for label in labels}
        self._waits: dict[str, Callable[[], np.ndarray]] = {}

    def take(self, row: int, frame: Frame, missing: list[bool]) -> list[bool]:
        """Keep what the networks need of a frame; return which descriptors are left to compute."""
        for place, label in enumerate(self._plan.descriptors if self._pixels else ()):
            if missing[place] and label in self._pixels:
                self._pixels[label][row] = self._plan.backbones[label].pixels(frame)
                missing[place] = False
        return missing

    def start(self) -> None:
        """Queue the frames, once all are taken."""
        for label, pixels in self._pixels.items():
            if pixels and label not in self._waits:
                self._waits[label] = self._plan.backbones[label].start(list(pixels.values()))

    def finish(self, values: np.ndarray) -> None:
        """Wait for the GPU, and put its values into the batch's rows."""
        self.start()
        for label, wait in self._waits.items():
            values[list(self._pixels[label]), self._plan.spans[label]] = wait()

    def write(self, buffer: np.ndarray) -> dict[str, list[int]]:
        """Put the pixels into memory that another process reads; return whose they are."""
        rows = {label: list(pixels) for label, pixels in self._pixels.items()}
        for label, row, place in self._places(buffer, rows):
            place[:] = self._pixels[label][row]
        return rows

    def read(self, buffer: np.ndarray, rows: dict[str, list[int]]) -> None:
        """Take the pixels that ``write`` left."""
        for label, row, place in self._places(buffer, rows):
            self._pixels[label][row] = place

    def _places(
        self, buffer: np.ndarray, rows: dict[str, list[int]]
    ) -> Iterator[tuple[str, int, np.ndarray]]:
        for label, own_rows in rows.items():
            size = self._plan.backbones[label].size
            own, buffer = np.split(buffer, [len(own_rows) * size * size * 3])
            for row, place in zip(own_rows, own.reshape(-1, size, size, 3), strict=True):
                yield label, row, place
