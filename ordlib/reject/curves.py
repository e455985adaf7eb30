"""The accuracy-rejection curve of one set of calls (Nadeem, Zucker and Hanczar, 2009)."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit

from ordlib import measures

# The slides' rejection windows. At 100% no call is left to score.
GRID = np.arange(500) / 500
MEASURES = ("accuracy", "distance", "far_misses", "m_cd")
LOWER_IS_BETTER = ("distance", "far_misses")

# Rates and accuracies are ratios of counts, which a user's decimal may miss in its last digit.
ROUNDING = 1e-12


def curve(
    truth: ArrayLike, prediction: ArrayLike, confidence: ArrayLike, *, costs: measures.Costs = None
) -> pd.DataFrame:
    """Score the calls that remain as the least confident ones are rejected.

    The curve is exact, with a point for every distinct confidence. Equally confident calls are
    rejected together, so the order of the rows does not matter. It takes one sort.

    Parameters
    ----------
    truth, prediction : array-like of shape (n_samples,)
        The classes, paired by position. An ordered categorical gives a scale of grades. So do
        integers, from the lowest to the highest that occurs.
    confidence : array-like of shape (n_samples,)
        Higher is surer.
    costs : str or array-like, optional
        For ``m_cd``, as in `ordlib.measures.cost_matrix`.

    Returns
    -------
    pandas.DataFrame
        ``rejection`` (0 to 1), the ``accuracy`` of the calls kept, and ``threshold``, the lowest
        confidence among them. Grades also get the mean ``distance`` from the truth, the share of
        ``far_misses`` (two grades or more) and ``m_cd``.

    Examples
    --------
    >>> curve(list("aabb"), list("abab"), [0.9, 0.6, 0.6, 0.8])
       rejection  accuracy  threshold
    0       0.00       0.5        0.6
    1       0.50       1.0        0.8
    2       0.75       1.0        0.9
    """
    sureness, terms = scored(truth, prediction, confidence, costs)
    rejection, lowest, values = sweep(sureness, np.array(list(terms.values())))
    return pd.DataFrame(
        {"rejection": rejection, **dict(zip(terms, values, strict=True)), "threshold": lowest}
    )


def on_grid(curve: pd.DataFrame, measure: str = "accuracy") -> pd.Series:
    """Read a curve at the rates 0, 0.2%, 0.4%, ... 99.8%, so that curves can be averaged.

    Each rate is a limit: a tied group that does not fit within it is kept whole.

    Examples
    --------
    >>> on_grid(curve([0, 1], [1, 1], [0.6, 0.9]))[[0.498, 0.5]].tolist()
    [0.5, 1.0]
    """
    values = _column(curve, measure)[within(curve["rejection"].to_numpy(), GRID)]
    return pd.Series(values, pd.Index(GRID, name="rejection"), name=measure)


def on_thresholds(curve: pd.DataFrame) -> pd.DataFrame:
    """Read a curve at 501 thresholds of the posterior, as Nadeem, Zucker and Hanczar (2010) do.

    The confidence must be the log-odds of the call, as `confidence` gives. Where no call is
    kept, and always at the last threshold, their convention makes the accuracy 1.

    Returns
    -------
    pandas.DataFrame
        ``rejection`` and ``accuracy``, indexed by the least ``posterior`` that is kept: 0.5,
        0.501, ... 1.

    Examples
    --------
    >>> on_thresholds(curve([0, 1, 1], [1, 1, 0], logit([0.6, 0.8, 0.9]))).loc[[0.6, 0.7, 0.95]]
               rejection  accuracy
    posterior
    0.60        0.000000  0.333333
    0.70        0.333333  0.500000
    0.95        1.000000  1.000000
    """
    posteriors = np.arange(500, 1001) / 1000
    # Four votes of five must pass 0.8, whatever their log-odds round to.
    rows = np.searchsorted(curve["threshold"], logit(posteriors - ROUNDING))
    rows[-1] = len(curve)
    points = {name: np.append(curve[name], 1.0)[rows] for name in ("rejection", "accuracy")}
    return pd.DataFrame(points, pd.Index(posteriors, name="posterior"))


def area(curve: pd.DataFrame, measure: str = "accuracy") -> float:
    """Return the area under one curve: its mean height over all rates of rejection.

    The curve is a staircase, as in `on_grid`. A confidence that says nothing has an area near
    the score without rejection.

    Examples
    --------
    >>> area(curve([0] * 10, [0, 1] * 5, [0.7] * 10))
    0.5
    """
    widths = np.diff(curve["rejection"].to_numpy(), append=1)
    if (widths <= 0).any():
        raise ValueError("The rates of rejection must rise. Give one classifier's curve at a time.")
    return float(_column(curve, measure) @ widths)


def threshold(
    truth: ArrayLike,
    prediction: ArrayLike,
    confidence: ArrayLike,
    *,
    accuracy: float | None = None,
    rejection: float | None = None,
) -> float:
    """Return the confidence below which to reject, for one of two targets.

    Use calls on samples that the classifier was not trained on. The target is met on those
    calls; on new ones it is an estimate, and a hopeful one when few calls are kept.

    Parameters
    ----------
    truth, prediction, confidence : array-like of shape (n_samples,)
        As for `curve`.
    accuracy : float, optional
        Reject as little as gives this accuracy.
    rejection : float, optional
        Reject as much as possible without passing this rate.

    Returns
    -------
    float
        Keep the calls with ``confidence >= threshold``. Minus infinity if none is rejected.

    Raises
    ------
    ValueError
        If no threshold reaches the accuracy.

    Examples
    --------
    >>> threshold([0, 0, 1, 1], [0, 1, 1, 1], [0.9, 0.6, 0.7, 0.8], accuracy=0.95)
    0.7
    """
    check_target(accuracy, rejection)
    points = curve(truth, prediction, confidence)
    if accuracy is None:
        row = int(within(points["rejection"].to_numpy(), rejection))
    else:
        reached = points["accuracy"] >= accuracy - ROUNDING
        if not reached.any():
            best = points.loc[points["accuracy"].idxmax()]
            raise ValueError(
                f"An accuracy of {accuracy:.1%} is unreachable: the best is "
                f"{best['accuracy']:.1%}, with {best['rejection']:.1%} rejected. Ask for less."
            )
        row = int(reached.argmax())
    return float(points["threshold"].iloc[row]) if row else -np.inf


def check_target(accuracy: float | None, rejection: float | None) -> None:
    """Refuse anything but one target that is a share."""
    if (accuracy is None) == (rejection is None):
        raise ValueError("Give either the wanted accuracy or the acceptable rejection, not both.")
    if accuracy is not None and not 0 <= accuracy <= 1:
        raise ValueError(f"accuracy must be from 0 to 1 (0.9 for 90%), not {accuracy}.")
    if rejection is not None and not 0 <= rejection < 1:
        raise ValueError(f"rejection must be from 0 to below 1 (0.2 for 20%), not {rejection}.")


def within(rejection: NDArray, limits: Any) -> NDArray:
    """Return the last point of a curve that does not pass each limit."""
    return np.searchsorted(rejection, limits + ROUNDING, side="right") - 1


def sweep(confidence: NDArray, terms: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return the rates, thresholds and scores for `terms` of shape (..., 2, n_samples)."""
    order = np.argsort(confidence)
    ranked = confidence[order]
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    kept = terms.take(order[::-1], -1).cumsum(-1).take(len(order) - 1 - starts, -1)
    part, whole = kept[..., 0, :], kept[..., 1, :]
    # Only m_cd can have nothing at stake, and then it has lost nothing.
    scores = np.divide(part, whole, out=np.ones_like(part), where=whole > 0)
    return starts / len(order), ranked[starts], scores


