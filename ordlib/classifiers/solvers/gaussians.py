"""Independent Gaussians for sets of classes: the arithmetic of the naive Bayes family."""

import numpy as np

from ordlib._plumbing.compiled import compiled
from ordlib.classifiers.solvers.odds_likelihood import moments

#: No class's variance falls below this share of the feature's variance over all classes.
VARIANCE_FLOOR = 1e-6


@compiled
def fit(
    features: np.ndarray, codes: np.ndarray, sets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the means, precisions and log priors of the class sets in the rows of `sets`.

    A constant feature gets precision 0, which leaves it out. A set with one sample borrows the
    variance of the whole feature.
    """
    n_samples, n_features = features.shape
    means, precisions = np.empty((len(sets), n_features)), np.zeros((len(sets), n_features))
    log_priors, spreads = np.empty(len(sets)), moments(features, np.arange(n_samples))[1]
    for index in range(len(sets)):
        rows = np.flatnonzero(sets[index][codes])
        count, (mean, spread) = len(rows), moments(features, rows)
        log_priors[index] = np.log(count / n_samples)
        for column in range(n_features):
            means[index, column] = mean[column]
            overall = spreads[column] ** 2 * n_samples / (n_samples - 1)
            own = spread[column] ** 2 * count / (count - 1) if count > 1 else overall
            if overall > 0:
                precisions[index, column] = 1 / max(own, VARIANCE_FLOOR * overall)
    return means, precisions, log_priors


@compiled
def log_joint(
    features: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    log_priors: np.ndarray,
    every_size: bool,
) -> np.ndarray:
    """Return log prior plus log likelihood, shaped (sets, sizes, samples) (supplement Eq. 3.3).

    With `every_size` there is a running sum for the first 1, 2, ... features; else only the last.
    """
    columns = np.ascontiguousarray(features.T)
    n_features, n_samples = columns.shape
    result = np.empty((len(means), n_features if every_size else 1, n_samples))
    total = np.empty(n_samples)
    for index in range(len(means)):
        total[:] = log_priors[index]
        for column in range(n_features):
            mean, precision = means[index, column], precisions[index, column]
            height = np.log(precision) if precision > 0 else 0.0
            size = column if every_size else 0
            for row in range(n_samples):
                deviation = columns[column, row] - mean
                total[row] += 0.5 * (height - precision * deviation * deviation)
                result[index, size, row] = total[row]
    return result


@compiled
def first_largest(merits: np.ndarray) -> np.ndarray:
    """Return ``merits.argmax(0)`` for three axes, without NumPy's slow pass along a short one."""
    flat = np.ascontiguousarray(merits).reshape(len(merits), -1)
    best, winners = flat[0].copy(), np.zeros(flat.shape[1], np.intp)
    for candidate in range(1, len(flat)):
        for cell in range(len(best)):
            better = flat[candidate, cell] > best[cell]
            winners[cell] = candidate if better else winners[cell]
            best[cell] = flat[candidate, cell] if better else best[cell]
    return winners.reshape(merits.shape[1:])
