"""The regions' shares along a recording, in memory that does not grow with its length."""

import base64
from collections.abc import Sequence

import numpy as np

from gi_features.evaluate.report import Picture
from gi_features.quality.regions import COLORS, REGIONS
from gi_features.quality.segments import Tally, clock

_MOST_MARKS = 600
_NOT_VALID = (213, 217, 223)
_WIDTH, _HEIGHT = 1000, 180
_TICKS = (0.04, 0.2, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800)  # seconds


class Timeline:
    """Running totals at evenly spaced frames; when there are too many, every other is dropped."""

    def __init__(self) -> None:
        self._marks = [np.zeros(1 + len(REGIONS))]
        self._stride = 1

    def mark(self, seconds: float, total: Tally, last: bool = False) -> None:
        """Note the whole recording's tally after a frame that ends at ``seconds``."""
        if last or total.frames % self._stride == 0:
            self._marks.append(np.array([seconds, *total.region_seconds]))
            if len(self._marks) > _MOST_MARKS and not last:
                self._marks, self._stride = self._marks[::2], 2 * self._stride

    def steps(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the edges of the steps, and each step's shares; what they lack of 1 is not valid."""
        marks = np.array(self._marks)
        marks = marks[np.diff(marks[:, 0], prepend=-1) > 0]
        changes = np.diff(marks, axis=0)
        return marks[:, 0], changes[:, 1:] / changes[:, :1]

    def picture(self, boundaries: Sequence[float]) -> Picture:
        """Stack the shares over time. Plain SVG saves the second that matplotlib takes to start."""
        edges, shares = self.steps()
        scale = _WIDTH / edges[-1]
        xs, tops = np.repeat(edges * scale, 2)[1:-1], np.repeat(shares.cumsum(axis=1), 2, axis=0)
        parts = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="rgb{_NOT_VALID}"/>']
        for color, top in reversed(list(zip(COLORS, _HEIGHT * (1 - tops.T), strict=True))):
            points = " ".join(
                f"{x:.1f},{y:.1f}" for x, y in zip(xs.tolist(), top.tolist(), strict=True)
            )
            corners = f"{_WIDTH},{_HEIGHT} 0,{_HEIGHT}"
            parts.append(f'<polygon points="{points} {corners}" fill="rgb{color}"/>')
        for x in (boundary * scale for boundary in boundaries if boundary < edges[-1]):
            parts.append(f'<path d="M{x:.1f} -4V{_HEIGHT}" stroke="black" stroke-width="2"/>')
        tick = next((tick for tick in _TICKS if edges[-1] <= 12 * tick), edges[-1] / 12)
        for seconds in np.arange(0, edges[-1], tick):
            parts.append(f'<path d="M{seconds * scale:.1f} {_HEIGHT}v5" stroke="black"/>')
            parts.append(_text(seconds * scale, _HEIGHT + 19, clock(seconds), "middle"))
        for share in (0, 25, 50, 75, 100):
            parts.append(_text(-6, _HEIGHT * (1 - share / 100) + 4, f"{share} %", "end"))
        key = zip((*REGIONS, "not valid"), (*COLORS, _NOT_VALID), strict=True)
        for x, (name, color) in zip(range(0, _WIDTH, 100), key, strict=False):
            parts.append(f'<rect x="{x}" y="-25" width="13" height="13" fill="rgb{color}"/>')
            parts.append(_text(x + 18, -14, name, "start"))
        size = _WIDTH + 80, _HEIGHT + 55
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" font-family="sans-serif" '
            f'font-size="12" viewBox="-50 -30 {size[0]} {size[1]}">{"".join(parts)}</svg>'
        )
        return Picture(f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}")


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text}</text>'
