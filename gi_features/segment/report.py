"""A segmenter's ``metrics.json``, ``predictions.csv`` and ``report.html``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gi_features.evaluate.report import Picture, Section, Table, Tile, format_interval, write_report
from gi_features.evaluate.results import Findings, run_sections, write_metrics
from gi_features.evaluate.stages import Stages
from gi_features.io.csv_output import write_csv
from gi_features.model.speed import seconds_each
from gi_features.segment.datasets import MaskDataset
from gi_features.segment.metrics import SCORES, curves, overlap_scores
from gi_features.segment.model import THRESHOLD, Member, Segmenter
from gi_features.segment.pairs import read_pair
from gi_features.segment.polyps import TRUE_COLOR, draw_mask
from gi_features.segment.scoring import Scores, score_masks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN_CASES = 6
_CHART_SIZE = (3.2, 3.0)
_NETWORK_COLUMNS = {
    "network": "Network",
    "encoder": "Encoder",
    "parameters": "Parameters",
    "size": "Size",
    "color": "Colour",
    "flips": "Flips",
    "train_images": "Training images",
    "epochs": "Epochs",
    "validation_dice": "Validation Dice",
    "device": "Trained on",
}


def evaluate_segmenter(
    model: Segmenter, data: MaskDataset, out: Path, stages: Stages, n_jobs: int | None = None
) -> dict[str, Any]:
    """Score a model, write the output folder, and return the contents of ``metrics.json``."""
    scores = score_masks(model, data, stages, n_jobs)
    data, each = scores.data, overlap_scores(scores.counts)
    with stages("Measure speed"):
        fps = 1 / seconds_each(model.predict, data.paths)
    split = {"data": str(data.source), "test_images": len(data), "seen_in_training": scores.seen}
    details = {"fps": fps, "networks": list(map(describe_member, model.members)), "split": split}
    findings = Findings(details, _notes(scores), scores.failures)
    metrics = scores.metrics() | findings.to_json()
    write_metrics(out, metrics)
    write_csv(
        out / "predictions.csv",
        ["path", *each, "true_area", "predicted_area"],
        zip(data.paths, *each.values(), *np.transpose(scores.counts)[1:], strict=True),
    )
    sections = [
        _score_section(metrics, scores, each["dice"]),
        *_case_sections(model, data, each["dice"]),
        networks_section(metrics["networks"]),
        *run_sections(metrics),
    ]
    title = f"Polyp masks of {data.source.resolve().name}"
    write_report(out / "report.html", title, sections, notes=findings.notes, tiles=_tiles(metrics))
    return metrics


def describe_member(member: Member) -> dict[str, Any]:
    """Give a network's settings and training as JSON values."""
    info = {key: value for key, value in member.info.items() if key != "training_keys"}
    return info | member.preparation.get_params() | {"flips": member.flips}


def networks_section(networks: list[dict[str, Any]]) -> Section:
    """Show what ``describe_member`` gives for each network."""
    rows = [
        ["none" if one.get(key) is None else one[key] for key in _NETWORK_COLUMNS]
        for one in networks
    ]
    return Section("Networks", "", [Table(list(_NETWORK_COLUMNS.values()), rows)])


def _notes(scores: Scores) -> list[str]:
    notes, count = [], len(scores.data)
    if scores.seen:
        notes.append(
            f"{scores.seen:,} of these {count:,} images are in the model's training data, so the "
            "scores are too good. Evaluate on images that it has not seen."
        )
    if empty := sum(true == 0 for _, true, _ in scores.counts):
        notes.append(
            f"{empty:,} of the {count:,} true masks are empty. Such an image scores 1 if nothing "
            "is predicted, and 0 otherwise."
        )
    return notes


def _tiles(metrics: dict[str, Any]) -> list[Tile]:
    intervals = {key: format_interval(value) for key, value in metrics["intervals"].items()}
    return [
        *(
            Tile(f"Mean {SCORES[key]}", f"{metrics[key]:.3f}", f"95 %: {intervals[key]}")
            for key in ("dice", "iou")
        ),
        Tile("Scored images", f"{metrics['n_images']:,}", f"in {metrics['n_groups']:,} groups"),
        Tile("Frames a second", f"{metrics['fps']:,.1f}", "file to mask, one thread"),
    ]


def _score_section(metrics: dict[str, Any], scores: Scores, dice: np.ndarray) -> Section:
    rows = [
        [label, metrics[key], format_interval(metrics["intervals"][key]), metrics["pooled"][key]]
        for key, label in SCORES.items()
    ]

    def histogram(axes: Axes) -> None:
        axes.hist(dice, bins=20, range=(0, 1))
        axes.set(xlabel="Dice", ylabel="Images")

    charts = [Picture.chart(histogram, _CHART_SIZE)]
    if drawn := curves(scores.levels):
        false_rate, recall, precision = drawn
        rows += [["ROC area", "", "", metrics["roc_auc"]], ["PR area", "", "", metrics["pr_auc"]]]
        charts += [
            _curve(false_rate, recall, "False-positive rate", "Recall"),
            _curve(recall, precision, "Recall", "Precision"),
        ]
    text = (
        "Masks are compared at each image's own size, and only the polyp counts. The mean weighs "
        "all images alike; pooling all pixels favours large polyps. Intervals resample groups."
    )
    table = Table(["", "Mean over images", "95 % interval", "Pooled pixels"], rows)
    return Section("Scores", text, [table, *charts])


def _curve(x: np.ndarray, y: np.ndarray, x_label: str, y_label: str) -> Picture:
    def draw(axes: Axes) -> None:
        axes.plot(x, y, clip_on=False)
        axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, 1), ylim=(0, 1))

    return Picture.chart(draw, _CHART_SIZE)


def _case_sections(model: Segmenter, data: MaskDataset, dice: np.ndarray) -> list[Section]:
    def picture(row: int) -> Picture:
        rgb, truth = read_pair(data.paths[row], data.masks[row])
        predicted = draw_mask(rgb, model.probabilities(rgb) > THRESHOLD)
        caption = f"{Path(data.paths[row]).name}: Dice {dice[row]:.3f}"
        return Picture.thumbnail(draw_mask(rgb, truth, TRUE_COLOR), predicted, caption=caption)

    order, shown = np.argsort(dice, kind="stable"), min(_SHOWN_CASES, (len(dice) + 1) // 2)
    text = "The true mask is on the left in yellow, the predicted one on the right in cyan."
    return [
        Section(title, text, [picture(row) for row in rows[:shown]])
        for title, rows in (("Worst cases", order), ("Best cases", order[::-1]))
    ]
