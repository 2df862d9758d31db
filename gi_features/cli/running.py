"""How every command and pipeline starts, prints and ends."""

import io
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import typer

from gi_features.errors import InputError


def new_app(help_text: str | None = None) -> typer.Typer:
    """Make a Typer application whose plain help appears quickly."""
    return typer.Typer(
        help=help_text,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=help_text is not None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run_app(app: typer.Typer) -> None:
    """Run an application, turning unusable input into a short message and exit status 1."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )


def run_pipeline(main: Callable[..., None]) -> None:
    """Run one function as a command."""
    app = new_app()
    app.command()(main)
    run_app(app)


def start_work() -> Any:
    """Prepare this process for work across images, and return stages that show progress."""
    import cv2
    import numpy as np

    from gi_features.evaluate.stages import Stages

    cv2.setNumThreads(1)  # --jobs decides how many cores are used
    # Freeing a large block makes glibc keep its heap, which saves page faults on every frame.
    np.empty(30 << 20, np.uint8)
    return Stages(show=True)


def protect_model(path: Path, overwrite: bool) -> None:
    """Refuse to replace an earlier model without being told to."""
    if path.exists() and not overwrite:
        raise typer.BadParameter(f"{path} exists; choose another output or add --overwrite")


def protect_inputs(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse to write over one of the inputs, or over the images or labels of an input folder."""
    if not out.exists():
        return
    from gi_features.io.datasets import TABLE_NAMES
    from gi_features.io.inputs import is_image, is_video

    is_data = is_image(out) or is_video(out) or out.name.lower() in TABLE_NAMES
    places = [out, *out.parent.resolve().joinpath(out.name).parents] if is_data else [out]
    if any(path.exists() and place.samefile(path) for path in inputs for place in places):
        raise typer.BadParameter(f"{out} is also an input; choose another output")


def new_run_folder(name: str) -> Path:
    """Name a folder under ``runs/`` that no earlier run has used."""
    folder, number = Path("runs") / name, 1
    while folder.exists():
        number += 1
        folder = Path("runs") / f"{name}-{number}"
    return folder


def print_scores(metrics: Mapping[str, Any], out: Path) -> None:
    """Print the headline of an output folder."""
    from gi_features.evaluate.report import format_interval

    print(f"Scored {metrics['n_images']:,} images in {metrics['n_groups']:,} groups")
    for key, label in {"accuracy": "accuracy", "macro_f1": "macro F1", "mcc": "MCC"}.items():
        print(
            f"  {label:<9}{metrics[key]:.3f}  (95 %: {format_interval(metrics['intervals'][key])})"
        )
    if metrics["fps"] is not None:
        print(f"  {'FPS':<9}{metrics['fps']:,.0f}  (file to label, one thread)")
    if "train_images" in metrics["split"]:
        print(f"Model: {out / 'model.gi'}")
    print(f"Report: {out / 'report.html'}")


def print_comparisons(metrics: Mapping[str, Any], out: Path) -> None:
    """Print a line for each variant of a study."""
    from gi_features.evaluate.comparison import comparison_line

    print(*map(comparison_line, metrics["results"]), sep="\n")
    print(f"Report: {out / 'report.html'}")


def finish(notes: Sequence[str] = (), failures: Sequence[str] = ()) -> None:
    """Print the notes, then list the unusable inputs and exit with status 1 if there are any."""
    for note in notes:
        print(f"Note: {note}")
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    if failures:
        sys.exit(f"{len(failures):,} input(s) could not be used; the rest is done")
