"""AUTO: averaged ridge regressions of the grade, calibrated on out-of-fold scores."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ordlib import folds, measures
from ordlib.classifiers import _odds_likelihood, _odds_ridge
from ordlib.classifiers._base import Probabilistic, plain


def _coefficients(values: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = values.mean(0)
    values, target = values - centre, target - target.mean()
    spread = np.sqrt(np.square(values).mean(0))
    total = np.zeros(len(centre))
    if not (spread.any() and target.any()):
        return centre, total
    strength = np.abs(target @ values) / np.where(spread > 0, spread, 1)
    for power in (0, 1, 2, 4):
        weights = strength**power / (spread + np.median(spread[spread > 0]))
        weighted = values * weights
        kernel = weighted @ weighted.T
        ridge = (kernel.diagonal().mean() or 1) * np.eye(len(kernel))
        dual = sum(np.linalg.solve(kernel + share * ridge, target) for share in (0.1, 0.3, 1))
        total += weights * (dual @ weighted) / 12
    return centre, total


class Auto(Probabilistic):
    """The recommended classifier, with nothing to tune."""

    ordinal = True
    selects_features = True

    def __init__(self, costs: measures.Costs = None, random_state: Any = None) -> None:
        self.costs = costs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the score and its calibration; inner folds keep `groups` together."""
        features, codes = self._check_training(X, y)
        self.costs_ = self._costs(self.costs)
        self.class_prior_ = np.bincount(codes) / len(codes)
        self.support_ = np.flatnonzero(np.ptp(features, axis=0))
        values, target = features[:, self.support_], self.positions_[codes].astype(float)
        fold = folds.stratified(codes, 5, np.random.default_rng(self.random_state or 0), groups)
        scores = np.zeros(len(codes))
        for held in fold == np.unique(fold)[:, None]:
            centre, coefficients = _coefficients(values[~held], target[~held])
            scores[held] = (values[held] - centre) @ coefficients
        self.centre_, coefficients = _coefficients(values, target)
        unit = scores.std() or 1.0
        parameters = np.append(_odds_likelihood.null_thresholds(codes), 0.0)
        _odds_ridge.newton(plain(scores[None] / unit), codes, 0.1, parameters)
        if parameters[-1] < 0:
            parameters = np.append(_odds_likelihood.null_thresholds(codes), 0.0)
        self.thresholds_, self.coef_ = parameters[:-1], coefficients * parameters[-1] / unit
        self.signature_ = self.support_[np.argsort(-np.abs(coefficients) * values.std(0))[:50]]
        return self

    def log_posterior(self, X: ArrayLike) -> np.ndarray:
        """Return the log probability of each class."""
        scores = (self._check_new(X)[:, self.support_] - self.centre_) @ self.coef_
        return _odds_likelihood.log_probabilities(scores, self.thresholds_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of least expected cost, with every class weighing the same."""
        risks = (self.predict_proba(X) / self.class_prior_) @ self.costs_
        return self.classes_[risks.round(9).argmin(1)]
