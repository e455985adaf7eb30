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
    walk = Walk(X, y, rows, l1_ratio, standardize, tolerance)
    if alphas is None:
        alphas = walk.penalties(n_alphas, smallest)
    alphas = np.atleast_1d(np.asarray(alphas, dtype=float))
    if not (np.isfinite(alphas) & (alphas > 0)).all():
        raise ValueError(f"Every penalty must be positive, but alphas is {alphas}.")
    coefficients, thresholds = np.zeros((len(alphas), X.shape[1])), []
    for row, alpha in zip(coefficients, alphas, strict=True):
        used, values, cuts = walk.step(alpha)
        row[used] = values
        thresholds.append(cuts)
    return PenaltyPath(alphas, coefficients, np.array(thresholds), walk.classes)


class Walk:
    """The solver between two penalties, so that a caller can stop where it has seen enough."""

    def __init__(
        self, X: np.ndarray, y: np.ndarray, rows: np.ndarray, l1_ratio: float, standardize: bool,
        tolerance: float = 1e-7,
    ) -> None:  # fmt: skip
        self.X, self.rows, self.l1_ratio, self.tolerance = X, rows, l1_ratio, tolerance
        self.classes, self.codes = np.unique(y[rows], return_inverse=True)
        if len(self.classes) < 2:
            raise ValueError("The labels hold only one class; at least two are needed.")
        if not 0 <= l1_ratio <= 1:
            raise ValueError(f"l1_ratio must be between 0 and 1, not {l1_ratio}.")
        self.means, self.factors = scaling(X, rows, standardize)
        if not (finite := np.isfinite(self.means)).all():
            raise ValueError(
                f"Column {finite.argmin()} of X has missing or infinite values. Impute them."
            )
        self.thresholds, terms = null_thresholds(self.codes), np.empty((3, len(rows)))
        loss(np.zeros(len(rows)), self.codes, self.thresholds, terms, self.thresholds.copy())
        self.pulls = self._pulls(terms[0])
        self.lasso = self.pulls.max()
        self.used, self.coefficients = np.empty(0, dtype=np.intp), np.empty(0)

    def penalties(self, n_alphas: int, smallest: float) -> np.ndarray:
        """The default penalties. Ask before the first step."""
        if self.l1_ratio == 0:
            raise ValueError("With l1_ratio=0 no feature is dropped. Raise it, or give alphas.")
        if n_alphas < 1 or not 0 < smallest <= 1:
            raise ValueError(
                "n_alphas must be at least 1 and smallest in (0, 1], "
                f"not {n_alphas} and {smallest}."
            )
        # A hair above the bound, so that rounding cannot let the first feature in.
        largest = self.lasso / len(self.rows) / self.l1_ratio * (1 + 1e-9)
        return (largest or 1.0) * np.geomspace(1, smallest, n_alphas)

    def step(self, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Solve at `alpha`. Returns the features in use, their coefficients and the thresholds."""
        lasso, ridge = len(self.rows) * alpha * np.array([self.l1_ratio, 1 - self.l1_ratio])
        working, coefficients = self.used, self.coefficients
        entering = _strongest(self.pulls, working, max(2 * lasso - max(self.lasso, lasso), 0))
        while True:
            working = np.concatenate([working, entering])
            coefficients = np.concatenate([coefficients, np.zeros(len(entering))])
            columns = gather(self.X, self.rows, working, self.means, self.factors)
            residuals, converged = solve(
                columns, self.codes, self.thresholds, coefficients, lasso, ridge, self.tolerance
            )
            self.pulls = self._pulls(residuals)
            entering = _strongest(self.pulls, working, lasso)
            if not len(entering):
                break
        if not converged:
            warn_unconverged()
        self.used, self.coefficients = working[coefficients != 0], coefficients[coefficients != 0]
        self.lasso, original = lasso, self.coefficients * self.factors[self.used]
        return self.used, original, self.thresholds + self.means[self.used] @ original

    def _pulls(self, residuals: np.ndarray) -> np.ndarray:
        """The size of the loss's gradient by each scaled feature."""
        return np.abs(correlations(self.X, self.rows, self.means, residuals)) * self.factors


def _strongest(pulls: np.ndarray, working: np.ndarray, bound: float) -> np.ndarray:
    """Features outside `working` whose gradient exceeds `bound`: enough to double it at most."""
    passes = pulls > bound
    passes[working] = False
    found = np.flatnonzero(passes)
    return found[np.argsort(-pulls[found], kind="stable")[: max(100, len(working))]]
