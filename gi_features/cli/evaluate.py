"""The evaluate command."""

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli.running import finish, print_scores, protect_inputs, start_work


def evaluate(
    model: opt.ModelArgument,
    data: opt.DataArgument,
    out: opt.OutFolder,
    cache: opt.Cache = None,
    no_cache: opt.NoCache = False,
    jobs: opt.Jobs = -1,
    device: opt.Device = "auto",
    scheduler: opt.Scheduler = None,
) -> None:
    """Score a model on labelled data and write a report."""
    from gi_features.model.loading import load_model
    from gi_features.model.scoring import evaluate_model

    protect_inputs(out / "predictions.csv", [data])
    saved = load_model(model, n_jobs=jobs, cache=opt.cache_folder(cache, no_cache), device=device)
    metrics = evaluate_model(saved, gi.load_dataset(data), out, start_work())
    print_scores(metrics, out)
    finish(metrics["notes"], metrics["failures"])
