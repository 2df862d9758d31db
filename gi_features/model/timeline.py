"""Each class's probability along a video, in memory that does not grow with its length."""

import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gi_features.io.atomic import atomic_path
from gi_features.model.loading import SavedModel
from gi_features.model.streaming import Answer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TIMELINE_SUFFIXES = (".png", ".svg", ".pdf")
_BINS = 2048
_PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"),
    *("#56b4e9", "#8c564b", "#7b52ab", "#9a9a00", "#17becf"),
)


def class_color(place: int) -> str:
    """Give the colour of a class in timelines and annotated videos."""
    return _PALETTE[place % len(_PALETTE)]


class Timeline:
    """Bins of time that keep their highest probabilities, so that a brief finding stays visible.

    Attributes
    ----------
    peaks, chosen : ndarray, bins x classes
        The highest probability (NaN without tissue), and whether the class was ever the label.
    bin_seconds, end : float
    """

    def __init__(self, model: SavedModel) -> None:
        self._classes, self._thresholds = model.classes_.tolist(), model.thresholds_
        self.peaks = np.full((_BINS, len(self._classes)), np.nan)
        self.chosen = np.zeros(self.peaks.shape, bool)
        self.bin_seconds, self.end = 0.001, 0.001

    def add(self, answer: Answer, end: float) -> None:
        """Take an answer that holds until ``end``."""
        self.end = max(self.end, end)
        while self.end >= (_BINS - 1) * self.bin_seconds:
            self._double_bins()
        if answer.no_tissue:
            return
        first = max(0, round(answer.seconds / self.bin_seconds))
        span = slice(first, max(first + 1, round(end / self.bin_seconds)))
        self.peaks[span] = np.fmax(self.peaks[span], answer.probabilities)
        self.chosen[span, self._classes.index(answer.label)] = True

    def _double_bins(self) -> None:
        for bins, blank in ((self.peaks, np.nan), (self.chosen, False)):
            bins[: _BINS // 2] = np.fmax(bins[::2], bins[1::2])
            bins[_BINS // 2 :] = blank
        self.bin_seconds *= 2

    def save(self, path: Path, title: str) -> None:
        """Draw a lane for each class."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(figsize=(11, 0.8 + 0.45 * len(self._classes)))
            self._draw(figure.subplots(), title)
            with atomic_path(path) as temporary:
                figure.savefig(temporary, dpi=130, bbox_inches="tight")

    def _draw(self, axes: Axes, title: str) -> None:
        used = math.ceil(self.end / self.bin_seconds)
        unit, unit_seconds = ("Minutes", 60) if self.end > 300 else ("Seconds", 1)
        edges = np.arange(used + 1) * self.bin_seconds / unit_seconds
        floors = -1.2 * np.arange(len(self._classes))
        for place, floor in enumerate(floors):
            tops = floor + self.peaks[:used, place]
            labelled = np.where(self.chosen[:used, place], tops, np.nan)
            color = class_color(place)
            axes.axhspan(floor, floor + 1, color="#f2f5f9", linewidth=0, zorder=0)
            axes.stairs(tops, edges, baseline=floor, fill=True, color="#b9c2ce", linewidth=0)
            axes.stairs(labelled, edges, baseline=floor, fill=True, color=color, linewidth=0.6)
            if self._thresholds is not None:
                axes.axhline(floor + self._thresholds[place], color="#333", ls=":", linewidth=0.7)
        key = "Each lane is a probability from 0 to 1, coloured where it gives the label."
        key += " Dotted: its threshold." * (self._thresholds is not None)
        axes.set_yticks(floors + 0.5, map(str, self._classes))
        axes.tick_params(axis="y", length=0)
        axes.set(xlim=(0, self.end / unit_seconds), ylim=(floors[-1] - 0.1, 1.1))
        axes.set_xlabel(f"{unit}\n{key} Gaps: no tissue.")
        axes.set_title(title.encode(errors="replace").decode(), loc="left")
        axes.spines[["top", "right", "left"]].set_visible(False)
