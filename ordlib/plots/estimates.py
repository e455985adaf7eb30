"""Differences with their intervals, in a grid of panels."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ordlib.plots.comparison import MEASURE_TITLES
from ordlib.plots.style import classifier_colour


def differences(table: pd.DataFrame, label: str) -> np.ndarray:
    """Draw a dot and a bar for each row, beside a line at zero, and return the panels.

    Parameters
    ----------
    table : pandas.DataFrame
        Has the columns value, low and high, and perhaps published, which is drawn as a cross.
        The three levels of its index give the row of panels, the column and the line in a panel.
    label : str
        What the horizontal axes show.
    """
    rows, columns, names = (list(table.index.unique(level)) for level in range(3))
    size = 1.3 + 2.7 * len(columns), 0.6 + len(rows) * (0.55 + 0.15 * len(names))
    figure, axes = plt.subplots(len(rows), len(columns), figsize=size, sharey=True, squeeze=False)
    for (row, column), part in table.groupby(level=[0, 1]):
        ax, shown = axes[rows.index(row), columns.index(column)], part.index.get_level_values(2)
        heights = [names.index(name) for name in shown]
        colours = [classifier_colour(name) for name in shown]
        ax.axvline(0, color="0.6", linewidth=0.8)
        ax.hlines(heights, part["low"], part["high"], colours)
        ax.scatter(part["value"], heights, 16, colours)
        if "published" in part:
            ax.scatter(part["published"], heights, 24, "k", marker="x", linewidths=1)
        ax.set_title(f"{row}: {MEASURE_TITLES.get(column, column)}", size=9)
    axes[0, 0].set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.4, -0.6))
    figure.supxlabel(label, size="medium")
    return axes
