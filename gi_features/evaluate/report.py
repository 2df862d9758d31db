"""Self-contained HTML reports, built from tables and pictures. All text is escaped."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import jinja2
import numpy as np

from gi_features import __version__
from gi_features.io.atomic import atomic_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHART_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "gi_features",
    "text.parse_math": False,  # a label with dollar signs stays text
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass
class Tile:
    """A headline figure."""

    label: str
    value: str
    detail: str = ""


@dataclass
class Table:
    """Rows of cells; floats are shown with three decimals."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass
class Picture:
    """An embedded image with a caption."""

    uri: str
    caption: str = ""

    @classmethod
    def thumbnail(cls, *images: np.ndarray, caption: str = "", side: int = 200) -> Picture:
        """Embed RGB images, each fitted into a square, side by side."""
        strip = np.zeros((side, side * len(images), 3), np.uint8)
        for index, rgb in enumerate(images):
            scale = side / max(rgb.shape[:2])
            height, width = (max(1, round(length * scale)) for length in rgb.shape[:2])
            top, left = (side - height) // 2, index * side + (side - width) // 2
            small = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
            strip[top : top + height, left : left + width] = small[..., ::-1]
        jpeg = cv2.imencode(".jpg", strip, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
        return cls(_data_uri("image/jpeg", jpeg.tobytes()), caption)

    @classmethod
    def chart(
        cls, draw: Callable[[Axes], object], size: tuple[float, float], caption: str = ""
    ) -> Picture:
        """Embed what ``draw`` puts on matplotlib axes; ``size`` is in inches."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        svg = io.BytesIO()
        with rc_context(_CHART_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(figsize=size)
            draw(figure.subplots())
            figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
        return cls(_data_uri("image/svg+xml", svg.getvalue()), caption)


@dataclass
class Section:
    """A heading, a paragraph, then tables and pictures that flow side by side."""

    title: str
    text: str
    blocks: Sequence[Table | Picture] = ()


def write_report(
    path: str | os.PathLike[str],
    title: str,
    sections: Sequence[Section],
    *,
    notes: Sequence[str] = (),
    tiles: Sequence[Tile] = (),
) -> None:
    """Write one HTML file: ``notes`` that the reader must see, headline ``tiles``, the sections."""
    loader = jinja2.PackageLoader("gi_features.evaluate", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    page = environment.get_template("report.html").render(
        title=title, notes=notes, tiles=tiles, sections=sections, version=__version__
    )
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def format_interval(interval: Sequence[float] | None) -> str:
    """Write an interval, which is None where there were too few groups to find one."""
    return "n/a" if interval is None else f"{interval[0]:.3f} to {interval[1]:.3f}"


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
