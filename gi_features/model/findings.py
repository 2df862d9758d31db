"""Intervals in which a video keeps one label."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from gi_features.model.streaming import Answer


@dataclass
class Finding:
    """A run of described frames with one label; the fields are the columns of the findings file."""

    label: Any
    start_seconds: float
    end_seconds: float
    first_frame: int
    last_frame: int
    n_frames: int = 0
    mean_probability: float = 0.0
    peak_probability: float = 0.0
    peak_seconds: float = 0.0


def with_ends(answers: Iterable[Answer]) -> Iterator[tuple[Answer, float]]:
    """Pair each answer with the time until which it holds; the last holds for one frame."""
    previous, frame_seconds = None, 0.0
    for answer in answers:
        if previous is not None:
            end = max(answer.seconds, previous.seconds)
            frame_seconds = (end - previous.seconds) / (answer.frame - previous.frame)
            yield previous, end
        previous = answer
    if previous is not None:
        yield previous, previous.seconds + frame_seconds


class FindingList:
    """Gathers one video's answers into findings. Frames without tissue belong to none.

    Findings of the ``ignored`` labels, and those under ``shortest`` seconds, are dropped.
    """

    def __init__(
        self, classes: Iterable[Any], shortest: float = 0.0, ignored: Iterable[str] = ()
    ) -> None:
        self._places = {label: place for place, label in enumerate(classes)}
        self._shortest, self._ignored = shortest, set(ignored)
        self._findings: list[Finding] = []
        self._open: Finding | None = None

    def add(self, answer: Answer, end: float) -> None:
        """Take the next answer, which holds until ``end``."""
        if self._open and (answer.no_tissue or answer.label != self._open.label):
            self.finish()
        if answer.no_tissue or str(answer.label) in self._ignored:
            return
        run = self._open = self._open or Finding(
            answer.label, answer.seconds, end, answer.frame, answer.frame
        )
        probability = float(answer.probabilities[self._places[answer.label]])
        run.end_seconds, run.last_frame, run.n_frames = end, answer.frame, run.n_frames + 1
        run.mean_probability += (probability - run.mean_probability) / run.n_frames
        if probability > run.peak_probability:
            run.peak_probability, run.peak_seconds = probability, answer.seconds

    def finish(self) -> list[Finding]:
        """End the current finding, and give them all."""
        run, self._open = self._open, None
        if run and round(run.end_seconds - run.start_seconds, 6) >= self._shortest:
            self._findings.append(run)
        return self._findings
