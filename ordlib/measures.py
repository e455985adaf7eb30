"""Measures of ordinal predictions, and the cost matrices that some of them take.

A confusion matrix has the truth in its rows and spans the whole scale, so a class with no
samples is a row of zeros and still counts as a step. Every measure also takes a stack of
matrices and returns one value for each. Equation numbers refer to Pfeiffer's thesis.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

__all__ = [
    "accuracy",
    "amae",
    "balanced_accuracy",
    "confusion",
    "cost_matrix",
    "m_cd",
    "mae",
    "quadratic_kappa",
    "r_int",
    "ranked_probability_score",
]

Costs = str | ArrayLike | None

#: The one measure that takes probabilities, not a confusion matrix.
PROBABILISTIC = "ranked_probability_score"
LOWER_IS_BETTER = frozenset({"mae", "amae", PROBABILISTIC})

_GROWTH: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "constant": np.sign,
    "linear": lambda distance: distance,
    "quadratic": np.square,
    "exponential": lambda distance: 2.0**distance - 1,
}


def cost_matrix(n_classes: int, costs: Costs = "linear") -> np.ndarray:
    """Return the cost of calling class j (column) when the truth is class i (row) (Eq. 3).

    Parameters
    ----------
    n_classes : int
        The length of the scale.
    costs : str or array-like, optional
        How a mistake's cost grows with its distance d: "constant" (1), "linear" (d, also for
        None), "quadratic" (d^2) or "exponential" (2^d - 1). Two names, as in "linear/quadratic",
        price calls that are too high and too low. A matrix is checked and returned.

    Examples
    --------
    >>> cost_matrix(3, "linear/quadratic")
    array([[0., 1., 2.],
           [1., 0., 1.],
           [4., 1., 0.]])
    """
    if costs is None or isinstance(costs, str):
        steps = np.arange(n_classes)
        return costs_of_excess(steps - steps[:, None], costs)
    matrix = np.asarray(costs, dtype=float)
    if matrix.shape != (n_classes, n_classes):
        raise ValueError(
            f"The cost matrix has shape {matrix.shape}, but the scale has {n_classes} classes."
        )
    if not np.isfinite(matrix).all() or (matrix < 0).any() or not matrix.any():
        raise ValueError("Costs must be finite and non-negative, and not all zero.")
    return matrix


def costs_of_excess(excess: np.ndarray, costs: str | None) -> np.ndarray:
    """Price calls that lie `excess` grades above the truth, by a name that `cost_matrix` knows."""
    names = [name.strip() for name in (costs or "linear").lower().split("/")]
    if len(names) > 2 or not set(names) <= set(_GROWTH):
        raise ValueError(
            f"Unknown costs {costs!r}. Use one of {', '.join(_GROWTH)}, two of them as in "
            "'linear/quadratic', or a matrix."
        )
    distance = np.abs(excess, dtype=float)
    return np.where(excess > 0, _GROWTH[names[0]](distance), _GROWTH[names[-1]](distance))


def confusion(truth: ArrayLike, prediction: ArrayLike, n_classes: int) -> np.ndarray:
    """Count the samples of each true class (row) that were called each class (column).

    Parameters
    ----------
    truth : array-like of shape (n_samples,)
        Integer codes from 0 to ``n_classes - 1``.
    prediction : array-like of shape (..., n_samples)
        The same for the calls. Leading axes give a stack of matrices.
    n_classes : int
        The length of the scale.

    Examples
    --------
    >>> confusion([0, 0, 1], [0, 1, 1], 2)
    array([[1, 1],
           [0, 1]])
    """
    truth, prediction = _codes(truth, n_classes), _codes(prediction, n_classes)
    if truth.ndim != 1 or prediction.shape[-1:] != truth.shape:
        raise ValueError(f"Shapes differ: {truth.shape} truths, {prediction.shape} predictions.")
    stack = prediction.shape[:-1]
    cells = n_classes * n_classes
    starts = np.arange(0, cells * int(np.prod(stack)), cells).reshape(*stack, 1)
    counts = np.bincount(
        (starts + truth * n_classes + prediction).ravel(), None, starts.size * cells
    )
    return counts.reshape(*stack, n_classes, n_classes)


def accuracy(confusion: ArrayLike) -> Any:
    """Return the share of all samples that were called correctly."""
    counts = _counts(confusion)
    return _plain(np.einsum("...ii->...", counts) / counts.sum((-2, -1)))


def balanced_accuracy(confusion: ArrayLike) -> Any:
    """Return the share called correctly, averaged over the classes that have samples.

    Examples
    --------
    >>> balanced_accuracy([[9, 1], [1, 1]])
    0.7
    """
    counts = _counts(confusion)
    return _mean_ratio(np.einsum("...ii->...i", counts), np.einsum("...ij->...i", counts))


def m_cd(confusion: ArrayLike, costs: Costs = None, balanced: bool = False) -> Any:
    """Return the cost-based distance measure: 1 is perfect and 0 the worst possible (Eq. 1, 2).

    Parameters
    ----------
    confusion : array-like of shape (..., K, K)
        Counts, with the truth in the rows.
    costs : str or array-like, optional
        As for `cost_matrix`. Linear by default.
    balanced : bool
        Weigh every class that has samples equally (supplement Eq. 3.38, 3.39).

    Examples
    --------
    >>> example = [[3, 5, 1, 0], [2, 2, 3, 1], [0, 4, 1, 2], [1, 2, 1, 0]]
    >>> round(m_cd(example, "quadratic"), 4)
    0.7627
    """
    counts = _counts(confusion)
    matrix = cost_matrix(counts.shape[-1], costs)
    paid, worst = (counts * matrix).sum(-1), counts.sum(-1) * matrix.max(1)
    if balanced:
        return 1 - _mean_ratio(paid, worst)
    return _plain(1 - paid.sum(-1) / np.maximum(worst.sum(-1), np.finfo(float).tiny))


def r_int(confusion: ArrayLike) -> Any:
    """Return how well the calls keep the order of pairs of samples, on [0, 1] (Eq. 4).

    Eq. 4 itself runs from -1 to 1 and is ``2 * r_int - 1``; the thesis's tables use [0, 1].
    One constant call scores high, so read it against a no-skill baseline. A single sample
    has no pair to get wrong and scores 1.

    Examples
    --------
    >>> round(7 * r_int(confusion([0, 0, 1, 2], [1, 0, 1, 2], 3)), 9)
    6.0
    """
    counts = _counts(confusion)

    def pairs(table: np.ndarray) -> np.ndarray:
        at_least = table[..., ::-1, ::-1].cumsum(-1).cumsum(-2)[..., ::-1, ::-1]
        return (table * (at_least - 1)).sum((-2, -1))

    scale = np.sqrt(pairs(counts.sum(-1, keepdims=True)) * pairs(counts.sum(-2, keepdims=True)))
    return _plain(np.divide(pairs(counts), scale, out=np.ones_like(scale), where=scale > 0))


def mae(confusion: ArrayLike) -> Any:
    """Return the mean number of grades between the call and the truth."""
    counts = _counts(confusion)
    return _plain((counts * cost_matrix(counts.shape[-1])).sum((-2, -1)) / counts.sum((-2, -1)))


def amae(confusion: ArrayLike) -> Any:
    """Return `mae` averaged over the classes that have samples, so that rare ones count.

    Examples
    --------
    >>> amae([[8, 0, 0], [0, 0, 0], [1, 0, 1]])
    0.5
    """
    counts = _counts(confusion)
    return _mean_ratio((counts * cost_matrix(counts.shape[-1])).sum(-1), counts.sum(-1))


def quadratic_kappa(confusion: ArrayLike) -> Any:
    """Return Cohen's kappa with quadratic weights: 1 is perfect and 0 is chance.

    Where chance agreement is already perfect (one class, always called), it is 0.
    """
    counts = _counts(confusion)
    weights = cost_matrix(counts.shape[-1], "quadratic")
    chance = counts.sum(-1, keepdims=True) * counts.sum(-2, keepdims=True)
    expected = (chance * weights).sum((-2, -1)) / counts.sum((-2, -1))
    observed = (counts * weights).sum((-2, -1))
    return _plain(1 - np.divide(observed, expected, out=np.ones_like(expected), where=expected > 0))


def ranked_probability_score(truth: ArrayLike, probabilities: ArrayLike) -> float:
    """Return the mean squared error of the cumulative probabilities: 0 is best and 1 worst.

    Parameters
    ----------
    truth : array-like of shape (n_samples,)
        Integer codes from 0 to K - 1.
    probabilities : array-like of shape (n_samples, K)
        One column for each class of the whole scale.

    Examples
    --------
    >>> ranked_probability_score([0], [[0.5, 0.5, 0.0]])
    0.125
    """
    return float(probability_losses(truth, probabilities).mean())


def probability_losses(truth: ArrayLike, probabilities: ArrayLike) -> np.ndarray:
    """Return each sample's part in `ranked_probability_score`. Leading axes give a stack."""
    probabilities = np.asarray(probabilities, dtype=float)
    if probabilities.ndim < 2 or np.shape(truth) != probabilities.shape[-2:-1]:
        raise ValueError("Give one row of probabilities for each true label.")
    n_classes = probabilities.shape[-1]
    reached = _codes(truth, n_classes)[:, None] <= np.arange(n_classes - 1)
    return np.square(probabilities.cumsum(-1)[..., :-1] - reached).mean(-1)


