"""From a training set to a fit: batches, filter, ranking, inner loop and final fit.

`compare` evaluates this procedure and `train` applies it, so the two cannot differ.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ordlib import measures
from ordlib.protocol.adapting import FEWEST_TO_ADAPT, adapted
from ordlib.protocol.batches import Standardise, shared_genes
from ordlib.protocol.data import Data
from ordlib.protocol.estimators import path, prepared, selects, takes_absent_genes, trained
from ordlib.protocol.predicting import Answer, Predictor
from ordlib.protocol.recipe import Recipe
from ordlib.ranking import Ranking, Screen

Seed = int | np.random.SeedSequence
#: The numbers of features that were tried, and a row of merits at them for each estimator.
Curves = tuple[np.ndarray, np.ndarray]

_ROUNDING = 1e-12  # Scores that are closer than this tie.


@dataclass(frozen=True)
class Fitted(Predictor):
    """A predictor that knows which columns of its cohort the estimator was fitted on."""

    columns: np.ndarray

    @property
    def needed(self) -> np.ndarray:
        """The columns of the cohort that its calls depend on."""
        return self.columns[self.places]

    @property
    def leading(self) -> np.ndarray:
        """The columns that are its signature, most important first."""
        if not selects(self.estimator):
            return self.needed
        own = getattr(self.estimator, "signature_", getattr(self.estimator, "support_", []))
        return self.columns[np.asarray(own, np.intp)]

    def design(self, values: ArrayLike, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the estimator's input for these rows of a matrix with all the cohort's columns."""
        matrix = np.asarray(values, dtype=float)
        if matrix.ndim != 2 or matrix.shape[1] <= self.columns.max():
            raise ValueError(f"Values of shape {matrix.shape} lack features that the fit needs.")
        return self.inputs(matrix[slice(None) if rows is None else rows][:, self.needed])

    def answer_rows(self, data: Data, training: np.ndarray, test: np.ndarray) -> Answer:
        """Predict test rows. A batch that training lacks is first adapted to, if large enough."""
        values = data.values[np.ix_(test, self.needed)]
        if data.strata is None:
            return self.answer(values)
        result = self.answer(values, data.strata[test])
        # Studies come before their own batches, so the finest that is large enough prevails.
        for member in data.members:
            own = member[test]
            if member[training].any() or own.sum() < FEWEST_TO_ADAPT:
                continue
            known = self.prepare(data.values[np.ix_(training, self.needed)], data.strata[training])
            local = adapted(self, known, data.codes[training], values[own])
            for whole, part in zip(result, local.answer(values[own]), strict=True):
                whole[own] = part
        return result


def fit_rows(
    data: Data,
    rows: np.ndarray,
    estimators: Sequence[Any],
    rankings: Sequence[Ranking],
    recipe: Recipe,
    seed: Seed,
) -> list[list[Fitted]]:
    """Fit every estimator under every ranking to these rows, on the same inner folds.

    The result is indexed by estimator, then ranking. Equal fits are made once and shared.
    """
    generator = np.random.default_rng(seed)
    inner = data.deal(rows, recipe.inner_folds, generator)
    tie_breakers = generator.random(len(rows))
    random_state = int(generator.integers(2**31))
    estimators = [prepared(estimator, recipe, random_state) for estimator in estimators]

    # The inner loop chooses the features of each estimator (row) under each ranking (column).
    tuned = {row: one for row, one in enumerate(estimators) if not selects(one)}
    ranked = {column: one for column, one in enumerate(rankings) if tuned and one != "none"}
    # The samples of one patient cannot be split, and so have no inner folds.
    training = _Training(data, rows, recipe, inner if ranked and inner.any() else None)
    curves = training.inner_loop(list(tuned.values()), list(ranked.values()))
    chosen = {}
    for column, (sizes, merits) in zip(ranked, curves, strict=True):
        order = training.shared.order(ranked[column], limit=sizes[-1])
        for row, curve in zip(tuned, merits, strict=True):
            best = sizes[~(curve < np.fmax.reduce(curve) - _ROUNDING)]
            n_features = best[tie_breakers[best - 1].argmax()]
            chosen[row, column] = order[:n_features]

    fits = []
    for row, estimator in enumerate(estimators):
        usable = training.usable(estimator)
        choices = [chosen.get((row, column), usable) for column in range(len(rankings))]
        fits.append(_once_each(partial(training.fit, estimator), choices))
    return fits


