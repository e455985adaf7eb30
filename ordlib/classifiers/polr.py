"""Proportional-odds logistic regression."""

import warnings
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from ordlib.classifiers._base import Probabilistic, path_sizes, plain
from ordlib.classifiers.solvers.odds_likelihood import log_probabilities, null_thresholds
from ordlib.classifiers.solvers.odds_path import elastic_net_path, scaling, warn_unconverged
from ordlib.classifiers.solvers.odds_ridge import feature_path, newton


class CumulativeLogit(Probabilistic):
    """A fitted model ``logit P(y <= classes_[k]) = thresholds_[k] - x . coef_`` (Eq. 9)."""

    ordinal = True
    linear = True
    learns: tuple[str, ...] = ("coef_", "thresholds_")
    #: Whether `formula` is the whole model.
    has_formula = True

    coef_: np.ndarray
    thresholds_: np.ndarray

    def log_posterior(self, X: ArrayLike) -> np.ndarray:
        """Return log probabilities, exact even where the probabilities round to 0 and 1."""
        return log_probabilities(self._check_new(X) @ self.coef_, self.thresholds_)

    def formula(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the weights, the bounds (two rows) that values are clipped to, and thresholds."""
        unbounded = np.outer([-np.inf, np.inf], np.ones(len(self.coef_)))
        return self.coef_, getattr(self, "bounds_", unbounded), self.thresholds_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On classes that lie in no order.
        return tags


@dataclass(eq=False, repr=False)
class ProportionalOdds(CumulativeLogit):
    """Proportional-odds logistic regression, lightly penalised so that it always fits (POLR).

    Minimises ``-loglik / n + alpha * (l1_ratio * |b|_1 + (1 - l1_ratio) / 2 * |b|^2)``.

    Parameters
    ----------
    alpha : float, optional
        The strength of the penalty; 1 / n by default. With 0 the fit is the thesis's, which has
        no finite solution once the features separate the classes; that gives a warning.
    l1_ratio : float
        From 0 (ridge) to 1 (lasso).
    standardize : bool
        Whether the penalty applies to the coefficients of z-scored features.
    call : {"probable", "thresholds"}
        The most probable class, as the supplement's text has it; or the class between whose
        thresholds the score lies (Eq. 8), which is the median of the probabilities. The first
        never calls a class whose thresholds are close together.

    Attributes
    ----------
    coef_, thresholds_ : numpy.ndarray
        On the scale of the features as given. A positive coefficient raises the class.

    Examples
    --------
    >>> model = ProportionalOdds().fit(np.arange(12)[:, None], np.repeat([1, 2, 3], 4))
    >>> model.predict([[0], [5.5], [11]])
    array([1, 2, 3])
    """

    alpha: float | None = None
    l1_ratio: float = 0.0
    standardize: bool = True
    call: str = field(default="probable", kw_only=True)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Maximise the penalised likelihood."""
        features, codes = self._check_training(X, y)
        alpha = self._penalty(len(codes))
        if alpha > 0 and self.l1_ratio > 0:
            # A lasso is quickest when it starts from sparser solutions.
            path = elastic_net_path(
                features,
                codes,
                alpha * np.geomspace(30, 1, 6),
                l1_ratio=self.l1_ratio,
                standardize=self.standardize,
                tolerance=1e-9,
            )
            self.coef_, self.thresholds_ = path.coefficients[-1].copy(), path.thresholds[-1]
            return self
        columns, means, factors = self._columns(features)
        self.thresholds_, self.coef_ = fit_ridge(columns, codes, alpha * len(codes))
        self.coef_ *= factors
        self.thresholds_ += means @ self.coef_
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class that `call` asks for."""
        steps = self._steps(self._check_new(X) @ self.coef_, self.thresholds_)
        return self.classes_[steps]

    @available_if(lambda self: self.l1_ratio == 0 and self.alpha != 0)
    def predict_path(
        self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, *, sizes: ArrayLike | None = None
    ) -> np.ndarray:
        """Return the calls from the first 1, 2, ... features, or `sizes`: a row for each size."""
        classes, codes = np.unique(y, return_inverse=True)
        first = len(classes) - 1  # The place of the first coefficient, after the thresholds.
        columns, means, factors = self._columns(X)
        ridge = self._penalty(len(codes)) * len(codes)
        wanted = path_sizes(sizes, len(columns))
        path, converged = feature_path(columns, codes, ridge, null_thresholds(codes), wanted)
        if not converged:
            warn_unconverged()
        scores = path[:, first:] @ ((X_test - means) * factors).T
        return classes[self._steps(scores, path[:, None, :first])]

    def _steps(self, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        # With no signal the classes tie, or the score is a threshold. Rounding must not decide.
        if self.call == "thresholds":
            return (scores[..., None] >= thresholds - 1e-9).sum(-1)
        logs = log_probabilities(scores, thresholds)
        return (logs >= logs.max(-1, keepdims=True) - 1e-9).argmax(-1)

    def _penalty(self, n_samples: int) -> float:
        alpha = 1 / n_samples if self.alpha is None else self.alpha
        if not (isinstance(alpha, Real) and 0 <= float(alpha) < np.inf):
            raise ValueError(f"alpha must be 0 or a positive number, not {self.alpha!r}.")
        if not (isinstance(self.l1_ratio, Real) and 0 <= float(self.l1_ratio) <= 1):
            raise ValueError(f"l1_ratio must be between 0 and 1, not {self.l1_ratio!r}.")
        if self.call not in ("probable", "thresholds"):
            raise ValueError(f"call must be 'probable' or 'thresholds', not {self.call!r}.")
        return float(alpha)

    def _columns(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the scaled features, a row each, with the means and factors that scaled them."""
        means, factors = scaling(plain(X), np.arange(len(X)), self.standardize)
        return plain(((X - means) * factors).T), means, factors


def fit_ridge(
    columns: np.ndarray, codes: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the thresholds and coefficients, given a row per feature and codes with no gap."""
    basis = None
    if ridge == 0 or len(columns) > len(codes):
        # The solution lies in the span of the samples: no more unknowns than samples, none aliased.
        basis, lengths, directions = np.linalg.svd(columns, full_matrices=False)
        kept = lengths > lengths[0] * 1e-12
        # With no penalty to preserve, equal scales keep the Hessian well conditioned.
        scales = lengths[kept] if ridge else np.full(kept.sum(), np.sqrt(len(codes)))
        basis = basis[:, kept] * (scales / lengths[kept])
        columns = plain(scales[:, None] * directions[kept])
    first = codes.max()
    parameters = np.r_[null_thresholds(codes), np.zeros(len(columns))]
    converged, last_step = newton(columns, codes, ridge, parameters)
    if ridge == 0 and last_step > 1e-2:
        warnings.warn(
            "The features separate the classes, so the unpenalised fit has no finite solution and "
            "its probabilities mean nothing. Use fewer features, or a positive `alpha`.",
            ConvergenceWarning,
            stacklevel=3,
        )
    elif not converged:
        warn_unconverged()
    coefficients = parameters[first:]
    return parameters[:first], coefficients if basis is None else basis @ coefficients
