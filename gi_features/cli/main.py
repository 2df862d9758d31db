"""The gi-features command. Each subcommand imports what it needs, so that help is instant."""

from typing import Annotated

import typer

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli.running import (
    finish,
    new_app,
    print_scores,
    protect_inputs,
    protect_model,
    run_app,
    start_work,
)

app = new_app("Classify endoscopy images from engineered features.")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gi-features {gi.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def extract(
    inputs: opt.Inputs,
    out: opt.OutFile,
    features: opt.Features = None,
    recipe: opt.RecipeName = "default",
    raw: Annotated[
        bool, typer.Option("--raw", help="Describe whole frames at their own size.")
    ] = False,
    every: opt.Every = 1,
    cache: opt.Cache = None,
    no_cache: opt.NoCache = False,
    jobs: opt.Jobs = -1,
) -> None:
    """Describe images into a parquet feature table.

    The recipe's preprocessing comes first, unless --raw is given. Class folders and label tables
    keep their labels.
    """
    from gi_features.extraction.plan import Plan
    from gi_features.model.recipes import get_recipe
    from gi_features.model.tabulation import extract_to_table

    protect_inputs(out, inputs)
    options = opt.training_options(recipe, features, cache=cache, no_cache=no_cache, n_jobs=jobs)
    plan = get_recipe(recipe).plan(options.features)
    plan = Plan((), plan.descriptors) if raw else plan
    failures = extract_to_table(plan, inputs, out, options, start_work(), every)
    print(f"Features: {out}")
    finish(failures=failures)


@app.command()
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
    )
    dataset = gi.load_dataset(data)
    from gi_features.model.training import train_and_save

    findings = train_and_save(dataset, out, options, start_work())
    print(f"Model: {out}")
    finish(findings.notes, findings.failures)


@app.command()
def predict(
    model: opt.ModelArgument,
    inputs: opt.Inputs,
    out: opt.OutFile,
    every: opt.Every = 1,
    cache: opt.Cache = None,
    no_cache: opt.NoCache = False,
    jobs: opt.Jobs = -1,
) -> None:
    """Write a CSV file of labels and probabilities.

    INPUT may also be one feature table.
    """
    from gi_features.model.prediction import predict_to_csv

    protect_inputs(out, [model, *inputs])
    saved = gi.load_model(model, n_jobs=jobs, cache=opt.cache_folder(cache, no_cache))
    failures = predict_to_csv(saved, inputs, out, start_work(), every)
    print(f"Predictions: {out}")
    finish(failures=failures)


@app.command()
def evaluate(
    model: opt.ModelArgument,
    data: opt.DataArgument,
    out: opt.OutFolder,
    cache: opt.Cache = None,
    no_cache: opt.NoCache = False,
    jobs: opt.Jobs = -1,
) -> None:
    """Score a model on labelled data and write a report."""
    from gi_features.model.scoring import evaluate_model

    saved = gi.load_model(model, n_jobs=jobs, cache=opt.cache_folder(cache, no_cache))
    metrics = evaluate_model(saved, gi.load_dataset(data), out, start_work())
    print_scores(metrics, out)
    finish(metrics["notes"], metrics["failures"])


def main() -> None:
    """Run the command."""
    run_app(app)
