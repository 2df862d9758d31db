"""Video files as a stream of upright RGB frames with their true times."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from gi_features._pixels import MAX_PIXELS, as_pixels, check_pixel_count
from gi_features.errors import InputError
from gi_features.io.inputs import existing

# Containers only: a playlist would make FFmpeg open other files or addresses.
_OPEN_OPTIONS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,asf"}
_MAX_THREADS = 8  # each holds frames of its own


class VideoFrame(NamedTuple):
    """A frame with its number from 0, and its time from the first frame."""

    index: int  # type: ignore[assignment]  # hides tuple.index
    seconds: float
    rgb: np.ndarray


def read_frames(
    path: str | os.PathLike[str], every: int = 1, threads: int = 1
) -> Generator[VideoFrame]:
    """Stream a video file's frames in constant memory.

    Parameters
    ----------
    path : str or Path
    every : int
        Yield frames 0, ``every``, 2 ``every``, ...
    threads : int
        How many may decode H.264. Other codecs use one.

    Yields
    ------
    VideoFrame
        ``rgb`` is H x W x 3, uint8. ``seconds`` comes from the timestamps, not the frame rate.

    Raises
    ------
    InputError
        If the file is not a video; or, after the frames before the fault, if it is damaged or
        cut short.
    """
    if every < 1:
        raise InputError(f"every must be 1 or more, not {every}")
    file = existing(path).absolute()
    count = 0
    converter = VideoReformatter()
    try:
        with _open(file) as video:
            for seconds, frame in _timed_frames(video, threads):
                if count % every == 0:
                    rgb = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                    upright = np.rot90(rgb, round(frame.rotation / 90))
                    yield VideoFrame(count, seconds, as_pixels(upright))
                count += 1
    except (av.FFmpegError, InputError) as error:
        fault = f"damaged after frame {count - 1}" if count else "not a readable video"
        raise InputError(f"{path}: {fault} ({getattr(error, 'strerror', error)})") from error


def count_frames(path: str | os.PathLike[str]) -> int:
    """Count a video's stored pictures without decoding them; faults are left to `read_frames`."""
    count = 0
    with suppress(av.FFmpegError), _open(existing(path).absolute()) as video:
        if stream := video.streams.best("video"):
            for packet in video.demux(stream):
                count += packet.size > 0
    return count


def _open(file: Path) -> av.container.InputContainer:
    return av.open(str(file), container_options=_OPEN_OPTIONS)


def _timed_frames(
    video: av.container.InputContainer, threads: int
) -> Iterator[tuple[float, av.VideoFrame]]:
    stream = video.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        raise InputError("it has no picture track in a known codec")
    check_pixel_count(stream.codec_context.width, stream.codec_context.height)
    tick = Fraction(1) * (stream.time_base or 0)  # PyAV has rationals of its own
    usual_step = Fraction(1) / (stream.guessed_rate or 25)
    # AVI stores only the order of decoding, which is not that of display where frames look ahead.
    by_decoding_time = video.format.name == "avi"
    threaded = _set_up_decoder(stream.codec_context, 1 if by_decoding_time else threads)
    first = None
    time = end = latest_sent = Fraction(0)
    for packet in video.demux(stream):
        if packet.is_corrupt:
            raise InputError("the file is cut short or corrupt")
        if threaded and packet.pts is not None and not packet.is_discard:
            latest_sent = max(latest_sent, packet.pts * tick)
        for frame in stream.decode(packet):
            if frame.is_corrupt:
                raise InputError("a frame is corrupt")
            stamp = frame.dts if by_decoding_time else frame.pts
            time = time + usual_step if stamp is None else stamp * tick
            first = time if first is None else first
            end = time + max(usual_step, (frame.duration or 0) * tick)
            yield float(time - first), frame
    if first is None:
        raise InputError("it has no frames")
    # Threads give up on the last frames without a word if one of them is damaged.
    if threaded and latest_sent > time + usual_step * Fraction(3, 4):
        raise InputError("its last frames are corrupt")
    promised = _promised_end(video, stream, tick)
    if end < promised - 2 * usual_step:
        raise InputError(f"it ends at {float(end):.2f} s of {promised:.2f} s")


def _set_up_decoder(decoder: av.VideoCodecContext, threads: int) -> bool:
    """Make the decoder report damage, and tell whether it got more than one thread."""
    # H.264 marks its damaged frames, and "explode" would refuse a clip cut from a longer video.
    marks_damage = decoder.name == "h264"
    checks = "crccheck" if marks_damage else "crccheck+explode"
    decoder.options = {"err_detect": checks, "max_pixels": str(MAX_PIXELS)}
    # Threads lose other codecs' reports of damage, and threads on slices lose H.264's too.
    decoder.thread_type = "FRAME"
    decoder.thread_count = min(threads, _MAX_THREADS) if marks_damage else 1
    return decoder.thread_count > 1


def _promised_end(
    video: av.container.InputContainer, stream: av.VideoStream, tick: Fraction
) -> float:
    """Give the time at which the header says that the pictures end; 0 if it does not say."""
    if video.format.name == "avi":
        return float(stream.frames * tick)
    if "matroska" in video.format.name:
        if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
            return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
        # Sound may go on after the last picture.
        return (video.duration or 0) / av.time_base if len(video.streams) == 1 else 0
    return float((stream.duration or 0) * tick)
