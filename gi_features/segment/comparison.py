"""Train several networks on one split and compare them, with flips and in votes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.evaluate.comparison import correct_p_values, write_comparisons
from gi_features.evaluate.plots import interval_chart
from gi_features.evaluate.report import Section, Table, format_interval
from gi_features.evaluate.results import Findings
from gi_features.evaluate.stages import Stages
from gi_features.segment.datasets import MaskDataset
from gi_features.segment.estimator import PolypSegmenter
from gi_features.segment.metrics import overlap_scores, paired_p_value
from gi_features.segment.model import Segmenter
from gi_features.segment.report import describe_member, networks_section
from gi_features.segment.scoring import Scores, score_masks
from gi_features.segment.training import Sides, separate, train_segmenter
from gi_features.validation.splits import holdout_split

_PUBLISHED_VOTE = ("unet", "unet++", "resunet++")
_VOTERS = 3
_METHOD = (
    "Scores are means over the test images, at their own size. Intervals hold 95 % and resample "
    "whole groups. Each row's Dice is tested against the first row's by swapping their scores "
    "group by group; p is corrected for the number of rows (Holm). A vote takes the networks with "
    "the best validation Dice, or the published three."
)


def compare_networks(
    models: Sequence[PolypSegmenter],
    data: MaskDataset,
    out: Path,
    stages: Stages,
    *,
    test_data: MaskDataset | None = None,
    keep_copies: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
) -> dict[str, Any]:
    """Write each model, ``results.csv``, ``metrics.json`` and ``report.html``; return the JSON.

    The test images are ``test_data``, or the folder's test list, or else a held-out quarter.
    """
    sides = _split(data, test_data, stages, keep_copies, seed, n_jobs)
    trained = {}
    for model in models:
        trained[model.network] = train_segmenter(model, sides.train, stages).model_
        model.save(out / "models" / f"{model.network}.gi")
    scores = {}
    for name, segmenter in (trained | _votes(trained)).items():
        for variant, flips in ((name, False), (f"{name}, flips", True)):
            variety = segmenter.with_flips(flips)
            scores[variant] = score_masks(variety, sides.test, stages, stage=f"Score {variant}")
    rows = _compare(scores, seed)
    networks = [describe_member(segmenter.members[0]) for segmenter in trained.values()]
    first = next(iter(scores.values()))
    split = {
        "data": str(data.source),
        "test_data": str(sides.test.source),
        "train_images": len(sides.train),
        "test_images": len(first.data),
    }
    details = {"seed": seed, "split": split, "networks": networks}
    sections = [_section(rows), networks_section(networks)]
    findings = Findings(details, sides.notes, first.failures, sections)
    return write_comparisons(out, f"Polyp networks on {data.source.resolve().name}", rows, findings)


def _split(
    data: MaskDataset,
    test_data: MaskDataset | None,
    stages: Stages,
    keep_copies: bool,
    seed: int,
    n_jobs: int | None,
) -> Sides:
    train, test = data.for_training(), data.for_testing()
    if test_data is not None:
        test = test_data.for_testing() or test_data
    sides = separate(train, test, stages, keep_copies=keep_copies, n_jobs=n_jobs)
    if len(test):
        return sides
    kept, held = holdout_split(np.zeros(len(train)), sides.train.groups, seed=seed)
    return replace(sides, train=sides.train.subset(kept), test=sides.train.subset(held))


def _votes(trained: dict[str, Segmenter]) -> dict[str, Segmenter]:
    ranked = sorted(trained, key=lambda n: -(trained[n].members[0].info["validation_dice"] or 0))
    return {
        f"vote of {', '.join(sorted(names))}": Segmenter.vote([trained[name] for name in names])
        for names in (ranked[:_VOTERS], _PUBLISHED_VOTE)
        if len(names) == _VOTERS and set(names) <= set(trained)
    }


def _compare(scores: dict[str, Scores], seed: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    first = overlap_scores(next(iter(scores.values())).counts)["dice"]
    for variant, one in scores.items():
        metrics, change = one.metrics(seed), overlap_scores(one.counts)["dice"] - first
        rows.append(
            {
                "variant": variant,
                "dice": metrics["dice"],
                "dice_interval": metrics["intervals"]["dice"],
                **{
                    key: metrics[key] for key in ("iou", "precision", "recall", "roc_auc", "pr_auc")
                },
                **{f"pooled_{key}": metrics["pooled"][key] for key in ("dice", "iou")},
                "dice_difference": float(change.mean()) if rows else None,
                "p_value": paired_p_value(change, one.data.groups, seed) if rows else None,
                "p_holm": None,
            }
        )
    correct_p_values(rows)
    return rows


def _section(rows: list[dict[str, Any]]) -> Section:
    header = ["", "Dice", "Interval", "IoU", "Precision", "Recall", "Pooled Dice", "Change", "p"]
    keys = ("iou", "precision", "recall", "pooled_dice", "dice_difference", "p_holm")
    cells = [
        [row["variant"], row["dice"], format_interval(row["dice_interval"])]
        + ["" if row[key] is None else row[key] for key in keys]
        for row in rows
    ]
    chart = interval_chart(rows, "dice", "Mean Dice")
    return Section("Scores", _METHOD, [Table(header, cells), chart])
