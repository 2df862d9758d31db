"""Colon segments: their times, their shares weighted by time, and the published score."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from gi_features.errors import InputError
from gi_features.quality.reading import Reading
from gi_features.quality.regions import MUCOSA, REGIONS, RESIDUE

MAX_SEGMENTS = 50
CLEAR_MUCOSA, SOILED_RESIDUE = 0.75, 0.5
_CLOCK = re.compile(r"(?:\d{1,4}:(?:[0-5]?\d:)?[0-5]\d|\d{1,7})(?:\.\d+)?", re.ASCII)


def quality_score(mucosa: float, residue: float) -> int:
    """Give the published score, from 1 (poor) to 3 (good), for two shares from 0 to 1."""
    mucosa, residue = round(mucosa, 9), round(residue, 9)  # sums of times must not break a tie
    if mucosa > 0.70 and residue < 0.10:
        return 3
    return 1 if mucosa < 0.50 and residue > 0.15 else 2


def parse_boundaries(text: str) -> list[float]:
    """Read times such as ``2:10,5:45``, ``1:02:10`` or ``130.5`` as seconds."""
    times = [time.strip() for time in text.split(",")] if text.strip() else []
    for time in times:
        if not _CLOCK.fullmatch(time):
            raise InputError(f"{time!r} is not a time; write 2:10,5:45 or 1:02:10, or seconds")
    return check_boundaries(
        [
            sum(float(part) * 60**power for power, part in enumerate(reversed(time.split(":"))))
            for time in times
        ]
    )


def check_boundaries(boundaries: Sequence[float]) -> list[float]:
    """Refuse times that do not cut a recording into segments."""
    if len(boundaries) >= MAX_SEGMENTS:
        raise InputError(f"there may be at most {MAX_SEGMENTS} segments")
    if not all(before < after < np.inf for before, after in pairwise([0, *boundaries])):
        raise InputError(
            "segment boundaries are the times between segments, so they must rise from above 0; "
            "two make three segments"
        )
    return list(map(float, boundaries))


def clock(seconds: float) -> str:
    """Write a time as ``m:ss``, with any hundredths."""
    minutes, hundredths = divmod(round(100 * seconds), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}".rstrip("0").rstrip(".")


@dataclass
class Tally:
    """Sums over a stretch of time. ``clear`` and ``soiled`` count valid frames, as published."""

    seconds: float = 0.0
    valid_seconds: float = 0.0
    region_seconds: np.ndarray = field(default_factory=lambda: np.zeros(len(REGIONS)))
    frames: int = 0
    clear: int = 0
    soiled: int = 0
    faults: Counter[str] = field(default_factory=Counter)

    def add(self, reading: Reading, seconds: float, starts_here: bool = True) -> None:
        """Take a frame that is shown for so long. It is counted only where it starts."""
        self.seconds += seconds
        self.frames += starts_here
        if reading.fault:
            self.faults[reading.fault] += starts_here
            return
        self.valid_seconds += seconds
        self.region_seconds += seconds * reading.shares
        if starts_here:
            self.clear += bool(reading.shares[MUCOSA] > CLEAR_MUCOSA)
            self.soiled += bool(reading.shares[RESIDUE] > SOILED_RESIDUE)

    @property
    def shares(self) -> np.ndarray | None:
        """The regions' mean shares over the valid time, if there is any."""
        return self.region_seconds / self.valid_seconds if self.valid_seconds else None
