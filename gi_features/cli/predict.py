"""The predict command."""

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli.running import finish, protect_inputs, start_work


def predict(
    model: opt.ModelArgument,
    inputs: opt.Inputs,
    out: opt.OutFile,
    every: opt.Every = 1,
    cache: opt.Cache = None,
    no_cache: opt.NoCache = False,
    jobs: opt.Jobs = -1,
    scheduler: opt.Scheduler = None,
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
