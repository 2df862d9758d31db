"""Strict JPEG decoding: whatever libjpeg-turbo warns of is an error, known quirks aside."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import simplejpeg

from gi_features._pixels import check_pixel_count
from gi_features.io.orientation import EXIF_PREFIX, exif_orientation

LeastShape = Callable[[int, int], tuple[int, int]]  # from and to (height, width)

_START, _END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_SEQUENTIAL_FRAMES = (0xC0, 0xC1)
_SCAN, _JFIF, _EXIF, _ICC = 0xDA, 0xE0, 0xE1, 0xE2
_MAX_SEGMENTS = 10_000


def decode_jpeg(data: bytes, least: LeastShape | None = None) -> tuple[np.ndarray, int]:
    """Give the RGB pixels as stored, or reduced towards ``least``, and their EXIF orientation."""
    try:
        pixels = _decode_strictly(data, least)
    except ValueError:
        # Decoding stops at the first warning, so a harmless one is removed, not ignored: it
        # would hide any damage after it.
        pixels = _decode_strictly(_without_quirks(data), least)
    for marker, start, end in _header_segments(data):
        if marker == _EXIF and data.startswith(EXIF_PREFIX, start + 4):
            return pixels, exif_orientation(data[start + 4 : end])
    return pixels, 1


def _decode_strictly(data: bytes, least: LeastShape | None) -> np.ndarray:
    height, width, _, _ = simplejpeg.decode_jpeg_header(data, strict=True)
    check_pixel_count(width, height)
    height, width = least(height, width) if least else (0, 0)
    return simplejpeg.decode_jpeg(
        data,
        "RGB",
        fastdct=False,
        fastupsample=False,
        min_height=height,
        min_width=width,
        strict=True,
    )


def _without_quirks(data: bytes) -> bytes:
    """Drop stray bytes in the header and zeros after the scan, and reset fields of no effect."""
    tidy, sequential, end = bytearray(_START), False, len(_START)
    for marker, start, end in _header_segments(data):
        segment = bytearray(data[start:end])
        sequential |= marker in _SEQUENTIAL_FRAMES
        if marker == _JFIF and segment.startswith(b"JFIF\0", 4):
            segment[9:10] = b"\1"  # the major version
        elif marker == _SCAN and sequential:
            segment[-3:] = b"\0\x3f\0"  # the range of coefficients: always all of them
        if marker != _ICC:
            tidy += segment
    scans, end_marker, _ = data[end:].partition(_END)
    scans = scans.rstrip(b"\0")
    stuffing = b"\0" if scans.endswith(b"\xff") else b""  # in a scan, 255 is written FF 00
    return bytes(tidy) + scans + stuffing + end_marker


def _header_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield the marker, start and end of each segment, up to the first scan's header."""
    end = len(_START)
    for _ in range(_MAX_SEGMENTS):
        found = _MARKER.search(data, end)
        if not found:
            return
        start = found.start()
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield data[start + 1], start, end
        if data[start + 1] == _SCAN:
            return
