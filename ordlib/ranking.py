"""The F-test filter and the feature rankings, for all the folds of a training set at once."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from ordlib._plumbing.compiled import compiled
from ordlib.preprocess import DETECTED_SHARE

__all__ = ["RANKINGS", "rank", "scores"]

RANKINGS = ("basic", "monotonous", "spearman")

#: A built-in name, or a function from training values and codes to a score for each feature.
Ranking = str | Callable[[np.ndarray, np.ndarray], ArrayLike]

_SIGNIFICANCE = 0.05
_BLOCK = 1024  # Columns summed at a time, so that the sums stay in the cache.


def scores(X: ArrayLike, codes: ArrayLike, ranking: Ranking = "basic") -> np.ndarray:
    """Return each feature's score: higher is better, and NaN marks a constant feature.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Missing values count as the feature's mean.
    codes : array-like of shape (n_samples,)
        Each sample's position on the scale, from 0.
    ranking : {"basic", "monotonous", "spearman"}
        The F statistic (supplement Eq. 3.30), or the absolute Pearson (Eq. 3.31) or Spearman
        correlation with the codes.
    """
    screen = Screen(np.asarray(X), np.asarray(codes))
    result = np.full(screen.values.shape[1], np.nan)
    usable = screen.usable()
    result[usable] = screen.scores(ranking, usable)
    if ranking == "basic":
        between, within = screen.freedom()
        with np.errstate(divide="ignore"):
            return result / (1 - result) * within / between
    return result


def rank(X: ArrayLike, codes: ArrayLike, ranking: Ranking = "basic") -> np.ndarray:
    """Return the features that pass the F-test at 5%, best first; if none does, the best one.

    The parameters are those of `scores`.

    Examples
    --------
    >>> X = [[0, 1.0, 7], [0.1, 1.5, 7], [9, 2.0, 7], [9.1, 2.5, 7], [0, 4.0, 7], [0.1, 4.5, 7]]
    >>> rank(X, [0, 0, 1, 1, 2, 2], "basic"), rank(X, [0, 0, 1, 1, 2, 2], "monotonous")
    (array([0, 1]), array([1, 0]))
    """
    return Screen(np.asarray(X), np.asarray(codes)).order(ranking)


class Screen:
    """Feature statistics of a training set, and of that set without each of its inner folds.

    Every method takes the inner fold to leave out, or -1 for none.

    Parameters
    ----------
    values, codes : numpy.ndarray
        The whole cohort, of which only `rows` are read.
    rows : numpy.ndarray, optional
        The training samples. All by default.
    folds : numpy.ndarray, optional
        The inner fold of each of `rows`.
    detection_limit : float, optional
        Leave out features that exceed this in under a fifth of the samples.
    """

    def __init__(
        self,
        values: np.ndarray,
        codes: np.ndarray,
        rows: np.ndarray | None = None,
        folds: np.ndarray | None = None,
        detection_limit: float | None = None,
    ) -> None:
        if values.ndim != 2 or codes.shape != values.shape[:1] or codes.min() < 0:
            raise ValueError("Give a row of values and a code, from 0 up, for each sample.")
        self.values = frozen(values)
        self.codes = codes.astype(np.intp, casting="safe")
        self.rows = np.arange(len(codes)) if rows is None else rows
        self.n_folds = 0 if folds is None else int(folds.max()) + 1
        self.folds = np.zeros(len(self.rows), np.intp) if folds is None else folds
        self.means, self.explained, self.correlations = _statistics(
            self.values,
            self.rows,
            self.codes[self.rows],
            self.folds,
            self.n_folds,
            -np.inf if detection_limit is None else detection_limit,
        )

    def only(self, allowed: np.ndarray) -> Self:
        """Return the screen in which no feature is usable but those of this mask."""
        restricted = copy.copy(self)
        restricted.explained = np.where(allowed, self.explained, -1.0)
        return restricted

    def training(self, fold: int = -1) -> np.ndarray:
        """Return the rows that train."""
        return self.rows[self.folds != fold]

    def usable(self, fold: int = -1) -> np.ndarray:
        """Return the features that vary and are detected."""
        return np.flatnonzero(self.explained[fold] >= 0)

    def design(self, rows: np.ndarray, columns: np.ndarray, fold: int = -1) -> np.ndarray:
        """Return these rows and columns, with the training means for missing values."""
        return gather(self.values, rows, columns, self.means[fold][columns])

    def freedom(self, fold: int = -1) -> tuple[int, int]:
        """Return the F-test's degrees of freedom, between and within classes."""
        codes = self.codes[self.training(fold)]
        n_classes = int(np.count_nonzero(np.bincount(codes)))
        return max(n_classes - 1, 1), max(len(codes) - n_classes, 1)

    def scores(self, ranking: Ranking, columns: np.ndarray, fold: int = -1) -> np.ndarray:
        """Return the scores of these features. "basic" gives R^2, which sorts as F does."""
        if ranking == "basic":
            return self.explained[fold][columns]
        if ranking == "monotonous":
            return abs(self.correlations[fold][columns])
        rows = self.training(fold)
        if ranking == "spearman":
            return _spearman(self.design(rows, columns, fold), self.codes[rows])
        if not callable(ranking):
            raise ValueError(f"Unknown ranking {ranking!r}. Choose from: {', '.join(RANKINGS)}.")
        usable = self.usable(fold)
        own = np.asarray(ranking(self.design(rows, usable, fold), self.codes[rows]), dtype=float)
        if own.shape != usable.shape:
            raise ValueError("A ranking function must return one score for each feature.")
        return own[usable.searchsorted(columns)]

    def order(self, ranking: Ranking, fold: int = -1, limit: int | None = None) -> np.ndarray:
        """Return up to `limit` features as `rank` does. Equal scores keep the columns' order."""
        between, within = self.freedom(fold)
        critical = betaincinv(between / 2, within / 2, 1 - _SIGNIFICANCE)
        columns = np.flatnonzero(self.explained[fold] > critical)
        if not len(columns):
            columns, limit = self.usable(fold), 1
        if not len(columns):
            return np.zeros(1, np.intp)
        # In single precision, scores that differ only by rounding are equal, unless they are 0.
        keys = -self.scores(ranking, columns, fold).astype(np.float32)
        if isinstance(ranking, str):
            keys[keys > -1e-9] = 0
        if limit is not None and limit < len(keys):
            near = ~(keys > np.partition(keys, limit - 1)[limit - 1])
            columns, keys = columns[near], keys[near]
        return columns[keys.argsort(kind="stable")[:limit]]


