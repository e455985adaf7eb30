"""Tests and intervals for scores from repeated cross-validation."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

__all__ = ["corrected_t", "holm", "interval", "paired_t", "stability"]

# Scores are ratios of counts, so anything smaller than this is rounding.
_ROUNDING = 1e-12


def paired_t(differences: ArrayLike) -> tuple[float, float]:
    """Return t and the one-sided p for a mean difference above 0, as the thesis tests it.

    It takes the differences to be independent, which repeats on the same samples are not.

    Examples
    --------
    >>> np.round(paired_t([1, 2, 3]), 3)
    array([3.464, 0.037])
    """
    return _t_test(_checked(differences), 0.0)


def corrected_t(differences: ArrayLike, n_folds: int) -> tuple[float, float]:
    """Return t and the one-sided p of Nadeau and Bengio's corrected resampled t-test.

    Parameters
    ----------
    differences : array-like
        One for each outer fold of each repeat; not one for each repeat.
    n_folds : int
        The number of outer folds, which sets the ratio of test to training samples.
    """
    return _t_test(_checked(differences), 1 / (n_folds - 1))


def interval(values: ArrayLike, n_folds: int, level: float = 0.95) -> tuple[float, float]:
    """Return the interval for the mean of per-fold scores that goes with `corrected_t`."""
    scores = _checked(values)
    half = stdtrit(len(scores) - 1, (1 + level) / 2) * _error(scores, 1 / (n_folds - 1))
    return float(scores.mean() - half), float(scores.mean() + half)


def holm(p: ArrayLike) -> np.ndarray:
    """Return p-values adjusted by Holm's step-down method.

    Examples
    --------
    >>> holm([0.04, 0.01, 0.5])
    array([0.08, 0.03, 0.5 ])
    """
    values = np.asarray(p, dtype=float)
    order = np.argsort(values)
    stepped = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def stability(counts: ArrayLike, n_selections: int, n_features: int) -> float:
    """Return the stability index of Nogueira, Sechidis and Brown (2018): 1 is fixed, 0 random.

    It is NaN where every feature, or none, is always selected.

    Parameters
    ----------
    counts : array-like
        How many selections hold each feature. Features that none holds may be left out.
    n_selections, n_features : int
        The number of selections, and of features to select from.

    Examples
    --------
    >>> stability([5, 5], n_selections=5, n_features=100)
    1.0
    """
    shares = np.asarray(counts) / n_selections
    density = shares.sum() / n_features
    if not 0 < density < 1:
        return np.nan
    variance = n_selections / (n_selections - 1) * (shares * (1 - shares)).sum() / n_features
    return float(1 - variance / (density * (1 - density)))


def _checked(values: ArrayLike) -> np.ndarray:
    values = np.ravel(values).astype(float)
    if len(values) < 2:
        raise ValueError("A t-test needs at least 2 scores. Run more repeats.")
    return values


def _error(values: np.ndarray, overlap: float) -> float:
    return np.sqrt(values.var(ddof=1) * (1 / len(values) + overlap))


def _t_test(differences: np.ndarray, overlap: float) -> tuple[float, float]:
    mean, error = differences.mean(), _error(differences, overlap)
    if abs(mean) < _ROUNDING:
        return 0.0, 0.5
    t = mean / error if error >= _ROUNDING else np.copysign(np.inf, mean)
    return float(t), float(stdtr(len(differences) - 1, -t))
