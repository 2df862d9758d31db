"""Image and mask files as upright pixels. A damaged file is an error, never a picture."""

import io
import logging
import os
import struct
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

import numpy as np

from gi_features._pixels import as_pixels, check_pixel_count
from gi_features.errors import InputError
from gi_features.io.jpeg import LeastShape, decode_jpeg
from gi_features.io.orientation import exif_orientation, turn_upright

MAX_FILE_BYTES = 2**31  # twice the largest allowed picture as raw 16-bit RGBA

_decoding = ContextVar("decoding", default=False)
# These libraries log about files that we either read correctly or refuse in our own words.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addFilter(lambda _: not _decoding.get())


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a JPEG, PNG, TIFF, BMP or WebP file.

    The picture is turned upright by its EXIF orientation, alpha is dropped, and 16-bit samples are
    scaled from 0..65535. The content sets the format, whatever the extension.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    ndarray
        H x W x 3, uint8, RGB.

    Raises
    ------
    InputError
        If the file is missing, damaged, not an image, or has more than 2**27 pixels.
    """
    return decode_image(read_bytes(path), path)


def read_mask(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a mask file, whether it is saved as 0/255, as 0/1, in colour or as a JPEG.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    ndarray
        H x W booleans: true above half the file's highest value, or, where the values are small
        class numbers (up to 16), wherever they are not zero.
    """
    values = _samples(read_bytes(path), path)
    if values.ndim == 3:
        planes = np.moveaxis(values, 2, 0)[: 3 if values.shape[2] >= 3 else 1]
        values = np.ascontiguousarray(planes).max(axis=0)  # far faster than along a pixel
    peak = values.max()
    least = peak / 2 if values.dtype.kind == "f" else peak // 2 if peak > 16 else 0
    return np.ascontiguousarray(values > least)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Read a whole file, or raise an `InputError` that names it."""
    try:
        with io.FileIO(os.fspath(path)) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise InputError(f"{path}: the file is past the limit of {MAX_FILE_BYTES:,} bytes")
            return file.readall()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def decode_image(
    data: bytes, name: str | os.PathLike[str], least: LeastShape | None = None
) -> np.ndarray:
    """Decode a file's bytes as `read_image` does; ``name`` is for error messages.

    ``least`` maps the stored height and width to those that would do; a JPEG may then shrink.
    """
    samples = _samples(data, name, least)
    try:
        pixels = as_pixels(samples)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def _samples(
    data: bytes, name: str | os.PathLike[str], least: LeastShape | None = None
) -> np.ndarray:
    """Decode to upright grey or RGB samples of the file's own type, perhaps with alpha."""
    decode: Callable[[bytes], tuple[np.ndarray, int]]
    if data.startswith(b"\xff\xd8"):
        kind, decode = "JPEG", partial(decode_jpeg, least=least)
    elif data.startswith(b"\x89PNG"):
        kind, decode = "PNG", _decode_png
    elif data.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        kind, decode = "TIFF", _decode_tiff
    elif data.startswith(b"BM"):
        kind, decode = "BMP", _decode_bmp
    elif data.startswith(b"WEBP", 8):
        kind, decode = "WebP", _decode_webp
    elif data.startswith(b"DICM", 128):
        raise InputError(f"{name}: DICOM is not read; export the frames as PNG")
    else:
        cause = "not a JPEG, PNG, TIFF, BMP or WebP image" if data else "the file is empty"
        raise InputError(f"{name}: {cause}")
    token = _decoding.set(True)
    try:
        return turn_upright(*decode(data))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except ImportError:
        raise
    except Exception as error:  # on damaged input the decoders raise errors of every type
        raise InputError(f"{name}: damaged or unsupported {kind} file ({error})") from error
    finally:
        _decoding.reset(token)


def _decode_png(data: bytes) -> tuple[np.ndarray, int]:
    import imagecodecs

    check_pixel_count(*struct.unpack_from(">II", data, 16))
    exif = data.find(b"eXIf", 0, data.find(b"IDAT"))
    return imagecodecs.png_decode(data), exif_orientation(data[exif + 4 :]) if exif > 0 else 1


def _decode_tiff(data: bytes) -> tuple[np.ndarray, int]:
    from gi_features.io.tiff import decode_tiff

    return decode_tiff(data)


def _decode_bmp(data: bytes) -> tuple[np.ndarray, int]:
    from PIL.BmpImagePlugin import BmpImageFile

    image = BmpImageFile(io.BytesIO(data))
    check_pixel_count(*image.size)
    return as_pixels(image), 1


def _decode_webp(data: bytes) -> tuple[np.ndarray, int]:
    from PIL.WebPImagePlugin import WebPImageFile

    image = WebPImageFile(io.BytesIO(data))
    check_pixel_count(*image.size)
    return as_pixels(image), exif_orientation(image.info.get("exif", b""))
