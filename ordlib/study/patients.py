"""Measures of predictions, with 95% intervals over patients.

`truth` and `groups` have a code for each sample; without groups, each sample is a patient. `calls`
and `probabilities` may have a first axis of repeats. Neither repeats nor further samples of the
same patients narrow an interval. Probabilities are NaN for a classifier that has none.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtri

from ordlib import measures
from ordlib.measures import PROBABILISTIC

Interval = tuple[float, float, float]

COLUMNS = ["value", "low", "high"]
# In cross-validation a patient also trains the fits that call the others, which adds variance.
CROSS_VALIDATED = 1.25
# The bootstrap draws its weights in rounds, each on another repeat.
_ROUNDS = 20
_DRAWS = 100
NOTHING = np.nan, np.nan, np.nan


def proportion(
    hits: np.ndarray,
    groups: np.ndarray | None = None,
    among: np.ndarray | None = None,
    inflation: float = 1,
) -> Interval:
    """Return the share of hits `among` some samples (by default all), with Wilson's interval."""
    from statsmodels.stats.proportion import proportion_confint  # Slow to import.

    hits, among = np.broadcast_arrays(np.atleast_2d(hits), True if among is None else among)
    if not among.any():
        return NOTHING
    value = float(hits[among].mean())
    n_patients = _patients(among, groups) / inflation
    low, high = proportion_confint(value * n_patients, n_patients, method="wilson")
    return value, min(float(low), value), max(float(high), value)


def cutoffs(
    truth: np.ndarray,
    calls: np.ndarray,
    probabilities: np.ndarray,
    groups: np.ndarray | None,
    classes: Sequence[Any],
    cross_validated: bool = False,
) -> pd.DataFrame:
    """Return the table of `ordlib.Study.cutoffs`. What has no samples to count is NaN."""
    inflation = CROSS_VALIDATED if cross_validated else 1
    rows = []
    for cut in range(1, len(classes)):
        ill = truth >= cut
        called = calls >= cut
        # Odds tell apart probabilities that round to 1.
        with np.errstate(divide="ignore"):
            below, above = (np.log(part.sum(-1)) for part in np.split(probabilities, [cut], -1))
        found = {"auroc": _auroc(ill, above - below, groups, inflation)}
        among = {"sensitivity": ill, "specificity": ~ill, "ppv": called, "npv": ~called}
        for name, members in among.items():
            found[name] = proportion(ill == called, groups, members, inflation)
        row: dict[str, float] = {}
        for name, (value, low, high) in found.items():
            row |= {name: value, f"{name}_low": low, f"{name}_high": high}
        rows.append(row)
    return pd.DataFrame(rows, pd.Index(classes[1:], name="grade"))


