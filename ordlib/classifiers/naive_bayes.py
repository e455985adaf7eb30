"""Gaussian naive Bayes, and its least-cost variant."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from ordlib.classifiers._base import Classifier, Probabilistic, costs_between, plain, positions
from ordlib.classifiers.solvers import gaussians
from ordlib.measures import Costs, least_cost
from ordlib.reject import log_probabilities

GAUSSIANS = ("means_", "precisions_", "log_priors_")


class NaiveBayes(Probabilistic):
    """Gaussian naive Bayes (NB; supplement Eq. 3.3).

    Variances have the divisor n - 1 and a floor for each feature. Priors are the training
    proportions.

    Examples
    --------
    >>> NaiveBayes().fit([[0], [1], [5], [6]], [1, 1, 2, 2]).predict([[2], [4]])
    array([1, 2])
    """

    learns = GAUSSIANS

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Estimate a Gaussian for each class and feature."""
        features, codes = self._check_training(X, y)
        fit_gaussians(self, features, codes, np.eye(len(self.classes_), dtype=bool))
        return self

    def log_posterior(self, X: ArrayLike) -> np.ndarray:
        """Return log probabilities, which keep their digits where the probabilities round to 0."""
        return log_softmax(log_joint(self, self._check_new(X)).T, 1)

    def predict_path(self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
        """Return the calls from the first 1, 2, ... features, a row for each size."""
        classes, joint = _joint_path(X, y, X_test)
        return classes[gaussians.first_largest(joint)]


def on_naive_bayes(estimator: Any) -> bool:
    """Tell whether an estimator is built on the default naive Bayes, and so has a quick path."""
    return estimator.base is None


def fitted_base(base: Any, features: np.ndarray, codes: np.ndarray) -> Any:
    """Return a fitted copy of a base classifier."""
    fitted = clone(base).fit(features, codes)
    if not (hasattr(fitted, "log_posterior") or hasattr(fitted, "predict_proba")):
        raise ValueError(f"The base classifier must give probabilities; {base!r} does not.")
    return fitted


@dataclass(eq=False, repr=False)
class CostBayes(Classifier):
    """The call of least expected cost under a classifier's posterior (CNB; Eq. 7).

    Its call need not be the most probable class, which scikit-learn requires of anything with
    ``predict_proba``. Its probabilities are therefore in `log_posterior` alone.

    Parameters
    ----------
    costs : str or array-like, optional
        As for `ordlib.measures.cost_matrix`. Linear by default.
    base : classifier, optional
        Any classifier that gives probabilities. Naive Bayes by default.
    """

    ordinal = True

    costs: Costs = None
    base: Any = None

    def state_names(self) -> tuple[str, ...]:
        """Return the attributes that, with the parameters, are the whole of a fitted classifier."""
        own = GAUSSIANS if self.base is None else ("estimator_",)
        return (*super().state_names(), "costs_", *own)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the base classifier."""
        features, codes = self._check_training(X, y)
        self.costs_ = self._costs(self.costs)
        if self.base is None:
            fit_gaussians(self, features, codes, np.eye(len(self.classes_), dtype=bool))
        else:
            self.estimator_ = fitted_base(self.base, features, codes)
        return self

    def log_posterior(self, X: ArrayLike) -> np.ndarray:
        """Return the base classifier's log probabilities."""
        features = self._check_new(X)
        if self.base is None:
            return log_softmax(log_joint(self, features).T, 1)
        return np.asarray(log_probabilities(self.estimator_, features))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of least expected cost."""
        best = least_cost(np.exp(self.log_posterior(X)), self.costs_)
        return self.classes_[best]

    @available_if(on_naive_bayes)
    def predict_path(self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
        """Return the calls from the first 1, 2, ... features, a row for each size."""
        classes, joint = _joint_path(X, y, X_test)
        costs = costs_between(positions(classes), self.costs)
        return classes[least_cost(np.moveaxis(softmax(joint, 0), 0, -1), costs)]


def fit_gaussians(
    estimator: Any, features: np.ndarray, codes: np.ndarray, sets: np.ndarray
) -> None:
    """Give an estimator the Gaussians of each set of classes."""
    fitted = gaussians.fit(plain(features), codes, sets)
    estimator.means_, estimator.precisions_, estimator.log_priors_ = fitted


def log_joint(estimator: Any, features: np.ndarray) -> np.ndarray:
    """Return the log joint densities under `fit_gaussians`, shaped (sets, samples)."""
    fitted = [plain(getattr(estimator, name)) for name in GAUSSIANS]
    return gaussians.log_joint(plain(features), *fitted, False)[:, 0]


def log_joint_path(
    features: np.ndarray, codes: np.ndarray, sets: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """Return the log joint densities for every subset size, shaped (sets, sizes, samples)."""
    return gaussians.log_joint(plain(new), *gaussians.fit(plain(features), codes, sets), True)


def _joint_path(X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    classes, codes = np.unique(y, return_inverse=True)
    return classes, log_joint_path(X, codes, np.eye(len(classes), dtype=bool), X_test)
