"""The charts of a classification report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gi_features.evaluate.report import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_NUMBERED_CLASSES = 40


def confusion_chart(labels: Sequence[str], matrix: Sequence[Sequence[int]]) -> Picture:
    """Draw counts, shaded by their share of the true class."""
    counts = np.array(matrix)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def draw(axes: Axes) -> None:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel="Predicted", ylabel="True")
        for row, column in np.argwhere(counts * (len(labels) <= _MAX_NUMBERED_CLASSES)):
            color = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=color)

    side = min(2 + 0.38 * len(labels), 12)
    return Picture.chart(draw, (side, side))


def reliability_chart(bins: Sequence[Mapping[str, float]]) -> Picture:
    """Draw how often the most probable class is right against its probability."""
    confidence, accuracy, counts = (
        np.array([one[key] for one in bins]) for key in ("confidence", "accuracy", "count")
    )

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color="grey", linewidth=1)
        axes.plot(confidence, accuracy, linewidth=1)
        axes.scatter(confidence, accuracy, s=8 + 250 * counts / counts.sum(), clip_on=False)
        axes.set(xlabel="Highest probability", ylabel="Share right", xlim=(0, 1), ylim=(0, 1))

    return Picture.chart(draw, (3.6, 3.6), "A dot's area shows how many images it stands for.")


def bar_chart(values: Mapping[str, Any], axis_label: str, number_format: str = "%.1f") -> Picture:
    """Draw one labelled bar for each value."""

    def draw(axes: Axes) -> None:
        bars = axes.barh(list(values), list(values.values()))
        axes.bar_label(bars, fmt=number_format, padding=3)
        axes.invert_yaxis()
        axes.set_xlabel(axis_label)

    return Picture.chart(draw, (6, 0.6 + 0.3 * len(values)))


def interval_chart(rows: Sequence[Mapping[str, Any]], key: str, axis_label: str) -> Picture:
    """Draw each variant's score with its interval and any folds, against the first one's."""

    def draw(axes: Axes) -> None:
        places = range(len(rows))
        axes.axvline(rows[0][key], linestyle="--", color="grey", linewidth=1)
        for place, row in enumerate(rows):
            folds = row.get("folds", [])
            axes.plot(folds, [place] * len(folds), "|", color="darkorange", markersize=9, zorder=1)
        axes.hlines(places, *_bounds(rows, key))
        axes.plot([row[key] for row in rows], places, "o")
        axes.set_yticks(places, [row["variant"] for row in rows])
        axes.set(xlabel=axis_label, ylim=(len(rows) - 0.5, -0.5))

    caption = "Dots are means, lines their intervals, and ticks the folds." * ("folds" in rows[0])
    return Picture.chart(draw, (6, 0.6 + 0.28 * len(rows)), caption)


def learning_curve_chart(rows: Sequence[Mapping[str, Any]]) -> Picture:
    """Draw scores against the number of training images."""
    counts = [row["train_images"] for row in rows]

    def draw(axes: Axes) -> None:
        for key, label in {"macro_f1": "Macro F1", "mcc": "MCC"}.items():
            axes.plot(counts, [row[key] for row in rows], "o-", label=label)
            axes.fill_between(counts, *_bounds(rows, key), alpha=0.15)
        axes.set(xlabel="Training images", ylabel="Score on the test images")
        axes.legend(frameon=False)

    return Picture.chart(draw, (6.5, 3.8))


def _bounds(rows: Sequence[Mapping[str, Any]], key: str) -> np.ndarray:
    return np.transpose([row[f"{key}_interval"] or [row[key]] * 2 for row in rows])
