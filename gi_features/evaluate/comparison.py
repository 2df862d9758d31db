"""Compare several sets of answers for the same test rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gi_features.evaluate.plots import interval_chart
from gi_features.evaluate.report import Section, Table, format_interval, write_report
from gi_features.evaluate.results import Findings, run_sections, write_metrics
from gi_features.io.csv_output import write_csv
from gi_features.validation.metrics import classification_metrics, paired_test

_BY_GROUPS = (
    " Intervals hold 95 % and resample whole groups. Each row's MCC is tested against the first "
    "row's by swapping their answers group by group; p is corrected for the number of rows (Holm)."
)
_BY_FOLDS = (
    " Scores are means over the folds. Each row is tested against the first by a paired t-test, "
    "and p is corrected for the number of tests in the study (Holm). Tests and 95 % intervals "
    "allow for the training images that folds share (Nadeau and Bengio)."
)
_ROUNDING = 1e-12
_LEAST = {"mcc": -1}  # other scores start at 0
SCORE_NAMES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "mcc": "MCC",
    "iou": "IoU",
    "dice": "Dice",
}


def compare(
    truth: np.ndarray, answers: Mapping[str, np.ndarray], groups: np.ndarray, seed: int = 0
) -> list[dict[str, Any]]:
    """Score each named set of answers, and test its MCC against the first one's."""
    reference = next(iter(answers.values()))
    rows: list[dict[str, Any]] = []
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
    correct_p_values(rows)
    return rows


def compare_folds(
    scores: Mapping[str, Sequence[Mapping[str, float]]], tested: str, n_folds: int
) -> list[dict[str, Any]]:
    """Average each variant's scores over the folds, and test one of them against the first's.

    ``scores`` holds the same folds for each variant: ``n_folds`` of them, or repeats of as many.
    """
    reference = np.array([fold[tested] for fold in next(iter(scores.values()))])
    rows: list[dict[str, Any]] = []
    for name, folds in scores.items():
        row: dict[str, Any] = {"variant": name}
        for key in folds[0]:
            values, limits = [fold[key] for fold in folds], (_LEAST.get(key, 0), 1)
            row[key], row[f"{key}_interval"], _ = _t_test(values, n_folds, limits)
        own = [fold[tested] for fold in folds]
        span = 1 - _LEAST.get(tested, 0)
        test = _t_test(own - reference, n_folds, (-span, span)) if rows else (None, None, None)
        keys = (f"{tested}_difference", f"{tested}_difference_interval", "p_value")
        rows.append(row | dict(zip(keys, test, strict=True)) | {"p_holm": None, "folds": own})
    correct_p_values(rows)
    return rows


def _t_test(
    values: ArrayLike, n_folds: int, limits: tuple[int, int]
) -> tuple[float, list[float], float]:
    """Give the folds' mean, its interval and its p-value against 0 (Nadeau and Bengio 2003)."""
    from scipy.special import stdtr, stdtrit

    folds = np.asarray(values)
    mean, freedom = float(folds.mean()), len(folds) - 1
    error = float(folds.std(ddof=1) * np.sqrt(1 / len(folds) + 1 / (n_folds - 1)))
    reach = float(stdtrit(freedom, 0.975)) * error
    if error > _ROUNDING:
        p_value = 2 * float(stdtr(freedom, -abs(mean) / error))
    else:  # with no spread to judge by, only the signs of the independent folds count
        p_value = 2.0 ** (1 - n_folds) if abs(mean) > _ROUNDING else 1.0
    return mean, np.clip([mean - reach, mean + reach], *limits).tolist(), p_value


def correct_p_values(rows: Sequence[dict[str, Any]]) -> None:
    """Set ``p_holm`` in the rows that were tested, as one family of tests."""
    tested = [row for row in rows if row["p_value"] is not None]
    for row, corrected in zip(tested, holm([row["p_value"] for row in tested]), strict=True):
        row["p_holm"] = corrected


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number by Holm's step-down method."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)].tolist()


def comparison_section(title: str, text: str, rows: Sequence[Mapping[str, Any]]) -> Section:
    """Show the rows that ``compare`` or ``compare_folds`` gives as a table and a chart."""
    other, tested = _leading_scores(rows[0])
    plain = [key for key in SCORE_NAMES if key in rows[0] and key not in (other, tested)]
    ranged = {key: SCORE_NAMES[key] for key in (other, tested)}
    ranged[f"{tested}_difference"] = f"{SCORE_NAMES[tested]} change"
    timed = ["Seconds"] * ("seconds" in rows[0])
    header = ["", *(SCORE_NAMES[key] for key in plain)]
    header += [cell for name in ranged.values() for cell in (name, "Interval")] + ["p", *timed]
    cells = []
    for row in rows:
        line = [row["variant"], *(row[key] for key in plain)]
        for key in ranged:
            line += (
                ["", ""]
                if row[key] is None
                else [row[key], format_interval(row[f"{key}_interval"])]
            )
        line.append("" if row["p_holm"] is None else row["p_holm"])
        cells.append(line + [f"{row['seconds']:.1f}" for _ in timed])
    chart = interval_chart(rows, tested, SCORE_NAMES[tested])
    method = _BY_FOLDS if "folds" in rows[0] else _BY_GROUPS
    return Section(title, text + method, [Table(header, cells), chart])


def comparison_line(row: Mapping[str, Any]) -> str:
    """Sum up a row for the terminal."""
    other, tested = _leading_scores(row)
    line = f"  {row['variant']:<44}" + "  ".join(
        f"{SCORE_NAMES[key]} {row[key]:.3f}" for key in (other, tested)
    )
    if row["p_holm"] is None:
        return line
    return f"{line}  {row[f'{tested}_difference']:+.3f}, p = {row['p_holm']:.3f}"


def _leading_scores(row: Mapping[str, Any]) -> list[str]:
    """Name a row's second score and the tested one, which ``SCORE_NAMES`` lists last."""
    return [key for key in SCORE_NAMES if key in row][-2:]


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
        if key == "folds":
            cells += [(f"fold_{number}", score) for number, score in enumerate(value, 1)]
        elif (name := key.removesuffix("_interval")) == key:
            cells.append((key, value))
        else:
            cells += zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True)
    return cells
