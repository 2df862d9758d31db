from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from gi_features.errors import InputError
from gi_features.io import video
from gi_features.io.video import read_frames

LOSSY = [
    ("a.mp4", "libx264", "yuv420p"),
    ("a.mkv", "libx264", "yuv420p"),
    ("a.avi", "libx264", "yuv420p"),
    ("a.avi", "mpeg4", "yuv420p"),
    ("a.avi", "mjpeg", "yuvj420p"),
    ("a.mpg", "mpeg2video", "yuv420p"),
]


def write_video(path, frames, codec="ffv1", pixels="bgr0", milliseconds=None, rotation=0, **tags):
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=25)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.thread_count = pixels, 1
        for name, value in tags.items():
            setattr(encoder, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        if milliseconds:
            encoder.time_base = Fraction(1, 1000)
        for number, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(
                format=pixels,
                dst_colorspace=tags.get("colorspace"),
                dst_color_range=tags.get("color_range"),
            )
            frame.pts = milliseconds[number] if milliseconds else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture
def frames(rng):
    scene = cv2.resize(rng.integers(256, size=(12, 40, 3), dtype=np.uint8), (240, 48))
    return [scene[:, 4 * number : 4 * number + 70].copy() for number in range(40)]


@pytest.mark.parametrize(
    "setting", [("息肉 1.MKV", "ffv1", "bgr0"), ("a.avi", "ffv1", "bgr0"), ("a.mp4", "libx264rgb")]
)
def test_lossless_video_gives_the_same_pixels(tmp_path, frames, setting):
    name, codec, *pixels = setting
    extra = {} if pixels else {"pixels": "rgb24", "options": {"crf": "0"}}
    read = list(read_frames(write_video(tmp_path / name, frames, codec, *pixels, **extra)))
    np.testing.assert_array_equal([frame.rgb for frame in read], frames)
    assert all(frame.rgb.flags.c_contiguous and frame.rgb.flags.writeable for frame in read)


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_tags_need_not_be_utf_8(tmp_path, frames, name):
    data = write_video(file := tmp_path / name, frames).read_bytes()
    assert b"Lavf" in data  # the encoder's tag
    file.write_bytes(data.replace(b"Lavf", "Müßä".encode("latin-1")))
    assert len(list(read_frames(file))) == len(frames)


@pytest.mark.parametrize(("name", "codec", "pixels"), LOSSY)
def test_numbers_and_times(tmp_path, frames, name, codec, pixels):
    read = list(read_frames(write_video(tmp_path / name, frames, codec, pixels), every=3))
    assert [frame.index for frame in read] == list(range(0, 40, 3))
    np.testing.assert_allclose([frame.seconds for frame in read], np.arange(0, 40, 3) / 25)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_times_come_from_timestamps(tmp_path, frames, name):
    times = [0, 40, 80, 500, 510, 1900, 1940, 4000]
    path = write_video(tmp_path / name, frames[:8], "libx264", "yuv420p", times)
    np.testing.assert_allclose([frame.seconds * 1000 for frame in read_frames(path)], times)


@pytest.mark.parametrize("tags", [{}, {"colorspace": 1}, {"colorspace": 1, "color_range": 2}])
def test_red_stays_red_in_each_colour_standard(tmp_path, tags):
    red = np.full((32, 32, 3), (200, 30, 40), np.uint8)
    path = write_video(tmp_path / "a.mp4", [red] * 2, "libx264", "yuv420p", **tags)
    np.testing.assert_allclose(next(read_frames(path)).rgb, red, atol=4)


def test_rotated_video_is_upright(tmp_path, frames):
    path = write_video(tmp_path / "a.mp4", frames[:2], "png", "rgb24", rotation=90)
    upright = cv2.VideoCapture(str(path)).read()[1][..., ::-1]
    assert upright.shape == (70, 48, 3)
    np.testing.assert_array_equal(next(read_frames(path)).rgb, upright)


@pytest.mark.parametrize(("name", "codec", "pixels"), LOSSY[:-1])
@pytest.mark.parametrize("share", [0.02, 0.6, 0.8])
def test_a_cut_video_is_an_error(tmp_path, frames, capfd, name, codec, pixels, share):
    path = write_video(tmp_path / name, frames, codec, pixels)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=name):
        list(read_frames(path))
    assert not capfd.readouterr().err


