"""Chow's threshold rule around any scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from ordlib.reject.rules import confidence


class Chow(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Keep a call only if its probability reaches a threshold (Chow, 1970).

    `predict` calls every sample, so that scikit-learn's scorers work; `decide` declines some.

    Parameters
    ----------
    estimator : classifier
        Any scikit-learn classifier. A copy of it is fitted.
    threshold : float
        The least probability of a call that is kept, from 0 to 1. For a classifier without
        probabilities it is the least margin, which may exceed 1.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> chow = Chow(LogisticRegression(), 0.8).fit([[-2], [-1], [1], [2]], list("aabb"))
    >>> chow.decide([[-3], [0.1], [3]]).tolist()
    ['a', None, 'b']
    """

    def __init__(self, estimator: Any, threshold: float = 0.5) -> None:
        self.estimator = estimator
        self.threshold = threshold

    def fit(self, X: ArrayLike, y: ArrayLike, **parameters: Any) -> Self:
        """Fit the classifier. The threshold may be changed afterwards without another fit."""
        self._least_confidence(self.estimator)
        self.estimator_ = clone(self.estimator).fit(X, y, **parameters)
        self.classes_ = self.estimator_.classes_
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the classifier's call for every sample, however unsure."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    def decide(self, X: ArrayLike) -> np.ma.MaskedArray:
        """Return the calls, with the rejected ones masked."""
        calls = self.predict(X)
        sureness = confidence(self.estimator_, X, rule="probability", prediction=calls)
        return np.ma.masked_array(calls, sureness < self._least_confidence(self.estimator_))

    def _least_confidence(self, estimator: Any) -> float:
        if hasattr(estimator, "predict_proba") or hasattr(estimator, "log_posterior"):
            if not 0 <= self.threshold <= 1:
                raise ValueError(
                    f"A probability threshold must be from 0 to 1, not {self.threshold}. "
                    "Write 90% as 0.9."
                )
            # Four votes of five must pass 0.8, and certainty 1, whatever the logs round to.
            return float(logit(self.threshold * (1 - 1e-14)))
        if not (hasattr(estimator, "margin") or hasattr(estimator, "decision_function")):
            raise ValueError(
                f"{type(estimator).__name__} gives neither probabilities nor a margin to reject "
                "by. Use a classifier with predict_proba or decision_function."
            )
        if not self.threshold >= 0:
            raise ValueError(f"A threshold on a margin must be 0 or more, not {self.threshold}.")
        return self.threshold

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags
