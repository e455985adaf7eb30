"""The proportional-odds likelihood and its derivatives, shared by the solvers.

With ``u = theta[y] - score`` and ``l = theta[y - 1] - score``, a sample's probability factorises:
``expit(u) - expit(l) = expit(u) expit(-l) (1 - exp(l - u))``. So the loss is two logistic losses
per sample and a barrier on each gap between thresholds, and nothing in it cancels.
"""

import numpy as np

from ordlib._plumbing.compiled import compiled, compiled_sum


def log_probabilities(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Log probability of each class (a new last axis); finite however extreme the scores."""
    distances = thresholds - scores[..., None]
    result = np.zeros((*distances.shape[:-1], distances.shape[-1] + 1))
    result[..., :-1] -= np.logaddexp(0, -distances)
    result[..., 1:] -= np.logaddexp(0, distances)
    result[..., 1:-1] += np.log(-np.expm1(-np.diff(thresholds)))
    return result


def null_thresholds(codes: np.ndarray) -> np.ndarray:
    """The best thresholds when every coefficient is zero: the logits of the cumulative shares."""
    below = np.cumsum(np.bincount(codes))[:-1]
    return np.log(below / (len(codes) - below))


@compiled_sum
def moments(X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation of each column over `rows`; exactly 0 for a constant column."""
    origin = X[rows[0]]
    total, squares = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for row in rows:
        values = X[row]
        for j in range(len(values)):
            shifted = values[j] - origin[j]
            total[j] += shifted
            squares[j] += shifted * shifted
    total /= len(rows)
    return origin + total, np.sqrt(np.maximum(squares / len(rows) - total * total, 0.0))


@compiled_sum
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Inner product over the length of `first`."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@compiled_sum
def add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    """Add a multiple of `source` to `target`, over the length of `target`."""
    for i in range(len(target)):
        target[i] += factor * source[i]


@compiled
def loss(
    scores: np.ndarray, codes: np.ndarray, thresholds: np.ndarray, terms: np.ndarray,
    threshold_gradient: np.ndarray,
) -> float:  # fmt: skip
    """Minus the log-likelihood; infinite if the thresholds are out of order.

    Fills `threshold_gradient` and the rows of `terms`: per sample, the derivative by its score, and
    the curvatures at the threshold above and at the threshold below its class.
    """
    last = len(thresholds)
    counts = np.zeros(last + 1)
    threshold_gradient[:last] = 0.0
    total, product = 0.0, 1.0
    for i in range(len(scores)):
        code = codes[i]
        counts[code] += 1
        terms[0, i] = 0.0
        for side in range(2):
            k = code - side
            if k < 0 or k == last:
                terms[1 + side, i] = 0.0
                continue
            sign = 1.0 - 2.0 * side
            excess = sign * (scores[i] - thresholds[k])
            tail = np.exp(-abs(excess))
            bulk = 1.0 / (1.0 + tail)
            slope = sign * (bulk if excess > 0 else tail * bulk)
            total += max(excess, 0.0)
            product *= 1.0 + tail
            terms[0, i] += slope
            terms[1 + side, i] = tail * bulk * bulk
            threshold_gradient[k] -= slope
        if product > 1e200:  # One logarithm serves hundreds of samples.
            total += np.log(product)
            product = 1.0
    for k in range(1, last):
        gap = thresholds[k] - thresholds[k - 1]
        if not gap > 0:
            return np.inf
        total -= counts[k] * np.log(-np.expm1(-gap))
        push = counts[k] / np.expm1(gap)
        threshold_gradient[k] -= push
        threshold_gradient[k - 1] += push
    return total + np.log(product)


@compiled
def threshold_hessian(codes: np.ndarray, thresholds: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Second derivatives among the thresholds, a tridiagonal matrix."""
    last = len(thresholds)
    hessian = np.zeros((last, last))
    counts = np.zeros(last + 1)
    for i in range(len(codes)):
        code = codes[i]
        counts[code] += 1
        if code < last:
            hessian[code, code] += terms[1, i]
        if code > 0:
            hessian[code - 1, code - 1] += terms[2, i]
    for k in range(1, last):
        push = 1.0 / np.expm1(thresholds[k] - thresholds[k - 1])
        barrier = counts[k] * push * (1.0 + push)
        hessian[k, k] += barrier
        hessian[k - 1, k - 1] += barrier
        hessian[k, k - 1] = hessian[k - 1, k] = -barrier
    return hessian


@compiled
def cross_hessian(
    column: np.ndarray, codes: np.ndarray, terms: np.ndarray, result: np.ndarray
) -> None:
    """Fill `result` with the second derivatives by one coefficient and each threshold."""
    result[:] = 0.0
    for i in range(len(codes)):
        code = codes[i]
        if code < len(result):
            result[code] -= terms[1, i] * column[i]
        if code > 0:
            result[code - 1] -= terms[2, i] * column[i]


@compiled
def descends(new: float, old: float, promised: float) -> bool:
    """Armijo's rule, with room for the rounding error of the objective."""
    return new <= old - 1e-4 * promised + 1e-12 * (1.0 + old)
