"""Run a colour-space study, and write its report."""

import os
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.evaluate.comparison import (
    SCORE_NAMES,
    compare_folds,
    comparison_section,
    correct_p_values,
    write_comparisons,
)
from gi_features.evaluate.report import Section, Table
from gi_features.evaluate.stages import Stages
from gi_features.io.csv_output import write_csv
from gi_features.model.options import Options
from gi_features.studies.color_spaces.mode import Mode
from gi_features.studies.color_spaces.settings import ColorStudy
from gi_features.studies.journal import Answer, Journal, digest

# Named, not imported, so that a study loads only what its mode needs.
_MODES = {
    "descriptors": "descriptors:DescriptorMode",
    "cnn": "cnn:CnnMode",
    "segmentation": "segmentation:SegmentationMode",
}
_LEVEL = 0.05
_USELESS_MARGIN = 0.2


def run_color_study(
    data: Sequence[str | os.PathLike[str]],
    out: Path,
    study: ColorStudy | None = None,
    options: Options | None = None,
    stages: Stages | None = None,
) -> dict[str, Any]:
    """Score each colour space on the same grouped folds of the pooled data sets.

    Writes ``report.html``, ``results.csv``, ``predictions.csv`` and ``metrics.json``, whose
    contents it returns. Each finished fit stays in ``out / "progress"``, and is used again only
    for the same images, labels, fold and settings.
    """
    study, stages = study or ColorStudy(), stages or Stages()
    if study.mode not in _MODES:
        raise InputError(f"there is no mode {study.mode!r}; choose from {', '.join(_MODES)}")
    if isinstance(data, str | os.PathLike) or not data:
        raise InputError(f"data must be a list of one or more data sets, not {data!r}")
    sources = list({Path(source).resolve(): Path(source) for source in data}.values())
    with (options or Options()).with_cache() as options:
        mode: Mode = pkgutil.resolve_name(f"{__package__}.{_MODES[study.mode]}")(study, options)
        mode.prepare(sources, stages)
        journal = Journal(out / "progress")
        answers = _answer_all(mode, journal, stages)
    by_model = _compare(mode, answers)
    findings, verdicts = mode.cohort.findings, []
    for model, rows in by_model.items():
        prefix = f"{model}: " * (len(by_model) > 1)
        verdicts.append(prefix + verdict(rows, mode.tested))
        findings.sections.append(comparison_section(f"Scores: {model}", mode.explanation, rows))
    findings.sections = [
        Section("Verdict", " ".join(verdicts)),
        *findings.sections,
        *mode.sections(answers),
    ]
    findings.details["split"] |= {"mode": study.mode, **mode.settings()}
    models = {model: mode.model_settings(model) for model in mode.models}
    findings.sections.append(_models_section(models))
    findings.details |= {"models": models, "verdicts": verdicts, "reused_fits": journal.reused}
    header = ["path", "true_label", "group", "repeat", "fold", *answers]
    write_csv(out / "predictions.csv", header, _prediction_rows(mode, answers))
    title = f"Colour spaces for {' and '.join(map(str, sources))}"
    return write_comparisons(out, title, list(chain(*by_model.values())), findings)


def usual_folder(data: Sequence[Path], study: ColorStudy, options: Options) -> Path:
    """Name a folder under ``runs/`` that the same command finds again, so that it resumes."""
    chosen = [options.features, options.backbone, options.weights, options.epochs, options.seed]
    name = digest([str(source.resolve()) for source in data], repr([study, *chosen]))
    return Path("runs", f"color_spaces-{study.mode}-{name[:6]}")


def verdict(rows: Sequence[Mapping[str, Any]], tested: str) -> str:
    """Say which space leads, and which differ from the first by more than chance."""
    top, first = max(rows, key=lambda row: row[tested]), rows[0]["space"]
    sure = [row for row in rows[1:] if row["p_holm"] < _LEVEL]
    better = ", ".join(row["space"] for row in sure if row[tested] > rows[0][tested])
    worse = ", ".join(row["space"] for row in sure if row[tested] < rows[0][tested])
    margin = np.median([np.ptp(row[f"{tested}_difference_interval"]) / 2 for row in rows[1:]])
    certainty = f"A change from {first} is known to about {margin:.3f} either way."
    if margin > _USELESS_MARGIN:
        certainty = "The folds are too few or too unlike to tell much; add repeats."
    elif np.isclose(margin, 0):
        certainty = "Most changes are the same in every fold: the task is too easy, or unlearnt."
    return (
        f"The highest mean {SCORE_NAMES[tested]} is {top[tested]:.3f} ({top['space']}). "
        f"Better than {first} at p < {_LEVEL}: {better or 'none'}. Worse: {worse or 'none'}. "
        + certainty
    )


def _answer_all(mode: Mode, journal: Journal, stages: Stages) -> dict[str, list[Answer]]:
    cohort, variants = mode.cohort, mode.variants()
    shared = digest(mode.study.mode, mode.options.seed, mode.settings())
    content = digest(cohort.keys, cohort.data.labels)
    answers: dict[str, list[Answer]] = {variant.name: [] for variant in variants}
    total = len(variants) * len(cohort.splits) * mode.steps_per_fit
    with stages("Train and score", total) as advance:
        for variant in variants:
            own = [variant.model, mode.model_settings(variant.model), variant.planes]
            for split in cohort.splits:
                key = digest(shared, content, own, split[1])
                if answer := journal.recall(key):
                    advance(mode.steps_per_fit)
                else:
                    answer = journal.record(key, partial(mode.fit, variant, split, advance=advance))
                answers[variant.name].append(answer)
    return answers


def _compare(
    mode: Mode, answers: Mapping[str, Sequence[Answer]]
) -> dict[str, list[dict[str, Any]]]:
    """Test the spaces within each model, and correct for all the tests together."""
    tests, by_model = [test for _, test in mode.cohort.splits], {}
    for model in mode.models:
        variants = [variant for variant in mode.variants() if variant.model == model]
        scores = {
            one.name: list(map(mode.score, answers[one.name], tests, strict=True))
            for one in variants
        }
        rows = compare_folds(scores, mode.tested, mode.cohort.n_folds)
        by_model[model] = [
            {"model": model, "space": variant.space, **row}
            for variant, row in zip(variants, rows, strict=True)
        ]
    correct_p_values(list(chain(*by_model.values())))
    return by_model


def _models_section(models: Mapping[str, Mapping[str, Any]]) -> Section:
    keys = dict.fromkeys(chain(*models.values()))
    rows = [
        [key.replace("_", " "), *(str(m.get(key, "")) for m in models.values())] for key in keys
    ]
    return Section("Models", "", [Table(["Setting", *models], rows)])


def _prediction_rows(mode: Mode, answers: Mapping[str, Sequence[Answer]]) -> Iterator[list[Any]]:
    data = mode.cohort.data
    for number, (_, test) in enumerate(mode.cohort.splits):
        repeat, fold = divmod(number, mode.cohort.n_folds)
        known = [column[test].tolist() for column in (data.paths, data.labels, data.groups)]
        cells = [folds[number]["cells"].tolist() for folds in answers.values()]
        for path, label, group, *given in zip(*known, *cells, strict=True):
            yield [path, label, group, repeat + 1, fold + 1, *given]
