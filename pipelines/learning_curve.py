"""Measure how a recipe's score grows with the number of training images."""

from typing import Annotated

import typer

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli import running

SIZES_HELP = "Shares of the training images (up to 1) or numbers of them."


def main(
    data: opt.RequiredData,
    test_data: opt.TestData = None,
    sizes: Annotated[str, typer.Option(metavar="LIST", help=SIZES_HELP)] = "60,300,0.2,0.4,0.7,1",
    out: opt.RunFolder = None,
    recipe: opt.RecipeName = "default",
    features: opt.Features = None,
    select: opt.Select = False,
    seed: opt.Seed = 0,
    cache: opt.Cache = None,
    jobs: opt.Jobs = -1,
    scheduler: opt.Scheduler = None,
) -> None:
    """Train on growing parts of the data, and score each on the same unseen images."""
    from gi_features.studies.learning_curve import run_learning_curve

    cells = [cell.strip() for cell in sizes.split(",")]
    if not all(cell.replace(".", "", 1).isdecimal() and float(cell) > 0 for cell in cells):
        raise typer.BadParameter(f"--sizes takes positive numbers, as 60,0.5,1, not {sizes!r}")
    options = opt.training_options(
        recipe, features, data=data, select=select, seed=seed, cache=cache, n_jobs=jobs
    )
    out = out or running.new_run_folder("learning_curve")
    metrics = run_learning_curve(
        gi.load_dataset(data),
        out,
        options,
        sizes=[float(cell) for cell in cells],
        test_data=gi.load_dataset(test_data) if test_data else None,
        stages=running.start_work(),
    )
    running.print_comparisons(metrics, out)
    running.finish(metrics["notes"], metrics["failures"])


if __name__ == "__main__":
    running.run_pipeline(main)
