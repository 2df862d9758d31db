"""Textured scenes, and the ways in which copies of them are made."""

import cv2
import numpy as np


def scene(seed, width=256, height=224):
    rng = np.random.default_rng(seed)
    texture = sum(
        cv2.resize(
            rng.standard_normal((height // cell, width // cell)),
            (width, height),
            interpolation=cv2.INTER_CUBIC,
        )
        for cell in (5, 10, 24)
    )
    return as_bytes((1 + 0.08 * texture[..., None]) * (190, 110, 90))


def as_bytes(values):
    return values.clip(0, 255).astype(np.uint8)


def jpeg(rgb, quality=40):
    return cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1)


def warp(rgb, linear, border=cv2.BORDER_REPLICATE):
    middle = np.array(rgb.shape[1::-1]) / 2
    affine = np.c_[linear, middle - np.array(linear) @ middle]
    return cv2.warpAffine(rgb, affine, rgb.shape[1::-1], borderMode=border)


def bend(rgb, reach):
    y, x = np.indices(rgb.shape[:2], np.float32)
    return cv2.remap(rgb, x + reach * np.sin(y / 30), y + reach * np.sin(x / 35), 1, None, 1)


COPIES = {
    "mirrored": lambda rgb: rgb[:, ::-1],
    "quarter turn": np.rot90,
    "turned, black corners": lambda rgb: warp(rgb, [[0.8, -0.6], [0.6, 0.8]], cv2.BORDER_CONSTANT),
    "sheared, unequal zoom": lambda rgb: warp(rgb, [[1.2, 0.2], [0, -0.9]]),
    "cropped": lambda rgb: rgb[30:190, 60:250],
    "halved": lambda rgb: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "re-encoded": jpeg,
    "darker": lambda rgb: as_bytes(rgb * 0.7),
    "grey": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY),
    "letterboxed": lambda rgb: np.pad(rgb, [(40, 40), (70, 10), (0, 0)]),
}
