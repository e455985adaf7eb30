"""Means with intervals, and whether those intervals settle a claim."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ordlib import stats
from ordlib.notebook.prose import listed


def intervals(values: Any, by: Sequence[str] = (), n_folds: int | None = None) -> Any:
    """Return the mean as ``value``, and its 95% interval as ``low`` and ``high``.

    Parameters
    ----------
    values : pandas.Series or pandas.DataFrame
        A table gives a row for each of its columns, whose axis must have a name.
    by : sequence of str
        Levels of the index. Each of their combinations gives a row.
    n_folds : int, optional
        If the values are outer folds of repeated cross-validation, how many a repeat has. The
        interval is then the corrected one. By default the values are independent.

    Examples
    --------
    >>> intervals(pd.Series([1, 2, 3])).round(2).to_dict()
    {'value': 2.0, 'low': -0.48, 'high': 4.48}
    """
    if isinstance(values, pd.DataFrame):
        values, by = values.stack().dropna(), [*by, values.columns.name]
    if by:
        return values.groupby(list(by), sort=False).agg(
            value="mean",
            low=lambda part: _ends(part, n_folds)[0],
            high=lambda part: _ends(part, n_folds)[1],
        )
    return pd.Series([values.mean(), *_ends(values, n_folds)], ["value", "low", "high"])


def within(rows: Any, low: float = -np.inf, high: float = np.inf) -> bool | None:
    """Return True if all intervals lie between the limits, False if one lies outside, else None.

    Examples
    --------
    >>> gain = pd.Series({"low": 0.5, "high": 2.0})
    >>> within(gain, low=0), within(gain, low=1), within(gain, low=3)
    (True, None, False)
    """
    if np.any((rows["high"] <= low) | (rows["low"] >= high)):
        return False
    return True if len(rows) and np.all((rows["low"] > low) & (rows["high"] < high)) else None


def all_of(*verdicts: bool | None) -> bool | None:
    """Join the verdicts on a claim's parts: one that fails decides, and then one that is open."""
    return False if False in verdicts else None if None in verdicts else True


def spelt(rows: Any, *, digits: int = 1, signed: bool = True) -> str:
    """Write one row of `intervals` for a sentence, or several rows, each after its label.

    Examples
    --------
    >>> spelt(intervals(pd.Series([1, 2, 3])))
    '+2.0 (-0.5 to +4.5)'
    >>> spelt(intervals(pd.Series([1, 2, 3])), digits=2, signed=False)
    '2.00 (-0.48 to 4.48)'
    """
    if isinstance(rows, pd.DataFrame):
        spell = partial(spelt, digits=digits, signed=signed)
        return listed(f"{label} {spell(row)}" for label, row in rows.iterrows())
    # Rounded twice, so that the last bit of a sum cannot settle a tie in the digit shown.
    value, low, high = rows[["value", "low", "high"]].astype(float).round(9)
    form = f"+z.{digits}f" if signed else f"z.{digits}f"
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def _ends(values: pd.Series, n_folds: int | None) -> Any:
    if n_folds:
        return stats.interval(values, n_folds)
    return values.mean() + np.array([-1, 1]) * stdtrit(len(values) - 1, 0.975) * values.sem()
