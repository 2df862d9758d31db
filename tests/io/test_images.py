import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from gi_features._pixels import as_pixels
from gi_features.errors import InputError
from gi_features.io.images import decode_image, read_image, read_mask

FORMATS = {
    "JPEG": {"format": "JPEG"},
    "progressive": {"format": "JPEG", "progressive": True},
    "PNG": {"format": "PNG"},
    "TIFF": {"format": "TIFF"},
    "LZW": {"format": "TIFF", "compression": "tiff_lzw"},
    "JPEG in TIFF": {"format": "TIFF", "compression": "jpeg"},
    "BMP": {"format": "BMP"},
    "WebP": {"format": "WEBP", "lossless": True},
    "lossy WebP": {"format": "WEBP"},
}


@pytest.fixture
def rgb(rng):
    return cv2.resize(rng.integers(256, size=(20, 30, 3), dtype=np.uint8), (91, 61))


def encode(pixels, kind, mode=None, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(buffer, **FORMATS[kind], **options)
    return buffer.getvalue()


def encode_tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


def by_pillow(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


def assert_decodes_to(data, expected, atol=0):
    pixels = decode_image(data, "x")
    assert pixels.dtype == np.uint8
    assert pixels.flags.c_contiguous and pixels.flags.writeable
    assert pixels.shape == expected.shape
    np.testing.assert_allclose(pixels, expected, atol=atol)


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("trailer", [b"", b"\0\0 appended by a recorder"])
def test_formats_agree_with_pillow(rgb, kind, mode, trailer):
    data = encode(rgb, kind, mode)
    assert_decodes_to(data + trailer, by_pillow(data))


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, mode) for kind in ("PNG", "TIFF", "BMP") for mode in ("1", "P", "RGBA")]
    + [("PNG", "LA"), ("TIFF", "LA"), ("TIFF", "CMYK"), ("LZW", "YCbCr"), ("JPEG", "CMYK")],
)
def test_colour_modes_agree_with_pillow(rgb, kind, mode):
    opaque_palette = mode == "P" and kind != "PNG"
    data = encode(rgb if opaque_palette else np.dstack([rgb, rgb[::-1, :, 0]]), kind, mode)
    assert_decodes_to(data, by_pillow(data), atol=1 if mode in ("CMYK", "YCbCr") else 0)


