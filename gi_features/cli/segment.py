"""The segment commands."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli import running
from gi_features.errors import InputError
from gi_features.segment.designs import DESIGNS, require_training_extra

segment = running.new_app("Outline polyps: train, predict, evaluate and vote.")

DATA_HELP = "A folder with images/ and masks/, or Original/ and Ground Truth/."
Data = Annotated[Path, typer.Argument(metavar="DATA", help=DATA_HELP)]
Network = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(DESIGNS)}.")]
Encoder = Annotated[
    str | None, typer.Option(metavar="NAME", help="A timm network instead of the usual encoder.")
]
Size = Annotated[int | None, typer.Option(metavar="N", help="The side that the network sees.")]
Epochs = Annotated[int | None, typer.Option(metavar="N", min=1, help="Passes over the images.")]
BatchSize = Annotated[int | None, typer.Option(metavar="N", min=2, help="Images in a step.")]
LearningRate = Annotated[float | None, typer.Option(metavar="RATE", help="The peak rate.")]
Minutes = Annotated[
    float | None, typer.Option(metavar="N", min=0.001, help="A time budget for each network.")
]
Loss = Annotated[
    str | None, typer.Option(metavar="NAME", help="cross_entropy, dice, iou, or a sum as dice+iou.")
]
Color = Annotated[str, typer.Option(metavar="SPACE", help="rgb, hsv, hsl, lab, grey and others.")]
Reflections = Annotated[
    bool, typer.Option("--remove-reflections", help="Paint over specular reflections first.")
]
Augment = Annotated[bool, typer.Option(help="Train on random views of each image and its mask.")]
Flips = Annotated[
    bool | None,
    typer.Option(
        "--flips/--no-flips", help="Average over flips, or not; the model's choice if unset."
    ),
]


def check_settings(model: gi.PolypSegmenter) -> None:
    """Refuse a bad setting as wrong usage, before any work."""
    try:
        model.settings()
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    require_training_extra()


@segment.command()
def train(
    data: Data,
    out: opt.OutFile,
    network: Network = "light",
    encoder: Encoder = None,
    weights: opt.Weights = None,
    size: Size = None,
    epochs: Epochs = None,
    minutes: Minutes = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    loss: Loss = None,
    color: Color = "rgb",
    remove_reflections: Reflections = False,
    augment: Augment = True,
    flips: Annotated[bool, typer.Option(help="Let the model average over flips.")] = True,
    keep_copies: opt.KeepCopies = False,
    seed: opt.Seed = 0,
    jobs: opt.Jobs = -1,
    device: opt.Device = "auto",
    overwrite: opt.Overwrite = False,
) -> None:
    """Train a network on all but the test list. The same command resumes an interrupted run."""
    from gi_features.segment.training import separate, train_segmenter

    running.protect_model(out, overwrite)
    checkpoints = out.with_name(f".{out.name}.checkpoints")
    model = gi.PolypSegmenter(
        network,
        encoder=encoder,
        weights=weights,
        size=size,
        epochs=epochs,
        seconds=minutes and 60 * minutes,
        batch_size=batch_size,
        learning_rate=learning_rate,
        loss=loss,
        color=color,
        remove_reflections=remove_reflections,
        augment=augment,
        flips=flips,
        checkpoints=checkpoints,
        device=device,
        n_jobs=jobs,
        random_state=seed,
    )
    check_settings(model)
    images, stages = gi.load_masks(data), running.start_work()
    sides = separate(
        images.for_training(), images.for_testing(), stages, keep_copies=keep_copies, n_jobs=jobs
    )
    train_segmenter(model, sides.train, stages).save(out)
    shutil.rmtree(checkpoints, ignore_errors=True)
    info = model.model_.members[0].info
    print(
        f"Trained {network} ({info['parameters']:,} parameters) on {info['train_images']:,} images "
        f"for {info['epochs']} epochs"
    )
    if info["validation_images"]:
        print(
            f"Kept epoch {info['best_epoch']}: Dice {info['validation_dice']:.3f} on "
            f"{info['validation_images']:,} validation images"
        )
    print(f"Model: {out}")
    running.finish(sides.notes)


@segment.command()
def predict(
    model: opt.ModelArgument,
    inputs: opt.Inputs,
    out: opt.OutFolder,
    overlays: Annotated[
        bool, typer.Option("--overlays", help="Also draw each mask on its image.")
    ] = False,
    flips: Flips = None,
    every: opt.Every = 1,
    jobs: opt.Jobs = -1,
) -> None:
    """Write a mask for each image, an overlay clip for each video, and a table of the polyps."""
    from gi_features.segment.model import load_segmenter
    from gi_features.segment.prediction import TABLE, predict_to_folder

    saved, stages = load_segmenter(model).with_flips(flips), running.start_work()
    failures = predict_to_folder(
        saved, inputs, out, stages, overlays=overlays, every=every, n_jobs=jobs
    )
    print(f"Masks: {out}\nPolyps: {out / TABLE}")
    running.finish(failures=failures)


@segment.command()
def evaluate(
    model: opt.ModelArgument,
    data: Data,
    out: opt.OutFolder,
    everything: Annotated[
        bool, typer.Option("--all", help="Score every image, not only the test list.")
    ] = False,
    flips: Flips = None,
    jobs: opt.Jobs = -1,
) -> None:
    """Score a model on the test list, or on all images if there is none, and write a report."""
    from gi_features.evaluate.report import format_interval
    from gi_features.segment.metrics import SCORES
    from gi_features.segment.model import load_segmenter
    from gi_features.segment.report import evaluate_segmenter

    saved, images = load_segmenter(model).with_flips(flips), gi.load_masks(data)
    if not everything and len(images.for_testing()):
        images = images.for_testing()
    metrics = evaluate_segmenter(saved, images, out, running.start_work(), jobs)
    print(f"Scored {metrics['n_images']:,} images in {metrics['n_groups']:,} groups")
    for key, label in SCORES.items():
        print(
            f"  {label:<10}mean {metrics[key]:.3f}  (95 %: "
            f"{format_interval(metrics['intervals'][key])})  pooled {metrics['pooled'][key]:.3f}"
        )
    print(f"  {'FPS':<10}{metrics['fps']:,.1f}  (file to mask, one thread)")
    print(f"Report: {out / 'report.html'}")
    running.finish(metrics["notes"], metrics["failures"])


@segment.command()
def vote(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="Segmenters' files.")],
    out: opt.OutFile,
    overwrite: opt.Overwrite = False,
) -> None:
    """Join saved models into one that takes a per-pixel majority."""
    from gi_features.segment.model import Segmenter, load_segmenter

    if len(models) < 2:
        raise typer.BadParameter("give at least two models; an odd number has no ties")
    running.protect_inputs(out, models)
    running.protect_model(out, overwrite)
    Segmenter.vote([load_segmenter(model) for model in models]).save(out)
    print(f"Model: {out}")
