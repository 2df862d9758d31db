"""The worst frames of a segment, and captioned overlays."""

from typing import NamedTuple

import numpy as np

from gi_features.evaluate.report import Picture
from gi_features.quality.reading import Reading
from gi_features.quality.recordings import Shot
from gi_features.quality.regions import MUCOSA, REGIONS, RESIDUE, paint
from gi_features.quality.segments import clock

_SHOWN, _KEPT = 4, 8
_SIDE = 260


class _Candidate(NamedTuple):
    merit: float
    shot: Shot
    reading: Reading


class WorstFrames:
    """Find the valid frames with the least mucosa less residue, ``spacing`` seconds apart.

    Frames that are not valid are shown only if there are too few others.
    """

    def __init__(self, spacing: float) -> None:
        self._spacing = spacing
        self._kept: dict[float, _Candidate] = {}  # the worst of each stretch of that length

    def add(self, shot: Shot, reading: Reading) -> None:
        """Consider the next frame."""
        merit = reading.shares[MUCOSA] - reading.shares[RESIDUE] + (3 if reading.fault else 0)
        stretch = shot.start // self._spacing
        if stretch not in self._kept or merit < self._kept[stretch].merit:
            self._kept[stretch] = _Candidate(merit, shot, reading)
            if len(self._kept) > _KEPT:
                del self._kept[max(self._kept, key=lambda key: (self._kept[key].merit, key))]

    def pictures(self, name_files: bool) -> list[Picture]:
        """Show each frame beside its overlay, worst first."""
        shown: list[_Candidate] = []
        for one in sorted(self._kept.values(), key=lambda one: one.merit):
            if all(abs(one.shot.start - other.shot.start) >= self._spacing for other in shown):
                shown.append(one)
        return [
            Picture.thumbnail(
                shot.rgb,
                paint(shot.rgb, reading.labels),
                caption=f"{shot.path.name if name_files else clock(shot.start)}, "
                f"frame {shot.frame}\n{_summary(reading)}",
                side=_SIDE,
            )
            for _, shot, reading in shown[:_SHOWN]
        ]


def overlay_frame(shot: Shot, reading: Reading) -> np.ndarray:
    """Paint a frame for the overlay video, over a line with its shares."""
    from gi_features.io.captions import add_caption

    color = "grey" if reading.fault else "white"
    return add_caption(paint(shot.rgb, reading.labels), _summary(reading), color)


def _summary(reading: Reading) -> str:
    if reading.fault:
        return f"not valid: {reading.fault}"
    shares = zip(REGIONS, reading.shares, strict=True)
    return ", ".join(f"{region} {100 * share:.0f} %" for region, share in shares)
