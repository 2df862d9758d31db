"""The train command."""

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli.running import finish, protect_inputs, protect_model, start_work


def train(
    data: opt.DataArgument,
    out: opt.OutFile,
    recipe: opt.RecipeName = "default",
    features: opt.Features = None,
    select: opt.Select = False,
    min_fps: opt.MinFps = None,
    min_recall: opt.MinRecall = None,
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
    """Train a recipe on all of DATA and save the model."""
    protect_inputs(out, [data])
    protect_model(out, overwrite)
    options = opt.training_options(
        recipe,
        features,
        data=data,
        select=select,
        min_fps=min_fps,
        min_recall=min_recall,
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
    dataset = gi.load_dataset(data)
    from gi_features.model.training import train_and_save

    findings = train_and_save(dataset, out, options, start_work())
    print(f"Model: {out}")
    finish(findings.notes, findings.failures)
