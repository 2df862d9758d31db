"""Measure what each preprocessing step, descriptor and classifier adds on a data set."""

from typing import Annotated

import typer

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli import running


def main(
    data: opt.RequiredData,
    test_data: opt.TestData = None,
    folds: opt.Folds = None,
    parts: Annotated[
        str, typer.Option(metavar="LIST", help="What to vary.")
    ] = "preprocessing,descriptors,classifiers",
    out: opt.RunFolder = None,
    recipe: opt.RecipeName = "default",
    features: opt.Features = None,
    seed: opt.Seed = 0,
    cache: opt.Cache = None,
    jobs: opt.Jobs = -1,
    scheduler: opt.Scheduler = None,
) -> None:
    """Score variants of a recipe on the same folds (5 by default), with paired tests."""
    from gi_features.studies.ablation import PARTS, run_ablation

    chosen = list(dict.fromkeys(part.strip().lower() for part in parts.split(",")))
    if not set(chosen) <= set(PARTS):
        raise typer.BadParameter(f"--parts takes some of {','.join(PARTS)}")
    if test_data and folds:
        raise typer.BadParameter("give --test-data or --folds, not both")
    out = out or running.new_run_folder("ablation")
    metrics = run_ablation(
        gi.load_dataset(data),
        out,
        opt.training_options(recipe, features, data=data, seed=seed, cache=cache, n_jobs=jobs),
        parts=chosen,
        test_data=gi.load_dataset(test_data) if test_data else None,
        folds=folds or 5,
        stages=running.start_work(),
    )
    running.print_comparisons(metrics, out)
    running.finish(metrics["notes"], metrics["failures"])


if __name__ == "__main__":
    running.run_pipeline(main)
