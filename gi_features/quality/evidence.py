"""The worst frames of a segment, and captioned overlays."""

import numpy as np

from gi_features.evaluate.report import Picture
from gi_features.quality.reading import Reading
from gi_features.quality.recordings import Shot
from gi_features.quality.regions import MUCOSA, REGIONS, RESIDUE, paint
from gi_features.quality.segments import clock

_SHOWN = 4
_SIDE = 260


class WorstFrames:
    """Keep the valid frames with the least mucosa less residue, ``spacing`` seconds apart.

    Frames that are not valid are kept only while there are too few others.
    """

    def __init__(self, spacing: float) -> None:
        self._spacing = spacing
        self._kept: list[tuple[float, Shot, Reading]] = []

    def add(self, shot: Shot, reading: Reading) -> None:
        """Consider the next frame."""
        merit = reading.shares[MUCOSA] - reading.shares[RESIDUE] + (3 if reading.fault else 0)
        if len(self._kept) == _SHOWN and merit >= self._kept[-1][0]:
            return
        near = [shot.start - other.start < self._spacing for _, other, _ in self._kept]
        if any(close and kept[0] <= merit for close, kept in zip(near, self._kept, strict=True)):
            return
        others = [kept for close, kept in zip(near, self._kept, strict=True) if not close]
        self._kept = sorted([*others, (merit, shot, reading)], key=lambda kept: kept[0])[:_SHOWN]

    def pictures(self, name_files: bool) -> list[Picture]:
        """Show each frame beside its overlay, worst first."""
        return [
            Picture.thumbnail(
                shot.rgb,
                paint(shot.rgb, reading.labels),
                caption=f"{shot.path.name if name_files else clock(shot.start)}, "
                f"frame {shot.frame}\n{_summary(reading)}",
                side=_SIDE,
            )
            for _, shot, reading in self._kept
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
