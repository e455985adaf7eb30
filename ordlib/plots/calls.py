"""A picture of what a model says about each new sample."""

import textwrap
from collections.abc import Iterator
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ordlib.plots.style import class_colours, short_names

__all__ = ["grade_pages", "grades"]

_AREA = 150  # Of a probability of 1, in square points.
_RANGE, _DECLINED = "#CFE0F0", "#F6D9C8"
_CALL: dict[str, Any] = {"marker": "s", "markersize": 13, "color": "black", "fillstyle": "none"}
_TRUTH: dict[str, Any] = {"marker": "<", "markersize": 5, "color": "#CC3311"}


def grades(calls: pd.DataFrame, truth: pd.Series | None = None, ax: Axes | None = None) -> Axes:
    """Draw a row for each sample: its probabilities, its call, its range and any abstention.

    Parameters
    ----------
    calls : DataFrame
        From `ordlib.Model.predict`, in the order to draw. Up to about 60 rows stay legible.
    truth : Series, optional
        The known grades of some or all of the samples, by sample id.
    ax : Axes, optional
        By default, those of a new figure that fits the rows and the grades.
    """
    classes = calls["lowest"].cat.categories
    rows, places = np.arange(len(calls)), np.arange(len(classes))
    if ax is None:
        ax = plt.subplots(figsize=(max(6.5, 3 + 0.5 * len(classes)), 1.4 + 0.25 * len(calls)))[1]
    lowest, highest, called = (calls[key].cat.codes for key in ("lowest", "highest", "prediction"))
    fills = np.where(calls["abstain"], _DECLINED, _RANGE).tolist()
    ax.barh(rows, highest - lowest + 0.7, 0.8, lowest - 0.35, color=fills)
    chances = calls[[f"p_{name}" for name in classes]].fillna(0).to_numpy()
    for place, colour in enumerate(class_colours(len(classes))):
        ax.scatter(np.full(len(rows), place), rows, _AREA * chances[:, place], colour, linewidths=0)
    ax.add_line(Line2D(called.where(called >= 0), rows, linestyle="", **_CALL))
    keys = {
        "probability (area)": Line2D([], [], marker="o", markersize=8, color="0.4", linestyle=""),
        "call": ax.lines[-1],
        "range": Line2D([], [], color=_RANGE, linewidth=9),
    }
    if calls["abstain"].any():
        keys["abstains"] = Line2D([], [], color=_DECLINED, linewidth=9)
        reasons = ax.secondary_yaxis("right")
        reasons.set_ticks(rows, [reason.split(":")[0] for reason in calls["reason"].fillna("")])
        reasons.tick_params(length=0)
        reasons.spines["right"].set_visible(False)
    if truth is not None:
        known = classes.get_indexer(truth.reindex(calls.index))
        marks = np.where(known >= 0, known + 0.22, np.nan)
        keys["known grade"] = ax.add_line(Line2D(marks, rows, linestyle="", **_TRUTH))

    ax.set_xticks(places, [textwrap.fill(str(name), 12) for name in classes])
    ax.set_yticks(rows, short_names(calls.index))
    ax.set(xlabel="Grade", ylabel="Sample", xlim=(-0.5, len(classes) - 0.5))
    ax.set_ylim(len(calls) - 0.4, -0.6)
    ax.legend(
        keys.values(), keys, ncols=5, loc="lower center", bbox_to_anchor=(0.5, 1), columnspacing=1
    )
    return ax


def grade_pages(
    calls: pd.DataFrame, truth: pd.Series | None = None, *, rows: int = 40, pages: int = 8
) -> Iterator[int]:
    """Draw `grades` from the lowest sample up, a figure at a time, and yield each page's number.

    Parameters
    ----------
    calls, truth
        As for `grades`.
    rows, pages : int
        The samples on a page, and the most pages. Further samples are not drawn.
    """
    probabilities = calls[[f"p_{name}" for name in calls["lowest"].cat.categories]].to_numpy()
    expected = probabilities @ np.arange(probabilities.shape[1])
    order = np.argsort(expected, kind="stable")[: rows * pages]
    for page, first in enumerate(range(0, len(order), rows), start=1):
        grades(calls.iloc[order[first : first + rows]], truth)
        yield page
