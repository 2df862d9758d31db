"""Choose the best descriptors and resolution whose model keeps up with a frame rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import gi_features as gi
from gi_features.errors import InputError
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.extraction.sources import Source
from gi_features.model.fitting import Trained, fit_table
from gi_features.model.options import Options
from gi_features.model.recipes import get_recipe
from gi_features.model.speed import frames_per_second, seconds_each
from gi_features.model.survey import Survey
from gi_features.model.tables import TrainingTable, training_table
from gi_features.preprocess.reduced_decoding import ReducedDecoding
from gi_features.preprocess.working_size import WorkingSize

_TIMED_FRAMES = 16
_LEAST_SIZE = 64
_HEADROOM = 1.05  # timings vary from run to run


@dataclass
class _Resolution:
    """One preprocessing's table, and the seconds that a frame takes besides its descriptors."""

    table: TrainingTable
    plan: Plan
    overhead: float


def fit_for_rate(usable: Survey, min_fps: float, options: Options, stages: Stages) -> Trained:
    """Search score against measured cost; fit the best choice that is fast enough once saved."""
    paths, limit = usable.data.paths, 1 / (min_fps * _HEADROOM)
    choices: list[tuple[_Resolution, dict[str, Any]]] = []
    least_seconds = math.inf
    for variant in _variants(options):
        table = training_table(usable, variant, stages)
        assert table.plan is not None  # check_trainable refuses feature tables
        with stages("Weigh score against cost"):
            resolution = _Resolution(table, table.plan, _reading_seconds(table.plan, paths))
            cost = _cost_function(table.plan, paths)
            cheapest = min(cost((label,)) for label in table.plan.descriptors)
            least_seconds = min(least_seconds, resolution.overhead + cheapest)
            if resolution.overhead + cheapest <= limit:
                front = _front(table, cost, limit - resolution.overhead, options.seed)
                choices += [(resolution, choice) for choice in front]
    if not choices:
        raise _too_fast(min_fps, 1 / least_seconds)

    def seconds(pair: tuple[_Resolution, dict[str, Any]]) -> float:
        return pair[0].overhead + pair[1]["cost"]

    quickest, best_fps = min(choices, key=seconds), 0.0
    for pair in sorted(choices, key=lambda pair: -pair[1]["score"]):
        if seconds(pair) > limit and pair is not quickest:
            continue
        resolution, choice = pair
        features = resolution.table.features.loc[:, choice["support"]]
        trained = fit_table(replace(resolution.table, features=features), options, stages)
        with stages("Measure speed"), TemporaryDirectory() as scratch:
            trained.save(file := Path(scratch) / "model.gi")
            fps = frames_per_second(gi.load_model(file, device=options.device), paths)
        if 1 / fps <= limit:
            trained.info["min_fps"] = {
                "wanted": min_fps,
                "measured": fps,
                "descriptors": choice["descriptors"],
                "reduced": ReducedDecoding in map(type, resolution.plan.steps),
            }
            return trained
        resolution.overhead, best_fps = 1 / fps - choice["cost"], max(best_fps, fps)
    raise _too_fast(min_fps, best_fps)


def _variants(options: Options) -> list[Options]:
    """Give the recipe as it is and, unless a network needs the pixels, at half its working size."""
    recipe = get_recipe(options.recipe)
    sizes = [step.size // 2 for step in recipe.preprocess if isinstance(step, WorkingSize)]
    plan = options.plan()
    sides = [descriptor.min_side() for descriptor in plan.descriptors.values()]
    if len(sizes) != 1 or plan.backbones or sizes[0] < max(_LEAST_SIZE, *sides):
        return [options]
    steps = [WorkingSize(*sizes) if isinstance(s, WorkingSize) else s for s in recipe.preprocess]
    reduced = replace(recipe, preprocess=[ReducedDecoding(*sizes), *steps])
    return [options, replace(options, recipe=reduced)]


def _reading_seconds(plan: Plan, paths: np.ndarray) -> float:
    return seconds_each(lambda path: Source(path).frame(plan.steps), paths)


def _front(
    table: TrainingTable, cost: Callable[[tuple[str, ...]], float], most: float, seed: int
) -> list[dict[str, Any]]:
    selector = gi.GAFeatureSelector(
        genes="descriptors",
        costs=cost,
        max_cost=most,
        random_state=seed,
        n_jobs=1,  # other threads would disturb the timings
    )
    return selector.fit(table.features, table.labels, groups=table.groups).pareto_front_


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
