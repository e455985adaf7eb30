"""From a training set to a fit: steps, filter, ranking, inner loop and final fit.

`compare` evaluates this procedure and `train` applies it, so the two cannot differ.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ordlib import folds, measures
from ordlib.protocol.batches import Standardise
from ordlib.protocol.estimators import path, prepared, selects, trained
from ordlib.protocol.predicting import Predictor
from ordlib.protocol.recipe import Recipe
from ordlib.ranking import Ranking, Screen

Seed = int | np.random.SeedSequence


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
            return self.columns
        own = getattr(self.estimator, "signature_", getattr(self.estimator, "support_", []))
        return self.columns[np.asarray(own, np.intp)]

    def design(self, values: ArrayLike, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the estimator's input for these rows of a matrix with all the cohort's columns."""
        matrix = np.asarray(values, dtype=float)
        if matrix.ndim != 2 or matrix.shape[1] <= self.columns.max():
            raise ValueError(f"Values of shape {matrix.shape} lack features that the fit needs.")
        return self.inputs(matrix[slice(None) if rows is None else rows][:, self.needed])


def fit(
    values: np.ndarray,
    codes: np.ndarray,
    groups: np.ndarray | None,
    estimator: Any,
    ranking: Ranking,
    recipe: Recipe,
    seed: Seed,
    rows: np.ndarray | None = None,
) -> Fitted:
    """Fit one estimator as `fit_all` does."""
    return fit_all(values, codes, groups, [estimator], [ranking], recipe, seed, rows)[0][0]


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
    """Fit every estimator under every ranking, on the same inner folds.

    Only `rows` (by default all) of `values`, `codes` and `groups` are learnt from. The result is
    indexed by estimator, then ranking. Fits that need no ranking are made once and shared.
    """
    rows = np.arange(len(codes)) if rows is None else rows
    labels, patients = codes[rows], None if groups is None else groups[rows]
    generator = np.random.default_rng(seed)
    inner = folds.stratified(labels, recipe.inner_folds, generator, patients)
    priorities = generator.random(len(rows))
    random_state = int(generator.integers(2**31))
    estimators = [prepared(estimator, recipe, random_state) for estimator in estimators]
    ranked = [index for index, estimator in enumerate(estimators) if not selects(estimator)]
    orders = [ranking for ranking in rankings if ranking != "none" and ranked]
    training = _Training(values, codes, groups, batches, rows, inner if orders else None, recipe)
    curves = iter(training.curves([estimators[index] for index in ranked], orders))
    screen = training.screen
    everything = screen.usable() if len(screen.usable()) else np.zeros(1, np.intp)

    fits: dict[tuple[int, bytes], Fitted] = {}
    result: list[list[Fitted]] = [[] for _ in estimators]
    for ranking in rankings:
        chosen = {}
        if ranking != "none" and ranked:
            merits = next(curves)
            order = screen.order(ranking, limit=merits.shape[1])
            for index, curve in zip(ranked, merits, strict=True):
                best = np.flatnonzero(~(curve < np.fmax.reduce(curve) - 1e-12))
                chosen[index] = order[: best[priorities[best].argmax()] + 1]
        for index, estimator in enumerate(estimators):
            columns = chosen.get(index, everything)
            key = index, columns.tobytes()
            if key not in fits:
                fits[key] = training.fit(estimator, columns)
            result[index].append(fits[key])
    return result


class _Training:
    """A training set after its steps, and its inner folds."""

    def __init__(
        self,
        values: np.ndarray,
        codes: np.ndarray,
        groups: np.ndarray | None,
        batches: np.ndarray | None,
        rows: np.ndarray,
        inner: np.ndarray | None,
        recipe: Recipe,
    ) -> None:
        self.values, self.codes, self.groups, self.batches = values, codes, groups, batches
        self.rows, self.recipe = rows, recipe
        self.inner = inner if inner is not None and inner.any() else None  # One patient is whole.
        self.screen, self.steps = self._screen(rows, self.inner if batches is None else None)

    def fit(self, estimator: Any, columns: np.ndarray) -> Fitted:
        X, places = self.screen.design(self.rows, columns), np.arange(len(columns))
        estimator = trained(estimator, X, self.codes[self.rows], self._patients(self.rows))
        if selects(estimator):
            places = np.asarray(getattr(estimator, "support_", places), np.intp)
        steps = tuple(step.take(columns[places]) for step in self.steps)
        means, recipe = self.screen.means[-1][columns], self.recipe
        return Fitted(estimator, means, places, recipe.n_classes, recipe.costs, steps, columns)

    def curves(self, estimators: list[Any], rankings: list[Ranking]) -> list[np.ndarray]:
        """Return, for each ranking, each estimator's mean inner merit at each subset size."""
        if self.inner is None:
            return [np.zeros((len(estimators), 1))] * len(rankings)
        by_fold = [self._merits(estimators, rankings, self.inner, k) for k in np.unique(self.inner)]
        result = []
        for curves in zip(*by_fold, strict=True):
            sizes = np.arange(max(curve.shape[1] for curve in curves))
            # A fold in which fewer features pass the filter holds its last value.
            result.append(np.mean([one.take(sizes, axis=1, mode="clip") for one in curves], axis=0))
        return result

    def _merits(
        self, estimators: list[Any], rankings: list[Ranking], inner: np.ndarray, fold: int
    ) -> list[np.ndarray]:
        smallest = len(inner) - np.bincount(inner).max()
        limit = max(min(smallest - 1, self.recipe.max_features or smallest), 1)
        training, test, screen = self.rows[inner != fold], self.rows[inner == fold], self.screen
        if self.steps:  # They are learnt afresh, and the statistics with them.
            screen, fold = self._screen(training, None)[0], -1
        y, patients = self.codes[training], self._patients(training)
        orders, known = [screen.order(ranking, fold, limit) for ranking in rankings], {}
        # Rankings can agree, as they always do for two classes.
        for key, columns in {order.tobytes(): order for order in orders}.items():
            X, X_test = (screen.design(part, columns, fold) for part in (training, test))
            calls = np.array([path(one, X, y, patients, X_test) for one in estimators])
            confusions = measures.confusion(self.codes[test], calls, self.recipe.n_classes)
            known[key] = self.recipe.merit(confusions)
        return [known[order.tobytes()] for order in orders]

    def _screen(
        self, rows: np.ndarray, inner: np.ndarray | None
    ) -> tuple[Screen, tuple[Standardise, ...]]:
        """Learn the steps from these rows, and screen the features as the steps leave them."""
        values, batches, steps = self.values, self.batches, []
        if batches is not None:
            steps.append(Standardise.of(values[rows], batches[rows], batches.max() + 1))
            values = steps[0](values, batches)
        return Screen(values, self.codes, rows, inner, self.recipe.detection_limit), tuple(steps)

    def _patients(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.groups is None else self.groups[rows]
