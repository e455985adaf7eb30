"""The elastic-net proportional-odds model along a path of penalties, on all features."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from ordlib.classifiers._base import plain
from ordlib.classifiers.solvers.odds_likelihood import loss, moments, null_thresholds
from ordlib.classifiers.solvers.odds_sparse import correlations, gather, solve


class PenaltyPath(NamedTuple):
    """A model per row: ``logit P(y <= classes[k]) = thresholds[k] - x . coefficients``."""

    alphas: np.ndarray
    coefficients: np.ndarray
    thresholds: np.ndarray
    classes: np.ndarray

    def scores(self, X: np.ndarray) -> np.ndarray:
        """``x . coefficients``, a row per sample and a column per penalty."""
        used = np.flatnonzero(self.coefficients.any(axis=0))
        return X[:, used] @ self.coefficients[:, used].T


def scaling(X: np.ndarray, rows: np.ndarray, standardize: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean over `rows`, and the factor to apply after centring (0 if constant)."""
    means, deviations = moments(X, rows)
    varies = deviations > 0
    return means, varies / np.where(varies & bool(standardize), deviations, 1.0)


def warn_unconverged() -> None:
    """Say that a solver ran out of iterations."""
    warnings.warn(
        "The proportional-odds fit did not converge. Raise `alpha`, or set `standardize=True`.",
        ConvergenceWarning,
        stacklevel=3,
    )


def elastic_net_path(
    X: ArrayLike,
    y: ArrayLike,
    alphas: ArrayLike | None = None,
    *,
    l1_ratio: float = 0.5,
    n_alphas: int = 20,
    smallest: float = 0.01,
    standardize: bool = True,
    rows: ArrayLike | None = None,
    tolerance: float = 1e-7,
) -> PenaltyPath:
    """Fit the elastic-net proportional-odds model for a sequence of penalties.

    Minimises ``-loglik / n + alpha * (l1_ratio * |b|_1 + (1 - l1_ratio) / 2 * |b|^2)`` by proximal
    Newton steps with coordinate descent, each penalty starting from the last one's solution. Only
    features that pass the strong rule enter the solver; the others are then checked against the
    optimality conditions, so screening does not change the result.

    Parameters
    ----------
    X, y
        Samples in rows, with no missing values, and labels that sort in their order. A C-ordered
        matrix of doubles is not copied.
    alphas
        Positive penalties, fastest when falling. By default `n_alphas` of them, evenly spaced in
        logarithm from the least that leaves every coefficient zero to `smallest` times that.
    l1_ratio
        1 is the lasso and 0 is ridge, which needs `alphas`.
    standardize
        Penalise the coefficients of z-scored features. They are reported on the original scale.
    rows
        Indices of the samples to learn from, scaling included; by default all.
    tolerance
        Bound on the violation of each optimality condition.

    Examples
    --------
    >>> y = np.repeat([0, 1, 2], 20)
    >>> X = np.random.default_rng(0).normal(size=(60, 500))
    >>> X[:, 7] += 2 * y
    >>> path = elastic_net_path(X, y)
    >>> [np.flatnonzero(coefficients).tolist() for coefficients in path.coefficients[:2]]
    [[], [7]]
    """
    X, y = plain(np.asarray(X)), np.asarray(y)
    if X.ndim != 2 or y.shape != X.shape[:1]:
        raise ValueError(f"X has shape {X.shape} and y {y.shape}. Give one label per row of X.")
    rows = np.arange(len(y)) if rows is None else np.arange(len(y))[np.asarray(rows)]
    classes, codes = np.unique(y[rows], return_inverse=True)
    if len(classes) < 2:
        raise ValueError("The labels hold only one class; at least two are needed.")
    if not 0 <= l1_ratio <= 1:
        raise ValueError(f"l1_ratio must be between 0 and 1, not {l1_ratio}.")
    means, factors = scaling(X, rows, standardize)
    if not np.isfinite(means).all():
        column = np.argmin(np.isfinite(means))
        raise ValueError(f"Column {column} of X has missing or infinite values. Impute them.")

    n = len(rows)
    thresholds, terms = null_thresholds(codes), np.empty((3, n))
    loss(np.zeros(n), codes, thresholds, terms, np.empty_like(thresholds))
    pulls = np.abs(correlations(X, rows, means, terms[0])) * factors
    previous = pulls.max()
    if alphas is None:
        alphas = _penalties(previous / n, l1_ratio, n_alphas, smallest)
    alphas = np.atleast_1d(np.asarray(alphas, dtype=float))
    if not (np.isfinite(alphas) & (alphas > 0)).all():
        raise ValueError(f"Every penalty must be positive, but alphas is {alphas}.")

    path = PenaltyPath(
        alphas,
        np.zeros((len(alphas), X.shape[1])),
        np.empty((len(alphas), len(thresholds))),
        classes,
    )
    working, coefficients = np.empty(0, dtype=np.intp), np.empty(0)
    for step, alpha in enumerate(alphas):
        lasso, ridge = n * alpha * l1_ratio, n * alpha * (1 - l1_ratio)
        working, coefficients = working[coefficients != 0], coefficients[coefficients != 0]
        entering = _strongest(pulls, working, max(2 * lasso - max(previous, lasso), 0))
        while True:
            working = np.concatenate([working, entering])
            coefficients = np.concatenate([coefficients, np.zeros(len(entering))])
            columns = gather(X, rows, working, means, factors)
            residuals, converged = solve(
                columns, codes, thresholds, coefficients, lasso, ridge, tolerance
            )
            pulls = np.abs(correlations(X, rows, means, residuals)) * factors
            entering = _strongest(pulls, working, lasso)
            if not len(entering):
                break
        if not converged:
            warn_unconverged()
        original = coefficients * factors[working]
        path.coefficients[step, working] = original
        path.thresholds[step] = thresholds + means[working] @ original
        previous = lasso
    return path


def _penalties(pull: float, l1_ratio: float, n_alphas: int, smallest: float) -> np.ndarray:
    """The default penalties, given the largest gradient of the model without features."""
    if l1_ratio == 0:
        raise ValueError("With l1_ratio=0 no feature is ever dropped. Raise it, or give alphas.")
    if n_alphas < 1 or not 0 < smallest <= 1:
        raise ValueError(
            f"n_alphas must be at least 1 and smallest in (0, 1], not {n_alphas} and {smallest}."
        )
    # A hair above the bound, so that rounding cannot let the first feature in.
    return (pull / l1_ratio * (1 + 1e-9) or 1.0) * np.geomspace(1, smallest, n_alphas)


def _strongest(pulls: np.ndarray, working: np.ndarray, bound: float) -> np.ndarray:
    """Features outside `working` whose gradient exceeds `bound`: enough to double it at most."""
    passes = pulls > bound
    passes[working] = False
    found = np.flatnonzero(passes)
    return found[np.argsort(-pulls[found], kind="stable")[: max(100, len(working))]]
