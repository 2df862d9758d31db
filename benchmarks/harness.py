"""Timing, inputs and result rows that all benchmarks share."""

import os
import statistics
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from benchmarks.processes import run_python


class Usage(NamedTuple):
    """A command's seconds by the run's clock, its CPU seconds, and its largest process's peak."""

    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s (CPU {self.cpu_seconds:.1f} s, {self.megabytes:,.0f} MB)"


@dataclass
class Row:
    """One measured figure with its target, and whether the answer behind it was right."""

    name: str
    value: float
    unit: str
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None
    correct: bool | None = None  # None where there is no answer to compare with

    @property
    def met(self) -> bool:
        """Whether the figure reaches its target."""
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


@dataclass
class Bench:
    """The inputs and the clock of one run.

    Attributes
    ----------
    files : list of Path
        720x576 JPEG frames.
    data : Path or None
        The folder of real data sets, if there is one.
    scratch : Path
        An empty folder that is removed after the run.
    full : bool
        Whether to include the sizes that take minutes.
    """

    files: list[Path]
    data: Path | None
    scratch: Path
    repeats: int = 5
    clock: Callable[[], float] = time.perf_counter
    full: bool = False

    @cached_property
    def frames(self) -> list[np.ndarray]:
        """The files as RGB arrays."""
        return [_decode(jpeg) for jpeg in self._jpegs]

    @cached_property
    def greys(self) -> list[np.ndarray]:
        """The files as grey arrays."""
        return [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in self.frames]

    @cached_property
    def _jpegs(self) -> list[np.ndarray]:
        return [np.fromfile(file, np.uint8) for file in self.files]

    def seconds(self, *jobs: tuple[Callable[[Any], Any], Sequence[Any]]) -> list[float]:
        """Time ``(function, inputs)`` pairs in turns; give each one's median seconds per input."""
        for function, inputs in jobs:
            function(inputs[0])  # compile
        rounds: list[list[float]] = [[] for _ in jobs]
        for _ in range(self.repeats):
            for times, (function, inputs) in zip(rounds, jobs, strict=True):
                start = self.clock()
                for item in inputs:
                    function(item)
                times.append((self.clock() - start) / len(inputs))
        return [statistics.median(times) for times in rounds]

    def once[T](self, job: Callable[..., T], *arguments: Any) -> tuple[T, float]:
        """Give the result and the seconds of a job that is too long to repeat."""
        start = self.clock()
        return job(*arguments), self.clock() - start

    def python(self, *arguments: object, **environment: str) -> Usage:
        """Measure a new Python process, with its workers."""
        before = os.times()
        cost = run_python(*arguments, **environment)
        after = os.times()
        cpu = after.children_user + after.children_system
        cpu -= before.children_user + before.children_system
        return Usage(cpu if self.clock is time.process_time else cost.seconds, cpu, cost.megabytes)

    def against_peer(
        self,
        name: str,
        ours: Callable[[Any], Any],
        peer: Callable[[Any], Any],
        inputs: Sequence[Any],
        *,
        peer_name: str,
        at_least: float | None,
        correct: bool | None,
    ) -> Row:
        """Measure how many times faster we are than a peer."""
        our_time, peer_time = self.seconds((ours, inputs), (peer, inputs))
        detail = f"{our_time * 1e3:.2f} ms; {peer_name} {peer_time * 1e3:.2f} ms"
        return Row(name, peer_time / our_time, "x", detail, at_least=at_least, correct=correct)

    def against_decoding(
        self,
        name: str,
        ours: Callable[[Any], Any],
        inputs: Sequence[Any],
        *,
        at_most: float | None,
        correct: bool | None,
    ) -> Row:
        """Measure a cost in D, OpenCV's time to decode one of the JPEG frames."""
        our_time, decode_time = self.seconds((ours, inputs), (_decode, self._jpegs))
        detail = f"{our_time * 1e3:.2f} ms; D {decode_time * 1e3:.2f} ms"
        return Row(name, our_time / decode_time, "D", detail, at_most=at_most, correct=correct)


def peak_bytes(job: Callable[..., Any], *arguments: Any) -> int:
    """Give the most that a job holds at once in Python objects and arrays."""
    tracemalloc.start()
    try:
        job(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _decode(jpeg: np.ndarray) -> np.ndarray:
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
