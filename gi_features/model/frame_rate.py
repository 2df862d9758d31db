"""Choose the best descriptors whose model keeps up with a frame rate."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gi_features as gi
from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.extraction.sources import Source
from gi_features.model.fitting import Trained, fit_table
from gi_features.model.options import Options
from gi_features.model.speed import frames_per_second, seconds_each
from gi_features.model.tables import TrainingTable

_TIMED_FRAMES = 16
_HEADROOM = 1.05  # timings vary from run to run


def fit_for_rate(
    table: TrainingTable, paths: np.ndarray, min_fps: float, options: Options, stages: Stages
) -> Trained:
    """Search score against measured cost; fit the best choice that is fast enough once saved."""
    plan = table.plan
    assert plan is not None  # check_trainable refuses feature tables
    limit = 1 / (min_fps * _HEADROOM)
    with stages("Weigh score against cost"):
        reading = seconds_each(lambda path: Source(path).frame(plan.steps), paths)
        cost = _cost_function(plan, paths)
        cheapest = min(cost((label,)) for label in plan.descriptors)
        if reading + cheapest > limit:
            raise _too_fast(min_fps, 1 / (reading + cheapest))
        selector = gi.GAFeatureSelector(
            genes="descriptors",
            costs=cost,
            max_cost=limit - reading,
            random_state=options.seed,
            n_jobs=1,  # other threads would disturb the timings
        )
        front = selector.fit(table.features, table.labels, groups=table.groups).pareto_front_
    besides_descriptors = reading
    for choice in reversed(front):
        if besides_descriptors + choice["cost"] > limit and choice is not front[0]:
            continue
        chosen = replace(table, features=table.features.loc[:, choice["support"]])
        trained = fit_table(chosen, options, stages)
        with stages("Measure speed"), TemporaryDirectory() as scratch:
            trained.save(file := Path(scratch) / "model.gi")
            fps = frames_per_second(gi.load_model(file, device=options.device), paths)
        if 1 / fps <= limit:
            trained.info["min_fps"] = {
                "wanted": min_fps,
                "measured": fps,
                "descriptors": choice["descriptors"],
            }
            return trained
        besides_descriptors = 1 / fps - choice["cost"]
    raise _too_fast(min_fps, fps)


def _cost_function(plan: Plan, paths: np.ndarray) -> Callable[[tuple[str, ...]], float]:
    """Time descriptors together, since they share planes."""
    sample = paths[:: max(len(paths) // _TIMED_FRAMES, 1)]
    frames = [Source(path).frame(plan.steps) for path in sample]

    @cache
    def cost(labels: tuple[str, ...]) -> float:
        def describe(frame: gi.Frame) -> None:
            fresh = Source(frame).frame()
            for label in labels:
                plan.descriptors[label](fresh)

        return min(seconds_each(describe, frames) for _ in range(2))

    return cost


def _too_fast(wanted: float, best: float) -> InputError:
    return InputError(
        f"no model keeps up with {wanted:g} frames a second on these images; on one thread of this "
        f"machine, ask for at most {best / _HEADROOM:.0f}"
    )
