"""H.264 video files from RGB frames with their times."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from gi_features._pixels import as_pixels
from gi_features.errors import InputError
from gi_features.io.atomic import atomic_path

WRITABLE_SUFFIXES = (".mp4", ".mkv", ".mov")
_TICKS_PER_SECOND = 90_000
_LONE_FRAME_TICKS = _TICKS_PER_SECOND // 25
_LEAST_TICKS = _TICKS_PER_SECOND // 1000  # Matroska counts milliseconds
# With no look-ahead, each frame leaves the encoder at once and can be given its duration.
_ENCODER_OPTIONS = {"preset": "superfast", "tune": "zerolatency", "crf": "20"}


@contextmanager
def write_video(path: str | os.PathLike[str]) -> Iterator[VideoWriter]:
    """Open a video for writing; the file appears only when the block succeeds.

    Parameters
    ----------
    path : str or Path
        An .mp4, .mkv or .mov file. AVI cannot store a time for each frame.

    Examples
    --------
    >>> with write_video("copy.mp4") as video:  # doctest: +SKIP
    ...     for frame in read_frames("clip.avi"):
    ...         video.write(frame.rgb, frame.seconds)
    """
    check_video_name(path)
    # An absolute path, since FFmpeg reads a name before a colon as a protocol.
    with atomic_path(Path(path).absolute()) as temporary, av.open(str(temporary), "w") as video:
        writer = VideoWriter(video)
        yield writer
        if not writer.n_frames:
            raise InputError(f"{path}: there are no frames to write")
        writer._finish()


def check_video_name(path: str | os.PathLike[str]) -> None:
    """Refuse a file name whose format cannot be written."""
    if Path(path).suffix.lower() not in WRITABLE_SUFFIXES:
        raise InputError(f"{path}: a video is written as {', '.join(WRITABLE_SUFFIXES)}")


class VideoWriter:
    """The open video that `write_video` gives; ``n_frames`` counts what it has taken."""

    def __init__(self, container: av.container.OutputContainer) -> None:
        self.n_frames = 0
        self._container = container
        self._converter = VideoReformatter()
        self._stream: av.VideoStream | None = None
        self._held: av.VideoFrame | None = None  # until the next frame says how long it lasts
        self._tick, self._duration = 0, _LONE_FRAME_TICKS

    def write(self, rgb: np.ndarray, seconds: float) -> None:
        """Add a frame, to be shown from ``seconds`` until the next one.

        An odd width or height gains a copy of its last pixels, because players need even sides.
        Later frames are scaled to the first one's size. A time that does not advance is moved to
        a millisecond after the one before.
        """
        if not math.isfinite(seconds):
            raise InputError(f"frame {self.n_frames} has the time {seconds}")
        frame = self._convert(as_pixels(rgb))
        earliest = self._tick + _LEAST_TICKS if self.n_frames else 0
        tick = max(round(seconds * _TICKS_PER_SECOND), earliest)
        if self._held is not None:
            self._duration = tick - self._tick
            self._encode(self._held)
        frame.pts, frame.time_base = tick, Fraction(1, _TICKS_PER_SECOND)
        self._held, self._tick = frame, tick
        self.n_frames += 1

    def _convert(self, pixels: np.ndarray) -> av.VideoFrame:
        height, width = pixels.shape[:2]
        if height % 2 or width % 2:
            pixels = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        frame = av.VideoFrame.from_numpy_buffer(pixels, "rgb24" if pixels.ndim == 3 else "gray")
        like = self._held or frame
        return self._converter.reformat(
            frame,
            like.width,
            like.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )

    def _encode(self, frame: av.VideoFrame) -> None:
        self._stream = self._stream or self._add_stream(frame)
        self._mux(self._stream.encode(frame))

    def _add_stream(self, frame: av.VideoFrame) -> av.VideoStream:
        rate = Fraction(_TICKS_PER_SECOND, self._duration).limit_denominator(1001)
        stream = self._container.add_stream("libx264", rate or 1, _ENCODER_OPTIONS)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, "yuv420p"
        codec.time_base = stream.time_base = Fraction(1, _TICKS_PER_SECOND)
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.thread_count = 1
        return stream

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._duration
            self._container.mux(packet)

    def _finish(self) -> None:
        assert self._held is not None
        self._encode(self._held)
        assert self._stream is not None
        self._mux(self._stream.encode())
