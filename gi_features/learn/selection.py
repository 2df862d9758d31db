"""Genetic selection of columns or whole descriptors."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from gi_features.errors import InputError
from gi_features.learn.checks import check_choice, check_number, encode_classes
from gi_features.learn.feature_sets import columns_by_set
from gi_features.learn.members import make_member
from gi_features.learn.seeding import draw_seed
from gi_features.learn.subset_genes import Costs, Genes
from gi_features.learn.subset_scores import FoldScorer, forward_order, resolve_scorer, tame
from gi_features.learn.subset_search import SubsetSearch
from gi_features.validation.out_of_fold import inner_folds
from gi_features.validation.splits import Split, group_ids

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_RANKED_COLUMNS = 512
_RANKED_FOLDS = 3
_START_SHARES = (1, 0.7, 0.5, 0.25, 0.1)


class GAFeatureSelector(SelectorMixin, BaseEstimator):
    """Choose columns or descriptors by a genetic search for the best cross-validated score.

    The first generation holds forward selections and random subsets. No subset is scored twice,
    and a child that trails the population after a fold is not scored on the remaining folds. With
    ``costs``, the search is NSGA-II of score against cost.

    Parameters
    ----------
    estimator : classifier, member name or None
        What scores a subset. None is a ridge linear discriminant on standardised columns, which
        reuses one covariance matrix for all subsets and is by far the quickest.
    genes : {"columns", "descriptors"}
        Descriptors and ``costs`` need a DataFrame with columns named ``<descriptor>__<part>``.
    max_features : int or None
        The most columns to keep.
    costs : dict, callable or None
        Each descriptor's cost, such as seconds for an image; or a function from a tuple of
        descriptor names to their joint cost, which is called once for each combination.
    max_cost : float or None
        The most that the chosen descriptors may cost.
    scoring : str or callable
        ``"mcc"``, ``"macro_f1"``, ``"accuracy"``, ``"balanced_accuracy"``, or a scikit-learn
        scorer or its name. The fitness is its mean over the folds.
    population_size, generations : int
    patience : int
        Stop after this many generations in which no score rose by more than ``tol``.
    tol : float
    cv : int, splitter or list of (train, test)
        The inner folds. They must test each row once and split no group.
    n_jobs : int or None
        Subsets scored at once, in threads unless a joblib backend says otherwise. The result
        does not depend on it.
    random_state : int, RandomState or None
        Seeds the search, the folds and each ``random_state`` in the estimator that is None.

    Attributes
    ----------
    support_ : ndarray of bool
        The chosen columns: the best score within the limits.
    best_score_ : float
        Their fitness. The search aimed at it, so it overstates the score on new data.
    descriptors_ : tuple of str
        The descriptors that they come from; empty if the columns have no names.
    cost_ : float or None
    pareto_front_ : list of dict or None
        With ``costs``, the subsets that no other beats in both score and cost, cheapest first,
        each with ``score``, ``cost``, ``descriptors`` and ``support``.
    history_ : list of dict
        For each ``generation``: ``best_score``, the population's ``mean_score``, the best
        subset's ``n_features``, and the numbers of ``subsets`` and ``fits`` so far.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        estimator: Any = None,
        *,
        genes: str = "columns",
        max_features: int | None = None,
        costs: Costs = None,
        max_cost: float | None = None,
        scoring: Any = "mcc",
        population_size: int = 24,
        generations: int = 40,
        patience: int = 6,
        tol: float = 1e-3,
        cv: Any = 3,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.genes = genes
        self.max_features = max_features
        self.costs = costs
        self.max_cost = max_cost
        self.scoring = scoring
        self.population_size = population_size
        self.generations = generations
        self.patience = patience
        self.tol = tol
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search; rows that share a group stay in one fold."""
        self._check_settings()
        scorer = resolve_scorer(self.scoring)
        values, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        classes, codes = encode_classes(np.asarray(y))
        named = hasattr(self, "feature_names_in_")
        sets = columns_by_set(self.feature_names_in_) if named else {"": np.arange(values.shape[1])}
        whole = self.genes == "descriptors"
        if not named and (whole or self.costs is not None):
            raise InputError(
                "genes='descriptors' and costs need column names: pass a DataFrame, as a pipeline "
                "does after set_output(transform='pandas')"
            )
        genes = Genes(sets, whole, self.max_features, self.costs, self.max_cost)
        seed = draw_seed(self.random_state)
        folds = inner_folds(self.cv, codes, groups, seed)
        ids = None if groups is None else group_ids(groups, len(codes))

        tamed = tame(values)
        estimator, inputs = None, tamed
        if self.estimator is not None:
            estimator, inputs = make_member(self.estimator, genes.max_features, seed), values
        scorers = [FoldScorer(estimator, scorer, inputs, classes, codes, ids, f) for f in folds]
        search = SubsetSearch(genes, scorers, self.n_jobs, seed)
        starts = _starts(genes, tamed, codes, folds)
        search.run(starts, self.population_size, self.generations, self.patience, self.tol)

        front: list[dict[str, Any]] = [
            {
                "score": result.score,
                "cost": result.cost,
                "descriptors": genes.descriptors(result.subset) if named else (),
                "support": genes.support(result.subset),
            }
            for result in search.front
        ]
        best = front[-1]
        self.support_, self.best_score_ = best["support"], best["score"]
        self.descriptors_, self.history_ = best["descriptors"], search.history
        self.cost_ = best["cost"] if genes.has_costs else None
        self.pareto_front_ = front if genes.has_costs else None
        return self

    def plot_history(self) -> Figure:
        """Draw the scores by generation and, with ``costs``, the front beside them."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        check_is_fitted(self)
        n_panels = 2 if self.pareto_front_ else 1
        figure = Figure((5.5 * n_panels, 3.6), layout="constrained")
        panels = figure.subplots(1, n_panels, squeeze=False)[0]
        label = f"cross-validated {self.scoring if isinstance(self.scoring, str) else 'score'}"
        for key, name in (("best_score", "best"), ("mean_score", "population mean")):
            panels[0].plot([row[key] for row in self.history_], ".-", label=name)
        panels[0].set(xlabel="generation", ylabel=label)
        panels[0].xaxis.set_major_locator(MaxNLocator(integer=True))
        panels[0].legend()
        if self.pareto_front_:
            costs, scores = ([row[key] for row in self.pareto_front_] for key in ("cost", "score"))
            panels[1].step(costs, scores, "o-", where="post")
            panels[1].set(xlabel="cost", ylabel=label)
        return figure

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _check_settings(self) -> None:
        check_choice("genes", self.genes, ["columns", "descriptors"])
        check_number("population_size", self.population_size, 2, whole=True)
        check_number("generations", self.generations, 0, whole=True)
        check_number("patience", self.patience, 1, whole=True)
        check_number("tol", self.tol, 0)
        if self.max_features is not None:
            check_number("max_features", self.max_features, 1, whole=True)
        if self.max_cost is not None:
            check_number("max_cost", self.max_cost, 0)
            if self.costs is None:
                raise InputError("max_cost needs costs, such as {'jcd': 0.0004, 'lbp': 0.0001}")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _starts(
    genes: Genes, tamed: np.ndarray, codes: np.ndarray, folds: list[Split]
) -> list[np.ndarray]:
    """Propose subsets for the first generation: everything, each descriptor, forward selections."""
    starts = [genes.allowed]
    if genes.whole or genes.has_costs:
        starts += [genes.set_of_gene == k for k in np.unique(genes.set_of_gene[genes.allowed])]
    if not genes.whole:
        allowed = np.flatnonzero(genes.allowed)
        count = min(genes.max_features, len(allowed), _MOST_RANKED_COLUMNS)
        for train, _ in folds[:_RANKED_FOLDS]:
            order = allowed[forward_order(tamed[np.ix_(train, allowed)], codes[train], count)]
            starts += [genes.subset(order[: int(np.ceil(s * count))]) for s in _START_SHARES]
    return starts
