"""Seeds for estimators and for DEAP that never touch the global random generators."""

import random
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from sklearn import clone

_SEED_LIMIT = 2**31 - 1


def draw_seed(random_state: Any) -> int:
    """Turn a ``random_state`` setting into one integer; None draws from the operating system."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_SEED_LIMIT))
    return int(np.random.default_rng(random_state).integers(_SEED_LIMIT))


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Clone an estimator, filling in every ``random_state`` in it that is None."""
    model = clone(estimator)
    unset = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    model.set_params(**dict.fromkeys(unset, seed))
    return model


class SeededDeap:
    """DEAP's operators and algorithms, drawing from a generator of their own.

    DEAP calls the global ``random`` module. Seeding and restoring that would race with other
    threads, so each function is copied with the name ``random`` bound to a private generator.

    Attributes
    ----------
    random : random.Random
        The generator, for operators of your own.

    Examples
    --------
    >>> deap = SeededDeap(0)
    >>> children = deap.cxUniform([0, 0], [1, 1], indpb=0.5)
    """

    def __init__(self, seed: int) -> None:
        from deap import algorithms
        from deap.tools import crossover, emo, mutation, selection

        self.random = random.Random(seed)
        self._functions: dict[str, FunctionType] = {}
        for module in (algorithms, crossover, emo, mutation, selection):
            self._copy_functions(module)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._functions:
            raise AttributeError(f"DEAP has no operator or algorithm {name!r}")
        return self._functions[name]

    def _copy_functions(self, module: ModuleType) -> None:
        # The copies share one namespace, so that they call each other and not the originals.
        namespace = vars(module) | {"random": self.random}
        for name, value in vars(module).items():
            if isinstance(value, FunctionType) and value.__module__ == module.__name__:
                copy = FunctionType(value.__code__, namespace, name, value.__defaults__)
                namespace[name] = self._functions[name] = copy
