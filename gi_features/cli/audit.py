"""The audit subcommand."""

from pathlib import Path

import typer

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli.running import finish, protect_inputs, start_work


def audit(
    data: opt.DataArgument,
    out: opt.OutFolder,
    test_data: opt.TestData = None,
    seed: opt.Seed = 0,
    cache: opt.Cache = None,
    no_cache: opt.NoCache = False,
    jobs: opt.Jobs = -1,
) -> None:
    """Check whether a score on DATA can be believed.

    Finds copies and near-copies within and across splits, conflicting labels, and classes that
    borders, insets or image size give away.
    """
    from gi_features.evaluate.audit import audit_data
    from gi_features.evaluate.audit_report import LABEL_TABLE, protect_label_table, write_audit

    sources = [data] if test_data is None else [data, test_data]
    folder = opt.cache_folder(cache, no_cache)
    for name in (LABEL_TABLE, "leaks.csv", "pairs.csv"):
        protect_inputs(out / name, sources)
    for source in sources:
        _protect_data_folder(out, source)
    protect_label_table(out)
    datasets = map(gi.load_dataset, sources)
    found = audit_data(*datasets, seed=seed, cache=folder, n_jobs=jobs, stages=start_work())
    metrics = write_audit(out, found, seed)
    print(metrics["verdict"])
    print(f"Report: {out / 'report.html'}")
    finish(metrics["notes"], metrics["failures"])


def _protect_data_folder(out: Path, source: Path) -> None:
    """Refuse an output whose label table would change how a folder of data loads."""
    from gi_features.io.datasets import TABLE_NAMES

    if not (source.is_dir() and out.resolve().is_relative_to(source.resolve())):
        return
    has_table = any(file.name.lower() in TABLE_NAMES for file in source.iterdir())
    if out.resolve() == source.resolve() or not has_table:
        raise typer.BadParameter(f"{out} lies in the data, {source}; choose a folder outside it")
