"""Everything that is gathered about one recording, frame by frame."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.evaluate.report import Picture
from gi_features.quality.evidence import WorstFrames
from gi_features.quality.reading import FAULTS, Reading
from gi_features.quality.recordings import Recording, Shot
from gi_features.quality.regions import MUCOSA, REGIONS, RESIDUE
from gi_features.quality.segments import Tally, clock, quality_score
from gi_features.quality.timeline import Timeline

_EVIDENCE_SPACING = 1.0  # seconds
_THIN_EVIDENCE = 0.5  # of a segment's time
_INSTANT = 1e-6  # seconds; shorter overlaps are rounding


@dataclass
class Segment:
    """A stretch of a recording. It has a score unless ``unscored`` says why not."""

    start: float
    end: float
    tally: Tally = field(default_factory=Tally)
    unscored: str | None = None
    evidence: list[Picture] = field(default_factory=list)

    @property
    def shares(self) -> np.ndarray | None:
        """The shares that stand behind the score."""
        return None if self.unscored else self.tally.shares

    def to_json(self) -> dict[str, Any]:
        """Return the entries of ``metrics.json``."""
        shares = self.shares
        score = None if shares is None else quality_score(shares[MUCOSA], shares[RESIDUE])
        times = {"start": self.start, "end": self.end}
        return {**times, "score": score, "unscored": self.unscored, **_tally_json(self.tally)}


class Examination:
    """A recording's segments, totals and timeline.

    Attributes
    ----------
    stills : dict
        The shares of each image of a folder; None if it is not valid.
    notes, failures : list of str
        Filled by ``finish``.
    """

    def __init__(self, recording: Recording, boundaries: Sequence[float], fps: float) -> None:
        self.recording, self.boundaries = recording, boundaries
        self.segments = [Segment(*times) for times in pairwise([0.0, *boundaries, math.inf])]
        self.total, self.timeline, self.end = Tally(), Timeline(), 0.0
        self.stills: dict[Path, np.ndarray | None] = {}
        self.notes: list[str] = []
        self.failures: list[str] = []
        spacing = min(_EVIDENCE_SPACING, len(recording.images) / fps / 20 or math.inf)
        self._worst = {place: WorstFrames(spacing) for place in range(len(self.segments))}

    def add(self, shot: Shot, reading: Reading) -> None:
        """Take the next frame. One that lasts across a boundary is shared out by time."""
        self.end = shot.end
        self.total.add(reading, shot.end - shot.start)
        self.timeline.mark(shot.end, self.total)
        if self.recording.images:
            self.stills[shot.path] = None if reading.fault else reading.shares
        first = bisect_right(self.boundaries, shot.start + _INSTANT)
        last = max(first, bisect_right(self.boundaries, shot.end - _INSTANT))
        self._close_evidence(first)
        for place in range(first, last + 1):
            segment = self.segments[place]
            seconds = max(0.0, min(shot.end, segment.end) - max(shot.start, segment.start))
            segment.tally.add(reading, seconds, starts_here=place == first)
            self._worst[place].add(shot, reading)

    def _close_evidence(self, before: int) -> None:
        """Turn the frames that past segments hold into small pictures."""
        for place in [place for place in self._worst if place < before]:
            pictures = self._worst.pop(place).pictures(name_files=bool(self.recording.images))
            self.segments[place].evidence = pictures

    def finish(self) -> None:
        """Decide which segments have a score, and say why the others have none."""
        self.timeline.mark(self.end, self.total, last=True)
        self._close_evidence(len(self.segments))
        name, last = self.recording.name, self.segments[-1]
        self.failures = list(self.recording.failures)
        misplaced = not self.recording.cut_short and last.start > self.end - _INSTANT
        if misplaced and self.total.frames:
            self.failures.append(
                f"{name}: the segment boundary {clock(last.start)} is outside the recording, which "
                f"ends at {clock(self.end)}; no segment is scored"
            )
        for number, segment in enumerate(self.segments, 1):
            if not self.total.frames:
                segment.unscored = "no frame can be read"
            elif misplaced:
                segment.unscored = "a boundary is outside the recording"
            else:
                self._judge(segment, f"{name}, segment {number}")
        last.end = max(self.end, last.start)
        if not self.failures and not self.total.valid_seconds:
            self.failures.append(f"{name}: no frame is valid, so nothing is scored")

    def _judge(self, segment: Segment, title: str) -> None:
        tally = segment.tally
        if self.recording.cut_short and segment.end > self.end + _INSTANT:
            segment.unscored = f"the video is damaged from {clock(self.end)}"
        elif not tally.valid_seconds:
            faults = ", ".join(f"{fault}: {count:,}" for fault, count in (+tally.faults).items())
            segment.unscored = "no valid frame" + f" ({faults})" * bool(faults)
        elif (share := tally.valid_seconds / tally.seconds) < _THIN_EVIDENCE:
            self.notes.append(f"{title}: the score rests on only {100 * share:.0f} % of its time.")
        if segment.unscored:
            self.notes.append(f"{title} has no score: {segment.unscored}.")

    def to_json(self) -> dict[str, Any]:
        """Return the entries of ``metrics.json``."""
        return {
            "path": str(self.recording.path),
            "name": self.recording.name,
            **_tally_json(self.total),
            "segments": [segment.to_json() for segment in self.segments],
        }


def _tally_json(tally: Tally) -> dict[str, Any]:
    shares = tally.shares
    return {
        "shares": None if shares is None else dict(zip(REGIONS, shares.tolist(), strict=True)),
        "seconds": round(tally.seconds, 6),
        "valid_seconds": round(tally.valid_seconds, 6),
        "frames": tally.frames,
        "not_valid": {fault: tally.faults[fault] for fault in FAULTS},
        "clear_frames": tally.clear,
        "soiled_frames": tally.soiled,
    }
