"""Train a recipe on Kvasir, or on any labelled images, and score it on unseen ones."""

from pathlib import Path

import typer

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli import running

DEMO_NOTE = (
    "These are drawn demo images, so the scores mean nothing clinically. To run on Kvasir: "
    "python -m pipelines.kvasir_v2 --download, or --data FOLDER if you have it."
)


def main(
    data: opt.Data = None,
    test_data: opt.TestData = None,
    download: opt.Download = False,
    folds: opt.Folds = None,
    out: opt.RunFolder = None,
    recipe: opt.RecipeName = "default",
    features: opt.Features = None,
    select: opt.Select = False,
    min_fps: opt.MinFps = None,
    min_recall: opt.MinRecall = None,
    keep_copies: opt.KeepCopies = False,
    seed: opt.Seed = 0,
    cache: opt.Cache = None,
    no_cache: opt.NoCache = False,
    jobs: opt.Jobs = -1,
    device: opt.Device = "auto",
    fine_tune: opt.FineTune = None,
    backbone: opt.Backbone = None,
    weights: opt.Weights = None,
    epochs: opt.Epochs = None,
    scheduler: opt.Scheduler = None,
    overwrite: opt.Overwrite = False,
) -> None:
    """Train a recipe, score it on unseen images, and write the model and a report.

    Without --data or --download it runs offline on a small set of drawn images.
    """
    if data and download:
        raise typer.BadParameter("give --data or --download, not both")
    if test_data and (folds or not data):
        raise typer.BadParameter("--test-data needs --data, and does not go with --folds")
    out = out or running.new_run_folder("kvasir_v2" if data or download else "demo")
    running.protect_model(out / "model.gi", overwrite)
    options = opt.training_options(
        recipe,
        features,
        data=data,
        select=select,
        min_fps=min_fps,
        min_recall=min_recall,
        keep_copies=keep_copies,
        seed=seed,
        cache=cache,
        no_cache=no_cache,
        n_jobs=jobs,
        device=device,
        fine_tune=fine_tune,
        backbone=backbone,
        weights=weights,
        epochs=epochs,
    )

    notes = []
    if download:
        from gi_features.io.download import download_dataset

        data = download_dataset("kvasir-v2", Path("data"))
    elif data is None:
        from gi_features.io.demo import write_demo

        data, notes = write_demo(out / "drawn-images"), [DEMO_NOTE]
    dataset, test_set = gi.load_dataset(data), gi.load_dataset(test_data) if test_data else None

    from gi_features.model.experiment import run_experiment

    stages = running.start_work()
    metrics = run_experiment(
        dataset, out, options, test_data=test_set, folds=folds, stages=stages, notes=notes
    )
    running.print_scores(metrics, out)
    running.finish(metrics["notes"], metrics["failures"])


if __name__ == "__main__":
    running.run_pipeline(main)
