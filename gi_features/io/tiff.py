"""The first page of a TIFF file as grey or RGB samples."""

import io

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage

from gi_features._pixels import as_pixels, check_pixel_count
from gi_features.io.orientation import ORIENTATION_TAG


def decode_tiff(data: bytes) -> tuple[np.ndarray, int]:
    """Give the samples as stored, and their orientation."""
    with TiffFile(io.BytesIO(data)) as file:
        page = file.pages.first
        check_pixel_count(page.imagewidth, page.imagelength)
        if page.is_tiled:
            check_pixel_count(page.tilewidth, page.tilelength * page.tiledepth)
        if page.samplesperpixel > 4 or page.imagedepth > 1:
            raise ValueError(f"its shape is {page.shape}; a picture has at most 4 channels")
        # tifffile fills a missing strip with zeros, and some codecs finish a short one.
        strips = list(zip(page.dataoffsets, page.databytecounts, strict=True))
        if len(strips) < np.prod(page.chunked) or not all(
            start and size and start + size <= len(data) for start, size in strips
        ):
            raise ValueError("part of the picture is missing")
        samples = page.asarray(maxworkers=1, squeeze=False)[:, 0]  # planes, H, W, channels
        samples = samples.transpose(1, 2, 0, 3).reshape(page.imagelength, page.imagewidth, -1)
        return _grey_or_rgb(samples, page), int(page.tags.valueof(ORIENTATION_TAG, 1))


def _grey_or_rgb(samples: np.ndarray, page: TiffPage) -> np.ndarray:
    meaning = page.photometric
    if meaning == PHOTOMETRIC.PALETTE:
        palette = page.colormap.T
        if palette.max() > 255:  # some writers fill the 16-bit map with 8-bit colours
            palette = palette >> 8
        return np.take(palette.astype(np.uint8), samples[..., 0], axis=0)
    if samples.dtype.kind == "u" and page.bitspersample in (2, 4, 6, 10, 12, 14):
        scale = np.iinfo(samples.dtype).max / (2**page.bitspersample - 1)
        samples = np.rint(samples * np.float32(scale)).astype(samples.dtype)
    # Three samples tagged as grey are colour: CVC-ClinicDB's files are written so.
    if meaning in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK):
        return samples
    if meaning == PHOTOMETRIC.MINISWHITE:
        return ~as_pixels(samples)
    if meaning == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        return samples  # the JPEG codec has converted them
    modes = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.YCBCR: "YCbCr"}
    if meaning not in modes or samples.dtype != np.uint8:
        raise ValueError(f"{page.bitspersample}-bit {PHOTOMETRIC(meaning).name}; save it as RGB")
    size = (page.imagewidth, page.imagelength)
    return as_pixels(Image.frombytes(modes[meaning], size, samples.tobytes()))
