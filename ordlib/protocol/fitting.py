"""From a training set to a fit: filter, ranking, inner loop and final fit.

`compare` evaluates this procedure and `train` applies it, so the two cannot differ.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from ordlib import folds, measures
from ordlib.protocol.recipe import Recipe
from ordlib.ranking import Ranking, Screen, frozen, gather

Seed = int | np.random.SeedSequence


class Fitted(NamedTuple):
    """An estimator, the columns that it was fitted on, and their training means."""

    columns: np.ndarray
    means: np.ndarray
    estimator: Any

    @property
    def places(self) -> np.ndarray:
        """The positions among `columns` of the features that its calls depend on."""
        every = np.arange(len(self.columns))
        if not getattr(self.estimator, "selects_features", False):
            return every
        return np.asarray(getattr(self.estimator, "support_", every), np.intp)

    def design(self, values: ArrayLike, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the estimator's input for these samples, with missing values filled in."""
        matrix = frozen(values)
        if matrix.ndim != 2 or matrix.shape[1] <= self.columns.max():
            raise ValueError(f"Values of shape {matrix.shape} lack features that the fit needs.")
        rows = np.arange(len(matrix)) if rows is None else rows
        return gather(matrix, rows, self.columns, self.means)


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
) -> list[list[Fitted]]:
    """Fit every estimator under every ranking, on the same inner folds.

    Only `rows` (by default all) of `values`, `codes` and `groups` are read. The result is indexed
    by estimator, then ranking. Fits that need no ranking are made once and shared.
    """
    rows = np.arange(len(codes)) if rows is None else rows
    labels, patients = codes[rows], None if groups is None else groups[rows]
    generator = np.random.default_rng(seed)
    inner = folds.stratified(labels, recipe.inner_folds, generator, patients)
    priorities = generator.random(len(rows))
    random_state = int(generator.integers(2**31))
    prepared = [_prepared(estimator, recipe, random_state) for estimator in estimators]
    ranked = {
        index: estimator
        for index, estimator in enumerate(prepared)
        if not getattr(estimator, "selects_features", False)
    }
    tuning = bool(ranked) and any(ranking != "none" for ranking in rankings) and inner.max() > 0
    screen = Screen(values, codes, rows, inner if tuning else None, recipe.detection_limit)
    everything = screen.usable() if len(screen.usable()) else np.zeros(1, np.intp)

    fits: dict[tuple[int, bytes], Fitted] = {}
    curves: dict[tuple[int, bytes], np.ndarray] = {}
    result: list[list[Fitted]] = [[] for _ in prepared]
    for ranking in rankings:
        chosen = {}
        if ranking != "none" and ranked:
            merits = _mean_curves(screen, ranking, ranked, recipe, curves)
            order = screen.order(ranking, limit=merits.shape[1])
            for index, curve in zip(ranked, merits, strict=True):
                best = np.flatnonzero(~(curve < np.fmax.reduce(curve) - 1e-12))
                chosen[index] = order[: best[priorities[best].argmax()] + 1]
        for index, estimator in enumerate(prepared):
            columns = chosen.get(index, everything)
            key = index, columns.tobytes()
            if key not in fits:
                fitted = _fitted(estimator, screen.design(rows, columns), labels, patients)
                fits[key] = Fitted(columns, screen.means[-1][columns], fitted)
            result[index].append(fits[key])
    return result


def _mean_curves(
    screen: Screen,
    ranking: Ranking,
    estimators: Mapping[int, Any],
    recipe: Recipe,
    known: dict[tuple[int, bytes], np.ndarray],
) -> np.ndarray:
    """Return each estimator's merit at each subset size, averaged over the inner folds."""
    if not screen.n_folds:  # One patient cannot be split.
        return np.zeros((len(estimators), 1))
    smallest = len(screen.rows) - np.bincount(screen.folds).max()
    limit = max(min(smallest - 1, recipe.max_features or smallest), 1)
    curves = []
    for fold in range(screen.n_folds):
        columns = screen.order(ranking, fold, limit)
        key = fold, columns.tobytes()
        if key not in known:  # Rankings can agree, as they always do for two classes.
            training, test = screen.training(fold), screen.rows[screen.folds == fold]
            X, X_test = (screen.design(part, columns, fold) for part in (training, test))
            y = screen.codes[training]
            calls = [_path(estimator, X, y, X_test) for estimator in estimators.values()]
            confusions = measures.confusion(screen.codes[test], np.array(calls), recipe.n_classes)
            known[key] = recipe.merit(confusions)
        curves.append(known[key])
    sizes = np.arange(max(curve.shape[1] for curve in curves))
    # A fold in which fewer features pass the filter holds its last value.
    return np.mean([curve.take(sizes, axis=1, mode="clip") for curve in curves], axis=0)


def _path(estimator: Any, X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    """Return the calls from the first 1, 2, ... features, in one pass if the estimator can."""
    if y.min() < y.max() and (quick := getattr(estimator, "predict_path", None)):
        return quick(X, y, X_test)
    sizes = range(1, X.shape[1] + 1)
    return np.array([_fitted(estimator, X[:, :n], y).predict(X_test[:, :n]) for n in sizes])


def _fitted(estimator: Any, X: np.ndarray, y: np.ndarray, groups: Any = None) -> Any:
    if y.min() == y.max():  # Whole patients were held out, and with them all other classes.
        return DummyClassifier().fit(X, y)
    if groups is not None and has_fit_parameter(estimator, "groups"):
        return clone(estimator).fit(X, y, groups=groups)
    return clone(estimator).fit(X, y)


def _prepared(estimator: Any, recipe: Recipe, random_state: int) -> Any:
    """Fill in the seeds and the costs that an estimator leaves open."""
    defaults = {"random_state": random_state, "costs": recipe.costs}
    filled = {
        name: defaults[name.split("__")[-1]]
        for name, value in estimator.get_params().items()
        if value is None and defaults.get(name.split("__")[-1]) is not None
    }
    return clone(estimator).set_params(**filled) if filled else estimator
