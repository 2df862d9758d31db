"""An output folder's ``metrics.json``, ``predictions.csv`` and ``report.html``."""

import contextlib
import json
import platform
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from gi_features import __version__
from gi_features.errors import InputError
from gi_features.evaluate.answers import answer_cells, answer_header
from gi_features.evaluate.plots import bar_chart, confusion_chart, reliability_chart
from gi_features.evaluate.report import Picture, Section, Table, Tile, format_interval, write_report
from gi_features.io.atomic import atomic_path
from gi_features.io.csv_output import write_csv
from gi_features.io.datasets import Dataset
from gi_features.io.images import read_image
from gi_features.validation.metrics import classification_metrics

_HEADLINES = {"accuracy": "Accuracy", "macro_f1": "Macro F1", "mcc": "MCC"}
_LIBRARIES = ("numpy", "numba", "scikit-learn", "onnxruntime")
_SHOWN_MISTAKES = 15
_SHOWN_FAILURES = 50


@dataclass
class Predictions:
    """A model's answers for every row of a labelled data set."""

    data: Dataset
    classes: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray
    no_tissue: np.ndarray

    def by_path(self) -> Predictions:
        """Sort the rows by path."""
        rows = np.argsort(self.data.paths, kind="stable")
        answers = (self.labels[rows], self.probabilities[rows], self.no_tissue[rows])
        return Predictions(self.data.subset(rows), self.classes, *answers)

    def metrics(self, seed: int = 0) -> dict[str, Any]:
        """Score the answers."""
        return classification_metrics(
            self.data.labels,
            self.labels,
            self.classes,
            probabilities=self.probabilities,
            groups=self.data.groups,
            seed=seed,
        )


@dataclass
class Findings:
    """What a run has to tell besides its scores.

    Attributes
    ----------
    details : dict
        Further entries of ``metrics.json``.
    notes : list of str
        What a reader must know to judge the scores.
    failures : list of str
        The inputs that could not be used, with the causes.
    sections : list of Section
        Further parts of the report.
    """

    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """Return the entries of ``metrics.json``."""
        return {**self.details, "notes": self.notes, "failures": self.failures}


def write_results(out: Path, predictions: Predictions, findings: Findings) -> dict[str, Any]:
    """Write the three files, and return the contents of ``metrics.json``."""
    metrics = predictions.metrics(findings.details.get("seed", 0)) | findings.to_json()
    write_metrics(out, metrics)
    data = predictions.data
    answers = answer_cells(predictions.labels, predictions.probabilities, predictions.no_tissue)
    write_csv(
        out / "predictions.csv",
        ["path", *answer_header(predictions.classes), "true_label"],
        (
            [p, *cells, truth]
            for p, cells, truth in zip(data.paths, answers, data.labels, strict=True)
        ),
    )
    sections = [
        *_score_sections(metrics),
        _mistakes_section(predictions),
        *_fold_sections(metrics),
        *findings.sections,
        _time_section(metrics),
        *run_sections(metrics),
    ]
    title = f"Classification of {predictions.data.source.resolve().name}"
    write_report(out / "report.html", title, sections, notes=findings.notes, tiles=_tiles(metrics))
    return metrics


def write_metrics(out: Path, metrics: dict[str, Any]) -> None:
    """Write ``metrics.json``, with the versions that produced it."""
    versions = {"gi_features": __version__, "python": platform.python_version()}
    versions |= {library: version(library) for library in _LIBRARIES}
    with atomic_path(out / "metrics.json") as temporary:
        temporary.write_text(json.dumps(metrics | {"versions": versions}, indent=1) + "\n")


def _tiles(metrics: dict[str, Any]) -> list[Tile]:
    tiles = [
        Tile(label, f"{metrics[key]:.3f}", f"95 %: {format_interval(metrics['intervals'][key])}")
        for key, label in _HEADLINES.items()
    ]
    tiles.append(
        Tile("Scored images", f"{metrics['n_images']:,}", f"in {metrics['n_groups']:,} groups")
    )
    if metrics["fps"] is not None:
        tiles.append(Tile("Frames a second", f"{metrics['fps']:,.0f}", "file to label, one thread"))
    return tiles