@pytest.mark.parametrize(("name", "codec", "pixels"), LOSSY[:-1])
def test_a_hole_in_a_video_is_an_error(tmp_path, frames, name, codec, pixels):
    path = write_video(tmp_path / name, frames, codec, pixels)
    data = bytearray(path.read_bytes())
    start = len(data) * 7 // 10
    data[start : start + 500] = bytes(500)
    path.write_bytes(data)
    with pytest.raises(InputError, match=name):
        list(read_frames(path))


@pytest.mark.parametrize("text", ["", "words", "ffconcat version 1.0\nfile real.mkv\n"])
def test_other_files_are_not_videos(tmp_path, frames, text):
    write_video(tmp_path / "real.mkv", frames[:2])
    (tmp_path / "a.mp4").write_text(text)
    with pytest.raises(InputError, match=r"a\.mp4: not a readable video"):
        list(read_frames(tmp_path / "a.mp4"))


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv"])
def test_a_clip_copied_from_a_longer_video_reads(tmp_path, frames, name):
    open_groups = {"x264-params": "open-gop=1:keyint=10:bframes=3:b-adapt=0"}
    whole = write_video(tmp_path / "a.mp4", frames, "libx264", "yuv420p", options=open_groups)
    with av.open(str(whole)) as source, av.open(str(tmp_path / name), "w") as clip:
        stream = clip.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        start = [number for number, packet in enumerate(packets) if packet.is_keyframe][1]
        for packet in packets[start:]:
            packet.stream = stream
            clip.mux(packet)
    expected = [frame.rgb for frame in read_frames(whole)][10:]
    for threads in (1, 3):
        read = read_frames(tmp_path / name, threads=threads)
        np.testing.assert_array_equal([frame.rgb for frame in read], expected)


def test_bad_arguments(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        list(read_frames(tmp_path / "a.mp4"))
    with pytest.raises(InputError, match="every must be 1 or more"):
        list(read_frames(tmp_path, every=0))


def test_frames_past_the_limit_are_refused(tmp_path, frames, monkeypatch):
    monkeypatch.setattr("gi_features._pixels.MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="70x48 is past the limit"):
        next(video.read_frames(write_video(tmp_path / "a.mkv", frames[:1])))


@pytest.mark.parametrize("name", ["polyp.mp4", "annotated.mp4"])
def test_real_clips_agree_with_opencv(shared_data, name):
    path = shared_data / "video" / name
    capture = cv2.VideoCapture(str(path))
    first, *_, last = read_frames(path, every=int(capture.get(cv2.CAP_PROP_FRAME_COUNT)) - 1)
    assert np.abs(first.rgb.astype(int) - capture.read()[1][..., ::-1]).mean() < 2
    assert last.seconds == pytest.approx(last.index / capture.get(cv2.CAP_PROP_FPS), abs=0.1)


def test_threads_give_the_same_frames_and_find_the_same_damage(tmp_path, frames, rng):
    path = write_video(tmp_path / "a.mp4", frames, "libx264", "yuv420p")
    whole = path.read_bytes()

    def outcome(threads):
        try:
            return [(one.seconds, one.rgb.tobytes()) for one in read_frames(path, threads=threads)]
        except InputError:
            return None

    assert len(outcome(3)) == video.count_frames(path) == 40
    faults = 0
    for start in [len(whole), *range(len(whole) - 30, len(whole) // 2, -40)]:
        path.write_bytes((whole[:start] + rng.bytes(30) + whole[start + 30 :])[: len(whole)])
        alone = outcome(1)
        assert outcome(3) == alone
        faults += alone is None
    assert faults > 10
