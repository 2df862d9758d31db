"""A line of text in a band under a picture, where it hides nothing."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def add_caption(
    rgb: np.ndarray, text: str, color: str | tuple[int, int, int] = "grey"
) -> np.ndarray:
    """Return the picture over a band with a square of ``color`` and the text, shrunk to fit."""
    height, width = rgb.shape[:2]
    band_height = 2 * max(10, height // 28)
    band = Image.new("RGB", (width, band_height), "#14181f")
    pen = ImageDraw.Draw(band)
    pen.rectangle((0, 0, band_height - 1, band_height - 1), fill=color)
    line, left, size = " ".join(text.splitlines()), 1.3 * band_height, band_height * 3 // 5
    fitting = int(size * (width - left - 2) / max(1, _font(size).getlength(line)))
    pen.text((left, band_height / 2), line, "white", _font(max(7, min(size, fitting))), "lm")
    return np.concatenate([rgb, np.asarray(band)])


@lru_cache(maxsize=32)
def _font(size: int) -> ImageFont.FreeTypeFont:
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)