def _score_sections(metrics: dict[str, Any]) -> list[Section]:
    thresholds = metrics["thresholds"] or {}
    per_class = [
        [
            label,
            row["support"],
            row["precision"],
            row["recall"],
            format_interval(row["recall_interval"]),
            row["f1"],
            thresholds.get(label, "none"),
        ]
        for label, row in metrics["per_class"].items()
    ]
    header = ["Class", "Images", "Precision", "Recall", "95 % interval", "F1", "Threshold"]
    calibration = [
        ["Expected calibration error", metrics["calibration_error"]],
        ["Brier score", metrics["brier"]],
        ["Log loss", metrics["log_loss"]],
    ]
    return [
        Section(
            "Classes and thresholds",
            "The answer is the most probable class among those that reach their threshold, or the "
            "most probable of all if none does. Intervals come from resampling whole groups.",
            [Table(header, per_class)],
        ),
        Section(
            "Confusion matrix",
            "Counts of images, shaded by their share of the true class.",
            [confusion_chart(**metrics["confusion"])],
        ),
        Section(
            "Calibration",
            "Probabilities can be taken at face value where the dots lie on the diagonal.",
            [
                reliability_chart(metrics["reliability"]),
                Table(["Lower is better", ""], calibration),
            ],
        ),
    ]


def _mistakes_section(predictions: Predictions) -> Section:
    data, labels = predictions.data, predictions.labels.astype(str)
    answered = labels[:, None] == predictions.classes.astype(str)
    confidence = (predictions.probabilities * answered).sum(axis=1)
    wrong = np.flatnonzero(labels != data.labels)
    ranked = wrong[np.argsort(-confidence[wrong], kind="stable")]
    firsts = np.sort(np.unique(data.groups[ranked], return_index=True)[1])
    shown = ranked[firsts][:_SHOWN_MISTAKES]
    blocks: list[Table | Picture] = []
    if data.features is None:
        for row in shown:
            path = Path(data.paths[row])
            caption = (
                f"{data.labels[row]}, taken for {labels[row]} ({confidence[row]:.2f})\n{path.name}"
            )
            with contextlib.suppress(InputError):  # moved since it was scored
                blocks.append(Picture.thumbnail(read_image(path), caption=caption))
    elif len(shown):
        rows = [[data.paths[r], data.labels[r], labels[r], float(confidence[r])] for r in shown]
        blocks.append(Table(["Row", "True", "Predicted", "Probability"], rows))
    text = f"{len(wrong):,} of {len(data):,} answers are wrong."
    if len(wrong):
        text += " These were given most confidently; one is shown from each group."
    return Section("Worst mistakes", text, blocks)


def _fold_sections(metrics: dict[str, Any]) -> list[Section]:
    if "folds" not in metrics:
        return []
    rows: list[list[Any]] = [
        [number, fold["n_images"], *(fold[key] for key in _HEADLINES)]
        for number, fold in enumerate(metrics["folds"], 1)
    ]
    rows.append(["Mean", "", *np.mean([row[2:] for row in rows], axis=0).tolist()])
    text = (
        "The scores above pool the folds' answers. The thresholds and the speed are those of the "
        "saved model, which was trained on all images."
    )
    return [Section("Folds", text, [Table(["Fold", "Images", *_HEADLINES.values()], rows)])]


def _time_section(metrics: dict[str, Any]) -> Section:
    speed = f"The classifier alone handles {metrics['classifier_fps']:,.0f} single rows a second."
    return Section("Time per stage", speed, [bar_chart(metrics["seconds"], "Seconds")])


def run_sections(metrics: dict[str, Any]) -> list[Section]:
    """Show what could not be used, and the run's settings."""
    sections = []
    if failures := metrics["failures"]:
        text = f"{len(failures):,} left out; metrics.json lists them all."
        rows = [[failure] for failure in failures[:_SHOWN_FAILURES]]
        sections.append(Section("Unusable inputs", text, [Table(["Input and cause"], rows)]))
    facts = {key: metrics[key] for key in ("recipe", "descriptors", "seed") if key in metrics}
    rows = [
        [key.replace("_", " "), _plain(value)] for key, value in (facts | metrics["split"]).items()
    ]
    return [*sections, Section("This run", "", [Table(["Setting", "Value"], rows)])]


def _plain(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