def fit_all(
    values: np.ndarray,
    codes: np.ndarray,
    groups: np.ndarray | None,
    estimators: Sequence[Any],
    rankings: Sequence[Ranking],
    recipe: Recipe,
    seed: Seed,
    rows: np.ndarray | None = None,
    *,
    batches: np.ndarray | None = None,
) -> list[list[Fitted]]:
    """Do as `fit_rows`, given separate arrays. By default all rows are learnt from."""
    data = Data(values, codes, groups, batches, strata=batches)
    rows = np.arange(len(codes)) if rows is None else rows
    return fit_rows(data, rows, estimators, rankings, recipe, seed)


class _Training:
    """A training set with its batches standardised and its genes screened, and its inner folds.

    `screen` has the statistics of all genes, and `shared` of those that every batch has.
    """

    def __init__(
        self, data: Data, rows: np.ndarray, recipe: Recipe, inner: np.ndarray | None = None
    ) -> None:
        self.data = data
        self.rows = rows
        self.recipe = recipe
        self.inner = inner
        self.steps: tuple[Standardise, ...] = ()
        if data.strata is None:
            self.screen = Screen(data.values, data.codes, rows, inner, recipe.detection_limit)
            self.shared = self.screen
        else:
            self.steps = (Standardise.of(data, rows),)
            values = self.steps[0](data.values, data.strata)
            self.screen = Screen(values, data.codes, rows, None, recipe.detection_limit)
            self.shared = self.screen.only(shared_genes(values, data, rows))

    def inner_loop(self, estimators: list[Any], rankings: list[Ranking]) -> list[Curves]:
        """Return each ranking's curves, averaged over the inner folds."""
        if self.inner is None:
            return [(np.ones(1, np.intp), np.zeros((len(estimators), 1)))] * len(rankings)
        by_fold = [
            self._inner_fold(estimators, rankings, self.inner, fold)
            for fold in np.unique(self.inner)
        ]
        result = []
        for curves in zip(*by_fold, strict=True):
            sizes = max((sizes for sizes, _ in curves), key=np.max)
            # A fold in which fewer features pass the filter holds its last value.
            merits = [merit.take(range(len(sizes)), axis=1, mode="clip") for _, merit in curves]
            result.append((sizes, np.mean(merits, axis=0)))
        return result

    def _inner_fold(
        self, estimators: list[Any], rankings: list[Ranking], inner: np.ndarray, fold: int
    ) -> list[Curves]:
        """Filter and rank without one fold, and score the first 1, 2, ... features on it."""
        smallest = len(inner) - np.bincount(inner).max()
        limit = max(min(smallest - 1, self.recipe.max_features or smallest), 1)
        training = self.rows[inner != fold]
        test = self.rows[inner == fold]
        screen, left_out = self.shared, fold
        if self.steps:  # They are learnt afresh, and the statistics with them.
            screen, left_out = _Training(self.data, training, self.recipe).shared, -1
        labels = self.data.codes[training]
        groups = self.data.groups_of(training)

        def curves(order: np.ndarray) -> Curves:
            X = screen.design(training, order, left_out)
            X_test = screen.design(test, order, left_out)
            sizes = self.recipe.sizes(len(order))
            calls = np.array([path(one, X, labels, groups, X_test, sizes) for one in estimators])
            confusions = measures.confusion(self.data.codes[test], calls, self.recipe.n_classes)
            return sizes, self.recipe.merit(confusions)

        return _once_each(curves, [screen.order(ranking, left_out, limit) for ranking in rankings])

    def usable(self, estimator: Any) -> np.ndarray:
        """Return every column that an estimator may see."""
        return (self.screen if takes_absent_genes(estimator) else self.shared).usable()

    def fit(self, estimator: Any, columns: np.ndarray) -> Fitted:
        """Fit an estimator to these columns of all training rows. With none, one stands in."""
        columns = columns if len(columns) else np.zeros(1, np.intp)
        X = self.screen.design(self.rows, columns)
        means = self.screen.means[-1][columns]
        places = np.arange(len(columns))
        if self.steps and not len(self.usable(estimator)):  # The stand-in must not tell the batch.
            X[:] = means
            places = places[:0]
        labels = self.data.codes[self.rows]
        estimator = trained(estimator, X, labels, self.data.groups_of(self.rows))
        if selects(estimator):
            places = np.asarray(getattr(estimator, "support_", places), np.intp)[: len(places)]
        return Fitted(
            estimator=estimator,
            means=means,
            places=places,
            n_classes=self.recipe.n_classes,
            costs=self.recipe.costs,
            steps=tuple(step.take(columns[places]) for step in self.steps),
            columns=columns,
        )


def _once_each(function: Callable[[np.ndarray], Any], choices: list[np.ndarray]) -> list[Any]:
    """Apply a function to each choice of columns, but only once where rankings agree."""
    distinct = {columns.tobytes(): columns for columns in choices}
    results = {key: function(columns) for key, columns in distinct.items()}
    return [results[columns.tobytes()] for columns in choices]
