"""What a gene stands for, and the limits that every subset of genes keeps."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from gi_features.errors import InputError
from gi_features.learn.checks import check_number

Costs = Mapping[str, float] | Callable[[tuple[str, ...]], float] | None


class Genes:
    """Subsets are boolean arrays with an entry for each column, or for each descriptor.

    Parameters
    ----------
    sets : dict
        Each descriptor's column numbers.
    whole : bool
        Whether a gene is a whole descriptor.
    """

    def __init__(
        self,
        sets: Mapping[str, np.ndarray],
        whole: bool,
        max_features: int | None,
        costs: Costs,
        max_cost: float | None,
    ) -> None:
        _check_costs(costs, sets)
        self._names, self._costs = list(sets), costs
        self._known_costs: dict[tuple[str, ...], float] = {}
        self.has_costs, self.whole = costs is not None, whole
        set_of_column = np.empty(sum(map(len, sets.values())), int)
        for number, columns in enumerate(sets.values()):
            set_of_column[columns] = number
        self.gene_of_column = set_of_column if whole else np.arange(len(set_of_column))
        self.set_of_gene = np.arange(len(sets)) if whole else set_of_column
        self.widths = np.bincount(self.gene_of_column)
        self.max_features = min(max_features or len(set_of_column), len(set_of_column))
        self._max_cost = math.inf if max_cost is None else max_cost
        self.allowed = self._find_allowed()

    def __len__(self) -> int:
        return len(self.widths)

    def subset(self, genes: Iterable[int]) -> np.ndarray:
        """Build a subset from gene numbers."""
        subset = np.zeros(len(self), bool)
        subset[list(genes)] = True
        return subset

    def support(self, subset: np.ndarray) -> np.ndarray:
        """Mark the subset's columns."""
        return subset[self.gene_of_column]

    def descriptors(self, subset: np.ndarray) -> tuple[str, ...]:
        """Name the descriptors that the subset draws on."""
        return tuple(self._names[number] for number in np.unique(self.set_of_gene[subset]))

    def cost(self, subset: np.ndarray) -> float:
        """Give the cost of the subset's descriptors, asking for each combination only once."""
        if self._costs is None:
            return 0.0
        if (names := self.descriptors(subset)) not in self._known_costs:
            costs = self._costs
            cost = costs(names) if callable(costs) else math.fsum(costs[name] for name in names)
            check_number(f"the cost of {', '.join(names)}", cost, 0)
            self._known_costs[names] = float(cost)
        return self._known_costs[names]

    def repair(self, subset: np.ndarray, rng: np.random.Generator) -> None:
        """Clear genes at random until the limits hold; an emptied subset gets one gene."""
        subset &= self.allowed
        if self.widths[subset].sum() > self.max_features:
            order = rng.permutation(np.flatnonzero(subset))
            subset[order[np.cumsum(self.widths[order]) > self.max_features]] = False
        # A dropped descriptor could raise a measured cost, so that is checked last.
        while subset.any() and self.cost(subset) > self._max_cost:
            self.drop_descriptor(subset, rng)
        if not subset.any():
            subset[rng.choice(np.flatnonzero(self.allowed))] = True

    def drop_descriptor(self, subset: np.ndarray, rng: np.random.Generator) -> None:
        """Clear all genes of one of the subset's descriptors."""
        subset[self.set_of_gene == rng.choice(np.unique(self.set_of_gene[subset]))] = False

    def _find_allowed(self) -> np.ndarray:
        """Mark the genes that keep the limits on their own."""
        narrow = self.widths <= self.max_features
        if not narrow.any():
            raise InputError(
                f"max_features is {self.max_features}, but the smallest descriptor has "
                f"{self.widths.min()} columns; raise it, or use genes='columns'"
            )
        costs = np.array([self.cost(self.set_of_gene == k) for k in range(len(self._names))])
        if (least := costs[self.set_of_gene][narrow].min()) > self._max_cost:
            raise InputError(
                f"max_cost is {self._max_cost:g}, but the cheapest descriptor costs {least:g}"
            )
        return narrow & (costs[self.set_of_gene] <= self._max_cost)


def _check_costs(costs: Any, sets: Mapping[str, np.ndarray]) -> None:
    if isinstance(costs, Mapping):
        if missing := [name for name in sets if name not in costs]:
            raise InputError(f"costs lacks the descriptor {missing[0]}")
    elif costs is not None and not callable(costs):
        raise InputError(f"costs must be a dict by descriptor or a function, not {costs!r}")
