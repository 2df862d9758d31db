"""The view command."""

from typing import Annotated

import typer

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli.running import start_work
from gi_features.deep.device import is_installed
from gi_features.errors import InputError


def view(
    model: opt.ModelArgument,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port; 0 takes a free one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Explain a model's answers on a local page."""
    if not is_installed("flask"):
        raise InputError('the viewer needs its extra: pip install ".[view]"')
    import threading
    import webbrowser

    from gi_features.view.classification import ClassifierView
    from gi_features.view.segmentation import SegmenterView
    from gi_features.view.server import LOOPBACK, listen, make_app

    start_work()
    saved = gi.load_model(model)
    shown = SegmenterView(saved) if isinstance(saved, gi.Segmenter) else ClassifierView(saved)
    server = listen(make_app(shown, model.name), port)
    address = f"http://{LOOPBACK}:{server.port}/"
    print(f"Viewer: {address}  (Ctrl-C stops it)", flush=True)
    if not no_browser:  # some browsers return only when they are closed
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()