def frozen(values: ArrayLike) -> np.ndarray:
    """Return a read-only view in the one layout for which the loops here are compiled."""
    view = np.ascontiguousarray(values, dtype=float).view()
    view.flags.writeable = False
    return view


@compiled
def gather(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, fills: np.ndarray
) -> np.ndarray:
    """Return these rows and columns, with each column's fill in place of its missing values."""
    result = np.empty((len(rows), len(columns)))
    for row in range(len(rows)):
        source, target = values[rows[row]], result[row]
        for column in range(len(columns)):
            value = source[columns[column]]
            target[column] = fills[column] if np.isnan(value) else value
    return result


def _spearman(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    from scipy.stats import rankdata  # Slow to import, and only this ranking needs it.

    ranks = rankdata(np.column_stack([codes, values]), axis=0) - (len(codes) + 1) / 2
    norms = np.linalg.norm(ranks, axis=0)
    return abs(ranks[:, 0] @ ranks[:, 1:]) / np.maximum(norms[0] * norms[1:], 1e-300)


@compiled
def _statistics(
    values: np.ndarray,
    rows: np.ndarray,
    codes: np.ndarray,
    folds: np.ndarray,
    n_folds: int,
    limit: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return means, R^2 (-1 if unusable) and correlations: a row without each fold, then all.

    One pass sums each fold. A training set's sums are the totals less those of its fold.
    """
    n_features, n_classes, n_parts = values.shape[1], codes.max() + 1, max(n_folds, 1)
    means, explained = np.empty((n_folds + 1, n_features)), np.empty((n_folds + 1, n_features))
    correlations = np.empty((n_folds + 1, n_features))
    sizes = np.zeros((n_parts + 1, n_classes))  # The last part stays empty.
    for index in range(len(rows)):
        sizes[folds[index], codes[index]] += 1
    # For each part: sums by class, counts of values by class, squares, and detections.
    parts = np.empty((n_parts + 1, 2 * n_classes + 2, _BLOCK))
    totals, kept = np.empty(parts.shape[1:]), np.empty(parts.shape[1:])
    for start in range(0, n_features, _BLOCK):
        stop = min(start + _BLOCK, n_features)
        origin = _first_values(values, rows, start, stop)
        parts.fill(0.0)
        for index in range(len(rows)):
            part, code = parts[folds[index]], codes[index]
            line = values[rows[index], start:stop]
            _add(line, origin, limit, part[code], part[n_classes + code], part[-2], part[-1])
        totals.fill(0.0)
        for number in range(n_parts):
            _combine(totals.ravel(), parts[number].ravel(), 1.0, totals.ravel())
        for fold in range(n_folds + 1):
            out = fold if fold < n_folds else n_parts
            _combine(totals.ravel(), parts[out].ravel(), -1.0, kept.ravel())
            _summarise(
                kept,
                sizes.sum(0) - sizes[out],
                totals[-2],
                origin,
                means[fold, start:stop],
                explained[fold, start:stop],
                correlations[fold, start:stop],
            )
    return means, explained, correlations


@compiled
def _first_values(values: np.ndarray, rows: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Return a value of each column to sum from, so that an offset costs no precision."""
    origin = np.zeros(stop - start)
    for column in range(start, stop):
        for row in rows:
            if not np.isnan(values[row, column]):
                origin[column - start] = values[row, column]
                break
    return origin


@compiled
def _add(
    line: Any, origin: Any, limit: float, sums: Any, counts: Any, squares: Any, detected: Any
) -> None:
    for column in range(len(line)):
        present = not np.isnan(line[column])
        value = line[column] - origin[column] if present else 0.0
        sums[column] += value
        counts[column] += 1.0 if present else 0.0
        squares[column] += value * value
        detected[column] += 1.0 if line[column] > limit else 0.0


@compiled
def _combine(first: np.ndarray, second: np.ndarray, sign: float, result: np.ndarray) -> None:
    for index in range(len(result)):
        result[index] = first[index] + sign * second[index]


@compiled
def _summarise(
    kept: Any, sizes: Any, scale: Any, origin: Any, means: Any, explained: Any, correlations: Any
) -> None:
    """Fill in one training set's statistics. An imputed value lies at the mean and adds nothing."""
    n_classes, width, n_samples = len(sizes), len(means), sizes.sum()
    grades = np.arange(n_classes) - (np.arange(n_classes) * sizes).sum() / n_samples
    grade_squares = max((sizes * grades**2).sum(), 1e-12)
    total, count = np.zeros(width), np.zeros(width)
    for code in range(n_classes):
        sums, counts = kept[code], kept[n_classes + code]
        for column in range(width):
            total[column] += sums[column]
            count[column] += counts[column]
    mean, between, trend = total / np.maximum(count, 1), np.zeros(width), np.zeros(width)
    for present in np.flatnonzero(sizes):
        sums, counts = kept[present], kept[n_classes + present]
        weight, grade = 1 / sizes[present], grades[present]
        for column in range(width):
            excess = sums[column] - counts[column] * mean[column]
            between[column] += weight * excess * excess
            trend[column] += grade * excess
    squares, detected = kept[-2], kept[-1]
    for column in range(width):
        spread = squares[column] - total[column] * mean[column]
        seen = detected[column] >= DETECTED_SHARE * count[column]
        usable = (spread > 1e-13 * scale[column]) & seen
        means[column] = origin[column] + mean[column]
        explained[column] = min(between[column] / spread, 1.0) if usable else -1.0
        correlations[column] = trend[column] / np.sqrt(spread * grade_squares) if usable else 0.0
