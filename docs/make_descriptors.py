"""Write docs/descriptors.md and its pictures: ``python -m docs.make_descriptors``."""

import inspect
import re
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import gi_features as gi
from benchmarks.__main__ import timed_frames
from benchmarks.harness import Bench
from gi_features.extraction.plan import Plan
from gi_features.extraction.sources import Source
from gi_features.io.demo import write_demo
from gi_features.model.recipes import tissue_steps
from gi_features.model.speed import one_thread

DOCS = Path(__file__).parent
DATA = Path("../shared/data")  # only timed: the pictures show drawn frames
SHOWN = {5: "tab:blue", 19: "tab:red"}
INTRODUCTION = """# Descriptors

Every name works in `gi.describe`, in `FeatureExtractor` and in `--features`; see
[Features](features.md) for masks, channels and writing your own. `python -m docs.make_descriptors`
writes this page from the registry and the classes' docstrings.

Length and cost are for the default settings. Cost is in D, the time to decode one 720x576 JPEG in
the same run, on one thread and on Kvasir frames: once for the whole frame, and once for its tissue
at the working size, as recipes see it. [Benchmarks](benchmarks.md) names the machine. Each
picture shows the values for two drawn frames.

| Name | Length | Cost, 720x576 | Cost, 224 px | Meaning |
|---|--:|--:|--:|---|
"""


def main() -> None:
    """Measure, draw and describe every descriptor."""
    (DOCS / "descriptors").mkdir(exist_ok=True)
    np.empty(30 << 20, np.uint8)  # as in the benchmarks, so that page faults do not inflate D
    rows, sections = [], []
    with tempfile.TemporaryDirectory() as scratch, one_thread():
        files = timed_frames(DATA, Path(scratch))
        bench = Bench(files, DATA, Path(scratch), repeats=3, clock=time.process_time)
        tissue = [Source(file).frame(tissue_steps()) for file in files]
        folder = write_demo(Path(scratch) / "drawn", per_class=4, size=(720, 576))
        drawn = [Source(file).frame(tissue_steps()) for file in sorted(folder.glob("*/*.jpg"))]
        for name in gi.list_descriptors():
            plan = gi.FeatureExtractor(name).fit(drawn).plan_
            descriptor = plan.descriptors[name]
            whole, small = (_cost(bench, descriptor, frames) for frames in (bench.frames, tissue))
            meaning, _, definition = inspect.getdoc(descriptor).partition("\n\n")
            rows.append(
                f"| [`{name}`](#{name}) | {len(plan.columns):,} | {whole} | {small} | {meaning} |"
            )
            _draw(name, plan, [drawn[index] for index in SHOWN])
            settings = ", ".join(f"{k}={v!r}" for k, v in descriptor.get_params().items())
            sections.append(
                f"## {name}\n\n`{name}({settings})`\n\n![{name}](descriptors/{name}.png)\n\n"
                + _as_markdown(definition or meaning)
            )
    page = INTRODUCTION + "\n".join(rows) + "\n\n" + "\n\n".join(sections) + "\n"
    (DOCS / "descriptors.md").write_text(page, encoding="utf-8")


def _cost(bench: Bench, descriptor: gi.Descriptor, images: list) -> str:
    def describe(image: np.ndarray) -> np.ndarray:
        return descriptor(Source(image).frame())

    value = bench.against_decoding("", describe, images, at_most=None, correct=None).value
    return f"{value:.2f}" if value < 10 else f"{value:.0f}"


def _draw(name: str, plan: Plan, frames: list[gi.Frame]) -> None:
    figure = Figure((7, 1.7), dpi=90, layout="constrained")
    for (left, right), frame, color in zip(
        figure.subplots(2, 2, width_ratios=[1, 8], sharex="col"),
        frames,
        SHOWN.values(),
        strict=True,
    ):
        left.imshow(cv2.resize(frame.rgb, (64, 64), interpolation=cv2.INTER_AREA))
        left.axis("off")
        values = plan.descriptors[name](frame)
        right.stairs(values, fill=True, color=color, linewidth=0.6, edgecolor=color)
        if values.max() > 1000 * np.median(np.abs(values)) > 0:
            right.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(values.max()) - 2))
            right.minorticks_off()
        right.tick_params(labelsize=6)
        right.spines[["top", "right"]].set_visible(False)
    file = DOCS / "descriptors" / f"{name}.png"
    figure.savefig(file)
    Image.open(file).convert("RGB").quantize(128).save(file, optimize=True)


def _as_markdown(docstring: str) -> str:
    """Turn NumPy sections into bold headings and lists."""
    prose, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring.replace("``", "`"), flags=re.M)
    text = re.sub(r"::$", ":", prose.strip(), flags=re.M)
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        if heading in ("Parameters", "Attributes"):
            body = re.sub(r"^(\S.*?) : (.*)$", r"- `\1` (\2):", body, flags=re.M)
            body = re.sub(r"\n {4}", " ", body)
        text += f"\n\n**{heading}**\n\n{body.strip()}"
    return text


if __name__ == "__main__":
    main()
