"""Conformal ranges: neighbouring grades around a call that hold the truth with a set chance.

Each grade of a sample gets a score that is lowest at the call and never falls away from it. A
range is the grades that score up to a limit, so it is contiguous and holds the call. The limit
comes from the scores of the true grades of samples that the classifier was not trained on.
"""

import numpy as np
from numpy.typing import ArrayLike


def scores(calls: np.ndarray, confidence: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return how implausible each grade (column) is for each sample (row).

    The score is minus the log of the highest probability at that grade or beyond it. One limit on
    the probability, for all samples, spends width where it buys most coverage. If the
    probabilities are NaN, the score is the distance from the call, plus a fraction that rises with
    the confidence, so that the least sure calls widen first.
    """
    steps = np.arange(probabilities.shape[1]) - calls[:, None]
    if np.isnan(probabilities).any():
        result = abs(steps) + np.arctan(confidence)[:, None] / 4
    else:
        upwards = np.maximum.accumulate(probabilities[:, ::-1], axis=1)[:, ::-1]
        beyond = np.where(steps > 0, upwards, np.maximum.accumulate(probabilities, axis=1))
        # Of grades that are equally probable, as a forest's often are, the nearer enters first.
        result = 1e-9 * abs(steps) - np.log(np.maximum(beyond, np.finfo(float).tiny))
    return np.where(steps == 0, -np.inf, result)


def limit(true_scores: ArrayLike, coverage: float, groups: ArrayLike | None = None) -> float:
    """Return the score of rank ``ceil((n + 1) * coverage)``, or infinity if n is too small.

    With `groups`, n counts the groups, and the samples of each share one unit of weight.

    Examples
    --------
    >>> limit(range(1, 20), 0.9), limit(range(1, 7), 0.9)
    (18.0, inf)
    """
    values = np.asarray(true_scores, dtype=float)
    owners = np.arange(len(values)) if groups is None else np.asarray(groups)
    _, members, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    order = values.argsort()
    rank = np.cumsum(1 / sizes[members[order]]).searchsorted((len(sizes) + 1) * coverage - 1e-9)
    return float(np.append(values[order], np.inf)[rank])


def bounds(
    scores: np.ndarray, limit: float | np.ndarray, unseen: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and the highest grade of each sample's range.

    The limit may differ by grade. A range that borders a grade marked in `unseen` takes it in,
    since no sample of that grade had a say in the limit.

    Examples
    --------
    >>> chances = np.array([[0.05, 0.6, 0.05, 0.3]])
    >>> bounds(scores(np.array([1]), np.zeros(1), chances), -np.log(0.1))
    (array([1]), array([3]))
    """
    inside = scores <= limit
    if unseen is not None:
        for _ in range(unseen.sum()):
            beside = np.pad(inside, [(0, 0), (1, 1)])
            inside |= unseen & (beside[:, :-2] | beside[:, 2:])
    return inside.argmax(1), inside.shape[1] - 1 - inside[:, ::-1].argmax(1)
