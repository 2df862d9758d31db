"""How a recipe's score and training time grow with the number of training images."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.evaluate.comparison import compare, comparison_section, write_comparisons
from gi_features.evaluate.plots import learning_curve_chart
from gi_features.evaluate.report import Section
from gi_features.evaluate.stages import Stages
from gi_features.io.datasets import Dataset
from gi_features.model.options import Options
from gi_features.model.protocol import make_protocol
from gi_features.model.training import answer_rounds
from gi_features.studies.cohort import stratified_order


def run_learning_curve(
    data: Dataset,
    out: Path,
    options: Options,
    *,
    sizes: Sequence[float],
    test_data: Dataset | None = None,
    stages: Stages | None = None,
) -> dict[str, Any]:
    """Train on nested, stratified parts of the training images; score each on one test set.

    A size up to 1 is a share, and a larger one a number of images. No part has fewer than two
    images of a class. Writes ``report.html``, ``results.csv`` and ``metrics.json``, whose contents
    it returns.
    """
    stages = stages or Stages()
    with options.with_cache() as options:
        protocol = make_protocol(data, options, stages, test_data=test_data)
        ((training, test),) = protocol.rounds
        order, least = stratified_order(training.data.labels, options.seed)
        wanted = [round(size * len(order) if size <= 1 else size) for size in sizes]
        counts = np.unique(np.clip(wanted, least, len(order)))[::-1].tolist()
        answers, seconds = {}, []
        with stages("Train and score", len(counts)) as advance:
            for count in counts:
                start = time.perf_counter()
                part = training.subset(np.sort(order[:count]))
                answers[f"{count:,} images"] = answer_rounds([(part, test)], options)
                seconds.append(time.perf_counter() - start)
                advance(1)
    compared = compare(protocol.truth, answers, protocol.groups, options.seed)
    rows = [
        {"train_images": count, "seconds": spent, **row}
        for count, spent, row in zip(counts, seconds, compared, strict=True)
    ]
    text = (
        "Each part holds the smaller ones. Seconds cover training and scoring from cached features."
    )
    protocol.findings.sections += [
        Section(
            "Learning curve",
            "Bands are 95 % intervals over the test groups.",
            [learning_curve_chart(rows)],
        ),
        comparison_section("Scores", text, rows),
    ]
    title = f"Learning curve on {data.source.resolve().name}"
    return write_comparisons(out, title, rows, protocol.findings)
