"""Thresholds that keep a promise on new samples: certified accuracy, and ruling out.

All take held-out predictions. With groups, the samples of a patient share one unit of weight.
"""

import numpy as np
from scipy.special import betaincinv

from ordlib._plumbing.text import counted
from ordlib.reject import ranges

#: The shares of the samples to keep, in the order in which they are tested.
KEPT_SHARES = np.linspace(0.25, 1, 16)


class Unreachable(ValueError):
    """The samples at hand cannot support a promise that is in itself a fair one to ask for."""


def least_accuracy(right: np.ndarray, groups: np.ndarray, certainty: float) -> float:
    """Return Clopper and Pearson's lower bound on the accuracy behind these calls.

    Examples
    --------
    >>> round(least_accuracy(np.ones(22), np.arange(22), 0.9), 3)
    0.901
    """
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    hits = (right / sizes[members]).sum()
    return float(betaincinv(hits, len(sizes) - hits + 1, 1 - certainty)) if hits else 0.0


def certified(
    right: np.ndarray, confidence: np.ndarray, groups: np.ndarray, accuracy: float, certainty: float
) -> float:
    """Return the least confidence at which the accuracy of the calls kept is certified.

    Thresholds are tested in a fixed order from strict to lax, up to the first that fails, so the
    whole sequence errs no more often than one test (Angelopoulos et al., *Learn then Test*).

    Raises
    ------
    Unreachable
        If the strictest fails. The message gives the accuracy that could be certified.
    """
    thresholds = np.quantile(confidence, 1 - KEPT_SHARES, method="lower")
    kept = confidence >= thresholds[:, None]
    bounds = np.array([least_accuracy(right[some], groups[some], certainty) for some in kept])
    n_passed = int(np.cumprod(bounds >= accuracy).sum())
    if not n_passed:
        raise Unreachable(
            f"An accuracy of {100 * accuracy:g}% cannot be certified with a certainty of "
            f"{100 * certainty:g}%. Of the surest {counted(kept[0].sum(), 'call')}, "
            f"{right[kept[0]].mean():.0%} were right, which certifies at most "
            f"{np.floor(100 * bounds[0]):.0f}%. Ask for that, or use more patients."
        )
    return -np.inf if kept[n_passed - 1].all() else float(thresholds[n_passed - 1])


def rule_out(scores: np.ndarray, groups: np.ndarray, sensitivity: float) -> float:
    """Return the score that a new positive stays at or above, with a chance of `sensitivity`.

    Of m positives' scores it has the rank ``floor((1 - sensitivity) * (m + 1))``, and is minus
    infinity if they are too few. With signs reversed, the negatives give the rule-in threshold.

    Examples
    --------
    >>> rule_out(np.arange(1.0, 20), np.arange(19), 0.9)
    2.0
    """
    return -ranges.limit(-scores, sensitivity, groups)


def patients_needed(share: float) -> int:
    """Return the fewest patients from whom a rank can promise this share."""
    return int(np.ceil(share / (1 - share) - 1e-9))
