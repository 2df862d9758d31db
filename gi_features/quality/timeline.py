"""The regions' shares along a recording, in memory that does not grow with its length."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gi_features.quality.regions import COLORS, REGIONS
from gi_features.quality.segments import Tally, clock

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MARKS = 600
_NOT_VALID = "#d5d9df"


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

    def draw(self, axes: "Axes", boundaries: Sequence[float]) -> None:
        """Stack the shares over time, with a line between segments."""
        edges, shares = self.steps()
        colors = [*(np.divide(COLORS, 255).tolist()), _NOT_VALID]
        layers = np.column_stack([shares, 1 - shares.sum(axis=1)])
        heights = np.vstack([layers, layers[-1]]).T
        labels = [*REGIONS, "not valid"]
        axes.stackplot(edges, heights, labels=labels, colors=colors, step="post", linewidth=0)
        for boundary in boundaries:
            axes.axvline(boundary, color="black", linewidth=1.5)
        for step in (3600, 600, 300, 120, 60, 30, 10, 5):
            if edges[-1] >= 4 * step:
                axes.set_xticks(np.arange(0, edges[-1], step))
                break
        axes.xaxis.set_major_formatter(lambda seconds, _: clock(seconds))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.0f} %")
        axes.set(xlim=(0, edges[-1]), ylim=(0, 1), xlabel="Time (minutes:seconds)")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(labels), frameon=False)
