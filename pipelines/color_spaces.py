"""Find which colour space suits a data set, for descriptors, a CNN or polyp segmenters."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gi_features.cli import options as opt
from gi_features.cli import running

DATA_HELP = "Labelled images, or a folder of images and masks. Repeat it to pool data sets."
OUT_HELP = "The folder to write and to resume from; by default under runs/, named by the settings."
SPACES_HELP = "As rgb,hsv,lab_a+hsv_s. The others are tested against the first."
NORMAL_HELP = "Merge these classes into normal, and the rest into abnormal."
VIEW_HELP = "Mask out borders and insets; by default, if most images have a dark border."


def main(
    data: Annotated[list[Path], typer.Option("--data", metavar="DATA", help=DATA_HELP)],
    mode: Annotated[
        Literal["descriptors", "cnn", "segmentation"], typer.Option(help="What learns.")
    ] = "descriptors",
    spaces: Annotated[str, typer.Option(metavar="LIST", help=SPACES_HELP)] = "",
    folds: opt.Folds = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Deal the folds N times.")
    ] = None,
    max_images: Annotated[int | None, typer.Option(metavar="N", help="Use a sample.")] = None,
    normal: Annotated[str, typer.Option(metavar="LIST", help=NORMAL_HELP)] = "",
    field_of_view: Annotated[
        bool | None, typer.Option("--field-of-view/--whole-image", help=VIEW_HELP)
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help=OUT_HELP, file_okay=False)
    ] = None,
    features: opt.Features = None,
    networks: Annotated[str, typer.Option(metavar="LIST", help="As unet,deeplabv3,pan.")] = "",
    backbone: opt.Backbone = None,
    weights: opt.Weights = None,
    size: Annotated[int | None, typer.Option(metavar="PIXELS", help="The images' side.")] = None,
    epochs: opt.Epochs = None,
    batch_size: Annotated[int | None, typer.Option(metavar="N", help="Images a step.")] = None,
    learning_rate: Annotated[float | None, typer.Option(metavar="RATE", help="Its peak.")] = None,
    seed: opt.Seed = 0,
    cache: opt.Cache = None,
    jobs: opt.Jobs = -1,
    device: opt.Device = "auto",
) -> None:
    """Score colour spaces on the same grouped folds, with paired tests. Run it again to resume."""
    from gi_features.evaluate.comparison import comparison_line
    from gi_features.studies.color_spaces.settings import ColorStudy
    from gi_features.studies.color_spaces.study import run_color_study, usual_folder

    study = ColorStudy(
        mode,
        spaces=_items(spaces),
        folds=folds,
        repeats=repeats,
        max_images=max_images,
        normal=_items(normal),
        field_of_view=field_of_view,
        networks=_items(networks.lower()),
        size=size,
        batch_size=batch_size,
        learning_rate=learning_rate,
    )
    options = opt.training_options(
        features=features,
        seed=seed,
        cache=cache,
        n_jobs=jobs,
        device=device,
        backbone=backbone,
        weights=weights,
        epochs=epochs,
    )
    out = out or usual_folder(data, study, options)
    metrics = run_color_study(data, out, study, options, running.start_work())
    print(*map(comparison_line, metrics["results"]), *metrics["verdicts"], sep="\n")
    print(f"Report: {out / 'report.html'}")
    running.finish(metrics["notes"], metrics["failures"])


def _items(text: str) -> list[str] | None:
    return [item.strip() for item in text.split(",") if item.strip()] or None


if __name__ == "__main__":
    running.run_pipeline(main)
