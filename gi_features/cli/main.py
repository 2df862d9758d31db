"""The gi-features command. Each subcommand imports what it needs, so that help is instant."""

from typing import Annotated

import typer

import gi_features as gi
from gi_features.cli.audit import audit
from gi_features.cli.cache import cache
from gi_features.cli.evaluate import evaluate
from gi_features.cli.extract import extract
from gi_features.cli.predict import predict
from gi_features.cli.quality import QualityCommand, quality
from gi_features.cli.running import (
    new_app,
    run_app,
)
from gi_features.cli.segment import segment
from gi_features.cli.train import train
from gi_features.cli.view import view

app = new_app("Classify endoscopy images from engineered features.")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gi-features {gi.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


for command in (extract, train, predict, evaluate, audit, cache, view):
    app.command()(command)
app.command(cls=QualityCommand)(quality)
app.add_typer(segment, name="segment")


def main() -> None:
    """Run the command."""
    run_app(app)
