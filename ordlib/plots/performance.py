"""Pictures of how one classifier did: in a `Validation`, or as one method of a `Study`.

Given a result, each makes a figure of its own. `classifier` and `ranking` pick the method of a
study, and may be left out where it has only one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from ordlib.plots import rejection
from ordlib.plots.cells import true_by_called
from ordlib.plots.style import CHANCE, class_colours, classifier_colour
from ordlib.study import Study

if TYPE_CHECKING:
    from ordlib.model import Validation


def confusion(
    counts: Validation | Study | pd.DataFrame,
    ax: Axes | None = None,
    title: str = "",
    *,
    classifier: str | None = None,
    ranking: str | None = None,
) -> Axes:
    """Draw the share of each true class (row) given each call, as in the thesis's Fig. 7.

    Parameters
    ----------
    counts : Validation, Study or pandas.DataFrame
        A result, or a confusion matrix labelled by class. A study's counts are means over repeats.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    title : str
        The title above the matrix.
    classifier, ranking : str, optional
        Which method of a study.
    """
    if hasattr(counts, "confusion"):
        ax = ax or plt.subplots(figsize=(4, 3.6))[1]
        is_study = isinstance(counts, Study)
        counts = counts.confusion(classifier, ranking) if is_study else counts.confusion
    table = pd.DataFrame(counts)
    shares = table.div(table.sum(axis=1), axis=0).fillna(0)
    notes = shares.map("{:.0%}".format)
    if len(table) <= 6:
        notes += table.map(lambda count: f"\n({round(count, 1):g})")
    shown = notes if len(table) <= 10 else None
    return true_by_called(shares, shown, ax, title, cmap="Blues", vmin=0, vmax=1)


def calibration(
    table: Validation | Study | pd.DataFrame,
    ax: Axes | None = None,
    *,
    classifier: str | None = None,
    ranking: str | None = None,
) -> Axes:
    """Draw how often "above this grade" came true, against the probability that it was given.

    A dot's area is its share of the statements. A classifier without probabilities has no curve.

    Parameters
    ----------
    table : Validation, Study or pandas.DataFrame
        A result, or its ``calibration``: of a study's, the rows of one ranking.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    classifier, ranking : str, optional
        Which method of a study.
    """
    if not isinstance(table, pd.DataFrame):
        ax = ax or plt.subplots(figsize=(4.6, 3.2))[1]
        if isinstance(table, Study):
            table = table.method(classifier, ranking).merge(table.calibration())
        else:
            table = table.calibration
    ax = ax or plt.gca()
    ax.plot([0, 1], [0, 1], label="calibrated", **CHANCE)
    named = table.assign(classifier=table.get("classifier", "model"))
    for name, rows in named.groupby("classifier", sort=False):
        colour = classifier_colour(name)
        ax.plot(rows["stated"], rows["observed"], color=colour, label=name)
        ax.scatter(rows["stated"], rows["observed"], 300 * rows["share"], colour, clip_on=False)
    ax.set(xlabel="Stated probability", ylabel="Observed frequency", box_aspect=1)
    ax.set(xlim=(0, 1), ylim=(0, 1), title="No probabilities" if table.empty else ax.get_title())
    ax.legend(loc="center left", bbox_to_anchor=(1.03, 0.5))
    return ax


def roc_curves(
    calls: Validation | Study | pd.DataFrame,
    ax: Axes | None = None,
    *,
    classifier: str | None = None,
    ranking: str | None = None,
) -> Axes:
    """Draw the ROC curve of each cut "this grade or higher", with a dot for the calls themselves.

    A study's curves are means over its repeats. A classifier without probabilities has only dots.

    Parameters
    ----------
    calls : Validation, Study or pandas.DataFrame
        A result, or a table with truth, prediction and ``p_<class>``.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    classifier, ranking : str, optional
        Which method of a study.

    Raises
    ------
    ValueError
        For the cross-validation of a loaded model, whose calls were not saved.
    """
    if isinstance(calls, Study):
        table = calls.method(classifier, ranking).merge(calls.predictions)
    else:
        table = calls if isinstance(calls, pd.DataFrame) else calls.calls
    if table is None:
        raise ValueError(
            "A saved model keeps no calls, since they name patients. Draw the curves from the "
            "model that `train` returned, or from `model.evaluate` of other samples."
        )
    ax = ax or plt.subplots(figsize=(5.2, 3.6))[1]
    table = table[table["prediction"].notna()]
    classes = table["prediction"].cat.categories
    colours = class_colours(len(classes))
    ax.plot([0, 1], [0, 1], label="chance", **CHANCE)
    for cut in range(1, len(classes)):
        positive = table["truth"].cat.codes >= cut
        called = table["prediction"].cat.codes >= cut
        if positive.nunique() < 2:
            continue
        columns = [f"p_{name}" for name in classes[cut:]]
        probability = table.reindex(columns=columns).sum(axis=1, skipna=False)
        points = _mean_roc(table.assign(positive=positive, probability=probability))
        ax.plot(*points, color=colours[cut], label=f"{classes[cut]} or higher")
        dot = called[~positive].mean(), called[positive].mean()
        ax.plot(*dot, "o", color=colours[cut], mec="black", mew=0.6)
    ax.set(xlabel="False positives (1 \N{MINUS SIGN} specificity)", ylabel="Sensitivity", aspect=1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def rejection_curve(
    study: Study,
    ax: Axes | None = None,
    *,
    classifier: str | None = None,
    ranking: str | None = None,
) -> Axes:
    """Draw the accuracy of the calls that are kept as a method declines its least certain ones."""
    curve = study.rejection_curves(**study.method(classifier, ranking).iloc[0])
    ax = ax or plt.subplots(figsize=(4.6, 3))[1]
    return rejection.curves(curve, ax, up_to=0.8, legend=False)


def _mean_roc(calls: pd.DataFrame) -> tuple[list[float], list[float]]:
    """Return the points of the ROC curve, averaged vertically over any repeats."""
    if calls["probability"].isna().any():
        return [], []
    grid, heights = np.linspace(0, 1, 501), []
    for _, rows in calls.assign(repeat=calls.get("repeat", 0)).groupby("repeat"):
        false_positives, sensitivity, _ = roc_curve(rows["positive"], rows["probability"])
        heights.append(np.interp(grid, false_positives, sensitivity))
    return [0, *grid], [0, *np.mean(heights, axis=0)]
