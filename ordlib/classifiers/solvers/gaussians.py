"""Independent Gaussians for sets of classes: the arithmetic of the naive Bayes family."""

import numpy as np

from ordlib._plumbing.compiled import compiled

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
    n_sets, n_classes = sets.shape
    origin = features[0]  # Sums are taken from here, so that a large offset costs no precision.
    counts = np.zeros(n_classes)
    centres = np.zeros((n_classes, n_features))
    squares = np.zeros((n_classes, n_features))
    for row in range(n_samples):
        counts[codes[row]] += 1
        for column in range(n_features):
            centres[codes[row], column] += features[row, column] - origin[column]
    centres /= counts.reshape(-1, 1)
    for row in range(n_samples):
        for column in range(n_features):
            deviation = features[row, column] - origin[column] - centres[codes[row], column]
            squares[codes[row], column] += deviation * deviation

    overall = _pool(counts, centres, squares, np.ones(n_classes, np.bool_))[2]
    means = np.empty((n_sets, n_features))
    precisions = np.zeros((n_sets, n_features))
    log_priors = np.empty(n_sets)
    for index in range(n_sets):
        count, mean, variance = _pool(counts, centres, squares, sets[index])
        log_priors[index] = np.log(count / n_samples)
        for column in range(n_features):
            means[index, column] = origin[column] + mean[column]
            if overall[column] > 0:
                own = variance[column] if count > 1 else overall[column]
                precisions[index, column] = 1 / max(own, VARIANCE_FLOOR * overall[column])
    return means, precisions, log_priors


@compiled
def _pool(
    counts: np.ndarray, centres: np.ndarray, squares: np.ndarray, members: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the size, mean and variance of several classes taken together."""
    classes = np.flatnonzero(members)
    count = counts[classes].sum()
    mean, variance = np.zeros(centres.shape[1]), np.zeros(centres.shape[1])
    for member in classes:
        for column in range(len(mean)):
            mean[column] += counts[member] / count * centres[member, column]
    for member in classes:
        for column in range(len(mean)):
            shift = centres[member, column] - mean[column]
            variance[column] += squares[member, column] + counts[member] * shift * shift
    return count, mean, variance / max(count - 1, 1)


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
