"""Drawn frames whose tissue is known exactly."""

from functools import cache

import cv2
import numpy as np

GREEN, BLACK = (16, 165, 135), (0, 0, 0)
CORNERS = ["top left", "top right", "bottom left", "bottom right"]


@cache
def tissue(width, height, seed=0):
    rng = np.random.default_rng(seed)
    folds, grain = (
        cv2.resize(rng.normal(size=(n, n)), (width, height), interpolation=cv2.INTER_CUBIC)
        for n in (7, 90)
    )
    shade = np.clip(0.75 + 0.12 * folds + 0.025 * grain, 0.3, 1)
    return (shade[..., None] * (235, 140, 115)).astype(np.uint8)


@cache
def field(shape, width, height):
    y, x = np.mgrid[:height, :width]
    x, y = np.abs(x - 0.53 * width) / (0.42 * width), np.abs(y - 0.5 * height) / (0.46 * height)
    return {
        "octagon": (x < 1) & (y < 1) & (x + y < 1.6),
        "round": x**2 + y**2 < 1,
        "full": np.ones_like(x, bool),
    }[shape]


def scene(shape="octagon", width=720, height=576, border=3, seed=0):
    inside = field(shape, width, height)
    return np.where(inside[..., None], tissue(width, height, seed), np.uint8(border)), inside


def paste_inset(rgb, corner, colour=GREEN, margin=0, share=0.28):
    """Return the frame with a scope guide on it, and where that is."""
    height, width = rgb.shape[:2]
    tall, wide = int(share * height), int(share * width)
    y = margin if "top" in corner else height - margin - tall
    x = margin if "left" in corner else width - margin - wide
    pasted, covered = rgb.copy(), np.zeros((height, width), bool)
    pasted[y : y + tall, x : x + wide], covered[y : y + tall, x : x + wide] = colour, True
    centre = (x + wide // 2, y + tall // 2)
    cv2.ellipse(pasted, centre, (wide // 5, tall // 4), 0, 0, 270, (120, 120, 130), 2)
    return pasted, covered


def paste_caption(rgb, corner, colour=(235, 235, 235), size=0.6):
    """Return the frame with three lines of text on it, and where their ink is."""
    height, width = rgb.shape[:2]
    scale = size * height / 576
    ink = np.zeros((height, width), np.uint8)
    x = int(width * (0.04 if "left" in corner else 0.68))
    y = int(height * (0.12 if "top" in corner else 0.76))
    for i, line in enumerate(["ID: 104738 Name:", "12/03/2015 10:42", "Eh:A1 Cm:1"]):
        at = (x, y + int(40 * scale * i))
        cv2.putText(ink, line, at, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, max(1, round(2 * scale)))
    share = ink[..., None] / 255
    return (rgb * (1 - share) + share * colour).astype(np.uint8), ink > 127


def as_jpeg(rgb, quality=85):
    encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def mask_of(frame):
    return np.ones(frame.shape, bool) if frame.mask is None else frame.mask