def scores(
    truth: np.ndarray,
    calls: np.ndarray,
    probabilities: np.ndarray,
    groups: np.ndarray | None,
    costs: measures.Costs = None,
    names: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Return a row for every measure and for concordance, or for `names`.

    Concordance is the share of pairs of unlike grades that the expected grade puts in order; the
    call serves where there are no probabilities.

    The intervals are a Bayesian bootstrap's, which never loses a rare class. One imagined patient,
    called rightly for the better end and wrongly for the worse, keeps a perfect score from looking
    certain. For accuracy, that makes it Clopper and Pearson's interval.
    """
    calls = np.atleast_2d(calls)
    probabilities = probabilities.reshape(*calls.shape, -1)
    n_classes = probabilities.shape[-1]
    of_calls = measures.of_confusion(costs)
    patient = np.arange(len(truth)) if groups is None else pd.factorize(groups)[0]
    n_patients = patient.max() + 1
    present = np.bincount(truth, minlength=n_classes) > 0
    right = np.eye(n_classes)
    wrong = (1 - right) / (n_classes - 1)
    wrong_loss = measures.mae(present[:, None] * wrong) / (n_classes - 1)
    names = names or [*of_calls, PROBABILISTIC, "concordance"]

    def tally(repeat: int, weights: np.ndarray, imagined: np.ndarray) -> dict[str, Any]:
        """Count each row of weights twice: with the imagined patient wrong, and right."""
        found: dict[str, Any] = {}
        extra = imagined.sum(1)
        total = weights.sum(1) + extra
        if of_calls.keys() & names:
            counts = weights @ np.eye(n_classes**2)[truth * n_classes + calls[repeat]]
            counts = counts.reshape(-1, n_classes, n_classes)
            found["confusions"] = [counts + imagined[..., None] * how for how in (wrong, right)]
        if PROBABILISTIC in names:
            loss = weights @ measures.probability_losses(truth, probabilities[repeat])
            found[PROBABILISTIC] = (loss + extra * wrong_loss) / total, loss / total
        if "concordance" in names:
            expected = probabilities[repeat] @ np.arange(n_classes)
            expected = np.where(np.isnan(expected), calls[repeat], expected)
            value = concordance(truth, expected, weights)
            real_pairs = (1 - extra / total) ** 2
            found["concordance"] = value * real_pairs, 1 - (1 - value) * real_pairs
        return found

    def measured(name: str, tallies: list[dict[str, Any]]) -> np.ndarray:
        if name in of_calls:
            return of_calls[name](np.hstack([found["confusions"] for found in tallies]))
        return np.hstack([found[name] for found in tallies])

    generator = np.random.default_rng(0)
    draws = []
    for number in range(_ROUNDS):
        weights = generator.exponential(size=(_DRAWS, n_patients))[:, patient]
        imagined = generator.gamma(present / present.sum(), size=(_DRAWS, n_classes))
        imagined *= len(truth) / n_patients
        draws.append(tally(number % len(calls), weights, imagined))
    once_each = np.ones((1, len(truth)))
    nobody = np.zeros((1, n_classes))
    as_seen = [tally(repeat, once_each, nobody) for repeat in range(len(calls))]
    rows = {}
    for name in names:
        value = measured(name, as_seen).mean()
        ends = measured(name, draws)
        low = np.quantile(ends, 0.025, axis=1).min()
        high = np.quantile(ends, 0.975, axis=1).max()
        rows[name] = float(value), min(low, value), max(high, value)
    return pd.DataFrame.from_dict(rows, "index", columns=COLUMNS).rename_axis("measure")


def concordance(truth: np.ndarray, score: np.ndarray, weights: np.ndarray | None = None) -> Any:
    """Return the share of pairs of unlike grades that a score puts in order. A tie counts half.

    `weights` may hold several rows of weights for the samples, and each then gives a value.

    Examples
    --------
    >>> float(concordance(np.array([0, 1, 1, 2]), np.array([0.0, 2.0, 0.0, 1.0])))
    0.7
    """
    weights = np.ones(len(truth)) if weights is None else weights
    order = np.argsort(score)
    starts = np.unique(score[order].round(9), return_index=True)[1]
    in_order, pairs, lower = 0.0, 0.0, np.zeros((*weights.shape[:-1], len(starts)))
    for code in np.unique(truth):
        own = np.add.reduceat((weights * (truth == code))[..., order], starts, axis=-1)
        in_order += (own * (lower.cumsum(-1) - lower / 2)).sum(-1)
        pairs += own.sum(-1) * lower.sum(-1)
        lower += own
    return in_order / np.where(pairs, pairs, np.nan)


def concordance_interval(truth: np.ndarray, score: np.ndarray, groups: np.ndarray) -> Interval:
    """Return the concordance of any score, with the interval that `scores` gives a model's."""
    no_probabilities = np.full((len(truth), truth.max() + 1), np.nan)
    return tuple(scores(truth, score, no_probabilities, groups, names=["concordance"]).iloc[0])


def calibration(truth: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    """Return the columns ``stated``, ``observed`` and ``share`` of `ordlib.Study.calibration`."""
    stated = 1 - probabilities.cumsum(-1)[..., :-1]
    events = pd.DataFrame({"stated": stated.ravel().clip(0, 1)})
    events["observed"] = np.resize(truth[:, None] > np.arange(stated.shape[-1]), len(events))
    bins = events.groupby(np.minimum(10 * events["stated"] + 1e-9, 9).astype(int).to_numpy())
    return bins.mean().assign(share=bins.size() / len(events)).reset_index(drop=True)


def _patients(among: np.ndarray, groups: np.ndarray | None) -> float:
    """Return how many patients these samples are worth, if each one's samples are all alike."""
    patient = np.arange(among.shape[-1]) if groups is None else pd.factorize(groups)[0]
    sizes = np.array([np.bincount(patient, row) for row in np.atleast_2d(among)])
    return float(np.mean(sizes.sum(1) ** 2 / np.maximum(np.square(sizes).sum(1), 1)))


def _auroc(
    ill: np.ndarray, score: np.ndarray, groups: np.ndarray | None, inflation: float
) -> Interval:
    """Return the mean area over repeats, and the areas that are within 1.96 of their own errors.

    The error is Hanley and McNeil's, made symmetric. As in Wilson's interval, it is not 0 at 1.
    """
    if np.isnan(score).any() or ill.all() or not ill.any():
        return NOTHING
    value = float(np.mean([concordance(ill, row) for row in np.atleast_2d(score)]))
    first, second = _patients(ill, groups), _patients(~ill, groups)

    def excess(area: float) -> float:
        shape = 1 + ((first + second) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        variance = inflation * area * (1 - area) * shape / (first * second)
        return abs(area - value) - ndtri(0.975) * np.sqrt(variance)

    inside = np.clip(value, 1e-12, 1 - 1e-12)
    low, high = (end if value == end else brentq(excess, end, inside) for end in (0.0, 1.0))
    return value, low, high
