"""The viewer's web server, which answers only its own page on this machine."""

import json
import os
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from gi_features.errors import InputError
from gi_features.view.uploads import View, messages

LOOPBACK = "127.0.0.1"
MAX_UPLOAD_BYTES = 2**31
_HEADERS = {
    # The browser itself then refuses any other address, and any script inside the text.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(view: View, title: str) -> Flask:
    """Make the application for one model."""
    app = Flask(__name__, static_folder="page", static_url_path="")
    # Another Host means that a foreign name was pointed at this machine.
    app.config.update(TRUSTED_HOSTS=[LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES)

    @app.before_request
    def refuse_other_pages() -> None:
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "Only the viewer's own page may call it.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def explain_refusal(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"kind": "error", "error": error.description}, error.code or 500

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/model")
    def model() -> dict[str, Any]:
        return {"title": title, "max_bytes": MAX_UPLOAD_BYTES, **view.summary()}

    @app.post("/analyse")
    def analyse() -> Response:
        body, name = request.stream, request.args.get("name", "the file")

        def lines() -> Iterator[str]:
            with TemporaryDirectory(prefix="gi-features-") as folder:
                file = Path(folder, "upload")
                try:
                    with file.open("wb") as copy:
                        shutil.copyfileobj(body, copy)
                except (OSError, HTTPException) as error:  # a full disk, or an upload cut short
                    yield _line({"kind": "error", "error": f"{name}: not received ({error})"})
                    return
                yield from map(_line, messages(view, file, name))

        return Response(lines(), mimetype="application/x-ndjson")

    return app


def listen(app: Flask, port: int = 0) -> BaseWSGIServer:
    """Bind a server to the loopback address; port 0 takes a free one."""
    try:
        bound = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(
            f"cannot listen on port {port} ({cause}); choose another --port"
        ) from error
    with bound:
        port = bound.getsockname()[1]
        return make_server(LOOPBACK, port, app, True, request_handler=_Unlogged, fd=bound.fileno())


class _Unlogged(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """Keep file names, which may name patients, out of the terminal."""


def _line(message: dict[str, Any]) -> str:
    return json.dumps(message) + "\n"
