"""Curves of several classifiers from repeated cross-validation, and the choice among them."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordlib import measures
from ordlib.reject import curves as exact
from ordlib.reject.crossings import relation
from ordlib.reject.curves import GRID, LOWER_IS_BETTER, MEASURES

_RESAMPLES = 200


def average(
    predictions: pd.DataFrame, measure: str = "accuracy", *, costs: measures.Costs = None
) -> pd.DataFrame:
    """Average each classifier's curves over the repeats, at the rates 0, 0.2%, ... 99.8%.

    Repeats share their samples, so their spread alone would be far too narrow a band. The band
    holds 95% of 200 curves, each from one repeat with the patients drawn anew with replacement.

    Parameters
    ----------
    predictions : pandas.DataFrame
        As `Study.predictions`: the columns classifier, repeat, sample, truth, prediction and
        confidence, and optionally ranking. Samples that share a ``group`` are drawn together.
    measure : {"accuracy", "distance", "far_misses", "m_cd"}
        As in `curve`.
    costs : str or array-like, optional
        For ``m_cd``.

    Returns
    -------
    pandas.DataFrame
        classifier, ranking (if given), rejection, the measure, low and high.
    """
    tables = []
    for method, mean, resampled in _estimates(predictions, measure, costs):
        low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
        columns = {"rejection": GRID, measure: mean, "low": low, "high": high}
        tables.append(pd.DataFrame(method | columns))
    return pd.concat(tables, ignore_index=True)


def areas(curves: pd.DataFrame) -> pd.DataFrame:
    """Rank the curves from `average` by the area under them, best first.

    Returns
    -------
    pandas.DataFrame
        classifier, ranking (if given), the score with ``no_rejection``, ``area``, and ``gain``:
        by how much the area is the better of the two.
    """
    measure, keys = measure_of(curves), _keys(curves)
    rows = [
        (*method, points[measure].iloc[0], exact.area(points, measure))
        for method, points in curves.groupby(keys, sort=False, observed=True)
    ]
    table = pd.DataFrame(rows, columns=[*keys, "no_rejection", "area"])
    table["gain"] = _sign(measure) * (table["area"] - table["no_rejection"])
    return _best_first(table, "area", measure)


def choose(
    curves: pd.DataFrame,
    *,
    accuracy: float | None = None,
    rejection: float | None = None,
    up_to: float = 0.9,
) -> pd.DataFrame:
    """Rank classifiers in one of the two ways of Nadeem, Zucker and Hanczar, best first.

    Parameters
    ----------
    curves : pandas.DataFrame
        From `average`.
    accuracy : float, optional
        Rank by the least rejection that gives this accuracy.
    rejection : float, optional
        Rank by the score at this rate of rejection.
    up_to : float
        The most rejection at which an accuracy counts as reached. The last few calls can all be
        right by luck.

    Returns
    -------
    pandas.DataFrame
        The chosen point of each curve. Where the accuracy is out of reach, ``reached`` is False
        and the point is NaN.

    Examples
    --------
    >>> curves = pd.DataFrame({"classifier": list("AABB"), "rejection": [0, 0.5, 0, 0.5]})
    >>> choose(curves.assign(accuracy=[0.8, 0.85, 0.7, 0.95]), accuracy=0.9)
      classifier  rejection  accuracy  reached
    0          B        0.5      0.95     True
    1          A        NaN       NaN    False
    """
    exact.check_target(accuracy, rejection)
    measure, keys = measure_of(curves), _keys(curves)
    if rejection is not None:
        allowed = curves[curves["rejection"] <= rejection + exact.ROUNDING]
        points = allowed.drop_duplicates(keys, keep="last")
        return _best_first(points, measure, measure).assign(reached=True)
    if measure != "accuracy":
        raise ValueError(f"These curves show {measure}. Average the accuracy, or give rejection.")
    enough = (curves[measure] + exact.ROUNDING >= accuracy) & (curves["rejection"] <= up_to)
    points = curves[enough].drop_duplicates(keys)
    table = curves[keys].drop_duplicates().merge(points, how="left")
    table = table.sort_values(["rejection", measure], ascending=[True, False], ignore_index=True)
    return table.assign(reached=table["rejection"].notna())


def relations(
    predictions: pd.DataFrame, measure: str = "accuracy", *, costs: measures.Costs = None
) -> pd.DataFrame:
    """Apply `relation` to every pair of classifiers under each ranking.

    The arguments are those of `average`. The standard error of a difference is its spread over
    the resamples behind the band, which are the same for all classifiers.

    Returns
    -------
    pandas.DataFrame
        ranking (if given), first, second, kind, and ``leader``: the last to be clearly ahead, or
        "neither". For T1, ``crossing`` is where it takes over, between ``low`` and ``high``.
    """
    rows = []
    estimates = _estimates(predictions, measure, costs)
    for (one, mean, draws), (other, other_mean, other_draws) in combinations(estimates, 2):
        if one.get("ranking") == other.get("ranking"):
            lead = pd.Series(_sign(measure) * (mean - other_mean), GRID)
            found = relation(lead, (draws - other_draws).std(0, ddof=1))
            first, second = one["classifier"], other["classifier"]
            leader = {1: first, -1: second, 0: "neither"}[found.leader]
            place = found.crossings[-1][:3] if found.crossings else (np.nan,) * 3
            rows.append((one.get("ranking"), first, second, found.kind, leader, *place))
    columns = ["ranking", "first", "second", "kind", "leader", "crossing", "low", "high"]
    return pd.DataFrame(rows, columns=columns)[columns if "ranking" in predictions else columns[1:]]


def measure_of(curves: pd.DataFrame) -> str:
    """Return the name of the measure that a table of averaged curves holds."""
    held = [name for name in MEASURES if name in curves]
    if not held or not {"classifier", "rejection"} <= set(curves):
        raise ValueError("Give curves as from reject.average: classifier, rejection and a measure.")
    return held[0]


def _estimates(
    predictions: pd.DataFrame, measure: str, costs: measures.Costs
) -> Iterator[tuple[dict[str, str], NDArray, NDArray]]:
    """Yield each method's name, mean curve and resampled curves."""
    needed = ["classifier", "repeat", "sample", "truth", "prediction", "confidence"]
    absent = [column for column in needed if column not in predictions]
    if absent:
        raise ValueError(f"The predictions lack the columns {absent}, which rejection curves need.")
    confidence, terms = exact.scored(
        predictions["truth"], predictions["prediction"], predictions["confidence"], costs
    )
    if measure not in terms:
        raise ValueError(f"No curve of {measure!r} for these classes. Use: {', '.join(terms)}.")
    units = predictions["group" if "group" in predictions else "sample"]
    patients, names = pd.factorize(units.astype(str), sort=True)
    shares = np.full(len(names), 1 / len(names))
    copies = np.random.default_rng(0).multinomial(len(names), shares, _RESAMPLES)

    def gridded(rows: NDArray) -> NDArray:
        rejection, _, scores = exact.sweep(confidence[rows], terms[measure][:, rows])
        return scores[exact.within(rejection, GRID)]

    keys = _keys(predictions)
    table = predictions[[*keys, "repeat"]].reset_index(drop=True)
    for method, calls in table.groupby(keys, sort=False, observed=True):
        repeats = [calls.index.to_numpy()[at] for at in calls.groupby("repeat").indices.values()]
        if len({len(rows) for rows in repeats}) > 1 or len(set(patients[repeats[0]])) < len(names):
            raise ValueError(f"{method[0]} must call every sample in every repeat, as in a Study.")
        resampled = []
        for draw, counts in enumerate(copies):
            rows = repeats[draw % len(repeats)]
            resampled.append(gridded(np.repeat(rows, counts[patients[rows]])))
        mean = np.mean([gridded(rows) for rows in repeats], axis=0)
        yield dict(zip(keys, method, strict=True)), mean, np.array(resampled)


def _keys(table: pd.DataFrame) -> list[str]:
    return [column for column in ("classifier", "ranking") if column in table]


def _sign(measure: str) -> int:
    return -1 if measure in LOWER_IS_BETTER else 1


def _best_first(table: pd.DataFrame, column: str, measure: str) -> pd.DataFrame:
    return table.sort_values(column, ascending=_sign(measure) < 0, kind="stable", ignore_index=True)
