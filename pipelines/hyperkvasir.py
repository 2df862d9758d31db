"""Cross-validate a recipe on HyperKvasir's official two folds."""

from pathlib import Path
from typing import Annotated

import typer

from gi_features.cli import options as opt
from gi_features.cli import running

SPLIT_HELP = "The official 2_fold_split.csv (file-name;class-name;split-index)."


def main(
    split: Annotated[Path, typer.Option(metavar="FILE", help=SPLIT_HELP)],
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of labelled images.")
    ] = None,
    download: opt.Download = False,
    out: opt.RunFolder = None,
    recipe: opt.RecipeName = "default",
    features: opt.Features = None,
    select: opt.Select = False,
    keep_copies: opt.KeepCopies = False,
    seed: opt.Seed = 0,
    cache: opt.Cache = None,
    jobs: opt.Jobs = -1,
    device: opt.Device = "auto",
    fine_tune: opt.FineTune = None,
    backbone: opt.Backbone = None,
    weights: opt.Weights = None,
    epochs: opt.Epochs = None,
    scheduler: opt.Scheduler = None,
    overwrite: opt.Overwrite = False,
) -> None:
    """Train on each official fold, score on the other, and save a model trained on both."""
    from gi_features.io.download import download_dataset
    from gi_features.io.inputs import existing
    from gi_features.io.official_folds import read_official_folds
    from gi_features.model.experiment import run_experiment

    if bool(data) == download:
        raise typer.BadParameter("give either --data or --download")
    out = out or running.new_run_folder("hyperkvasir")
    running.protect_model(out / "model.gi", overwrite)
    options = opt.training_options(
        recipe,
        features,
        select=select,
        keep_copies=keep_copies,
        seed=seed,
        cache=cache,
        n_jobs=jobs,
        device=device,
        fine_tune=fine_tune,
        backbone=backbone,
        weights=weights,
        epochs=epochs,
    )
    dataset, folds = read_official_folds(
        existing(split), data or download_dataset("hyperkvasir", Path("data"))
    )
    metrics = run_experiment(dataset, out, options, folds=folds, stages=running.start_work())
    running.print_scores(metrics, out)
    running.finish(metrics["notes"], metrics["failures"])


if __name__ == "__main__":
    running.run_pipeline(main)