def of_confusion(costs: Costs = None) -> dict[str, Callable[[np.ndarray], Any]]:
    """Return every measure of a confusion matrix by name, with `m_cd` bound to the costs."""
    return {
        "balanced_accuracy": balanced_accuracy,
        "m_cd": lambda counts: m_cd(counts, costs),
        "r_int": r_int,
        "accuracy": accuracy,
        "balanced_m_cd": lambda counts: m_cd(counts, costs, balanced=True),
        "mae": mae,
        "amae": amae,
        "quadratic_kappa": quadratic_kappa,
    }


def direction(measure: str) -> int:
    """Return 1 for a measure of which more is better, and -1 for a loss."""
    return -1 if measure in LOWER_IS_BETTER else 1


def no_skill(class_counts: ArrayLike, measure: str, costs: Costs = None) -> float:
    """Return the score of the best constant answer, given the number of samples in each class.

    For the ranked probability score, that answer is the classes' shares.

    Examples
    --------
    >>> no_skill([2, 6, 2], "accuracy"), no_skill([2, 6, 2], "mae")
    (0.6, 0.4)
    """
    counts = np.asarray(class_counts, dtype=float)
    if measure == PROBABILISTIC:
        below = counts.cumsum()[:-1] / counts.sum()
        return float(np.mean(below * (1 - below)))
    confusions = counts[:, None] * np.eye(len(counts))[:, None]  # One for each constant call.
    sign = direction(measure)
    return float(sign * np.max(sign * of_confusion(costs)[measure](confusions)))


