"""The quality command, and quality fit."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from gi_features.cli import options as opt
from gi_features.cli.running import finish, new_app, protect_inputs, protect_model, start_work
from gi_features.cli.startup import lasting_objects
from gi_features.errors import InputError


class QualityCommand(TyperCommand):
    """A command that takes files, and so cannot be a group, but hands ``fit`` on."""

    def make_context(self, info_name: Any, args: list[str], *more: Any, **extra: Any) -> Any:
        """Parse the arguments for this command or for ``fit``."""
        if args[:1] != ["fit"]:
            return super().make_context(info_name, args, *more, **extra)
        app = new_app()
        app.command()(fit)
        command = typer.main.get_command(app)
        return command.make_context(f"{info_name} fit", args[1:], *more, **extra)


def quality(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="VIDEO...", help="Videos, or folders of frames.")
    ],
    out: opt.OutFolder,
    segments: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TIMES", help="Times between segments, as 2:10,5:45; once, or once a video."
        ),
    ] = None,
    boston: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Scores to compare with: video,segment,boston."),
    ] = None,
    overlay: Annotated[bool, typer.Option("--overlay", help="Write a painted video.")] = False,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="From 'quality fit'; else the built-in colour model."),
    ] = None,
    cubes: Annotated[
        bool, typer.Option("--cubes", help="Use the model's colour cubes, not its network.")
    ] = False,
    fps: Annotated[
        float, typer.Option(metavar="N", min=0.001, max=1000, help="Frame rate of a folder.")
    ] = 25.0,
    jobs: opt.Jobs = -1,
) -> None:
    """Score how much mucosa a colonoscopy showed.

    To fit a model to your own endoscopes, see 'gi-features quality fit --help'.
    """
    with lasting_objects():
        from gi_features.quality.assessment import assess_quality
        from gi_features.quality.model import QualityModel
        from gi_features.quality.segments import parse_boundaries

    try:
        boundaries = [parse_boundaries(text) for text in segments or ()]
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint="--segments") from None
    if cubes and not model:
        raise typer.BadParameter("--cubes needs a --model from 'quality fit'")
    if boston:
        protect_inputs(out / "frames.csv", [boston])
    metrics = assess_quality(
        inputs,
        out,
        QualityModel.load(model, network=not cubes) if model else None,
        segments=boundaries,
        boston=boston,
        overlay=overlay,
        fps=fps,
        n_jobs=jobs,
        stages=start_work(),
    )
    _print_assessment(metrics, out)
    finish(metrics["notes"], metrics["failures"])


def _print_assessment(metrics: dict[str, Any], out: Path) -> None:
    from gi_features.quality.report import NOT_BOSTON, format_estimate, span, verdict

    for recording in metrics["recordings"]:
        print(recording["name"])
        for number, segment in enumerate(recording["segments"], 1):
            score = "no score" if segment["unscored"] else f"score {segment['score']}"
            print(f"  segment {number}, {span(segment)}: {score}; {verdict(segment)}")
    if boston := metrics["boston"]:
        print(f"Against {boston['n_pairs']:,} Boston scores")
        for name, estimate in {
            "Spearman": boston["spearman"]["score"],
            "kappa": boston["kappa"],
        }.items():
            value, interval = format_estimate(estimate)
            print(f"  {name:<9}{value}  (95 %: {interval})")
    print(NOT_BOSTON)
    for path in metrics["overlays"]:
        print(f"Overlay: {path}")
    print(f"Report: {out / 'report.html'}")


def fit(
    patches: Annotated[
        Path,
        typer.Argument(
            metavar="PATCHES", help="Folders of patches: mucosa, residue[, lumen, artefact]."
        ),
    ],
    out: opt.OutFile,
    frames: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FRAMES", help="Videos, images or folders, without labels."),
    ] = None,
    steps: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="Updates of the network.")
    ] = 1000,
    seed: opt.Seed = 0,
    device: opt.Device = "auto",
    overwrite: opt.Overwrite = False,
) -> None:
    """Fill colour cubes from PATCHES, and train a network on their labels of FRAMES."""
    from gi_features.quality.fitting import fit_quality_model

    protect_inputs(out, [patches, *(frames or ())])
    protect_model(out, overwrite)
    model = fit_quality_model(
        patches, frames or (), steps=steps, seed=seed, device=device, stages=start_work()
    )
    model.save(out)
    info = model.info
    print("Patches: " + ", ".join(f"{count:,} {name}" for name, count in info["patches"].items()))
    if model.graph:
        print(
            f"Frames: {info['frames']:,}; the cubes left {100 * info['unclassified']:.0f} % of "
            "their pixels for the network to classify"
        )
    print(f"Model: {out} ({model.name})")
