"""The first run after installing, when no kernel is compiled yet."""

import json
from collections.abc import Iterator

from benchmarks.harness import Bench, Row
from benchmarks.processes import run_python


def run(bench: Bench) -> Iterator[Row]:
    """Time the demo pipeline with an empty cache of kernels, then again with that cache."""
    seconds, scores = [], []
    for name in ("first", "second"):
        out = bench.scratch / f"{name}-use"
        arguments = ["-m", "pipelines.kvasir_v2", "--out", out, "--no-cache"]
        cost = run_python(*arguments, NUMBA_CACHE_DIR=str(bench.scratch / "kernels"))
        seconds.append(cost.seconds)
        scores.append(json.loads((out / "metrics.json").read_text())["mcc"])
    yield Row(
        "First use after installing: the demo pipeline, all cores",
        seconds[0],
        "s",
        f"the second use takes {seconds[1]:.1f} s",
        at_most=20,
        correct=scores[0] == scores[1] > 0.5,
    )
