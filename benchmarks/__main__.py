"""Run the benchmarks: ``python -m benchmarks [PART...]``.

A part is a module ``bench_<part>.py`` whose ``run(bench)`` yields rows. The exit status is 1 if an
answer is wrong; a missed speed target is only shown, since it depends on the machine.
"""

import importlib
import tempfile
import time
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.harness import Bench, Row

PARTS = sorted(
    file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py")
)


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of: {', '.join(PARTS)}.")] = None,
    data: Annotated[Path, typer.Option(help="The folder of real data.")] = Path("../shared/data"),
    repeats: Annotated[int, typer.Option(min=1, help="Timed rounds for each figure.")] = 5,
    cpu_time: Annotated[bool, typer.Option(help="Count CPU time, for a busy machine.")] = False,
    full: Annotated[bool, typer.Option(help="Add the sizes that take minutes.")] = False,
) -> None:
    """Measure speed and memory against peers, and check the answers."""
    if unknown := set(parts or ()) - set(PARTS):
        raise typer.BadParameter(f"no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    cv2.setNumThreads(1)
    # Freeing a large block makes glibc keep its heap. Otherwise page faults would inflate D.
    np.empty(30 << 20, np.uint8)
    all_correct = True
    with tempfile.TemporaryDirectory() as scratch:
        clock = time.process_time if cpu_time else time.perf_counter
        real_data = data if data.is_dir() else None
        files = timed_frames(real_data, Path(scratch))
        bench = Bench(files, real_data, Path(scratch), repeats, clock, full)
        print("| Benchmark | Result | Target | Answer | Detail |\n|---|---|---|---|---|")
        for part in parts or PARTS:
            module = importlib.import_module(f"benchmarks.bench_{part}")
            with threadpool_limits(1):
                for row in module.run(bench):
                    print(_format(row), flush=True)
                    all_correct &= row.correct is None or bool(row.correct)
    raise typer.Exit(0 if all_correct else 1)


def timed_frames(data: Path | None, scratch: Path) -> list[Path]:
    """List the 720x576 JPEG frames to time, drawing some if there is no real data."""
    if data is None:
        from gi_features.io.demo import write_demo

        print("No real data was found, so these figures come from drawn frames.\n")
        return sorted(write_demo(scratch / "frames", per_class=3, size=(720, 576)).glob("*/*.jpg"))
    files = sorted((data / "kvasir-frames").glob("*/*.jpg"))
    return [file for file in files if Image.open(file).size == (720, 576)]


def _format(row: Row) -> str:
    bounds = (("≥", row.at_least), ("≤", row.at_most))
    target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
    target += "" if row.met else " (missed)"
    answer = "" if row.correct is None else "right" if row.correct else "WRONG"
    value = f"{row.value:,.0f}" if abs(row.value) >= 100 else f"{row.value:.3g}"
    return f"| {row.name} | {value} {row.unit} | {target} | {answer} | {row.detail} |"


if __name__ == "__main__":
    typer.run(main)