@pytest.mark.parametrize("sampling", [0x411111, 0x221111, 0x211111, 0x121111, 0x111111])
def test_jpeg_equals_opencv(rgb, sampling):
    data = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling])[1]
    assert_decodes_to(data.tobytes(), cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


@pytest.mark.parametrize("peak", [200, 65535])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_16_bit_file_equals_its_array(rng, peak, suffix):
    deep = rng.integers(peak + 1, size=(9, 11, 3), dtype=np.uint16)
    assert_decodes_to(cv2.imencode(suffix, deep[..., ::-1])[1].tobytes(), as_pixels(deep))


def test_tiff_layouts(rgb):
    planes = encode_tiff(rgb.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    assert_decodes_to(planes, rgb)
    assert_decodes_to(encode_tiff(rgb, tile=(16, 16), bigtiff=True), rgb)
    assert_decodes_to(encode_tiff(rgb, photometric="minisblack", planarconfig="contig"), rgb)
    assert_decodes_to(encode_tiff(rgb / np.float32(255), photometric="rgb"), rgb)
    assert_decodes_to(encode_tiff(~rgb[..., 0], photometric="miniswhite"), rgb[..., [0, 0, 0]])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WebP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(rgb, kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    stored = Image.fromarray(by_pillow(encode(rgb, kind)))
    stored.getexif()[274] = orientation
    assert_decodes_to(encode(rgb, kind, exif=exif), np.asarray(ImageOps.exif_transpose(stored)))


def test_any_script_in_a_path_and_a_wrong_extension(tmp_path):
    path = tmp_path / "Bærum" / "息肉 1.JPG"
    path.parent.mkdir()
    path.write_bytes(encode(np.full((8, 8, 3), (255, 0, 0), np.uint8), "PNG"))
    assert (read_image(path) == (255, 0, 0)).all()


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0, 0.002, 0.03, 0.5, 0.9])
def test_a_cut_file_is_an_error_and_prints_nothing(rgb, kind, share, capfd, caplog):
    data = encode(rgb, kind)
    with pytest.raises(InputError, match=r"^cut\.img: "):
        decode_image(data[: int(len(data) * share)], "cut.img")
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


def with_quirk(jpeg, quirk):
    tables, scan = jpeg.index(b"\xff\xdb"), jpeg.index(b"\xff\xda")
    return {
        "none": jpeg,
        "stray header bytes": jpeg[:tables] + b"\0\1\2" + jpeg[tables:],
        "unknown JFIF version": jpeg[:11] + b"\3" + jpeg[12:],
        "zeroed scan fields": jpeg[: scan + 11] + bytes(3) + jpeg[scan + 14 :],
        "padded scan": jpeg[:-2] + bytes(100) + jpeg[-2:],
        "unreadable EXIF": jpeg[:2] + b"\xff\xe1\0\x0cExif\0\0II*\0" + jpeg[2:],
        "bad ICC marker": jpeg[:2] + b"\xff\xe2\0\x11ICC_PROFILE\0\5\1x" + jpeg[2:],
    }[quirk]


@pytest.mark.parametrize(
    "quirk",
    [
        "none",
        "stray header bytes",
        "unknown JFIF version",
        "zeroed scan fields",
        "padded scan",
        "unreadable EXIF",
        "bad ICC marker",
    ],
)
def test_a_harmless_quirk_reads_and_hides_no_damage(rgb, quirk, capfd):
    jpeg = encode(rgb, "JPEG")
    assert_decodes_to(with_quirk(jpeg, quirk), by_pillow(jpeg))
    half = len(jpeg) // 2
    for damaged in (
        jpeg[:half] + b"\xff\xd9",
        jpeg[:half] + bytes(5000) + b"\xff\xd9",
        jpeg[:half] + jpeg[half + 400 :],
        jpeg[:half] + jpeg[half - 300 :],
    ):
        with pytest.raises(InputError, match="damaged"):
            decode_image(with_quirk(damaged, quirk), "x")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", ["JPEG", "progressive", "PNG", "LZW", "JPEG in TIFF"])
def test_a_file_whose_second_half_was_never_written_is_an_error(rgb, kind):
    data = encode(rgb, kind)
    with pytest.raises(InputError, match="damaged"):
        decode_image(data[: len(data) // 2].ljust(len(data), b"\0"), "x")


def test_a_progressive_jpeg_without_its_last_scans_is_an_error(rgb):
    data = encode(rgb, "progressive")
    with pytest.raises(InputError, match="damaged"):
        decode_image(data[: data.rindex(b"\xff\xc4")], "x")


def test_png_checksums_count_but_its_warnings_do_not(rgb, capfd, caplog):
    png = encode(rgb, "PNG")
    assert_decodes_to(png[:33] + png_chunk(b"iCCP", b"x\0\0bad") + png[33:], rgb)
    for position in (200, len(png) - 25):
        with pytest.raises(InputError, match="damaged"):
            decode_image(png[:position] + bytes([png[position] ^ 1]) + png[position + 1 :], "x")
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


def test_unusable_files_are_named(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.jpg").write_text("words")
    for name, cause in [
        ("empty", "the file is empty"),
        ("text", "not a JPEG"),
        ("gone", "No such"),
    ]:
        with pytest.raises(InputError, match=f"{name}.jpg: {cause}"):
            read_image(tmp_path / f"{name}.jpg")


def test_the_pixel_limit_is_read_from_the_header(rgb):
    jpeg, png, bmp = (encode(rgb, kind) for kind in ("JPEG", "PNG", "BMP"))
    frame = jpeg.index(b"\xff\xc0") + 5
    tiff = encode_tiff(rgb)
    for side in (91, 61):
        tiff = tiff.replace(struct.pack("<II", 1, side), struct.pack("<II", 1, 30000))
    for data in (
        jpeg[:frame] + struct.pack(">HH", 30000, 30000) + jpeg[frame + 4 :],
        png[:16] + struct.pack(">II", 30000, 30000) + png[24:],
        bmp[:18] + struct.pack("<II", 30000, 30000) + bmp[26:],
        tiff,
    ):
        with pytest.raises(InputError, match=r"^x: 30000x30000 is past the limit"):
            decode_image(data, "x")


def test_a_mask_is_the_same_however_it_is_saved(tmp_path):
    disc = cv2.circle(np.zeros((60, 80), np.uint8), (40, 30), 20, 1, cv2.FILLED)
    for name, values in {
        "255.jpg": disc * 255,
        "255.png": disc * 255,
        "1.png": disc,
        "deep.png": disc.astype(np.uint16),
        "red.png": np.dstack([disc * 0, disc * 0, disc * 128]),
        "float.tif": disc.astype(np.float32),
    }.items():
        cv2.imwrite(str(tmp_path / name), values)
        np.testing.assert_array_equal(read_mask(tmp_path / name), disc > 0, strict=True)


def test_jpeg_and_png_need_no_heavy_library(tmp_path, rgb):
    for kind in ("JPEG", "PNG"):
        (tmp_path / kind).write_bytes(encode(rgb, kind))
    script = (
        "import sys, gi_features as gi; [gi.read_image(path) for path in sys.argv[1:]];"
        "assert not {'pandas', 'sklearn', 'scipy', 'tifffile', 'PIL', 'av'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], check=True)


def test_sample_files_agree_with_opencv(shared_data, capfd):
    files = [
        file
        for file in (shared_data / "formats").glob("*/*")
        if file.suffix in (".jpg", ".png", ".tif", ".tiff")
    ]
    assert len(files) > 100
    ours = [read_image(file) for file in files]
    assert capfd.readouterr() == ("", "")
    for file, pixels in zip(files, ours, strict=True):
        expected = cv2.imread(str(file), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)[..., ::-1]
        np.testing.assert_array_equal(pixels, as_pixels(expected), err_msg=file.name)


@pytest.mark.parametrize("number", [3, 6])
def test_cvc_tiffs_equal_their_png_copies(shared_data, number):
    for part, read in (("Original", read_image), ("Ground Truth", read_mask)):
        np.testing.assert_array_equal(
            read(shared_data / "formats/cvc-tiff" / part / f"{number}.tif"),
            read(shared_data / "cvc-clinicdb" / part / f"{number}.png"),
        )
