"""A genetic search for one threshold per class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from deap import base

from gi_features.learn.seeding import SeededDeap

_TOURNAMENT_SIZE = 3
_CROSSOVER_RATE = 0.7
_MUTATION_SPREAD = 0.12
_PUBLISHED_STEPS = 10  # genes are 0.0, 0.1 ... 0.9
_PUBLISHED_MUTATION_RATE = 0.2


class _Fitness(base.Fitness):
    weights = (-1.0, 1.0)  # first the least shortfall from the recall floors, then the score


class _Individual(list):
    def __init__(self, genes: Any) -> None:
        super().__init__(genes)
        self.fitness = _Fitness()


@dataclass
class ThresholdSearch:
    """An elitist genetic algorithm over genes from 0 to 1."""

    operators: str
    population_size: int
    generations: int

    def run(
        self,
        evaluate: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
        starts: np.ndarray,
        least_gain: float,
        seed: int,
    ) -> np.ndarray:
        """Evolve from the ``starts``, and keep the first unless it is beaten by ``least_gain``.

        ``evaluate`` takes a population, a row for each individual, and gives their shortfalls
        and their scores.
        """
        deap = SeededDeap(seed)
        published = self.operators == "published"
        toolbox = (
            _published_toolbox(deap) if published else _gaussian_toolbox(deap, starts.shape[1])
        )
        if published:
            steps = np.minimum(np.floor(starts * _PUBLISHED_STEPS), _PUBLISHED_STEPS - 1)
            starts = steps / _PUBLISHED_STEPS
        toolbox.register("clone", _Individual)
        population = [_Individual(genes) for genes in starts.tolist()]
        while len(population) < self.population_size:
            population.append(_Individual(toolbox.vary(deap.random.choice(starts.tolist()))))
        first, best = population[0], _fittest(population, evaluate)
        for _ in range(self.generations):
            parents = deap.selTournament(population, self.population_size - 1, _TOURNAMENT_SIZE)
            population = [best, *deap.varAnd(parents, toolbox, _CROSSOVER_RATE, 1.0)]
            best = _fittest(population, evaluate)
        added_shortfall, gain = np.subtract(best.fitness.values, first.fitness.values)
        return np.array(best if added_shortfall < 0 or gain > least_gain else first)


def _fittest(population: list[_Individual], evaluate: Callable[..., Any]) -> _Individual:
    for individual, *values in zip(population, *evaluate(np.array(population)), strict=True):
        individual.fitness.values = tuple(values)
    return max(population, key=lambda individual: individual.fitness)


def _gaussian_toolbox(deap: SeededDeap, n_genes: int) -> base.Toolbox:
    """Uniform crossover and Gaussian mutation of continuous genes."""

    def mutate(genes: list[float], rate: float) -> tuple[list[float]]:
        deap.mutGaussian(genes, 0.0, _MUTATION_SPREAD, rate)
        genes[:] = [min(max(gene, 0.0), 1.0) for gene in genes]
        return (genes,)

    toolbox = base.Toolbox()
    toolbox.register("mate", deap.cxUniform, indpb=0.5)
    toolbox.register("mutate", mutate, rate=min(0.5, 1.5 / n_genes))
    toolbox.register("vary", lambda genes: mutate(genes, 1.0)[0])
    return toolbox


def _published_toolbox(deap: SeededDeap) -> base.Toolbox:
    """The thesis's operators: tenths, crossover by addition modulo 1, and mutation of 20 %."""

    def draw() -> float:
        return deap.random.randrange(_PUBLISHED_STEPS) / _PUBLISHED_STEPS

    def mate(first: list[float], second: list[float]) -> tuple[list[float], list[float]]:
        steps = [round((a + b) * _PUBLISHED_STEPS) for a, b in zip(first, second, strict=True)]
        first[:] = [step % _PUBLISHED_STEPS / _PUBLISHED_STEPS for step in steps]
        return first, second

    def mutate(genes: list[float]) -> tuple[list[float]]:
        genes[:] = [draw() if deap.random.random() < _PUBLISHED_MUTATION_RATE else g for g in genes]
        return (genes,)

    toolbox = base.Toolbox()
    toolbox.register("mate", mate)
    toolbox.register("mutate", mutate)
    toolbox.register("vary", lambda genes: [draw() for _ in genes])
    return toolbox
