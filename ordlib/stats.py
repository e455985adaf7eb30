"""Tests and intervals for scores from repeated cross-validation, and the moments of genes."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

__all__ = ["corrected_t", "holm", "interval", "paired_t", "stability"]

# Scores are ratios of counts, so anything smaller than this is rounding.
_ROUNDING = 1e-12
_BLOCK = 100_000  # Values summed at a time, so that no copy of a whole matrix is made.


class Moments(NamedTuple):
    """Each column's count of values, their mean, and their sum of squares about that mean."""

    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, rows: np.ndarray | slice = np.s_[:]) -> Self:
        """Sum over these rows, leaving missing values out. A constant column has exactly 0."""
        counts, means, squares = np.zeros((3, values.shape[1]))
        width = max(_BLOCK // len(values), 64)
        for start in range(0, values.shape[1], width):
            columns = slice(start, start + width)
            block = np.array(values[rows, columns], dtype=float)
            missing = np.isnan(block)
            least = np.fmin.reduce(block)
            block -= least
            block[missing] = 0
            counts[columns] = len(block) - missing.sum(0)
            excess = block.sum(0) / np.maximum(counts[columns], 1)
            block -= excess
            block[missing] = 0
            means[columns] = least + excess
            squares[columns] = np.square(block, out=block).sum(0)
        return cls(counts, means, squares)

    @property
    def deviations(self) -> np.ndarray:
        """The standard deviations; NaN for a column that is constant or has under three values."""
        deviations = np.sqrt(self.squares / np.maximum(self.counts - 1, 1))
        return np.where((deviations > 0) & (self.counts >= 3), deviations, np.nan)


class VarianceOfMean(NamedTuple):
    """The variance of a mean of scores, ``factor * var(scores) + added``, and its t-test."""

    factor: float
    degrees_of_freedom: int
    added: float = 0.0

    @classmethod
    def of(cls, n_scores: int, n_folds: float = np.inf) -> Self:
        """Return that of Nadeau and Bengio (2003) or, with no folds, that of independent scores."""
        if n_scores < 2:
            raise ValueError("A t-test needs at least 2 scores. Run more repeats.")
        return cls(1 / n_scores + 1 / (n_folds - 1), n_scores - 1)

    def test(self, differences: ArrayLike) -> tuple[float, float]:
        """Return t and the one-sided p for a mean above 0."""
        mean = np.ravel(differences).mean()
        if abs(mean) < _ROUNDING:
            return 0.0, 0.5
        error = self._standard_error(differences)
        t = np.copysign(np.inf, mean) if error < _ROUNDING else mean / error
        return float(t), float(stdtr(self.degrees_of_freedom, -t))

    def margin(self, scores: ArrayLike, level: float = 0.95) -> float:
        """Return half the width of the interval for the mean."""
        quantile = stdtrit(self.degrees_of_freedom, (1 + level) / 2)
        return float(quantile * self._standard_error(scores))

    def _standard_error(self, scores: ArrayLike) -> float:
        return np.sqrt(np.ravel(scores).var(ddof=1) * self.factor + self.added)


def paired_t(differences: ArrayLike) -> tuple[float, float]:
    """Return t and the one-sided p for a mean difference above 0, as the thesis tests it.

    It takes the differences to be independent, which repeats on the same samples are not.

    Examples
    --------
    >>> np.round(paired_t([1, 2, 3]), 3)
    array([3.464, 0.037])
    """
    return VarianceOfMean.of(np.size(differences)).test(differences)


def corrected_t(differences: ArrayLike, n_folds: int) -> tuple[float, float]:
    """Return t and the one-sided p of Nadeau and Bengio's corrected resampled t-test.

    Parameters
    ----------
    differences : array-like
        One for each outer fold of each repeat; not one for each repeat.
    n_folds : int
        The number of outer folds, which sets the ratio of test to training samples.
    """
    return VarianceOfMean.of(np.size(differences), n_folds).test(differences)


def interval(values: ArrayLike, n_folds: int, level: float = 0.95) -> tuple[float, float]:
    """Return the interval for the mean of per-fold scores that goes with `corrected_t`."""
    mean = np.ravel(values).mean()
    half = VarianceOfMean.of(np.size(values), n_folds).margin(values, level)
    return float(mean - half), float(mean + half)


def holm(p: ArrayLike) -> np.ndarray:
    """Return p-values adjusted by Holm's step-down method.

    Examples
    --------
    >>> holm([0.04, 0.01, 0.5])
    array([0.08, 0.03, 0.5 ])
    """
    # statsmodels' version collects Python's garbage on every call, which takes a tenth of a second.
    p = np.asarray(p, dtype=float)
    order = np.argsort(p)
    remaining = np.arange(len(p), 0, -1)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(remaining * p[order])
    return np.minimum(adjusted, 1)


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
