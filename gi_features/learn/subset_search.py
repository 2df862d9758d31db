"""A genetic search over subsets of genes, for the best score or for score against cost."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from deap import base

from gi_features.learn.seeding import SeededDeap
from gi_features.learn.subset_genes import Genes
from gi_features.validation.jobs import run_jobs

_TOURNAMENT_SIZE = 2
_CROSSOVER_RATE = 0.6
_MUTATED_SHARE = 0.03  # of the chosen genes, on average
_DESCRIPTOR_DROP_RATE = 0.2


class _Fitness(base.Fitness):
    weights = (1.0, -1.0)  # the score, then the cost or else the number of columns


class _Individual(bytearray):
    """A byte for each gene, so that DEAP sees a sequence and NumPy a boolean array."""

    def __init__(self, genes: Any) -> None:
        super().__init__(bytes(genes))
        self.fitness = _Fitness()

    @property
    def subset(self) -> np.ndarray:
        return np.frombuffer(self, bool)


@dataclass
class Result:
    """A subset that was scored on every fold."""

    subset: np.ndarray
    score: float
    cost: float
    n_features: int


class SubsetSearch:
    """An elitist genetic algorithm; with costs, NSGA-II. No subset is scored twice.

    Attributes
    ----------
    front : list of Result
        The subsets that no other beats in both score and cost, cheapest first. Without costs,
        that is the best one alone.
    history : list of dict
    """

    def __init__(
        self,
        genes: Genes,
        folds: Sequence[Callable[[np.ndarray], float]],
        n_jobs: int | None,
        seed: int,
    ) -> None:
        self._genes, self._folds, self._n_jobs = genes, folds, n_jobs
        self._deap, self._rng = SeededDeap(seed), np.random.default_rng(seed)
        self._scores: dict[bytes, list[float]] = {}
        self.front: list[Result] = []
        self.history: list[dict[str, Any]] = []

    def run(
        self, starts: list[np.ndarray], size: int, generations: int, patience: int, tol: float
    ) -> None:
        """Evolve a population of ``size`` from the given subsets and random ones."""
        deap, genes = self._deap, self._genes
        toolbox = base.Toolbox()
        toolbox.register("clone", _Individual)
        toolbox.register("mate", deap.cxUniform, indpb=0.5)
        toolbox.register("mutate", self._mutate)
        shares = np.linspace(0.3, 1, max(size - len(starts), size // 4))
        shares *= genes.max_features / genes.widths.sum()
        starts = [*starts, *(self._rng.random(len(genes)) < share for share in shares)]
        children = [_Individual(subset) for subset in starts]
        population: list[_Individual] = []
        last_gain = 0
        for generation in range(generations + 1):
            if generation:
                parents = deap.selTournament(
                    population, size, 1 if genes.has_costs else _TOURNAMENT_SIZE
                )
                children = deap.varAnd(parents, toolbox, _CROSSOVER_RATE, 1.0)
            children = self._evaluate(children, self._bars(population, size))
            if self._extend_front(children) > tol:
                last_gain = generation
            survive = deap.selNSGA2 if genes.has_costs else deap.selBest
            population = survive(population + children, size)
            self._record(generation, population)
            if generation - last_gain >= patience:
                break

    def _mutate(self, individual: _Individual) -> tuple[_Individual]:
        """Drop some genes and add others; flipping every bit alike would drift to half of them."""
        subset, rng = individual.subset, self._rng
        chosen, spare = np.flatnonzero(subset), np.flatnonzero(~subset & self._genes.allowed)
        counts = rng.poisson(max(0.5, _MUTATED_SHARE * len(chosen)), 2)
        counts[rng.integers(2)] += not counts.any()
        for pool, count in zip((chosen, spare), counts, strict=True):
            subset[rng.permutation(pool)[:count]] ^= True
        by_column = self._genes.has_costs and not self._genes.whole
        if by_column and subset.any() and rng.random() < _DESCRIPTOR_DROP_RATE:
            self._genes.drop_descriptor(subset, rng)  # only that lowers the cost
        return (individual,)

    def _bars(self, population: list[_Individual], size: int) -> np.ndarray:
        """Give the summed score that a child needs after each fold to be scored on the next."""
        if self._genes.has_costs or self._genes.whole or len(population) < size:
            return np.full(len(self._folds), -np.inf)  # few subsets, or low scores may be wanted
        sums = np.cumsum([self._scores[bytes(one)] for one in population], axis=1)
        return np.median(sums, axis=0)

    def _evaluate(self, children: Iterable[_Individual], bars: np.ndarray) -> list[_Individual]:
        """Score the children that are new, and return those that cleared the bars."""
        new = []
        for child in children:
            self._genes.repair(child.subset, self._rng)
            if bytes(child) not in self._scores:
                self._scores[bytes(child)] = []
                new.append(child)
        columns = [np.flatnonzero(self._genes.support(child.subset)) for child in new]
        results = run_jobs(
            (partial(_race, self._folds, one, bars) for one in columns), self._n_jobs
        )
        finished = []
        for child, own, scores in zip(new, columns, results, strict=True):
            self._scores[bytes(child)] = scores
            if len(scores) == len(self._folds):
                burden = self._genes.cost(child.subset) if self._genes.has_costs else len(own)
                child.fitness.values = (float(np.mean(scores)), burden)
                finished.append(child)
        return finished

    def _extend_front(self, children: list[_Individual]) -> float:
        """Add children to the front; give the most that one gained over any that costs no more."""
        results = []
        gain = -np.inf
        for child in children:
            subset, score = child.subset.copy(), child.fitness.values[0]
            cost, width = self._genes.cost(subset), int(self._genes.widths[subset].sum())
            results.append(Result(subset, score, cost, width))
            rival = max((old.score for old in self.front if old.cost <= cost), default=-np.inf)
            gain = max(gain, score - rival)
        ranked = sorted(self.front + results, key=lambda r: (r.cost, -r.score, r.n_features))
        self.front = []
        for result in ranked:
            if not self.front or result.score > self.front[-1].score:
                self.front.append(result)
        return gain

    def _record(self, generation: int, population: list[_Individual]) -> None:
        self.history.append(
            {
                "generation": generation,
                "best_score": self.front[-1].score,
                "mean_score": float(np.mean([one.fitness.values[0] for one in population])),
                "n_features": self.front[-1].n_features,
                "subsets": len(self._scores),
                "fits": sum(map(len, self._scores.values())),
            }
        )


def _race(
    folds: Sequence[Callable[[np.ndarray], float]], columns: np.ndarray, bars: np.ndarray
) -> list[float]:
    scores = []
    for fold, bar in zip(folds, bars, strict=True):
        scores.append(fold(columns))
        if sum(scores) < bar:
            break
    return scores
