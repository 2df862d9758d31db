"""Frames and masks as small pictures that a page can embed."""

import base64

import cv2
import numpy as np

_LONGEST_SIDE = 720


def preview(rgb: np.ndarray) -> str:
    """Give a frame as the address of an embedded JPEG."""
    return _embed("jpeg", _shrink(rgb, cv2.INTER_AREA)[..., ::-1], cv2.IMWRITE_JPEG_QUALITY, 85)


def overlay(name: str, region: np.ndarray, color: tuple[int, int, int]) -> dict[str, str]:
    """Give a layer that tints and outlines a boolean region of the frame."""
    small = _shrink(region.astype(np.uint8), cv2.INTER_NEAREST_EXACT)
    inner = cv2.erode(small, np.ones((3, 3), np.uint8))
    layer = np.empty((*small.shape, 4), np.uint8)
    layer[..., :3], layer[..., 3] = color[::-1], 255 * small - 165 * inner
    return {"name": name, "picture": _embed("png", layer)}


def _shrink(pixels: np.ndarray, interpolation: int) -> np.ndarray:
    scale = min(1, _LONGEST_SIDE / max(pixels.shape[:2]))
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=interpolation)


def _embed(kind: str, bgr: np.ndarray, *settings: int) -> str:
    content = cv2.imencode(f".{kind}", bgr, settings)[1]
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
