"""Compare several sets of answers for the same test rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.evaluate.plots import interval_chart
from gi_features.evaluate.report import Section, Table, format_interval, write_report
from gi_features.evaluate.results import Findings, run_sections, write_metrics
from gi_features.io.csv_output import write_csv
from gi_features.validation.metrics import classification_metrics, paired_test

_METHOD = (
    " Intervals hold 95 % and resample whole groups. Each row's MCC is tested against the first "
    "row's by swapping their answers group by group; p is corrected for the number of rows (Holm)."
)


def compare(
    truth: np.ndarray, answers: Mapping[str, np.ndarray], groups: np.ndarray, seed: int = 0
) -> list[dict[str, Any]]:
    """Score each named set of answers, and test its MCC against the first one's."""
    reference, rows = next(iter(answers.values())), []
    for name, predicted in answers.items():
        metrics = classification_metrics(
            truth, predicted, np.unique(truth), groups=groups, seed=seed
        )
        row: dict[str, Any] = {"variant": name}
        for key in ("accuracy", "macro_f1", "mcc"):
            row |= {key: metrics[key], f"{key}_interval": metrics["intervals"][key]}
        for key in ("precision", "recall"):
            row[f"macro_{key}"] = float(
                np.mean([one[key] for one in metrics["per_class"].values()])
            )
        test = paired_test(truth, predicted, reference, groups=groups, seed=seed) if rows else {}
        row |= {
            "mcc_difference": test.get("difference"),
            "mcc_difference_interval": test.get("interval"),
            "p_value": test.get("p_value"),
            "p_holm": None,
        }
        rows.append(row)
    for row, corrected in zip(rows[1:], holm([row["p_value"] for row in rows[1:]]), strict=True):
        row["p_holm"] = corrected
    return rows


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number by Holm's step-down method."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)].tolist()


def comparison_section(title: str, text: str, rows: Sequence[Mapping[str, Any]]) -> Section:
    """Show the rows that ``compare`` gives as a table and a chart."""
    timed = ["Seconds"] * ("seconds" in rows[0])
    header = [
        "",
        "Accuracy",
        "Macro F1",
        "Interval",
        "MCC",
        "Interval",
        "MCC change",
        "Interval",
        "p",
    ]
    cells = []
    for row in rows:
        line = [row["variant"], row["accuracy"]]
        for key in ("macro_f1", "mcc", "mcc_difference"):
            line += (
                ["", ""]
                if row[key] is None
                else [row[key], format_interval(row[f"{key}_interval"])]
            )
        line.append("" if row["p_holm"] is None else row["p_holm"])
        cells.append(line + [f"{row['seconds']:.1f}" for _ in timed])
    return Section(title, text + _METHOD, [Table(header + timed, cells), interval_chart(rows)])


def write_comparisons(
    out: Path, title: str, rows: Sequence[Mapping[str, Any]], findings: Findings
) -> dict[str, Any]:
    """Write ``results.csv``, ``metrics.json`` and ``report.html``; return the JSON's contents."""
    metrics = {"results": rows, **findings.to_json()}
    write_metrics(out, metrics)
    flat = [dict(_flatten(row)) for row in rows]
    write_csv(out / "results.csv", list(flat[0]) if flat else [], (row.values() for row in flat))
    sections = [*findings.sections, *run_sections(metrics)]
    write_report(out / "report.html", title, sections, notes=findings.notes)
    return metrics


def _flatten(row: Mapping[str, Any]) -> list[tuple[str, Any]]:
    cells: list[tuple[str, Any]] = []
    for key, value in row.items():
        if (name := key.removesuffix("_interval")) == key:
            cells.append((key, value))
        else:
            cells += zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True)
    return cells
