"""Choose the best descriptors, resolution and classifier whose model keeps up with a frame rate."""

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
_LEAST_SIZE = 56
_LINEAR_LOSS = 0.025  # of score against the default vote, on capsule frames
_HEADROOM = 1.05  # timings vary from run to run


@dataclass
class _Route:
    """A table and a learner, with the seconds that reading and preprocessing a frame take.

    ``slowdown`` is the rest of the last tried model's time over its descriptors' time alone: the
    classifier and the misses in the processor's caches grow with the descriptors.
    """

    table: TrainingTable
    options: Options
    reading: float
    shortcuts: list[str]
    linear: bool = False
    slowdown: float = 1.0


def fit_for_rate(
    usable: Survey,
    min_fps: float,
    options: Options,
    stages: Stages,
    timed: np.ndarray | None = None,
) -> Trained:
    """Search score against measured cost; fit the best choice that is fast enough once saved.

    The rate is that on the ``timed`` files, by default the training images.
    """
    paths, limit = usable.data.paths if timed is None else timed, 1 / (min_fps * _HEADROOM)
    choices, least_seconds = _choices(usable, paths, limit, options, stages)
    if not choices:
        raise _too_fast(min_fps, 1 / least_seconds)
    quickest = min(choices, key=lambda pair: (pair[0].reading + pair[1]["cost"], -pair[0].linear))
    choices.sort(key=lambda pair: _LINEAR_LOSS * pair[0].linear - pair[1]["score"])
    best_fps = 0.0
    for pair in choices:
        route, choice = pair
        if route.reading + route.slowdown * choice["cost"] > limit and pair is not quickest:
            continue
        features = route.table.features.loc[:, choice["support"]]
        trained = fit_table(replace(route.table, features=features), route.options, stages)
        with stages("Measure speed"), TemporaryDirectory() as scratch:
            trained.save(file := Path(scratch) / "model.gi")
            fps = frames_per_second(gi.load_model(file, device=options.device), paths)
        if 1 / fps <= limit:
            trained.info["min_fps"] = {
                "wanted": min_fps,
                "measured": fps,
                "descriptors": choice["descriptors"],
                "shortcuts": route.shortcuts + ["a linear classifier"] * route.linear,
            }
            return trained
        route.slowdown = (1 / fps - route.reading) / choice["cost"]
        best_fps = max(best_fps, fps)
    raise _too_fast(min_fps, best_fps)


def _choices(
    usable: Survey, paths: np.ndarray, limit: float, options: Options, stages: Stages
) -> tuple[list[tuple[_Route, dict[str, Any]]], float]:
    """List the descriptor sets that may fit the limit on each route, and the least time of any."""
    choices, least_seconds = [], math.inf
    for variant, shortcuts in _variants(options):
        try:
            table = training_table(usable, variant, stages)
        except InputError:
            if not shortcuts:
                raise
            break  # at this size, some field of view is too small for a descriptor
        assert table.plan is not None  # check_trainable refuses feature tables
        with stages("Weigh score against cost"):
            reading, cost = _reading_seconds(table.plan, paths), _cost_function(table.plan, paths)
            cheapest = min(cost((label,)) for label in table.plan.descriptors)
            least_seconds = min(least_seconds, reading + cheapest)
            if reading + cheapest > limit:
                continue
            front = _front(table, cost, limit - reading, options.seed)
        route = _Route(table, options, reading, shortcuts)
        linear = replace(options, recipe=replace(get_recipe(options.recipe), learner=_linear))
        routes = route, replace(route, options=linear, linear=True)
        choices += [(one, choice) for one in routes for choice in front]
    return choices, least_seconds


def _linear(seed: int, n_jobs: int | None) -> Any:
    return gi.HeterogeneousVotingClassifier(
        ["logistic_regression"], random_state=seed, n_jobs=n_jobs
    )


def _variants(options: Options) -> list[tuple[Options, list[str]]]:
    """Give the recipe as it is and, unless a network needs the pixels, at smaller working sizes."""
    recipe, plan = get_recipe(options.recipe), options.plan()
    sizes = [step.size for step in plan.steps if isinstance(step, WorkingSize)]
    least = max(_LEAST_SIZE, *(descriptor.min_side() for descriptor in plan.descriptors.values()))
    variants: list[tuple[Options, list[str]]] = [(options, [])]
    if len(sizes) != 1 or plan.backbones:
        return variants
    for size in (size for size in (sizes[0] // 2, sizes[0] // 4) if size >= least):
        steps = [WorkingSize(size) if isinstance(s, WorkingSize) else s for s in plan.steps]
        reduced = replace(recipe, preprocess=[ReducedDecoding(size), *steps])
        variants.append((replace(options, recipe=reduced), [f"a working size of {size}"]))
    return variants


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
    return selector.fit(table.features, table.labels, groups=table.groups).pareto_front_ or []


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
