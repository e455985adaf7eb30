"""What every classifier here shares: checked input, the order of classes, and their costs."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ordlib import measures


class Classifier(ClassifierMixin, BaseEstimator):
    """Base of the library's estimators.

    Classes are in the order of an ordered categorical, and otherwise sorted. Whole-number
    labels are positions on the scale, so 1, 2, 4 has a gap.
    """

    #: Whether the method depends on the order of the classes.
    ordinal = False
    #: Whether it chooses its own features, and so needs neither a ranking nor an inner loop.
    selects_features = False
    #: Whether it reads only weighted sums of the features. It then cannot tell that a batch
    #: lacks a gene, and so is given the genes that only some batches have.
    linear = False
    #: The attributes that `fit` sets besides the classes. A saved model holds these, and no others.
    learns: tuple[str, ...] = ()

    classes_: np.ndarray
    positions_: np.ndarray

    def state_names(self) -> tuple[str, ...]:
        """Return the attributes that, with the parameters, are the whole of a fitted classifier."""
        return ("n_features_in_", "classes_", "positions_", *self.learns)

    def _check_training(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Set ``classes_``; return the features as floats and each label's index in it."""
        declared = getattr(y, "dtype", None)
        features, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The training samples hold 1 class; at least 2 are needed.")
        if isinstance(declared, pd.CategoricalDtype) and declared.ordered:
            order = np.argsort(declared.categories.get_indexer(self.classes_))
            self.classes_, codes = self.classes_[order], np.argsort(order)[codes]
            scored = hasattr(self, "predict_proba") or hasattr(self, "decision_function")
            if scored and (np.diff(order) < 0).any():
                warnings.warn(
                    f"The columns of scores follow {' < '.join(map(str, self.classes_))}, but "
                    "scikit-learn's scorers take them to be sorted. To use those, fit on codes "
                    "such as cohort.codes.",
                    stacklevel=3,
                )
        elif self.ordinal and len(self.classes_) > 2 and isinstance(self.classes_[0], str):
            warnings.warn(
                f"Text labels are taken in alphabetical order: {' < '.join(self.classes_)}. "
                "To set the order, pass codes such as cohort.codes, or an ordered categorical.",
                stacklevel=3,
            )
        self.positions_ = positions(self.classes_, declared)
        return features, codes

    def _check_new(self, X: ArrayLike) -> np.ndarray:
        """Return new samples as floats, checked against the training features."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _costs(self, costs: measures.Costs) -> np.ndarray:
        """Return the cost matrix between the fitted classes."""
        return costs_between(self.positions_, costs)


class Probabilistic(Classifier):
    """A classifier that derives its probabilities and its call from `log_posterior`."""

    def log_posterior(self, X: ArrayLike) -> np.ndarray:
        """Return log probabilities, which keep their digits where the probabilities round to 0."""
        raise NotImplementedError

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each class, in the order of ``classes_``."""
        return np.exp(self.log_posterior(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable class."""
        best = self.log_posterior(X).argmax(1)
        return self.classes_[best]


def positions(classes: np.ndarray, declared: Any = None) -> np.ndarray:
    """Return where each class lies on its scale, as whole numbers."""
    if isinstance(declared, pd.CategoricalDtype) and declared.ordered:
        return declared.categories.get_indexer(classes).astype(np.intp)
    if classes.dtype.kind in "iuf":
        return classes.astype(np.intp)
    return np.arange(len(classes))


def costs_between(places: np.ndarray, costs: measures.Costs) -> np.ndarray:
    """Return the costs between classes at the given positions.

    A matrix has a row for each of the classes, or for each step of a scale that starts at 0.
    """
    if costs is None or isinstance(costs, str):
        return measures.costs_of_excess(places - places[:, None], costs)
    size = len(np.asarray(costs))
    if size > len(places) and places.min() >= 0 and places.max() < size:
        return measures.cost_matrix(size, costs)[np.ix_(places, places)]
    return measures.cost_matrix(len(places), costs)


def path_sizes(sizes: ArrayLike | None, n_features: int) -> np.ndarray:
    """Return the numbers of features at which a path is wanted: by default, every one."""
    if sizes is None:
        return np.arange(1, n_features + 1)
    given = np.array(sizes, dtype=np.intp)
    if given.ndim != 1 or (np.diff(given, prepend=0) < 1).any() or (given > n_features).any():
        raise ValueError(f"sizes must be rising numbers of features, from 1 to {n_features}.")
    return given


def plain(values: np.ndarray) -> np.ndarray:
    """Return values in the one layout for which the solvers are compiled."""
    return np.require(values, np.float64, ["C", "W", "E"])