def scored(
    truth: Any, prediction: Any, confidence: ArrayLike, costs: measures.Costs
) -> tuple[NDArray, dict[str, NDArray]]:
    """Check the calls; return the confidence, and each call's terms in each measure's ratio."""
    sureness = _checked(truth, prediction, confidence)
    ones = np.ones(len(sureness))
    grades = _grades(truth, prediction)
    if grades is None:
        if costs is not None:
            raise ValueError("Costs need ordered classes. Give integers or an ordered categorical.")
        right = np.asarray(truth) == np.asarray(prediction)
        return sureness, {"accuracy": np.array([right, ones])}
    true, called, n_classes = grades
    distance = np.abs(true - called)
    if costs is None or isinstance(costs, str):  # No matrix: integer labels may lie far apart.
        paid = measures.costs_of_excess(called - true, costs)
        worst = measures.costs_of_excess(np.array([-true, n_classes - 1 - true]), costs).max(0)
    else:
        matrix = measures.cost_matrix(n_classes, costs)
        paid, worst = matrix[true, called], matrix.max(1)[true]
    ratios = [(distance == 0, ones), (distance, ones), (distance > 1, ones), (worst - paid, worst)]
    return sureness, dict(zip(MEASURES, np.array(ratios), strict=True))


def _checked(truth: Any, prediction: Any, confidence: ArrayLike) -> NDArray:
    try:
        sureness = np.asarray(confidence, dtype=float)
    except (TypeError, ValueError):
        raise ValueError("The confidence must be numbers, higher where a call is surer.") from None
    shapes = np.shape(truth), np.shape(prediction), sureness.shape
    if len(set(shapes)) > 1 or sureness.ndim != 1 or not sureness.size:
        raise ValueError(
            "Give one truth, prediction and confidence for each of at least one sample. "
            "Their lengths (shapes) are {}, {} and {}.".format(*shapes)
        )
    for name, values in {"truth": truth, "prediction": prediction, "confidence": sureness}.items():
        missing = np.flatnonzero(pd.isna(pd.Series(values) if type(values) is list else values))
        if missing.size:
            raise ValueError(
                f"The {name} is missing (NaN) for {missing.size} of {sureness.size} samples, "
                f"first at position {missing[0]}. Leave those samples out."
            )
    return sureness


def _grades(truth: Any, prediction: Any) -> tuple[NDArray, NDArray, int] | None:
    """Return both as codes, with the length of their scale; None if they have no order."""
    for scale in (getattr(labels, "dtype", None) for labels in (truth, prediction)):
        if isinstance(scale, pd.CategoricalDtype) and scale.ordered:
            true, called = (scale.categories.get_indexer(side) for side in (truth, prediction))
            if min(true.min(), called.min()) < 0:
                raise ValueError(
                    f"Some labels are not on the scale {scale.categories.tolist()}. "
                    "Spell the truth and the prediction alike."
                )
            return true, called, len(scale.categories)
    true, called = np.asarray(truth), np.asarray(prediction)
    if isinstance(true[0], str) != isinstance(called[0], str):
        raise ValueError("One of truth and prediction is text and one is not. Spell them alike.")
    if true.dtype.kind not in "iu" or called.dtype.kind not in "iu":
        return None
    both = np.array([true, called], dtype=np.int64)
    both -= both.min()
    return both[0], both[1], int(both.max()) + 1


def _column(curve: pd.DataFrame, measure: str) -> NDArray:
    if measure not in curve:
        held = ", ".join(name for name in MEASURES if name in curve)
        raise ValueError(f"The curve has no measure {measure!r}. It has: {held}.")
    return curve[measure].to_numpy()
