"""How sure a fitted classifier is of each call."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

RULES = ("probability", "cost", "spread")
ORDINAL_RULE = "cost"

# Their probabilities round to 0 and 1, but their decision function is the logit itself.
_LOGIT_MODELS = (LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis, LogisticRegression)

# Stands for a probability of exactly 1, so that a confidence is finite, in single precision too.
_CERTAIN = float(np.finfo(np.float32).max)


def log_probabilities(estimator: Any, X: ArrayLike) -> NDArray[np.float64] | None:
    """Log probabilities of the classes, by the route that loses the fewest digits.

    Parameters
    ----------
    estimator : fitted classifier
        Any scikit-learn classifier.
    X : array-like of shape (n_samples, n_features)
        The samples.

    Returns
    -------
    ndarray of shape (n_samples, n_classes) or None
        Columns follow ``estimator.classes_``. None if the classifier gives no probabilities.
    """
    if hasattr(estimator, "log_posterior"):
        return np.asarray(estimator.log_posterior(X), dtype=float)
    if isinstance(estimator[-1] if isinstance(estimator, Pipeline) else estimator, _LOGIT_MODELS):
        return log_softmax(_class_scores(estimator, X), axis=1)
    with np.errstate(divide="ignore"):
        if hasattr(estimator, "predict_log_proba"):
            return np.asarray(estimator.predict_log_proba(X), dtype=float)
        if hasattr(estimator, "predict_proba"):
            return np.log(np.asarray(estimator.predict_proba(X), dtype=float))
    return None


def confidence(
    estimator: Any,
    X: ArrayLike,
    *,
    rule: str | None = None,
    costs: ArrayLike | None = None,
    prediction: ArrayLike | None = None,
    logs: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """How sure a classifier is of each call: higher is surer, and only the order has a meaning.

    The rules work in logs and on the classes that were *not* called, so posteriors that round
    to 1.0 are still ranked. A classifier without probabilities gives its margin, whatever the
    rule. One without a margin is equally sure of everything.

    Parameters
    ----------
    estimator : fitted classifier
        Any scikit-learn classifier. Integer classes are read as grades, and may have gaps.
    X : array-like of shape (n_samples, n_features)
        The samples.
    rule : {"probability", "cost", "spread"}, optional
        The log odds of the call (Chow's rule), minus the log of its expected cost, or minus the
        log of the variance of the grade. The default is ``"cost"`` for integer classes and
        ``"probability"`` for others. With two classes and equal costs all three rank alike.
    costs : array-like of shape (n_grades, n_grades), optional
        ``costs[truth, call]`` over the whole scale, for ``"cost"``. The default is the distance.
    prediction, logs : array-like, optional
        The results of ``estimator.predict`` and `log_probabilities`, to save computing them.

    Returns
    -------
    ndarray of shape (n_samples,)
        Finite values.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> bayes = GaussianNB().fit([[-2], [-1], [1], [2]], [0, 0, 1, 1])
    >>> bayes.predict_proba([[10], [20]])[:, 1]
    array([1., 1.])
    >>> confidence(bayes, [[10], [20]]).round()
    array([120., 240.])
    """
    classes = np.asarray(estimator.classes_)
    graded = np.issubdtype(classes.dtype, np.integer)
    if rule is None:
        rule = ORDINAL_RULE if graded else "probability"
    if rule not in RULES:
        raise ValueError(f"Unknown confidence rule {rule!r}. Use one of {', '.join(RULES)}.")
    if rule != "probability" and not graded:
        raise ValueError(
            f"The rule {rule!r} needs the order of the classes {classes.tolist()}. "
            "Fit on integer grades, or use rule='probability'."
        )
    if logs is None:
        logs = log_probabilities(estimator, X)
    if logs is None:
        return _margin(estimator, X)
    calls = np.asarray(estimator.predict(X) if prediction is None else prediction)
    logs = np.asarray(logs, dtype=float)
    if logs.shape != (len(calls), len(classes)):
        raise ValueError(
            f"The log probabilities have shape {logs.shape}, for {len(calls)} predictions of "
            f"{len(classes)} classes. Give a row per sample and a column per class."
        )
    return np.clip(_apply(rule, logs, classes, calls, costs), -_CERTAIN, _CERTAIN)


def _apply(
    rule: str, logs: NDArray, classes: NDArray, calls: NDArray, costs: ArrayLike | None
) -> NDArray:
    if rule == "probability":
        called = calls[:, None] == classes
        return _log_dot(logs, called) - _log_dot(logs, ~called)
    grades = classes.astype(float)
    if rule == "spread":
        # The variance as a sum over pairs has no subtraction in which to lose its digits.
        low, high = np.triu_indices(len(grades), 1)
        return -_log_dot(logs[:, low] + logs[:, high], (grades[high] - grades[low]) ** 2)
    if costs is None:
        return -_log_dot(logs, np.abs(grades - calls[:, None]))
    costs = np.asarray(costs, dtype=float)
    if costs.ndim != 2 or classes.min() < 0 or min(costs.shape) <= classes.max():
        raise ValueError(
            f"The costs have shape {costs.shape}, but the grades are {classes.tolist()}. "
            "Give a row and a column for every grade from 0 up."
        )
    if not (costs >= 0).all():
        raise ValueError("The costs hold a negative or missing value. Use costs of 0 or more.")
    return -_log_dot(logs, costs[classes, calls[:, None]])


def _log_dot(logs: NDArray, weights: NDArray) -> NDArray:
    """``log(sum(weights * exp(logs)))`` of each row."""
    with np.errstate(divide="ignore"):
        return np.logaddexp.reduce(logs + np.log(weights, dtype=float), axis=1)


def _class_scores(estimator: Any, X: ArrayLike) -> NDArray:
    scores = np.asarray(estimator.decision_function(X), dtype=float)
    return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores


def _margin(estimator: Any, X: ArrayLike) -> NDArray:
    if hasattr(estimator, "margin"):
        return np.asarray(estimator.margin(X), dtype=float)
    if not hasattr(estimator, "decision_function"):
        return np.zeros(np.shape(X)[0])
    scores = np.sort(_class_scores(estimator, X), axis=1)
    return scores[:, -1] - scores[:, -2]
