"""Differences with their intervals, in a grid of panels."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from ordlib.plots.comparison import MEASURE_TITLES
from ordlib.plots.style import classifier_colour


def differences(table: pd.DataFrame, label: str) -> np.ndarray:
    """Draw a dot and a bar for each row, beside a line at zero, and return the panels.

    Parameters
    ----------
    table : pandas.DataFrame
        Has the columns value, low and high, and perhaps published, which is drawn as a cross.
        The three levels of its index give the row of panels, the column and the line in a panel.
        With two levels there is one row of panels, in one colour.
    label : str
        What the horizontal axes show.
    """
    if table.index.nlevels == 2:
        table = pd.concat({"": table})
    rows, columns, names = (list(table.index.unique(level)) for level in range(3))
    height = 0.9 + len(rows) * (0.55 + max(0.15 * len(names), 1))
    size = 1.3 + 2.7 * len(columns), height
    figure, axes = plt.subplots(len(rows), len(columns), figsize=size, sharey=True, squeeze=False)
    for (row, column), part in table.groupby(level=[0, 1]):
        ax = axes[rows.index(row), columns.index(column)]
        shown = part.index.get_level_values(2)
        heights = [names.index(name) for name in shown]
        colours = [classifier_colour(name) for name in shown] if row else "#4477AA"
        ax.axvline(0, color="0.6", linewidth=0.8)
        ax.hlines(heights, part["low"], part["high"], colours)
        ax.scatter(part["value"], heights, 16, colours)
        if "published" in part:
            ax.scatter(part["published"], heights, 24, "k", marker="x", linewidths=1)
        title = MEASURE_TITLES.get(column, column)
        ax.set_title(f"{row}: {title}" if row else title, size=9)
    axes[0, 0].set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.4, -0.6))
    if "published" in table:
        keys = [
            Line2D([], [], color="0.4", marker="o", markersize=4, label="ours, with its interval"),
            Line2D([], [], color="k", marker="x", linestyle="", label="published"),
        ]
        figure.legend(handles=keys, loc="outside upper center", ncols=2)
    figure.supxlabel(label, size="medium")
    return axes
