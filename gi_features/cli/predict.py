"""The predict command."""

from pathlib import Path
from typing import Annotated

import typer

from gi_features.cli import options as opt
from gi_features.cli.running import finish, protect_inputs, start_work
from gi_features.cli.startup import lasting_objects
from gi_features.io.inputs import is_image

Smooth = Annotated[
    float,
    typer.Option(metavar="SECONDS", min=0, help="Average a video's probabilities over this long."),
]
Findings = Annotated[
    Path | None,
    typer.Option(metavar="FILE", dir_okay=False, help="List intervals of one label as CSV."),
]
Shortest = Annotated[
    float, typer.Option(metavar="SECONDS", min=0, help="Leave out shorter findings.")
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(metavar="CLASS", help="Leave out this class's findings; may be repeated."),
]
Timeline = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Draw a timeline: a .png, .svg or .pdf file, or a folder."),
]
Annotate = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="Write a labelled video: an .mp4, .mkv or .mov file, or a folder."
    ),
]


def predict(
    model: opt.ModelArgument,
    inputs: opt.Inputs,
    out: opt.OutFile,
    every: opt.Every = 1,
    smooth: Smooth = 0.0,
    findings: Findings = None,
    shortest: Shortest = 0.0,
    ignore: Ignore = None,
    timeline: Timeline = None,
    annotate: Annotate = None,
    cache: opt.Cache = None,
    no_cache: opt.NoCache = False,
    jobs: opt.Jobs = -1,
    device: opt.Device = "auto",
    scheduler: opt.Scheduler = None,
) -> None:
    """Write a CSV file of labels and probabilities.

    INPUT may also be one feature table.
    """
    outputs = {"Predictions": out, "Findings": findings, "Timeline": timeline, "Video": annotate}
    for path in filter(None, outputs.values()):
        protect_inputs(path, [model, *inputs])
    folder = opt.cache_folder(cache, no_cache)
    if cache is None and len(inputs) == 1 and is_image(inputs[0]):
        folder = None  # describing one image is quicker than opening the cache
    with lasting_objects():
        from gi_features.model.loading import load_model
        from gi_features.model.prediction import predict_to_csv
        from gi_features.model.video_outputs import VideoOptions

        saved = load_model(model, n_jobs=jobs, cache=folder, device=device)
    options = VideoOptions(every, smooth, findings, shortest, ignore or (), timeline, annotate)
    failures = predict_to_csv(saved, inputs, out, start_work(), options)
    for name, written in outputs.items():
        if written:
            print(f"{name}: {written}")
    finish(failures=failures)
