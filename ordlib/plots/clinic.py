"""Pictures for a clinical reader: estimates with their intervals, and ROC curves."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from ordlib.plots.style import class_colours, classifier_colour, short_names

__all__ = ["error_curve", "intervals", "roc_curves"]

_CHANCE: dict[str, Any] = {
    "color": classifier_colour("no skill"),
    "linestyle": "--",
    "linewidth": 1,
}


def intervals(table: pd.DataFrame, title: str, chance: float, marked: str = "") -> Axes:
    """Draw a dot and a line for each row, from its three columns: estimate, low and high.

    Parameters
    ----------
    table : pandas.DataFrame
        Indexed by name, in the order wanted from the top.
    title : str
        What the estimates are of.
    chance : float
        The score of no skill.
    marked : str
        The name of a row to stress.
    """
    ax = plt.subplots(figsize=(6.2, 0.9 + 0.26 * len(table)))[1]
    rows, (value, low, high) = np.arange(len(table)), table.to_numpy(float).T
    colours = np.where(table.index == marked, "#CC3311", "#33557A").tolist()
    ax.hlines(rows, low, high, colours)
    ax.scatter(value, rows, 24, colours)
    ax.axvline(chance, label="chance", **_CHANCE)
    ax.set_yticks(rows, short_names(table.index, 48))
    ax.set(xlabel=title, ylim=(len(table) - 0.5, -0.5))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    ax.grid(axis="x")
    return ax


def error_curve(table: pd.DataFrame, title: str, levels: dict[str, float]) -> Axes:
    """Draw the average miss against a size, with a band, and with named levels to compare it to.

    Parameters
    ----------
    table : pandas.DataFrame
        Indexed by size, with three columns: estimate, low and high.
    title : str
        What the size is of.
    levels : dict
        The heights of level lines. The first is that of chance.
    """
    ax = plt.subplots(figsize=(5.5, 3))[1]
    value, low, high = table.to_numpy(float).T
    ax.fill_between(table.index, low, high, color=classifier_colour("PANEL"), alpha=0.15, lw=0)
    ax.plot(table.index, value, "o-", color=classifier_colour("PANEL"), label="panel")
    for (name, level), style in zip(levels.items(), [_CHANCE, {"color": "black"}], strict=False):
        ax.axhline(level, label=name, **style)
    ax.set(xlabel=title, ylabel="Average miss (grades)", ylim=(0, None))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    ax.grid(axis="y")
    return ax


def roc_curves(calls: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the ROC curve of each cut "this grade or higher", with a dot for the calls themselves.

    Parameters
    ----------
    calls : pandas.DataFrame
        Has truth, prediction and ``p_<class>``: the calls of a validation, or one classifier's
        rows of `Study.predictions`. Curves are averaged over any repeats.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    ax = ax or plt.subplots(figsize=(5.2, 3.6))[1]
    calls = calls[calls["prediction"].notna()]
    classes, grid = calls["prediction"].cat.categories, np.linspace(0, 1, 501)
    repeats = calls["repeat"].to_numpy() if "repeat" in calls else np.zeros(len(calls))
    ax.plot([0, 1], [0, 1], label="chance", **_CHANCE)
    for cut, colour in list(enumerate(class_colours(len(classes))))[1:]:
        ill, called = (calls[name].cat.codes.to_numpy() >= cut for name in ("truth", "prediction"))
        if ill.all() or not ill.any():
            continue
        chance = calls[[f"p_{name}" for name in classes[cut:]]].sum(axis=1).to_numpy()
        curves = (roc_curve(ill[repeats == one], chance[repeats == one]) for one in set(repeats))
        heights = np.mean([np.interp(grid, false, true) for false, true, _ in curves], axis=0)
        ax.plot([0, *grid], [0, *heights], color=colour, label=f"{classes[cut]} or higher")
        ax.plot(called[~ill].mean(), called[ill].mean(), "o", color=colour, mec="black", mew=0.6)
    ax.set(xlabel="False positives (1 \N{MINUS SIGN} specificity)", ylabel="Sensitivity", aspect=1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
