"""Pictures of the reject option: curves, and the paired difference of two."""

from itertools import cycle

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ordlib.plots.style import classifier_colour
from ordlib.reject.crossings import LEAST_LEAD, STANDARD_ERRORS, relation
from ordlib.reject.tables import measure_of

__all__ = ["curves", "frame", "lead"]

_TITLES = {
    "accuracy": "Accuracy of the calls kept",
    "distance": "Mean distance of the calls kept (grades)",
    "far_misses": "Far misses among the calls kept",
    "m_cd": "m_cd of the calls kept",
    "lead": "Difference (points)",
}


def curves(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    band: bool = True,
    up_to: float = 0.9,
    legend: bool = True,
    title: str = "",
) -> Axes:
    """Draw a rejection curve for each classifier, with a style of line for each ranking.

    Parameters
    ----------
    table : pandas.DataFrame
        As from `ordlib.reject.average`.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    band : bool
        Whether to shade from ``low`` to ``high``. More than three bands hide each other.
    up_to : float
        The highest rate of rejection to show.
    legend : bool
        Whether to name the curves, to the right of the plot.
    title : str
        The title above the plot.
    """
    ax = ax or plt.gca()
    measure = measure_of(table)
    shown = table[table["rejection"] <= up_to].assign(ranking=table.get("ranking", ""))
    styles = dict(zip(shown["ranking"].unique(), cycle(["-", "--", ":", "-."])))
    lines, labels = [], []
    for (name, ranking), rows in shown.groupby(["classifier", "ranking"], sort=False):
        colour = classifier_colour(name)
        lines += ax.plot(rows["rejection"], rows[measure], styles[ranking], color=colour, lw=1.4)
        labels.append(f"{name}, {ranking}" if len(styles) > 1 else name)
        if band and "low" in rows:
            ax.fill_between(
                rows["rejection"], rows["low"], rows["high"], color=colour, alpha=0.13, lw=0
            )
    if legend:
        ax.legend(
            lines, labels, loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + len(lines) // 17
        )
    return frame(ax, up_to, measure=measure, title=title)


def lead(
    difference: pd.Series,
    error: pd.Series,
    ax: Axes | None = None,
    *,
    up_to: float = 0.9,
    title: str = "",
) -> Axes:
    """Draw one curve minus another, with the noise and crossings that `relation` sees.

    The line is heavy where the difference is clear.

    Parameters
    ----------
    difference, error : pandas.Series
        As for `ordlib.reject.relation`, in accuracy.
    ax, up_to, title
        As for `curves`.
    """
    ax = ax or plt.gca()
    points = 100 * difference.loc[:up_to]
    noise = 100 * STANDARD_ERRORS * error.loc[:up_to]
    clear = points.abs() > noise.clip(lower=100 * LEAST_LEAD)
    band = f"{STANDARD_ERRORS} standard errors"
    ax.axhline(0, color="0.4", lw=0.8)
    ax.fill_between(points.index, points - noise, points + noise, color="0.88", lw=0, label=band)
    ax.plot(points, color="black", lw=0.9, label="our mean difference")
    ax.plot(points.where(clear), color="black", lw=2.8, label="where it is clear")
    for crossing in relation(difference, error, up_to).crossings:
        ax.plot(crossing.rejection, 0, "o", color="black", label="a clear crossing")
    return frame(ax, up_to, measure="lead", title=title)


def frame(ax: Axes, up_to: float = 1, *, measure: str = "accuracy", title: str = "") -> Axes:
    """Label a plot of a measure against the rate of rejection, from 0 to `up_to`."""
    ax.set(xlim=(0, up_to), xlabel="Calls rejected", ylabel=_TITLES[measure], title=title)
    if measure not in ("distance", "lead"):
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(True)
    return ax
