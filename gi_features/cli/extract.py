"""The extract command."""

from typing import Annotated

import typer

from gi_features.cli import options as opt
from gi_features.cli.running import finish, protect_inputs, start_work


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
    device: opt.Device = "auto",
    backbone: opt.Backbone = None,
    weights: opt.Weights = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Describe images into a parquet feature table.

    The recipe's preprocessing comes first, unless --raw is given. Class folders and label tables
    keep their labels.
    """
    from gi_features.extraction.plan import Plan
    from gi_features.model.tabulation import extract_to_table

    protect_inputs(out, inputs)
    options = opt.training_options(
        recipe,
        features,
        cache=cache,
        no_cache=no_cache,
        n_jobs=jobs,
        device=device,
        backbone=backbone,
        weights=weights,
    )
    plan = options.plan()
    plan = Plan((), plan.descriptors) if raw else plan
    failures = extract_to_table(plan, inputs, out, options, start_work(), every)
    print(f"Features: {out}")
    finish(failures=failures)