def least_cost(probabilities: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Return the class of least expected cost (Eq. 7), for probabilities along the last axis.

    Of classes that tie, it is the lowest. With no signal two middle classes can tie, and rounding
    error must not settle that.
    """
    risks = probabilities @ costs
    return (risks <= risks.min(-1, keepdims=True) * (1 + 1e-9)).argmax(-1)


def _codes(labels: ArrayLike, n_classes: int) -> np.ndarray:
    codes = np.asarray(labels)
    if codes.size and (
        codes.dtype.kind not in "iub" or codes.min() < 0 or codes.max() >= n_classes
    ):
        raise ValueError(f"Labels must be integer codes from 0 to {n_classes - 1}.")
    return codes.astype(np.intp, copy=False)


def _counts(confusion: ArrayLike) -> np.ndarray:
    counts = np.asarray(confusion, dtype=float)
    if counts.ndim < 2 or counts.shape[-1] != counts.shape[-2]:
        raise ValueError(f"A confusion matrix must be square, not of shape {counts.shape}.")
    totals = np.einsum("...ij->...", counts)
    if not (np.isfinite(totals).all() and (totals > 0).all() and counts.min() >= 0):
        raise ValueError("A confusion matrix must hold finite counts >= 0, and not only zeros.")
    return counts


def _mean_ratio(part: np.ndarray, whole: np.ndarray) -> Any:
    present = whole > 0
    ratios = part / np.where(present, whole, 1)
    return _plain(np.einsum("...i->...", ratios) / np.maximum(present.sum(-1), 1))


def _plain(value: np.ndarray) -> Any:
    return float(value) if np.ndim(value) == 0 else value
