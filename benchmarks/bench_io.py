"""Reading images, video and label tables."""

from collections import deque
from collections.abc import Iterator

import av
import cv2
import numpy as np

from benchmarks.harness import Bench, Row
from gi_features.io.datasets import load_dataset
from gi_features.io.images import read_image
from gi_features.io.label_tables import write_label_table
from gi_features.io.video import read_frames

_CLIP_FRAMES = 50


def run(bench: Bench) -> Iterator[Row]:
    """Measure each reader."""
    same = all(map(np.array_equal, map(read_image, bench.files), bench.frames, strict=True))
    yield bench.against_decoding(
        "JPEG file to checked RGB", read_image, bench.files, at_most=1.1, correct=same
    )
    yield _video(bench)
    yield _label_table(bench)


def _video(bench: Bench) -> Row:
    clip = bench.scratch / "clip.mp4"
    frames = [np.roll(bench.frames[0], 2 * number, axis=1) for number in range(_CLIP_FRAMES)]
    with av.open(str(clip), "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for rgb in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())
    errors = [
        cv2.absdiff(read.rgb, rgb).mean()
        for read, rgb in zip(read_frames(clip), frames, strict=True)
    ]
    per_clip, per_file = bench.seconds(
        (lambda path: deque(read_frames(path), maxlen=0), [clip]), (read_image, bench.files)
    )
    per_frame = per_clip / _CLIP_FRAMES
    detail = f"{per_frame * 1e3:.2f} ms; a JPEG file {per_file * 1e3:.2f} ms"
    return Row(
        "H.264 frames against JPEG files",
        per_file / per_frame,
        "x",
        detail,
        at_least=0.8,
        correct=bool(max(errors) < 5),
    )


def _label_table(bench: Bench) -> Row:
    folder = bench.scratch / "listed"
    folder.mkdir()
    paths = [folder / f"{number}.jpg" for number in range(10_000)]
    labels = [f"class-{number % 8}" for number in range(len(paths))]
    for path in paths:
        path.touch()
    write_label_table(folder / "labels.csv", paths, labels, paths)
    (seconds,) = bench.seconds((load_dataset, [folder]))
    same = load_dataset(folder).labels.tolist() == labels
    return Row("Load and check a label table", len(paths) / seconds, "rows/s", correct=same)
