import errno

import cv2
import numpy as np
import pytest

from gi_features.errors import InputError
from gi_features.io.video import read_frames
from gi_features.io.video_output import write_video

RED = np.full((33, 47, 3), (200, 30, 40), np.uint8)


def round_trip(path, frames, times):
    with write_video(path) as video:
        for rgb, seconds in zip(frames, times, strict=True):
            video.write(rgb, seconds)
    return list(read_frames(path))


@pytest.mark.parametrize("name", ["息肉 1.MP4", "a.mkv", "a.mov"])
@pytest.mark.parametrize("times", [[0], [0, 0.04, 0.08, 0.5, 0.51, 1.9, 1.94, 40], [0, 9, 9.01]])
def test_times_and_colours_survive(tmp_path, capfd, name, times):
    read = round_trip(tmp_path / name, [RED] * len(times), times)
    np.testing.assert_allclose([frame.seconds for frame in read], times)
    assert read[-1].rgb.shape == (34, 48, 3)
    np.testing.assert_allclose(read[-1].rgb[:33, :47], RED, atol=4)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_other_programs_see_the_frame_rate(tmp_path, name):
    round_trip(tmp_path / name, [RED] * 20, np.arange(20) / 10)
    capture = cv2.VideoCapture(str(tmp_path / name))
    assert capture.get(cv2.CAP_PROP_FPS) == pytest.approx(10)
    assert capture.get(cv2.CAP_PROP_FRAME_COUNT) == 20


def test_changing_sizes_grey_frames_and_stalled_times(tmp_path):
    frames = [RED, np.full((90, 20), 128, np.uint8), RED[::2, ::2]]
    read = round_trip(tmp_path / "a.mkv", frames, [0, 1, 0.5])
    assert [frame.seconds for frame in read] == [0, 1, 1.001]
    np.testing.assert_allclose(read[1].rgb, np.full((34, 48, 3), 128), atol=5)


def test_a_frame_may_be_reused_after_writing(tmp_path):
    canvas = np.zeros((32, 32, 3), np.uint8)
    with write_video(tmp_path / "a.mp4") as video:
        for number in range(3):
            canvas[:] = 100 * number
            video.write(canvas, number)
    levels = [frame.rgb.mean() for frame in read_frames(tmp_path / "a.mp4")]
    np.testing.assert_allclose(levels, [0, 100, 200], atol=3)


def test_an_interruption_keeps_the_earlier_file(tmp_path):
    (tmp_path / "a.mp4").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), write_video(tmp_path / "a.mp4") as video:
        video.write(RED, 0)
        video.write(RED, 1)
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("name", "times", "message"),
    [("a.avi", [0], "written as .mp4"), ("a.mp4", [], "no frames"), ("a.mp4", [np.nan], "time")],
)
def test_refusals_leave_nothing(tmp_path, name, times, message):
    with pytest.raises(InputError, match=message):
        round_trip(tmp_path / name, [RED] * len(times), times)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("count", [2, 60])
def test_a_full_disk_is_an_error_that_names_the_file(tmp_path, rng, name, count):
    resource = pytest.importorskip("resource")
    frames = rng.integers(256, size=(count, 128, 128, 3), dtype=np.uint8)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            round_trip(tmp_path / name, frames, range(count))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(tmp_path / name))
    assert not list(tmp_path.iterdir())
